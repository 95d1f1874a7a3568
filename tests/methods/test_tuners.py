import math

import pytest

from stroke_core.errors import InputError
from stroke_core.methods.declaration import Context, Setting, Tuning
from stroke_core.methods.registry import REGISTRY

SPACE = (
    Setting("rate", "Rate", 0.1, grid=(0.001, 0.01, 0.1), search=(1e-4, 1), log=True),
    Setting("width", "Width", 5, grid=(5, 20), search=(5, 30)),
    Setting("kind", "Kind", "a", choices=("a", "b"), grid=("a", "b")),
    Setting("fixed", "Fixed", 1),
)


def compute_loss(candidate):
    if candidate["kind"] == "a":
        return math.nan
    return (math.log10(candidate["rate"]) + 2) ** 2 + abs(candidate["width"] - 20) / 20


def run_tuner(key, space=SPACE, **settings):
    calls = []

    def record_losses(candidates):
        calls.append(candidates)
        return [compute_loss(candidate) for candidate in candidates]

    method = REGISTRY["tuners"][key]
    return method.build(Context(), **method.defaults | settings)(space, record_losses), calls


def test_grid_scores_every_combination_in_one_call():
    tuning, calls = run_tuner("grid")
    assert tuning.best == {"rate": 0.01, "width": 20, "kind": "b"}
    assert [len(call) for call in calls] == [12]


@pytest.mark.parametrize("key", ["random", "ant_lion"])
def test_searches_stay_in_range_and_return_the_best_tried(key):
    tuning, calls = run_tuner(key)
    tried = [candidate for call in calls for candidate in call]
    assert all(1e-4 <= one["rate"] <= 1 and one["width"] in range(5, 31) and type(one["width"]) is int for one in tried)
    assert len({repr(one) for one in tried}) == len(tried) <= 100
    assert (
        compute_loss(tuning.best) == tuning.history[-1] == min(compute_loss(one) for one in tried if one["kind"] == "b")
    )
    assert list(tuning.history) == sorted(tuning.history, reverse=True)


def test_ant_lion_scores_one_population_per_call():
    tuning, calls = run_tuner("ant_lion", agents=8, rounds=3)
    assert (len(calls), len(calls[0]), len(tuning.history)) == (3, 8, 3)


@pytest.mark.parametrize("key", REGISTRY["tuners"])
def test_empty_search_space_returns_no_settings(key):
    assert run_tuner(key, SPACE[3:]) == (Tuning({}, ()), [])


def test_oversized_grid_is_rejected():
    with pytest.raises(InputError, match="1,000,000 points"):
        run_tuner("grid", [Setting(name, name, 1, grid=tuple(range(100))) for name in "abc"])
