"""The optimiser of "The Ant Lion Optimizer" (2015)."""

import numpy as np

from stroke_core.methods.optimisers.optimum import BatchLossFunction, Optimum

_EXPONENTS = ((0.95, 6), (0.9, 5), (0.75, 4), (0.5, 3), (0.1, 2))


def ant_lion(
    losses: BatchLossFunction, lower: np.ndarray, upper: np.ndarray, agents: int, rounds: int, seed: int
) -> Optimum:
    """Minimise `losses` between `lower` and `upper`, evaluating `agents` candidates in each of `rounds` calls."""
    rng = np.random.default_rng(seed)

    def simulate_random_walks(centres: np.ndarray, iteration: int) -> np.ndarray:
        ends = rng.choice([-1, 1], (2, *centres.shape)) * np.array([lower, upper])[:, None]
        start, end = centres + ends / compute_shrink_ratio(iteration, rounds)
        path = rng.choice([-1, 1], (rounds + 1, *centres.shape))
        path[0] = 0
        path = path.cumsum(axis=0)
        return start + (end - start) * (path[iteration] - path.min(axis=0)) / np.ptp(path, axis=0)

    ants = rng.uniform(lower, upper, (agents, len(lower)))
    lions, fitness, history = ants[:0], np.empty(0), []
    for iteration in range(1, rounds + 1):
        if iteration > 1:
            selected_lions = lions[rng.choice(agents, agents, p=_compute_roulette_probabilities(fitness))]
            elite = np.broadcast_to(lions[0], lions.shape)
            ants = np.clip(
                (simulate_random_walks(selected_lions, iteration) + simulate_random_walks(elite, iteration)) / 2,
                lower,
                upper,
            )
        pooled = np.concatenate([fitness, losses(ants)])
        best = np.argsort(pooled, kind="stable")[:agents]
        lions, fitness = np.concatenate([lions, ants])[best], pooled[best]
        history.append(float(fitness[0]))
    return Optimum(lions[0], tuple(history))


def compute_shrink_ratio(iteration: int, rounds: int) -> float:
    return next((1 + 10**w * iteration / rounds for fraction, w in _EXPONENTS if iteration > fraction * rounds), 1)


def _compute_roulette_probabilities(fitness: np.ndarray) -> np.ndarray:
    """Return probabilities proportional to 1 / `fitness`, which is ascending and is shifted if it is negative."""
    bounded = np.nan_to_num(fitness, nan=1e100, posinf=1e100)
    probabilities = 1 / (bounded - 2 * min(bounded[0], 0) + 1e-100)
    return probabilities / probabilities.sum()
