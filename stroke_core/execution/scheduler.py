"""Running a task graph in this process or on an executor."""

import heapq
import itertools
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import nullcontext
from dataclasses import dataclass, fields, is_dataclass
from functools import partial
from typing import Any

from threadpoolctl import threadpool_limits

from stroke_core.errors import InputError
from stroke_core.execution.batching import run_in_lockstep
from stroke_core.execution.cache import TaskCache
from stroke_core.execution.executors import Executor
from stroke_core.execution.tasks import GpuRequest, Task, sort_pending_tasks

_HEARTBEAT_SECONDS = 0.1
_MIN_COST = 0.003
# Sending a task to a worker copies its inputs three times. So a quick task with large inputs runs in this process.
_MIN_LARGE_INPUT_BYTES = 64e6
_MAX_TRANSFER_BOUND_SECONDS_PER_BYTE = 2e-8


@dataclass(frozen=True)
class TaskFailure:
    """The value of a task that raised an exception, and of every task that depends on it."""

    reason: str


@dataclass
class Progress:
    fraction: float = 0.0
    fit_count: int = 0  # excludes cached fits
    estimated_seconds: float = 0.0  # of the finished CPU tasks that have a cost
    elapsed_seconds: float = 0.0


def format_error(error: BaseException) -> str:
    """Return the message that a result shows for `error`."""
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {str(error)[:400]}"


def run_calls(calls: list[Callable[[], Any]]) -> tuple[list[Any], float]:
    """Return the value of each of `calls`, or its `TaskFailure`, and the elapsed seconds."""
    start = time.perf_counter()
    guarded = [partial(_capture_failure, call) for call in calls]
    with warnings.catch_warnings(action="ignore"):
        values = run_in_lockstep(guarded) if len(guarded) > 1 else [guarded[0]()]
    return values, time.perf_counter() - start


def _capture_failure(call: Callable[[], Any]) -> Any:
    try:
        return call()
    except MemoryError:
        raise  # a resource failure rather than a failure of the task, so the run stays resumable
    except Exception as error:
        return TaskFailure(format_error(error))


def _is_transfer_bound(cost: float, arguments: tuple[Any, ...]) -> bool:
    size = _count_array_bytes(arguments)
    return size > _MIN_LARGE_INPUT_BYTES and cost < size * _MAX_TRANSFER_BOUND_SECONDS_PER_BYTE


def _count_array_bytes(value: Any) -> int:
    if isinstance(value, list | tuple):
        return sum(map(_count_array_bytes, value))
    if is_dataclass(value):
        return sum(_count_array_bytes(getattr(value, field.name)) for field in fields(value))
    return getattr(value, "nbytes", 0)


