import numpy as np
import pytest

from stroke_core.methods.optimisers.ant_lion import ant_lion, compute_shrink_ratio
from stroke_core.methods.optimisers.harris_hawks import harris_hawks
from stroke_core.methods.optimisers.particle_swarm import binary_swarm

SEEDS = range(10)
FUNCTIONS = {
    "sphere": lambda x: (x**2).sum(axis=1),
    "rastrigin": lambda x: (x**2 + 10 - 10 * np.cos(2 * np.pi * x)).sum(axis=1),
    "rosenbrock": lambda x: (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(axis=1),
}
BIT_FUNCTIONS = {
    "one_max": lambda wrong: wrong.sum(axis=1),
    "leading_ones": lambda wrong: np.maximum.accumulate(wrong, axis=1).sum(axis=1),
}


class CountingLoss:
    def __init__(self, function):
        self.function, self.evaluation_count = function, 0

    def __call__(self, points):
        self.evaluation_count += len(points)
        return self.function(points)


def compare_with_random_search(optimiser, function, seed, dimensions, agents, rounds):
    # The optimum is moved off the centre, towards which both optimisers lean.
    rng = np.random.default_rng(100 + seed)
    shift, edge = rng.uniform(-2, 2, dimensions), np.full(dimensions, 5.12)
    losses = CountingLoss(lambda x: function(x - shift))
    optimum = optimiser(losses, -edge, edge, agents, rounds, seed)
    assert losses.function(optimum.position[None])[0] == pytest.approx(optimum.loss)
    assert (np.abs(optimum.position) <= edge).all()
    assert len(optimum.history) == rounds
    assert (np.diff(optimum.history) <= 0).all()
    return optimum.loss, losses.function(rng.uniform(-edge, edge, (losses.evaluation_count, dimensions))).min()


@pytest.mark.parametrize("optimiser", [ant_lion, harris_hawks])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_beats_random_search_at_the_same_budget(optimiser, name):
    optimiser_losses, random = np.transpose(
        [compare_with_random_search(optimiser, FUNCTIONS[name], seed, 10, 20, 100) for seed in SEEDS]
    )
    assert (optimiser_losses < random).sum() >= 8


def test_ant_lion_beats_random_search_at_a_tuning_budget():
    optimiser_losses, random = np.transpose(
        [compare_with_random_search(ant_lion, FUNCTIONS["sphere"], seed, 5, 10, 10) for seed in range(60)]
    )
    assert np.median(optimiser_losses) < np.median(random)


@pytest.mark.parametrize("name", BIT_FUNCTIONS)
@pytest.mark.parametrize("seed", SEEDS)
def test_swarm_beats_random_search_at_the_same_budget(name, seed):
    rng = np.random.default_rng(100 + seed)
    target = rng.random(40) < 0.5
    losses = CountingLoss(lambda bits: BIT_FUNCTIONS[name](bits != target))
    optimum = binary_swarm(losses, 40, 20, 50, seed)
    assert optimum.loss < losses.function(rng.random((losses.evaluation_count, 40)) < 0.5).min()


def test_shrink_ratio():
    assert [compute_shrink_ratio(t, 100) for t in (10, 11, 51, 76)] == pytest.approx([1, 12, 511, 7601])


@pytest.mark.parametrize("optimiser", [ant_lion, harris_hawks])
def test_handles_negative_and_infinite_losses(optimiser):
    def compute_losses(x):
        return np.where(x[:, 0] < 0, np.inf, (x[:, 0] - 0.5) ** 2 - 3)

    assert optimiser(compute_losses, -np.ones(1), np.ones(1), 10, 30, 0).position == pytest.approx([0.5], abs=0.02)
