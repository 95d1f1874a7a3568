"""Deleting a cohort, run or saved model by its id."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from stroke_core.api.workspace import Workspace
from stroke_core.errors import InputError
from stroke_core.formatting import format_count


@dataclass(frozen=True)
class Deletion:
    description: str  # everything that `execute` deletes
    execute: Callable[[], None]


def plan_deletion(workspace: Workspace, item_id: str) -> Deletion:
    """Return what deleting `item_id` from `workspace` would remove, without removing it."""
    models = workspace.model_repository.list_visible()

    def describe_models(run_ids: list[str]) -> str:
        return format_count(sum(model.run_id in run_ids for model in models), "saved model")

    if run := workspace.find_run(item_id):
        run.check_not_demo()
        return Deletion(
            f"the run '{run.name}', with {describe_models([run.id])}", partial(workspace.delete_run, run.id)
        )
    for cohort in workspace.list_cohorts(include_builtin=False):
        if cohort.id == item_id:
            run_ids = [run.id for run in workspace.list_runs(cohort.id)]
            dependents = f"{format_count(len(run_ids), 'run')} and {describe_models(run_ids)}"
            return Deletion(f"the cohort '{cohort.name}', with {dependents}", partial(workspace.delete_cohort, item_id))
    for model in models:
        if model.key == item_id:
            return Deletion(f"the saved model '{model.name}'", partial(workspace.model_repository.delete, item_id))
    raise InputError(f"You have no cohort, run or saved model with the id '{item_id}'. Choose one from their list.")
