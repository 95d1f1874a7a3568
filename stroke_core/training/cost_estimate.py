"""Estimating a study's fit count and duration before launch."""

from dataclasses import dataclass

from stroke_core.cohort.cohort import Cohort
from stroke_core.execution.cache import TaskCache
from stroke_core.execution.tasks import Task, sort_pending_tasks
from stroke_core.methods.registry import get_method
from stroke_core.training.cross_validation import build_output_tasks
from stroke_core.training.placement import Placement, describe_placement
from stroke_core.training.study import Study

_TASK_OVERHEAD_SECONDS = 0.004  # to send a task to a worker and store its value
_TASK_OVERHEAD_SECONDS_PER_CELL = 4e-8
_NETWORK_START_SECONDS = 7  # importing the backend and compiling


@dataclass(frozen=True)
class CostEstimate:
    fit_count: int
    seconds: float
    placement: Placement


def estimate_study_cost(
    cohort: Cohort, study: Study, core_count: int, cache: TaskCache | None = None, time_factor: float = 1.0
) -> CostEstimate:
    """Estimate the work of `study` on `cohort` with `core_count` workers, excluding the tasks in `cache`.

    `time_factor` is this machine's elapsed seconds per second of the registry's estimated costs.
    """

    def is_cached(task: Task) -> bool:
        return cache is not None and cache.contains(task)

    outputs = [output.task for output in build_output_tasks(cohort, study, core_count=core_count)]
    tasks = [task for task in sort_pending_tasks(outputs, is_cached).values() if not is_cached(task)]
    overhead = _TASK_OVERHEAD_SECONDS + _TASK_OVERHEAD_SECONDS_PER_CELL * cohort.X.size
    costs = [task.cost * time_factor + overhead for task in tasks if task.cost is not None]
    has_networks = any(get_method("classifiers", key).fit_together for key in study.classifiers)
    startup_seconds = _NETWORK_START_SECONDS if has_networks and costs else 0
    seconds = startup_seconds + max([sum(costs) / core_count, *costs])
    return CostEstimate(sum(task.fit_count for task in tasks), seconds, describe_placement(study, tasks))
