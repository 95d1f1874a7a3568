"""Starting a workspace's worker process, and restarting it if it dies while jobs are pending."""

import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from stroke_core.errors import InputError
from stroke_core.persistence.database import Database
from stroke_core.persistence.job_table import list_pending_jobs
from stroke_core.workspace.job_store import MAX_ATTEMPTS, is_lock_held

WORKER_LOCK = "worker"
_CHECK_INTERVAL_SECONDS = 1
_MAX_RESTART_DELAY_SECONDS = 60  # the delay doubles up to this, in case the worker can't start at all
_supervised_directories: set[Path] = set()
_supervision_lock = threading.Lock()


def ensure_worker(database: Database) -> None:
    """Start the workspace's worker unless it is running, and keep one running until no job is pending."""
    with _supervision_lock:
        if database.directory not in _supervised_directories:
            process = _start_worker_if_absent(database)
            _supervised_directories.add(database.directory)
            threading.Thread(target=_supervise_worker, args=(database, process), daemon=True).start()


def has_pending_jobs(database: Database) -> bool:
    """Return whether any job is queued, running or due to be retried."""
    return any(row.attempt_count < MAX_ATTEMPTS for row in list_pending_jobs(database))


def _get_process_group_options() -> dict[str, Any]:
    """Return the `Popen` options that keep Ctrl-C in the terminal from reaching the worker."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
    return {"process_group": 0}  # not a new session, since Linux compares niceness only within one


def _supervise_worker(database: Database, process: subprocess.Popen[bytes] | None) -> None:
    restart_delay, restart_time = _CHECK_INTERVAL_SECONDS, 0.0
    while True:
        time.sleep(_CHECK_INTERVAL_SECONDS)
        with _supervision_lock:
            with suppress(InputError, OSError):  # the workspace has been deleted, or can't be used
                if has_pending_jobs(database):
                    is_due = time.monotonic() > restart_time and (process is None or process.poll() is not None)
                    if is_due and (process := _start_worker_if_absent(database)):
                        restart_delay = min(2 * restart_delay, _MAX_RESTART_DELAY_SECONDS)
                        restart_time = time.monotonic() + restart_delay
                    continue
            _supervised_directories.remove(database.directory)
            return


def _start_worker_if_absent(database: Database) -> subprocess.Popen[bytes] | None:
    """If two processes start one at once, the second worker finds the lock held and exits."""
    if is_lock_held(database, WORKER_LOCK):
        return None
    process = subprocess.Popen(
        [sys.executable, "-m", "stroke_core.jobs.worker", str(database.directory), str(os.getpid())],
        cwd=Path(__file__).parents[2],  # a checkout works without being installed
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,  # a library's messages can quote patient values, so there is no log
        stderr=subprocess.DEVNULL,
        **_get_process_group_options(),
    )
    threading.Thread(target=process.wait, daemon=True).start()
    return process
