"""Against a real Dask scheduler and worker processes, all on loopback."""

import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster

from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.errors import InputError
from stroke_core.execution import dask_executor
from stroke_core.execution.dask_executor import ClusterUnavailableError, DaskExecutor, check_versions
from stroke_core.jobs.training_job import train_in_process
from stroke_core.training.study import Study
from tests.training.helpers import InProcessExecutor, validate_pipelines

COHORT = simulate_cohort(300)
STUDY = Study(
    resamplers=("smote",),
    classifiers=("logistic", "stack_1"),
    validation={"folds": 3},
    settings={"classifiers": {"random_forest": {"n_estimators": 10}}},
)


@pytest.fixture
def cluster():
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        yield cluster


@pytest.fixture
def start_workers(cluster, tmp_path):
    processes = []

    def start(count):
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        command += ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny"]
        command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        processes.extend(psutil.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) for _ in range(count))
        with Client(cluster, set_as_default=False) as client:
            client.wait_for_workers(count, timeout=120)
        return processes

    yield start
    for process in processes:
        if process.poll() is None:
            process.kill()
        process.wait()


def test_run_survives_losing_one_worker_and_resumes_after_losing_the_last(cluster, start_workers, workspace):
    processes, run = start_workers(2), workspace.create_run(workspace.add_cohort(COHORT), STUDY)
    with closing(DaskExecutor(cluster.scheduler_address, worker_timeout=1)) as executor:
        submit, submitted_count = executor.submit, 0

        def kill_workers_midway(*arguments, **options):
            nonlocal submitted_count
            submitted_count += 1
            if submitted_count in (30, 60):
                processes[submitted_count == 60].kill()
            return submit(*arguments, **options)

        executor.submit = kill_workers_midway
        with pytest.raises(ClusterUnavailableError, match="has no workers"):
            train_in_process(run, executor)
    status = run.get_status()
    assert (executor.worker_count, status.state, status.will_resume) == (2, "interrupted", True)
    assert "has no workers" in status.cause

    train_in_process(run, InProcessExecutor())
    for key, expected in validate_pipelines(COHORT, STUDY).items():
        np.testing.assert_allclose(run.get_result(key).predictions.risk, expected.predictions.risk, rtol=1e-9)


def test_losing_the_scheduler_fails_pending_and_later_tasks(cluster, start_workers, monkeypatch):
    start_workers(1)
    monkeypatch.setattr(dask_executor, "_RESPONSE_TIMEOUT_SECONDS", 5)
    with closing(DaskExecutor(cluster.scheduler_address)) as executor:
        future = executor.submit(time.sleep, 600)
        cluster.close()
        with pytest.raises(ClusterUnavailableError, match="connection to the Dask scheduler"):
            future.result(timeout=120)
        with pytest.raises(ClusterUnavailableError, match="connection to the Dask scheduler"):
            executor.submit(int).result(timeout=120)


def test_worker_with_other_library_versions_is_refused():
    local_versions = {"python": "3.14.2", "numpy": "2.5.0", "jax": "0.9.0"}
    check_versions(local_versions, {"python": "3.14.1", "numpy": "2.5.0", "keras": "3.0.0"})
    with pytest.raises(InputError, match=r"numpy 2\.4\.0 there, 2\.5\.0 here"):
        check_versions(local_versions, {"python": "3.14.2", "numpy": "2.4.0"})
