import gc
import weakref

import numpy as np

from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.execution.scheduler import Scheduler
from stroke_core.execution.tasks import create_constant_task, create_task
from stroke_core.training import steps
from stroke_core.training.study import Study
from tests.training.helpers import InProcessExecutor, validate_pipelines


def test_folds_are_released_one_split_at_a_time_without_garbage_collection(monkeypatch):
    live_folds, live_counts, impute_and_encode = weakref.WeakSet(), [], steps.impute_and_encode

    def track_fold(config, fold, *arguments):
        live_folds.add(fold)
        live_counts.append(len(live_folds))
        return impute_and_encode(config, fold, *arguments)

    monkeypatch.setattr(steps, "impute_and_encode", track_fold)
    gc.disable()
    try:
        validate_pipelines(simulate_cohort(300), Study(validation={"folds": 5}))
    finally:
        gc.enable()
    assert len(live_counts) >= 20
    assert max(live_counts) <= 2


def test_quick_task_with_large_inputs_is_not_sent_to_a_worker():
    submitted_count = 0

    class CountingExecutor(InProcessExecutor):
        def submit(self, *arguments, **options):
            nonlocal submitted_count
            submitted_count += 1
            return super().submit(*arguments, **options)

    large_input = create_constant_task("large", np.broadcast_to(0.0, 20_000_000))
    for cost, expected_count in ((1.0, 0), (60.0, 1)):
        outputs = Scheduler([create_task(len, large_input, cost=cost)], CountingExecutor()).run()
        assert (list(outputs), submitted_count) == ([(0, 20_000_000)], expected_count)
