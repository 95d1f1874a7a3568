"""`strokelab list`"""

from datetime import datetime
from typing import TYPE_CHECKING, Any

from stroke_core.cli.output import JsonOption, print_json, print_table

if TYPE_CHECKING:
    from stroke_core.cohort.schema import Outcome

_SAVED_MODEL_KINDS = ("published", "imported", "recalibrated")


def list_workspace(as_json: JsonOption = False) -> None:
    """List the stored cohorts, runs and saved models, newest first."""
    from stroke_core.api.saved_models import list_models
    from stroke_core.api.workspace import Workspace

    workspace = Workspace()
    cohorts = [
        {"id": cohort.id, "name": cohort.name, "row_count": cohort.row_count, "event_count": cohort.event_count}
        | _get_outcome_fields(cohort.outcome)
        | {"created": _format_time(cohort.created or 0)}
        for cohort in workspace.list_cohorts(include_builtin=False)
    ]
    runs = [
        {"id": run.id, "name": run.name, "cohort_id": run.cohort_id, "cohort": run.cohort_name}
        | _get_outcome_fields(run.outcome)
        | {"methods": run.methods, "best_auc": run.best_auc, "status": run.status.state, "cause": run.status.cause}
        | {"created": _format_time(run.created)}
        for run in workspace.summarize_runs()
    ]
    models = [
        {"id": model.key, "name": model.name, "kind": model.kind, "created": _format_time(model.created)}
        for model in list_models(workspace)
        if model.kind in _SAVED_MODEL_KINDS
    ]
    sections: dict[str, list[Any]] = {"cohorts": cohorts, "runs": runs, "models": models}
    if as_json:
        print_json(sections)
        return
    if not any(sections.values()):
        print(f"The workspace at {workspace.home} is empty.")
    for title, rows in sections.items():
        if rows:
            print_table([_format_row(row) for row in rows], title.capitalize())
    for run in runs:
        if run["cause"]:
            print(f"Run {run['id']}: {run['cause']}")


def _get_outcome_fields(outcome: Outcome | None) -> dict[str, Any]:
    return {"outcome": outcome and outcome.label, "horizon_years": outcome and outcome.horizon_years}


def _format_time(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp).astimezone().isoformat(timespec="seconds")


def _format_row(row: dict[str, Any]) -> dict[str, Any]:
    cells = row | {"created": f"{datetime.fromisoformat(row['created']):%Y-%m-%d %H:%M}"}
    if "methods" in row:
        cells["methods"] = ", ".join(row["methods"])
    if row.get("horizon_years"):
        cells["horizon_years"] = f"{row['horizon_years']:g}"
    return {key: "" if value is None else value for key, value in cells.items() if key not in ("cohort_id", "cause")}
