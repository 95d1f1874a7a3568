"""Running several tasks in lockstep, so that their calls to one vectorised function merge into a single call."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any, NamedTuple


class _Request(NamedTuple):
    function: Callable[..., None]
    sequences: tuple[Sequence[Any], ...]
    future: Future[None]


class _Batch:
    """Runs the pending requests whenever every unfinished member has one, so their grouping is deterministic."""

    def __init__(self, member_count: int) -> None:
        self._member_count = member_count
        self._requests: dict[int, _Request] = {}
        self._lock = threading.Lock()

    def submit(self, member_index: int, request: _Request) -> None:
        with self._lock:
            self._requests[member_index] = request
            self._flush_if_complete()

    def remove_member(self) -> None:
        with self._lock:
            self._member_count -= 1
            self._flush_if_complete()

    def _flush_if_complete(self) -> None:
        if self._requests and len(self._requests) == self._member_count:
            _run_requests([self._requests.pop(index) for index in sorted(self._requests)])


_membership: ContextVar[tuple[_Batch, int] | None] = ContextVar("batch_membership", default=None)


def run_in_lockstep[T](calls: Sequence[Callable[[], T]]) -> list[T]:
    """Return the value of each of `calls`. They run in threads, and must pass `call_batched` the same function."""
    batch = _Batch(len(calls))

    def run_member(index: int) -> T:
        _membership.set((batch, index))
        try:
            return calls[index]()
        finally:
            batch.remove_member()

    with ThreadPoolExecutor(len(calls)) as threads:
        return list(threads.map(run_member, range(len(calls))))


def call_batched(function: Callable[..., None], *sequences: Sequence[Any]) -> None:
    """Call `function` on `sequences`, each concatenated with those of the other calls of `run_in_lockstep`, if any."""
    if membership := _membership.get():
        batch, index = membership
        batch.submit(index, request := _Request(function, sequences, Future()))
        request.future.result()
    else:
        function(*sequences)


def _run_requests(requests: list[_Request]) -> None:
    """After an error the requests are bisected, so that only the member that caused it fails."""
    columns = zip(*(request.sequences for request in requests), strict=True)
    try:
        requests[0].function(*([item for sequence in column for item in sequence] for column in columns))
    except Exception as error:
        if middle := len(requests) // 2:
            _run_requests(requests[:middle])
            _run_requests(requests[middle:])
        else:
            requests[0].future.set_exception(error)
    else:
        for request in requests:
            request.future.set_result(None)
