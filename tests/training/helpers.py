from concurrent.futures import Future
from dataclasses import replace

import numpy as np

from stroke_core.cohort.target import Target
from stroke_core.jobs.training_job import train_in_process
from stroke_core.training.cross_validation import validate_study


class InProcessExecutor:
    """Runs tasks synchronously, because worker processes take seconds to start."""

    worker_count = 1

    def has_gpu(self, library):
        return False

    def submit(self, function, *arguments, gpu_library=None):
        future = Future()
        future.set_result(function(*arguments))
        return future


def train_run_in_process(workspace, cohort, study):
    run = workspace.create_run(workspace.add_cohort(cohort), study)
    train_in_process(run, InProcessExecutor())
    return run


def validate_pipelines(cohort, study, **options):
    return {result.id: result for result in validate_study(cohort, study, **options) if result.pipeline}


def add_follow_up(cohort, seed=0):
    """Return `cohort` with up to 20 years of follow-up, in which non-events are censored or die."""
    generator = np.random.default_rng(seed)
    row_count = len(cohort.y)
    event_type = np.where(cohort.y == 1, 1, generator.choice([0, 2], row_count, p=[0.8, 0.2]))
    duration = np.where(
        cohort.y == 1, generator.uniform(0, 14, row_count), np.minimum(generator.uniform(1, 30, row_count), 20)
    )
    return replace(cohort, target=Target(event_type, duration, has_marked_deaths=True))
