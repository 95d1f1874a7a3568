"""A job's state. The process that runs a job holds its file lock, which the system releases however that ends."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from filelock import FileLock, Timeout

from stroke_core.errors import InputError
from stroke_core.persistence.database import Database
from stroke_core.persistence.errors import ReadOnlyError, translate_write_errors
from stroke_core.persistence.files import make_private_directory
from stroke_core.persistence.job_table import PENDING_STATES, JobKey, JobState, find_job, insert_job, update_job

MAX_ATTEMPTS = 5  # consecutive, without progress; after that only the owner resumes the job
STATE_LABELS: dict[JobState, str] = {
    "queued": "Waiting",
    "running": "Running",
    "finished": "Finished",
    "timed_out": "Time budget reached",
    "cancelled": "Cancelled",
    "interrupted": "Interrupted",
    "failed": "Failed",
}
_ALL_STATES = get_args(JobState)
_PROCESS_STOPPED = "The process doing the work was stopped."
_CANCEL_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class JobStatus:
    state: JobState
    progress: float = 0.0
    cause: str = ""  # of a failure, or of the interruption that a running job has resumed from
    will_resume: bool = False  # interrupted, and the worker will retry it

    @property
    def is_active(self) -> bool:
        return self.state in ("queued", "running") or self.will_resume

    @property
    def label(self) -> str:
        return STATE_LABELS[self.state]


@dataclass(frozen=True)
class Job:
    """The state transitions of one job."""

    database: Database
    key: JobKey
    owner: str

    def get_status(self) -> JobStatus | None:
        """Return None if the job was never requested."""
        was_unlocked = not self._is_locked()
        if (row := find_job(self.database, self.key)) is None:
            return None
        state, cause = row.state, row.cause
        if state == "running" and was_unlocked and not self._is_locked():
            state, cause = "interrupted", _PROCESS_STOPPED
        return JobStatus(state, row.progress, cause, state == "interrupted" and row.attempt_count < MAX_ATTEMPTS)

    def is_running(self) -> bool:
        """Return False once the job has ended or been cancelled."""
        row = find_job(self.database, self.key)
        return row is not None and row.state == "running"

    def enqueue(self) -> None:
        """Queue the job, unless it has been requested before."""
        insert_job(self.database, self.key, self.owner)

    def requeue(self) -> None:
        """Queue the job again, unless a process is running it."""
        if not self._is_locked():
            update_job(
                self.database, self.key, _ALL_STATES, state="queued", attempt_count=0, cause="", due_time=time.time()
            )

    def cancel(self) -> None:
        """Cancel the job, and return once the process that was running it has stopped."""
        update_job(self.database, self.key, PENDING_STATES, state="cancelled", cause="")
        try:
            with self.acquire_lock(_CANCEL_TIMEOUT_SECONDS):
                pass
        except Timeout:
            raise InputError("A command is still working on this run. Stop it, then try again.") from None

    def start(self, *, restart: bool) -> bool:
        """Mark the locked job as running, and return whether it is. With `restart`, an ended job starts too."""
        if restart:
            self.enqueue()
        if row := find_job(self.database, self.key):
            update_job(
                self.database,
                self.key,
                _ALL_STATES if restart else PENDING_STATES,
                state="running",
                cause=_PROCESS_STOPPED if row.state == "running" else None,
                attempt_count=row.attempt_count + 1,
            )
        return self.is_running()

    def report_progress(self, progress: float) -> bool:
        """Store `progress`, a fraction, and return False if the job has been cancelled."""
        row = find_job(self.database, self.key)
        if row and progress > row.progress:
            update_job(self.database, self.key, ["running"], progress=progress, attempt_count=1)
        return row is not None and row.state == "running"

    def finish(self, state: JobState = "finished", cause: str = "", retry_delay: float = 0.0) -> None:
        """End the running job in `state`. An interrupted job is due again after `retry_delay` seconds."""
        progress = 1.0 if state == "finished" else None
        due_time = time.time() + retry_delay
        update_job(self.database, self.key, ["running"], state=state, cause=cause, progress=progress, due_time=due_time)

    def acquire_lock(self, timeout: float) -> AbstractContextManager[None]:
        """Hold the job's lock. A negative `timeout` waits indefinitely."""
        return acquire_lock(self.database, "-".join(self.key), timeout)

    def _is_locked(self) -> bool:
        return is_lock_held(self.database, "-".join(self.key))


def get_lock_directory(database: Database) -> Path:
    """Return the directory of the workspace's lock files."""
    return database.directory / "locks"


@contextmanager
def acquire_lock(database: Database, name: str, timeout: float) -> Iterator[None]:
    """Hold the workspace's lock `name`. Raise `filelock.Timeout` if it is not free within `timeout` seconds."""
    lock = FileLock(make_private_directory(get_lock_directory(database)) / name, timeout=timeout, mode=0o600)
    with translate_write_errors(database.directory):
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def is_lock_held(database: Database, name: str) -> bool:
    """Return whether a process holds the workspace's lock `name`."""
    if not (get_lock_directory(database) / name).exists():
        return False
    try:
        with acquire_lock(database, name, timeout=0):
            return False
    except Timeout:
        return True
    except ReadOnlyError:
        return False
