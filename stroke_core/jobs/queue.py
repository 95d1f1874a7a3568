"""Requesting, claiming and cancelling a run's jobs."""

from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress

from stroke_core.errors import InputError
from stroke_core.jobs.job_types import execute_job
from stroke_core.jobs.supervisor import ensure_worker
from stroke_core.persistence.errors import DiskFullError, translate_write_errors
from stroke_core.persistence.job_table import TRAINING_JOB, JobState, list_run_jobs
from stroke_core.workspace.job_store import Job, JobStatus
from stroke_core.workspace.stored_run import StoredRun

_CLAIM_TIMEOUT_SECONDS = 0.5  # a status check holds the lock for a moment


def request_job(run: StoredRun, job_type: str, pipeline_id: str = "") -> JobStatus:
    """Queue a job for the worker, unless it has been requested before, and return its status."""
    job = run.get_job(job_type, pipeline_id)
    if (status := job.get_status()) is None:
        if job_type != TRAINING_JOB:
            run.check_pipeline(pipeline_id)
        job.enqueue()
        status = JobStatus("queued")
    if status.is_active:
        ensure_worker(run.database)
    return status


def retry_job(run: StoredRun, job_type: str, pipeline_id: str = "") -> JobStatus:
    """Queue a job again, even if it has failed or finished."""
    run.get_job(job_type, pipeline_id).requeue()
    return request_job(run, job_type, pipeline_id)


def perform_job(run: StoredRun, job_type: str, pipeline_id: str) -> None:
    """Run a pipeline's job in this process, after any process that is running it. Stored work is not repeated."""
    run.check_pipeline(pipeline_id)
    with claim_job(run.get_job(job_type, pipeline_id), restart=True) as is_claimed:
        if is_claimed:
            execute_job(job_type, run, pipeline_id)


def cancel_jobs(run: StoredRun) -> None:
    """Cancel every job of `run`, and return once they have stopped."""
    run.get_job().cancel()  # first, so that it queues nothing more
    for row in list_run_jobs(run.database, run.id):
        run.get_job(row.key.job_type, row.key.pipeline_id).cancel()


@contextmanager
def claim_job(job: Job, *, restart: bool = False) -> Iterator[bool]:
    """Hold `job`'s lock, yield whether there is work to do, and record how that work ends.

    With `restart`, wait for the lock and run the job whatever its state. Otherwise run it only if it is pending.
    """
    with job.acquire_lock(-1 if restart else _CLAIM_TIMEOUT_SECONDS):
        if not job.start(restart=restart):
            yield False
            return
        try:
            with translate_write_errors(job.database.directory):
                yield True
        except BaseException as error:
            with suppress(InputError):  # if the disk is full, the released lock marks the job as interrupted
                job.finish(*_classify_error(error))
            raise
        job.finish()


def _classify_error(error: BaseException) -> tuple[JobState, str, float]:
    """Return a job's state after `error`, the cause, and the seconds to wait before retrying."""
    from stroke_core.execution.dask_executor import ClusterUnavailableError
    from stroke_core.execution.scheduler import format_error

    match error:
        case KeyboardInterrupt():
            return "cancelled", "", 0
        case DiskFullError():
            return "interrupted", "The disk is full.", 30
        case ClusterUnavailableError():
            return "interrupted", str(error), 30
        case MemoryError():
            return "interrupted", "The machine ran out of memory.", 5
        case BrokenExecutor():
            return "interrupted", "A worker process was killed, as happens when memory runs out.", 1
    return "failed", format_error(error), 0
