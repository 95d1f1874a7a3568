"""The optimiser of "Harris hawks optimization: Algorithm and applications" (2019)."""

import numpy as np

from stroke_core.methods.optimisers.optimum import BatchLossFunction, Optimum

_LEVY_SCALE = 0.01 * 0.6965745


def harris_hawks(
    losses: BatchLossFunction, lower: np.ndarray, upper: np.ndarray, agents: int, rounds: int, seed: int
) -> Optimum:
    """Minimise `losses` between `lower` and `upper`.

    Each of `rounds` evaluates `agents` candidates, and one more for each hawk whose first dive fails.
    """
    rng = np.random.default_rng(seed)
    hawks = rng.uniform(lower, upper, (agents, len(lower)))
    fitness = np.array(losses(hawks), dtype=float)
    best, history = hawks[fitness.argmin()].copy(), [float(fitness.min())]
    for iteration in range(1, rounds):
        moves, dives = _propose_moves(hawks, best, lower, upper, 1 - iteration / rounds, rng)
        scores = np.array(losses(moves), dtype=float)
        failed_dives = dives & (scores >= fitness)
        if failed_dives.any():
            shape = moves[failed_dives].shape
            flights = _LEVY_SCALE * rng.normal(size=shape) / np.abs(rng.normal(size=shape)) ** (2 / 3)
            moves[failed_dives] = np.clip(moves[failed_dives] + rng.random(shape) * flights, lower, upper)
            scores[failed_dives] = losses(moves[failed_dives])
        accepted = ~dives | (scores < fitness)
        hawks[accepted], fitness[accepted] = moves[accepted], scores[accepted]
        if fitness.min() < history[-1]:
            best = hawks[fitness.argmin()].copy()
        history.append(min(history[-1], float(fitness.min())))
    return Optimum(best, tuple(history))


def _propose_moves(
    hawks: np.ndarray,
    best: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    remaining_fraction: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each hawk's next position, and whether that move is a dive."""

    def draw_uniform() -> np.ndarray:
        return rng.random((len(hawks), 1))

    energy, jump, first_branch = (
        2 * (2 * draw_uniform() - 1) * remaining_fraction,
        2 * (1 - draw_uniform()),
        draw_uniform() < 0.5,
    )
    mean, other = hawks.mean(axis=0), hawks[rng.integers(len(hawks), size=len(hawks))]
    explores, soft = np.abs(energy) >= 1, np.abs(energy) >= 0.5
    moves = np.select(
        [explores & first_branch, explores, soft & first_branch, soft, first_branch],
        [
            other - draw_uniform() * np.abs(other - 2 * draw_uniform() * hawks),
            (best - mean) - draw_uniform() * (lower + draw_uniform() * (upper - lower)),
            (best - hawks) - energy * np.abs(jump * best - hawks),
            best - energy * np.abs(jump * best - hawks),
            best - energy * np.abs(best - hawks),
        ],
        best - energy * np.abs(jump * best - mean),
    )
    return np.clip(moves, lower, upper), (~explores & ~first_branch)[:, 0]
