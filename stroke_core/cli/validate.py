"""`strokelab validate`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stroke_core.cli.data_options import DataOptions, add_data_options
from stroke_core.cli.mapping_options import ColumnOption, LevelOption, UnitOption, parse_pairs
from stroke_core.cli.output import JsonOption, PipelineOption, print_json, print_table, show_spinner
from stroke_core.cli.report import SubgroupsOption, ThresholdsOption, split_list

if TYPE_CHECKING:
    from stroke_core.api.validation import ValidationReport


@add_data_options
def validate_model(
    model: Annotated[str, typer.Argument(help="A run, a model or equation file, a saved model or a score.")],
    file: Annotated[Path, typer.Argument(help="The other cohort, with its outcome.")],
    pipeline: PipelineOption = None,
    column: ColumnOption = None,
    unit: UnitOption = None,
    level: LevelOption = None,
    allow_absent: Annotated[
        bool, typer.Option("--allow-absent", help="Continue without inputs the file lacks.")
    ] = False,
    recalibrate: Annotated[str | None, typer.Option(metavar="NAME", help="Save a model adjusted to the file.")] = None,
    threshold: Annotated[float | None, typer.Option(help="From 0 to 1; by default the model's own.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "--report", "-o", help="Also write the HTML report.")
    ] = None,
    subgroups: SubgroupsOption = None,
    thresholds: ThresholdsOption = "",
    predictions: Annotated[Path | None, typer.Option(help="Also write each row's prediction, as CSV.")] = None,
    data: DataOptions = DataOptions(),  # noqa: B008
    as_json: JsonOption = False,
) -> None:
    """Test a finished model on another cohort. Participants who were in its training data are left out."""
    from stroke_core.api import validation

    columns, units, levels = (
        parse_pairs("--column", column),
        parse_pairs("--unit", unit),
        parse_pairs("--level", level),
    )
    # A column that --column names is used even if its name, such as "months", would exclude it.
    named = ['"' + source.replace('"', '""') + '"' for source in columns.values() if source]
    data = replace(data, include=[*(data.include or ()), *named]) if named else data
    with show_spinner("Validating"):
        report = validation.validate_model(
            model,
            data.load_cohort(file),
            pipeline_id=pipeline,
            columns=columns,
            units=units,
            levels=levels,
            allow_absent=allow_absent,
            threshold=threshold,
        )
        if output:
            report.write(
                output,
                subgroups=None if subgroups is None else split_list(subgroups),
                thresholds=split_list(thresholds),
            )
        if predictions:
            report.write_predictions(predictions)
        saved = None if recalibrate is None else report.recalibrate(recalibrate)
    if as_json:
        print_json(_build_document(report) | {"recalibrated": saved and saved.key})
        return
    _print_report(report)
    if saved:
        typer.echo(f"\nSaved the recalibrated model '{saved.name}' as {saved.key}.")


def _build_document(report: ValidationReport) -> dict[str, Any]:
    from stroke_core.clinic.column_mapping import describe_column_mapping

    details, predictor = report.details, report.details.predictor
    metrics = {
        key + suffix: value
        for key, estimate in report.estimates.items()
        for suffix, value in zip(("", "_low", "_high"), estimate, strict=True)
    }
    return {
        "summary": report.summary,
        "model": predictor.label,
        "threshold": report.threshold,
        "rows": len(details.cohort.y),
        "events": int(details.cohort.y.sum()),
        "people": details.cohort.count_subjects(details.predictions.row),
        "shared_people": details.shared_subject_count,
        **metrics,
        "by_time": details.incidence.metrics.to_dict("records") if details.incidence else [],
        "notes": report.notes,
        "columns": {
            column.name: describe_column_mapping(column, details.column_mappings[column.name])
            for column in predictor.columns
        },
        "populations": details.case_mix.to_dict("records"),
    }


def _print_report(report: ValidationReport) -> None:
    from stroke_core.cohort.outcome_text import get_output_noun
    from stroke_core.evaluation.metric_specs import METRICS
    from stroke_core.formatting import format_threshold
    from stroke_core.reports import external_tables
    from stroke_core.reports.tables import build_metrics_table

    details, predictor = report.details, report.details.predictor
    typer.echo("\n\n".join([report.summary, *report.notes]) + "\n")
    metrics = build_metrics_table(report.estimates, METRICS, get_output_noun(predictor.outcome))
    print_table(metrics.iloc[:, :-1], f"At a threshold of {format_threshold(report.threshold)}")
    if details.incidence:
        print_table(details.incidence.metrics[["years", "auc", "brier", "ipa", "observed_expected"]], "Over time")
    print_table(external_tables.build_column_mapping_table(details), "Columns")
    if not details.case_mix.empty:
        print_table(external_tables.build_populations_table(details), "Case mix")
        typer.echo(external_tables.describe_populations(details))
