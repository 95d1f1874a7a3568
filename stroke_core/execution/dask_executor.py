"""An executor on a Dask cluster."""

import logging
import pickle
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import cloudpickle

from stroke_core.errors import InputError
from stroke_core.execution.versions import get_library_versions
from stroke_core.methods.devices import find_gpu_obstacle

_RESPONSE_TIMEOUT_SECONDS = 10
_WORKER_TIMEOUT_SECONDS = 30  # long enough for Dask to restart a worker that crashed
_CHECK_INTERVAL_SECONDS = 1
_CLIENT_LOGGER = logging.getLogger("distributed.client")


class ClusterUnavailableError(InputError):
    """The scheduler or its workers can't be reached. The work can be resumed once they are back."""


class DaskExecutor:
    """Sends each task with its inputs, so no shared disk is needed. Dask retries the tasks of a lost worker.

    Pending tasks raise `ClusterUnavailableError` if the scheduler stops answering, or if it has had no worker for
    `worker_timeout` seconds.
    """

    def __init__(self, scheduler: str, worker_timeout: float = _WORKER_TIMEOUT_SECONDS) -> None:
        from distributed import Client

        self._scheduler, self._worker_timeout = scheduler, worker_timeout
        try:
            self._client = Client(scheduler, timeout=_RESPONSE_TIMEOUT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            message = f"No Dask scheduler answers at {scheduler}: {error}"
            raise ClusterUnavailableError(message, parameter="scheduler") from None
        self._executor = self._client.get_executor(pure=False)
        self._gpu_executors: dict[str, Any] = {}
        self._pending: set[Future[Any]] = set()
        self._error: ClusterUnavailableError | None = None
        self._lock, self._closed = threading.Lock(), threading.Event()
        _CLIENT_LOGGER.addFilter(self._has_no_traceback)
        try:
            self.worker_count = self._check_workers()
        except BaseException:
            self.close()
            raise
        threading.Thread(target=self._monitor_cluster, daemon=True).start()

    def has_gpu(self, library: str) -> bool:
        with self._translate_connection_errors():
            obstacles = self._client.run(find_gpu_obstacle, library, on_error="ignore")
        if addresses := sorted(address for address, obstacle in obstacles.items() if not obstacle):
            # Dask may still move a task, if this worker is lost; the next one then resolves its own device.
            options = {"workers": addresses[:1], "allow_other_workers": True}
            self._gpu_executors[library] = self._client.get_executor(pure=False, **options)
        return bool(addresses)

    def submit(self, function: Callable[..., Any], *arguments: Any, gpu_library: str | None = None) -> Future[Any]:
        executor = self._gpu_executors[gpu_library] if gpu_library else self._executor
        # Pickled here, because Dask's own transport can leave arrays unaligned, which changes the rounding of a fit.
        pickled_call = cloudpickle.dumps(partial(function, *arguments))  # a user's class travels by value
        future: Future[Any] = Future()
        with self._lock:
            if self._error:
                raise self._error
            self._pending.add(future)
        with self._translate_connection_errors():
            remote_future = executor.submit(_call_pickled, pickled_call, get_library_versions())
        remote_future.add_done_callback(partial(self._forward_outcome, future))
        return future

    def close(self) -> None:
        self._closed.set()
        with suppress(Exception):  # the scheduler may be gone; if not, it cancels the tasks of a client that leaves
            self._client.close(timeout=2)
        _CLIENT_LOGGER.removeFilter(self._has_no_traceback)

    def _has_no_traceback(self, record: logging.LogRecord) -> bool:
        """Dask logs a traceback when it fails to reconnect, which `ClusterUnavailableError` reports already."""
        return not record.exc_info

    def _check_workers(self) -> int:
        """Return the cluster's thread count, once its workers are known to have this machine's versions."""
        with self._translate_connection_errors():
            try:
                self._client.wait_for_workers(1, timeout=_RESPONSE_TIMEOUT_SECONDS)
            except TimeoutError:
                raise self._build_no_workers_error() from None
            versions_by_worker = self._client.run(get_library_versions, on_error="return")
            thread_count = sum(self._client.nthreads().values())
        for address, versions in versions_by_worker.items():
            if isinstance(versions, BaseException):
                raise InputError(f"The Dask worker at {address} lacks this version of StrokeLab. Install it there.")
            check_versions(get_library_versions(), versions)
        return thread_count

    def _monitor_cluster(self) -> None:
        last_worker_time = time.monotonic()
        try:
            while not self._closed.wait(_CHECK_INTERVAL_SECONDS):
                with self._translate_connection_errors():
                    if self._client.nthreads(callback_timeout=_RESPONSE_TIMEOUT_SECONDS * 3):
                        last_worker_time = time.monotonic()
                if time.monotonic() > last_worker_time + self._worker_timeout:
                    raise self._build_no_workers_error()
        except ClusterUnavailableError as error:
            with self._lock:
                self._error, pending, self._pending = error, self._pending, set()
            for future in pending:
                future.set_exception(error)

    def _forward_outcome(self, future: Future[Any], remote_future: Future[Any]) -> None:
        from distributed import KilledWorker

        with self._lock:
            if future not in self._pending:
                return
            self._pending.remove(future)
        if remote_future.cancelled():
            future.set_exception(self._build_connection_error())
        elif isinstance(error := remote_future.exception(), KilledWorker):
            message = "Dask's workers keep dying on one task, as happens when they lack memory. Give them more."
            future.set_exception(ClusterUnavailableError(message))
        elif error:
            future.set_exception(error)
        else:
            future.set_result(remote_future.result())

    @contextmanager
    def _translate_connection_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # a closed client fails in many ways, depending on how far it has shut down
            raise self._build_connection_error() from error

    def _build_connection_error(self) -> ClusterUnavailableError:
        return ClusterUnavailableError(
            f"The connection to the Dask scheduler at {self._scheduler} was lost. Resume the run once it is back."
        )

    def _build_no_workers_error(self) -> ClusterUnavailableError:
        return ClusterUnavailableError(
            f"The Dask scheduler at {self._scheduler} has no workers. Start one with `dask worker`."
        )


def check_versions(local_versions: dict[str, str], worker_versions: dict[str, str]) -> None:
    """Raise `InputError` if a library that both sides have differs. Python may differ in its patch number."""
    differences = [
        f"{name} {worker_version} there, {local_version} here"
        for name, worker_version in worker_versions.items()
        if (local_version := local_versions.get(name, worker_version)) != worker_version
        and (name != "python" or local_version.split(".")[:2] != worker_version.split(".")[:2])
    ]
    if differences:
        raise InputError(
            f"A Dask worker has other versions than this machine ({'; '.join(differences)}), so its results could "
            "differ. Install the same versions on every machine."
        )


def _call_pickled(pickled_call: bytes, client_versions: dict[str, str]) -> Any:
    check_versions(client_versions, get_library_versions())  # this worker may have joined after the first check
    return pickle.loads(pickled_call)()