class Scheduler:
    """Prioritises earlier `output_tasks`, and releases each value once its dependents have started."""

    def __init__(
        self, output_tasks: list[Task], executor: Executor | None = None, cache: TaskCache | None = None
    ) -> None:
        self.progress = Progress()
        self._executor, self._cache = executor, cache
        self._values: dict[str, Any] = {}
        self._output_indices: dict[str, list[int]] = defaultdict(list)
        for index, output_task in enumerate(output_tasks):
            self._output_indices[output_task.key].append(index)
        self._tasks = list(sort_pending_tasks(output_tasks, self._load_cached).values())
        self._pending_dependencies: dict[str, set[str]] = {}
        self._dependents: dict[str, set[int]] = defaultdict(set)
        for rank, task in enumerate(self._tasks):
            self._pending_dependencies[task.key] = (
                set() if task.key in self._values else {dependency.key for dependency in task.dependencies}
            )
            for key in self._pending_dependencies[task.key]:
                self._dependents[key].add(rank)
        self._gpu_batches = self._group_gpu_tasks()
        self._ready: dict[str, list[tuple[int, ...]]] = {"cpu": [], "gpu": []}  # heaps of batches of ranks
        for rank, task in enumerate(self._tasks):
            if not self._pending_dependencies[task.key] and self._gpu_batches.get(rank, (rank,))[0] == rank:
                self._enqueue_if_ready(rank)
        self._total_cost = sum(task.cost or _MIN_COST for task in self._tasks)

    def run(self, should_continue: Callable[[Progress], bool] = lambda progress: True) -> Iterator[tuple[int, Any]]:
        """Yield the index and value of each output task as it finishes, until `should_continue` returns False."""
        running: dict[Future[tuple[list[Any], float]], tuple[str, list[Task]]] = {}
        # One extra task is always submitted, so that no worker waits for this process.
        free_slots = {"gpu": 2, "cpu": self._executor.worker_count + 1 if self._executor else 1}
        while (any(self._ready.values()) or running) and should_continue(self.progress):
            if device := next((device for device in free_slots if free_slots[device] and self._ready[device]), None):
                calls = {}
                for rank in heapq.heappop(self._ready[device]):
                    task, call_or_value = self._tasks[rank], self._bind_inputs(rank)
                    if isinstance(call_or_value, partial):
                        calls[task] = call_or_value
                    else:
                        yield from self._finish_task(task, call_or_value)
                if calls and (future := self._submit_calls(calls, device)):
                    running[future] = device, list(calls)
                    free_slots[device] -= 1
                elif calls:
                    yield from self._record_results(list(calls), device, *self._run_locally(calls))
            else:
                for future in wait(running, _HEARTBEAT_SECONDS, FIRST_COMPLETED).done:
                    device, tasks = running.pop(future)
                    free_slots[device] += 1
                    yield from self._record_results(tasks, device, *future.result())

    def _group_gpu_tasks(self) -> dict[int, tuple[int, ...]]:
        """Return, for the rank of each task that will run on a GPU, the ranks of its batch."""
        ranks_by_request: dict[GpuRequest, list[int]] = defaultdict(list)
        for rank, task in enumerate(self._tasks):
            if task.gpu and task.key not in self._values:
                ranks_by_request[task.gpu].append(rank)
        return {
            rank: batch
            for request, ranks in ranks_by_request.items()
            if self._executor and self._executor.has_gpu(request.library)
            for batch in itertools.batched(ranks, request.max_batch_size, strict=False)
            for rank in batch
        }

    def _enqueue_if_ready(self, rank: int) -> None:
        batch = self._gpu_batches.get(rank, (rank,))
        if not any(self._pending_dependencies[self._tasks[member].key] for member in batch):
            heapq.heappush(self._ready["gpu" if rank in self._gpu_batches else "cpu"], batch)

    def _load_cached(self, task: Task) -> bool:
        value = self._cache.load(task) if self._cache else None
        if value is not None:
            self._values[task.key] = value
        return value is not None

    def _bind_inputs(self, rank: int) -> Any:
        """Return the call of a task, or its value if that is cached or a dependency has failed."""
        task = self._tasks[rank]
        if task.key in self._values:
            return self._values[task.key]
        inputs = {dependency.key: self._values[dependency.key] for dependency in task.dependencies}
        for key in inputs:
            self._dependents[key].remove(rank)
            if not self._dependents[key]:
                del self._values[key]
        for value in inputs.values():
            if isinstance(value, TaskFailure):
                return value
        return partial(task.function, *task.resolve_arguments(inputs))

    def _submit_calls(self, calls: dict[Task, partial[Any]], device: str) -> Future[tuple[list[Any], float]] | None:
        """Return None for a task that runs in this process."""
        task = next(iter(calls))
        if not self._executor or task.cost is None:
            return None
        gpu_library = task.gpu.library if task.gpu and device == "gpu" else None
        if not gpu_library and _is_transfer_bound(task.cost, calls[task].args):
            return None
        return self._executor.submit(run_calls, list(calls.values()), gpu_library=gpu_library)

    def _run_locally(self, calls: dict[Task, partial[Any]]) -> tuple[list[Any], float]:
        """A fit is limited to one thread, as on a worker, because the thread count changes its rounding."""
        with threadpool_limits(1) if self._executor and next(iter(calls)).cost else nullcontext():
            return run_calls(list(calls.values()))

    def _record_results(
        self, tasks: list[Task], device: str, values: list[Any], seconds: float
    ) -> Iterator[tuple[int, Any]]:
        for task, value in zip(tasks, values, strict=True):
            if not isinstance(value, TaskFailure):
                if task.fit_count:
                    self.progress.fit_count += value.fit_count
                if task.cost and device == "cpu":
                    self.progress.estimated_seconds += task.cost
                    self.progress.elapsed_seconds += seconds
                if self._cache and task.cache_type:
                    self._cache.save(task, value)
            yield from self._finish_task(task, value)

    def _finish_task(self, task: Task, value: Any) -> Iterator[tuple[int, Any]]:
        self.progress.fraction = min(1.0, self.progress.fraction + (task.cost or _MIN_COST) / self._total_cost)
        if self._dependents[task.key]:
            self._values[task.key] = value
        for rank in self._dependents[task.key]:
            pending = self._pending_dependencies[self._tasks[rank].key]
            pending.remove(task.key)
            if not pending:
                self._enqueue_if_ready(rank)
        for index in self._output_indices.get(task.key, ()):
            yield index, value
