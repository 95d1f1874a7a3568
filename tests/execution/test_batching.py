from functools import partial

import pytest

from stroke_core.execution.batching import call_batched, run_in_lockstep


def test_calls_merge_in_member_order_until_each_member_finishes():
    batches = []
    record_batch = batches.append

    def run_member(name, round_count):
        for round_index in range(round_count):
            call_batched(record_batch, [f"{name}{round_index}"])
        return name

    assert run_in_lockstep([partial(run_member, *member) for member in (("a", 3), ("b", 0), ("c", 2))]) == [*"abc"]
    assert batches == [["a0", "c0"], ["a1", "c1"], ["a2"]]


def test_error_fails_only_the_member_that_caused_it():
    def invert_values(values):
        return [1 / value for value in values]

    def run_member(value):
        try:
            call_batched(invert_values, [value])
        except ZeroDivisionError:
            return "failed"
        return "finished"

    assert run_in_lockstep([partial(run_member, value) for value in (1, 0, 2)]) == ["finished", "failed", "finished"]
    with pytest.raises(ZeroDivisionError):
        call_batched(invert_values, [0])
