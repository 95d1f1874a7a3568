"""The rows of the workspace's job queue."""

import time
from collections.abc import Collection
from typing import Literal, NamedTuple

from stroke_core.persistence.database import Database

JobState = Literal["queued", "running", "finished", "timed_out", "cancelled", "interrupted", "failed"]

TRAINING_JOB = "train"
MODEL_JOB = "model"
EXPLANATION_JOB = "explanations"
UNCERTAINTY_JOB = "uncertainty"
EFFECTS_JOB = "effects"
PENDING_STATES: tuple[JobState, ...] = ("queued", "running", "interrupted")

_WHERE_KEY = "WHERE run_id = ? AND task = ? AND pipeline_id = ?"


class JobKey(NamedTuple):
    run_id: str
    job_type: str
    pipeline_id: str = ""  # empty for training


class JobRow(NamedTuple):
    key: JobKey
    state: JobState
    progress: float
    cause: str
    attempt_count: int  # since the job last made progress
    due_time: float


def find_job(database: Database, key: JobKey) -> JobRow | None:
    """Return the job's row, or None if it was never requested."""
    return next(iter(_select_jobs(database, _WHERE_KEY, *key)), None)


def list_pending_jobs(database: Database) -> list[JobRow]:
    """Return every job in one of `PENDING_STATES`, earliest due first."""
    return _select_jobs(database, f"WHERE state IN {PENDING_STATES} ORDER BY due")


def list_run_jobs(database: Database, run_id: str) -> list[JobRow]:
    """Return every job of the run."""
    return _select_jobs(database, "WHERE run_id = ?", run_id)


def insert_job(database: Database, key: JobKey, owner: str) -> None:
    """Queue the job, unless it has a row already."""
    statement = "INSERT OR IGNORE INTO jobs (run_id, task, pipeline_id, owner, state, due) VALUES (?, ?, ?, ?, ?, ?)"
    database.query(statement, *key, owner, "queued", time.time())


def update_job(
    database: Database,
    key: JobKey,
    from_states: Collection[JobState],
    *,
    state: JobState | None = None,
    progress: float | None = None,
    cause: str | None = None,
    attempt_count: int | None = None,
    due_time: float | None = None,
) -> None:
    """Set the given values atomically, if the job is in one of `from_states`."""
    values = {"state": state, "progress": progress, "cause": cause, "attempts": attempt_count, "due": due_time}
    changes = {column: value for column, value in values.items() if value is not None}
    assignments, placeholders = ", ".join(f"{column} = ?" for column in changes), ", ".join("?" * len(from_states))
    statement = f"UPDATE jobs SET {assignments} {_WHERE_KEY} AND state IN ({placeholders})"
    database.query(statement, *changes.values(), *key, *from_states)


def delete_run_jobs(database: Database, run_id: str) -> None:
    """Delete every job of the run."""
    database.query("DELETE FROM jobs WHERE run_id = ?", run_id)


def _select_jobs(database: Database, condition: str, *values: str) -> list[JobRow]:
    columns = "run_id, task, pipeline_id, state, progress, cause, attempts, due"
    rows = database.query(f"SELECT {columns} FROM jobs {condition}", *values)
    return [JobRow(JobKey(*row[:3]), *row[3:]) for row in rows]
