import errno
import time
from types import SimpleNamespace

import numpy as np
import pytest

from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.execution import cache
from stroke_core.jobs import training_job
from stroke_core.jobs.training_job import train_in_process
from stroke_core.persistence.errors import DiskFullError
from stroke_core.training.study import Study
from tests.training.helpers import InProcessExecutor, validate_pipelines

STUDY = Study(
    classifiers=("logistic", "random_forest"), settings={"classifiers": {"random_forest": {"n_estimators": 20}}}
)


@pytest.mark.parametrize(
    ("error", "cause"), [(OSError(errno.ENOSPC, "No space left"), "disk is full"), (MemoryError(), "out of memory")]
)
def test_resource_error_interrupts_run_with_its_cause_and_run_resumes(workspace, monkeypatch, error, cause):
    cohort = simulate_cohort(300)
    run = workspace.create_run(workspace.add_cohort(cohort), STUDY)

    def save(*arguments, real=np.savez, **arrays):
        if len(list((run.directory / "pieces").iterdir())) > 30:
            raise error
        real(*arguments, **arrays)

    with monkeypatch.context() as patch, pytest.raises((DiskFullError, MemoryError)):
        patch.setattr(cache.np, "savez", save)
        train_in_process(run, InProcessExecutor())
    status = run.get_job().get_status()
    assert (status.state, status.will_resume) == ("interrupted", True)
    assert cause in status.cause

    train_in_process(run, InProcessExecutor())
    for key, expected in validate_pipelines(cohort, STUDY).items():
        np.testing.assert_array_equal(run.get_result(key).predictions.risk, expected.predictions.risk)


def test_time_budget_marks_run_timed_out_and_keeps_finished_pipelines(workspace, monkeypatch):
    run = workspace.create_run(workspace.add_cohort(simulate_cohort(300)), STUDY.changed(budget_minutes=30))
    fake_clock = SimpleNamespace(monotonic=lambda: time.monotonic() + 3600 * bool(run.results()))
    monkeypatch.setattr(training_job, "time", fake_clock)
    train_in_process(run, InProcessExecutor())
    assert run.get_status().state == "timed_out"
    assert [result.pipeline.classifier for result in run.results()] == ["logistic"]
    assert "1 of 2 pipelines" in run.read_record().notes[-1]
