"""Tasks keyed by a hash of everything that their value depends on, so that equal tasks run once."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from stroke_core.execution.hashing import hash_content


@dataclass(frozen=True)
class GpuRequest:
    """Asks for a task to run where `library` can use a GPU, if the executor has such a process."""

    library: str
    # Tasks with an equal request, none of which depends on another, run there in lockstep: see `batching`.
    batch_key: str = ""
    max_batch_size: int = 1


@dataclass(frozen=True)
class Task:
    """A deferred function call. Tasks with the same `key` are equal."""

    key: str
    function: Callable[..., Any] = field(compare=False, repr=False)
    arguments: tuple[Any, ...] = field(compare=False, repr=False)  # plain values, tasks and lists of tasks
    # Estimated processor seconds. A task without a cost runs in the scheduler's process.
    cost: float | None = field(default=None, compare=False)
    fit_count: int = field(default=0, compare=False)  # expected; if nonzero, the value has the actual `fit_count`
    cache_type: type | None = field(default=None, compare=False)  # the dataclass of a value that is worth caching
    gpu: GpuRequest | None = field(default=None, compare=False)

    @property
    def dependencies(self) -> Iterator[Task]:
        for argument in self.arguments:
            items = argument if isinstance(argument, list) else [argument]
            yield from (item for item in items if isinstance(item, Task))

    def resolve_arguments(self, values: dict[str, Any]) -> list[Any]:
        """Return `arguments` with each task replaced by the entry for its key in `values`."""
        return _resolve_tasks(list(self.arguments), values)


def _resolve_tasks(argument: Any, values: dict[str, Any]) -> Any:
    """Not a closure: a recursive one is a reference cycle, which would keep `values` until the next collection."""
    if isinstance(argument, list):
        return [_resolve_tasks(item, values) for item in argument]
    return values[argument.key] if isinstance(argument, Task) else argument


def create_task(
    function: Callable[..., Any],
    *arguments: Any,
    cost: float | None = None,
    fit_count: int = 0,
    cache_type: type | None = None,
    gpu: GpuRequest | None = None,
) -> Task:
    """Return the task that calls `function` with `arguments`, each of which `hash_content` must accept."""
    return Task(hash_content([function.__name__, arguments]), function, arguments, cost, fit_count, cache_type, gpu)


def create_constant_task(content: Any, value: Any) -> Task:
    """Return a task that evaluates to `value`, keyed by `content`, which must determine `value`."""
    return Task(hash_content(content), lambda: value, ())


def sort_pending_tasks(output_tasks: list[Task], is_cached: Callable[[Task], bool]) -> dict[str, Task]:
    """Return `output_tasks` and their dependencies in topological order, without traversing cached tasks."""
    sorted_tasks: dict[str, Task] = {}

    def visit_task(task: Task) -> None:
        if task.key not in sorted_tasks:
            if not is_cached(task):
                for dependency in task.dependencies:
                    visit_task(dependency)
            sorted_tasks[task.key] = task

    for output_task in output_tasks:
        visit_task(output_task)
    return sorted_tasks
