"""Training a study in the calling process."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stroke_core.api.run import Run
from stroke_core.api.workspace import Workspace
from stroke_core.errors import check_type
from stroke_core.execution.executors import open_executor
from stroke_core.methods.user_estimators import register_estimator
from stroke_core.training.study import Study, load_study

if TYPE_CHECKING:
    from stroke_core.cohort.cohort import Cohort

type ProgressCallback = Callable[[float], object]


def run_study(
    cohort: Cohort | str | Callable[[], Cohort],
    study: Study | str | Path = "quick",
    workspace: Workspace | None = None,
    scheduler: str | None = None,
    *,
    estimators: Mapping[str, Any] | None = None,
    progress: bool | ProgressCallback = True,
) -> Run:
    """Validate every pipeline of a study, and return the stored run.

    Args:
        cohort: The cohort, the id of a saved one, or a function that loads it while the worker processes start.
        study: A study, a preset's key or the path of a study file.
        workspace: Where the run is stored; by default the one that `STROKELAB_HOME` names.
        scheduler: The address of a Dask scheduler; by default this machine's cores do the work.
        estimators: Your own scikit-learn classifiers by name, added to the study's. Each receives the imputed, encoded
            and scaled training rows of every fold, and is calibrated like any other.
        progress: True shows a bar in a terminal or notebook. A function receives the completed fraction instead.
    """
    check_type("study", study, Study | str | Path, "a Study, a preset's key or a path")
    check_type("workspace", workspace, Workspace | None, "a Workspace")
    study = study if isinstance(study, Study) else load_study(study)
    check_type("estimators", estimators, Mapping | None, "a dictionary of names and scikit-learn classifiers")
    study = _add_estimators(study, estimators) if estimators else study
    workspace = workspace or Workspace()
    with closing(open_executor(scheduler)) as executor:
        # Imported here, so that the worker processes start meanwhile.
        from stroke_core.cohort.cohort import Cohort
        from stroke_core.jobs.training_job import train_in_process

        cohort = cohort() if callable(cohort) else cohort
        check_type("cohort", cohort, Cohort | str, "a Cohort, which load_cohort makes from a file or data frame")
        cohort_id = cohort if isinstance(cohort, str) else workspace.add_cohort(cohort)
        del cohort  # training reads the stored copy
        run = workspace.create_run(cohort_id, study, scheduler)
        with _open_progress(progress, f"Run {run.id}") as report_progress:
            train_in_process(run, executor, report_progress)
    return run


def resume_run(run: Run, scheduler: str | None = None, *, progress: bool | ProgressCallback = True) -> Run:
    """Finish a run that stopped early, or repair its damaged results, and return it. No finished fit is repeated.

    Args:
        run: The stored run.
        scheduler, progress: As for `run_study`.
    """
    check_type("run", run, Run, "a Run")
    with closing(open_executor(scheduler)) as executor, _open_progress(progress, f"Run {run.id}") as report_progress:
        from stroke_core.jobs.training_job import resume_in_process

        resume_in_process(run, executor, scheduler, report_progress)
    return run


def _add_estimators(study: Study, estimators: Mapping[str, Any]) -> Study:
    records = {
        name: {"token": register_estimator(name, estimator), "description": " ".join(repr(estimator).split())[:2_000]}
        for name, estimator in estimators.items()
    }
    return study.changed(
        classifiers=list(dict.fromkeys([*study.classifiers, *records])),
        follow_up_classifiers=study.follow_up_classifiers,
        estimators=study.estimators | records,
    )


@contextmanager
def _open_progress(progress: bool | ProgressCallback, label: str) -> Iterator[Callable[[float], None]]:
    from tqdm import tqdm

    is_interactive = sys.stderr.isatty() or "ipykernel" in sys.modules
    is_shown = progress is True and is_interactive
    with tqdm(desc=label, total=1, bar_format="{l_bar}{bar}| {elapsed}", leave=False, disable=not is_shown) as bar:

        def report_progress(fraction: float) -> None:
            bar.update(fraction - bar.n)
            if callable(progress):
                progress(fraction)

        yield report_progress
        report_progress(1.0)
