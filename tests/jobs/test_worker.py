"""With a real worker process."""

import random
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

from stroke_core.api.workspace import Workspace
from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.jobs import queue
from stroke_core.training.study import Study
from tests.training.helpers import validate_pipelines

LONG_STUDY = Study(
    classifiers=("adaboost",),
    settings={"classifiers": {"adaboost": {"n_estimators": 2000}}},
    validation={"repeats": 50},
)


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def list_executor_processes(worker):
    return [child for child in worker.children() if "LokyProcess" in " ".join(child.cmdline())]


@pytest.fixture
def start_worker(workspace, monkeypatch):
    """The test starts its own workers, so that it knows which process to kill."""
    monkeypatch.setattr(queue, "ensure_worker", lambda home: None)
    started = []

    def start():
        command = [sys.executable, "-m", "stroke_core.jobs.worker", str(workspace.home), str(psutil.Process().pid)]
        started.append(psutil.Popen(command, stderr=subprocess.DEVNULL))
        return started[-1]

    yield start
    for worker in started:
        if worker.poll() is None:
            worker.kill()
        worker.wait()


def test_run_resumes_with_identical_predictions_after_worker_is_killed(workspace, start_worker, request):
    kill_count = request.config.getoption("--worker-kills")
    cohort = simulate_cohort(300)
    study = Study(classifiers=("logistic", "naive_bayes", "decision_tree"), validation={"repeats": 2 * kill_count})
    run = workspace.submit_run(workspace.add_cohort(cohort), study)
    generator = random.Random(0)
    for kill in range(kill_count):
        worker, cached_count = start_worker(), len(list(run.directory.glob("pieces/*.npz")))
        wait_until(lambda cached_count=cached_count: len(list(run.directory.glob("pieces/*.npz"))) > cached_count + 20)
        time.sleep(generator.uniform(0, 0.1))
        processes = list_executor_processes(worker)
        if kill % 2:
            processes[0].kill()  # as the system does when memory runs out
            wait_until(lambda: run.get_status().state == "interrupted")
        worker.kill()
        worker.wait()
        wait_until(lambda processes=processes: all(map(has_ended, processes)))
        status = run.get_status()
        assert status.state == "interrupted"
        assert ("memory" if kill % 2 else "stopped") in status.cause
        assert workspace.database.query("PRAGMA integrity_check")[0][0] == "ok"
        assert all(result.predictions for result in run.results())

    start_worker()
    wait_until(lambda: run.get_status().state == "finished")
    for key, expected in validate_pipelines(cohort, study).items():
        np.testing.assert_array_equal(run.get_result(key).predictions.risk, expected.predictions.risk)


def test_long_run_blocks_only_its_owner_and_cancel_kills_its_processes(workspace, start_worker):
    other = Workspace(workspace.home, owner="another user")
    cohort_id = workspace.add_cohort(simulate_cohort(300))
    long, queued = workspace.submit_run(cohort_id, LONG_STUDY), workspace.submit_run(cohort_id, Study())
    worker = start_worker()
    wait_until(lambda: long.get_status().progress > 0)
    long_run_processes = list_executor_processes(worker)

    short = other.submit_run(other.add_cohort(simulate_cohort(300)), Study())
    wait_until(lambda: short.get_status().state == "finished")
    assert (long.get_status().state, queued.get_status().state) == ("running", "queued")

    queued.cancel()
    long.cancel()
    assert long_run_processes
    assert all(map(has_ended, long_run_processes))
    assert (long.get_status().state, queued.get_status().state) == ("cancelled", "cancelled")
