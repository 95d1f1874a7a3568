"""What a list of runs shows about each."""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from stroke_core.errors import InputError
from stroke_core.methods.registry import get_method
from stroke_core.training.study import Study
from stroke_core.workspace.cohort_store import CohortSummary
from stroke_core.workspace.job_store import JobStatus
from stroke_core.workspace.stored_run import StoredRun

if TYPE_CHECKING:
    from stroke_core.cohort.schema import Outcome


@dataclass(frozen=True)
class RunSummary:
    """One entry in a list of runs. A value is empty or None if the file that holds it is damaged."""

    id: str
    name: str
    created: float
    is_demo: bool
    cohort_id: str
    cohort_name: str
    outcome: Outcome | None
    methods: tuple[str, ...]  # labels: the classifiers, then each other step that is not the default
    pipeline_count: int
    best_auc: float | None
    status: JobStatus


def summarize_run(run: StoredRun, cohort: CohortSummary) -> RunSummary:
    """Return the summary of `run`, whose cohort is `cohort`."""
    methods: tuple[str, ...] = ()
    pipeline_count, best_auc = 0, None
    with suppress(InputError):
        methods, pipeline_count = _list_method_labels(run.study), len(run.study.pipelines)
    with suppress(InputError):
        best_auc = run.read_record().best_auc or compute_best_auc(run)
    return RunSummary(
        id=run.id,
        name=run.name,
        created=run.created,
        is_demo=run.is_demo,
        cohort_id=cohort.id,
        cohort_name=cohort.name,
        outcome=cohort.outcome,
        methods=methods,
        pipeline_count=pipeline_count,
        best_auc=best_auc,
        status=run.get_status(),
    )


def compute_best_auc(run: StoredRun) -> float | None:
    """Return the AUC of the best pipeline that has finished, if there is one."""
    from stroke_core.evaluation.metrics import compute_auc
    from stroke_core.evaluation.ranking import rank_results

    ranked = rank_results(run.results())
    return compute_auc(ranked[0][1]) if ranked else None


def _list_method_labels(study: Study) -> tuple[str, ...]:
    default = Study()
    keys = [("classifiers", key) for key in study.classifiers]
    for family in ("selectors", "imputers", "resamplers"):
        keys += [(family, key) for key in getattr(study, family) if key not in getattr(default, family)]
    keys += [("tuners", study.tuner)] * (study.tuner != default.tuner)
    return tuple(get_method(family, key).label for family, key in keys)
