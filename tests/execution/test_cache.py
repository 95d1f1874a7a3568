from dataclasses import dataclass, make_dataclass

import numpy as np
import pytest

from stroke_core.execution.cache import TaskCache
from stroke_core.execution.hashing import hash_content
from stroke_core.execution.scheduler import Scheduler
from stroke_core.execution.tasks import create_task


@dataclass
class Value:
    array: np.ndarray
    labels: tuple[str, ...]


def create_value(size):
    return Value(np.arange(size), ("a", "b"))


TASK = create_task(create_value, 3, cache_type=Value)


def test_hash_distinguishes_arrays_with_equal_repr():
    first, second = np.zeros(5000), np.zeros(5000)
    second[2500] = 1
    assert repr(first) == repr(second)
    assert create_task(np.sum, first) != create_task(np.sum, second)
    assert create_task(np.sum, first) == create_task(np.sum, first.copy())


def test_hash_ignores_class_name_and_key_order():
    renamed = make_dataclass("Renamed", ["labels", "array"])
    assert hash_content(renamed(("a", "b"), np.arange(3))) == hash_content(create_value(3))
    assert hash_content({"a": 1, "b": 2}) == hash_content({"b": 2, "a": np.int64(1)})


def test_hash_rejects_objects_without_known_content():
    with pytest.raises(TypeError, match="got object"):
        hash_content([object()])


def test_corrupt_entry_is_a_miss_or_the_original_value(tmp_path):
    list(Scheduler([TASK], cache=TaskCache(tmp_path)).run())
    (path,) = tmp_path.iterdir()
    content = path.read_bytes()
    assert TaskCache(tmp_path).load(TASK).labels == ("a", "b")
    for index in range(0, len(content), 3):
        for corrupt in (content[:index], content[:index] + bytes([content[index] ^ 0xFF]) + content[index + 1 :]):
            path.write_bytes(corrupt)
            value = TaskCache(tmp_path).load(TASK)
            assert value is None or (value.array.tolist(), value.labels) == ([0, 1, 2], ("a", "b"))


def test_entry_with_other_fields_is_recomputed(tmp_path):
    TaskCache(tmp_path).save(TASK, make_dataclass("Outdated", ["size"])(3))
    ((_, value),) = Scheduler([TASK], cache=TaskCache(tmp_path)).run()
    assert value.array.tolist() == [0, 1, 2]
