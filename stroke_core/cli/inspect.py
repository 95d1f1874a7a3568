"""`strokelab inspect`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stroke_core.cli.data_options import DataOptions, add_data_options, format_finding
from stroke_core.cli.output import JsonOption, print_json, print_table, show_spinner

if TYPE_CHECKING:
    from stroke_core.cohort.cohort import Cohort

_COLUMN_FIELDS = {"name", "role", "kind", "missing", "label", "unit", "levels", "concept", "reason"}


@add_data_options
def inspect(
    file: Annotated[Path, typer.Argument(help="CSV, Excel, SAS, SPSS, Stata, R, ARFF or Parquet; may be zipped.")],
    data: DataOptions,
    json: JsonOption = False,
) -> None:
    """Read and check a cohort, and show what each column is. Nothing is stored."""
    from stroke_core.cohort.descriptive_statistics import summarize_cohort

    with show_spinner("Reading"):
        cohort = data.load_cohort(file)
    if json:
        print_json(build_inspection_document(cohort))
        return
    print(f"{summarize_cohort(cohort)}\n")
    if len(cohort.flow) > 1:
        print_table([{"step": step, "rows": f"{rows:,}"} for step, rows in cohort.flow], "Participant flow")
    shown = ("name", "role", "kind", "missing")
    print_table(
        [{name: getattr(column, name) for name in shown} | {"label": column.title} for column in cohort.columns],
        "Columns",
    )
    for finding in cohort.findings:
        print(f"- {format_finding(finding)}")


def build_inspection_document(cohort: Cohort) -> dict[str, Any]:
    return {
        "rows": len(cohort.y),
        "subject_count": cohort.subject_count,
        "events": int(cohort.y.sum()),
        "lost": int(cohort.is_censored.sum()),
        "groups": int(cohort.groups.max()) + 1,
        "event_rate": cohort.event_rate,
        "outcome": cohort.outcome.column,
        "meaning": cohort.outcome.meaning,
        "horizon_years": cohort.outcome.horizon_years,
        "flow": [{"step": step, "rows": rows} for step, rows in cohort.flow],
        "columns": [column.model_dump(include=_COLUMN_FIELDS) for column in cohort.columns],
        "findings": [vars(finding) | {"message": format_finding(finding)} for finding in cohort.findings],
    }
