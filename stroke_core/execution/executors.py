"""The executor protocol, and an executor of preloaded processes on this machine."""

import importlib
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

import psutil
from joblib.externals import loky  # a second copy of loky would interfere with joblib in users' own scripts

from stroke_core.execution.dask_executor import DaskExecutor
from stroke_core.methods.devices import find_gpu_obstacle

_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_PRELOADED_MODULES = ("stroke_core.execution.scheduler", "sklearn.linear_model")


class Executor(Protocol):
    worker_count: int

    def has_gpu(self, library: str) -> bool:
        """Return whether a worker can use a GPU with `library`."""

    def submit(self, function: Callable[..., Any], *arguments: Any, gpu_library: str | None = None) -> Future[Any]:
        """Call `function` on a worker; with `gpu_library`, on one for which `has_gpu` is true."""

    def close(self) -> None:
        """Stop immediately, discarding running tasks."""


def count_available_cores() -> int:
    """Return the number of cores that this process may use, respecting container limits."""
    return int(loky.cpu_count())


class LocalExecutor:
    """Worker processes that start immediately, import `imports`, and exit with their parent.

    They cannot see a GPU. Its tasks go to one more process, which starts when the first is submitted.
    """

    def __init__(self, worker_count: int | None = None, niceness: int = 0, imports: tuple[str, ...] = ()) -> None:
        self.worker_count = worker_count or count_available_cores()
        create_pool = partial(
            loky.ProcessPoolExecutor,
            initializer=_initialize_worker,
            initargs=(os.getpid(), niceness, _PRELOADED_MODULES + imports),
        )
        environment = dict.fromkeys(_THREAD_LIMITS, "1")
        self._cpu_pool = create_pool(self.worker_count, env=environment | {"CUDA_VISIBLE_DEVICES": "-1"})
        self._gpu_pool = create_pool(1, env=environment)
        self._cpu_pool.submit(int)

    def has_gpu(self, library: str) -> bool:
        return not find_gpu_obstacle(library)

    def submit(self, function: Callable[..., Any], *arguments: Any, gpu_library: str | None = None) -> Future[Any]:
        return (self._gpu_pool if gpu_library else self._cpu_pool).submit(function, *arguments)

    def close(self) -> None:
        for pool in (self._cpu_pool, self._gpu_pool):
            pool.shutdown(wait=True, kill_workers=True)


def open_executor(scheduler: str | None = None) -> Executor:
    """Return an executor on the Dask `scheduler` address, or by default on this machine."""
    return DaskExecutor(scheduler) if scheduler else LocalExecutor()


def _initialize_worker(parent_pid: int, niceness: int, imports: tuple[str, ...]) -> None:
    def exit_with_parent() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent_pid)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                threading.Event().wait(0.2)
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()
    # By default loky would treat importing TensorFlow as a memory leak, and restart the process.
    loky.process_executor._MAX_MEMORY_LEAK_SIZE = 10**12
    os.dup2(2, 1)  # standard output is reserved for the command's result
    if sys.platform != "win32":
        os.nice(niceness)
    elif niceness:
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    for name in imports:
        importlib.import_module(name)
