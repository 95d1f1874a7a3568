"""The process that runs a workspace's queued jobs: `python -m stroke_core.jobs.worker DIRECTORY PARENT_PID`.

Each user has one slot for each job type, with its own executor. So no user waits behind another's long run, and a job
is cancelled by killing its executor's processes.
"""

import os
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from stroke_core.execution.dask_executor import DaskExecutor
from stroke_core.execution.executors import LocalExecutor
from stroke_core.jobs.job_types import JOB_FUNCTIONS, execute_job
from stroke_core.jobs.queue import claim_job
from stroke_core.jobs.supervisor import WORKER_LOCK
from stroke_core.persistence.database import Database
from stroke_core.persistence.index import RunEntry, find_entry
from stroke_core.persistence.job_table import EFFECTS_JOB, MODEL_JOB, TRAINING_JOB, JobKey, JobRow, list_pending_jobs
from stroke_core.workspace.job_store import acquire_lock
from stroke_core.workspace.stored_run import StoredRun

_POLL_INTERVAL_SECONDS = 0.1
_IDLE_TIMEOUT_SECONDS = 30 * 60
_MAX_CONCURRENT_JOBS = 4  # of one type
# In order of priority: the pages, a model or a report's equation that a user is waiting for, training, the rest.
_NICENESS = {MODEL_JOB: 2, EFFECTS_JOB: 2, TRAINING_JOB: 12}
_BACKGROUND_NICENESS = 19
_FOREGROUND_JOBS = (MODEL_JOB, TRAINING_JOB)  # they start at once, and their processes are kept
_PRELOADED_MODULES = ("sklearn.ensemble", "catboost")


class _Slot(NamedTuple):
    owner: str
    job_type: str


class Worker:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._threads: dict[_Slot, threading.Thread] = {}
        self._idle_executors = {TRAINING_JOB: _start_executor(TRAINING_JOB)}

    def serve_jobs(self, parent: psutil.Process | None) -> None:
        """Run jobs until the queue is empty, and either `parent` has exited or the idle timeout has passed."""
        last_active_time = time.monotonic()
        while self._database.path.exists():
            self._threads = {slot: thread for slot, thread in self._threads.items() if thread.is_alive()}
            waiting_jobs = self._list_waiting_jobs()
            for run, row in waiting_jobs:
                self._start_if_slot_is_free(run, row)
            if waiting_jobs or self._threads:
                last_active_time = time.monotonic()
            elif not (parent and parent.is_running()) or time.monotonic() > last_active_time + _IDLE_TIMEOUT_SECONDS:
                return
            time.sleep(_POLL_INTERVAL_SECONDS)

    def _list_waiting_jobs(self) -> list[tuple[StoredRun, JobRow]]:
        waiting_jobs = []
        for row in list_pending_jobs(self._database):
            if entry := find_entry(self._database, RunEntry, row.key.run_id):
                run = StoredRun.from_entry(self._database, entry)
                status = run.get_job_status(row.key.job_type, row.key.pipeline_id)
                if status and status.is_active and status.state != "running":
                    waiting_jobs.append((run, row))
        return waiting_jobs

    def _start_if_slot_is_free(self, run: StoredRun, row: JobRow) -> None:
        slot = _Slot(run.owner, row.key.job_type)
        running_count = Counter(other.job_type for other in self._threads)[slot.job_type]
        awaits_model = slot.job_type not in _FOREGROUND_JOBS and _Slot(run.owner, MODEL_JOB) in self._threads
        is_free = slot not in self._threads and running_count < _MAX_CONCURRENT_JOBS
        if is_free and row.due_time <= time.time() and not awaits_model:
            self._threads[slot] = threading.Thread(target=self._run_job, args=(run, row.key), daemon=True)
            self._threads[slot].start()

    def _run_job(self, run: StoredRun, key: JobKey) -> None:
        # The claim records any error as the job's cause.
        with suppress(Exception), claim_job(run.get_job(key.job_type, key.pipeline_id)) as is_claimed:
            if is_claimed and key.job_type == TRAINING_JOB:
                self._run_training(run)
            elif is_claimed:
                self._use_executor(key.job_type, lambda executor: _await_job(executor, run, key))

    def _run_training(self, run: StoredRun) -> None:
        from stroke_core.jobs.training_job import execute_training, read_record_or_default

        if scheduler := read_record_or_default(run).scheduler:
            with closing(DaskExecutor(scheduler)) as executor:
                execute_training(run, executor)
        else:
            self._use_executor(TRAINING_JOB, lambda executor: execute_training(run, executor))
        status = run.get_job().get_status()
        if status and status.state != "cancelled" and any(result.predictions for result in run.results()):
            best_id = run.best().id
            for job_type in JOB_FUNCTIONS:
                run.get_job(job_type, best_id).enqueue()

    def _use_executor(self, job_type: str, work: Callable[[LocalExecutor], bool]) -> None:
        """Call `work`, and keep its executor for the next job if it returns True, meaning that no task is running."""
        executor, is_idle = self._idle_executors.pop(job_type, None) or _start_executor(job_type), False
        try:
            is_idle = work(executor)
        finally:
            is_reusable = is_idle and job_type in _FOREGROUND_JOBS
            if not (is_reusable and self._idle_executors.setdefault(job_type, executor) is executor):
                executor.close()


def _start_executor(job_type: str) -> LocalExecutor:
    worker_count, modules = (None, _PRELOADED_MODULES) if job_type == TRAINING_JOB else (1, ())
    return LocalExecutor(worker_count, _NICENESS.get(job_type, _BACKGROUND_NICENESS), modules)


def _await_job(executor: LocalExecutor, run: StoredRun, key: JobKey) -> bool:
    future = executor.submit(execute_job, key.job_type, run, key.pipeline_id)
    while not wait([future], _POLL_INTERVAL_SECONDS * 3).done:
        if not run.get_job(key.job_type, key.pipeline_id).is_running():
            return False
    future.result()
    return True


def main(workspace_directory: Path, parent_pid: int) -> None:
    os.umask(0o077)
    parent = psutil.Process(parent_pid) if psutil.pid_exists(parent_pid) else None
    database = Database(workspace_directory)
    with suppress(TimeoutError), acquire_lock(database, WORKER_LOCK, timeout=1):
        try:
            worker = Worker(database)
            import stroke_core.jobs.training_job  # noqa: F401 (while the executor's processes start)

            worker.serve_jobs(parent)
        finally:
            os._exit(0)  # the executors' processes exit with their parent, whereas a clean exit would wait for them


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
