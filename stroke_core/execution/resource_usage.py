"""Measuring elapsed time and memory growth."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import psutil

_SAMPLE_SECONDS = 0.02


@dataclass
class ResourceUsage:
    seconds: float = 0.0
    memory_mb: float = 0.0  # peak growth of resident memory


@contextmanager
def measure_resource_usage() -> Iterator[ResourceUsage]:
    """Yield a `ResourceUsage` that describes the `with` block once it has exited."""
    usage, process, stop_event = ResourceUsage(), psutil.Process(), threading.Event()
    initial_bytes, start = process.memory_info().rss, time.perf_counter()

    def sample_memory() -> None:
        is_stopped = False
        while not is_stopped:
            is_stopped = stop_event.wait(_SAMPLE_SECONDS)
            usage.memory_mb = max(usage.memory_mb, (process.memory_info().rss - initial_bytes) / 1e6)

    sampler = threading.Thread(target=sample_memory, daemon=True)
    sampler.start()
    try:
        yield usage
    finally:
        usage.seconds = time.perf_counter() - start
        stop_event.set()
        sampler.join()
