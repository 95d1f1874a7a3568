"""Selectors that search for the best subset."""

from collections.abc import Callable

import numpy as np

from stroke_core.methods.declaration import Context, Rows, Selection
from stroke_core.methods.optimisers.harris_hawks import harris_hawks
from stroke_core.methods.optimisers.optimum import BatchLossFunction, Optimum
from stroke_core.methods.optimisers.particle_swarm import binary_swarm
from stroke_core.methods.selectors.subsets import SubsetScorer


def build_swarm_selector(
    context: Context, agents: int, rounds: int, size_penalty: float
) -> Callable[[Rows], Selection]:
    column_count = len(context.levels)
    return _build_search_selector(
        context, size_penalty, lambda losses: binary_swarm(losses, column_count, agents, rounds, context.seed)
    )


def build_hawks_selector(
    context: Context, agents: int, rounds: int, size_penalty: float
) -> Callable[[Rows], Selection]:
    lower, upper = np.zeros(len(context.levels)), np.ones(len(context.levels))
    return _build_search_selector(
        context, size_penalty, lambda losses: harris_hawks(losses, lower, upper, agents, rounds, context.seed)
    )


def _build_search_selector(
    context: Context, size_penalty: float, search: Callable[[BatchLossFunction], Optimum]
) -> Callable[[Rows], Selection]:
    def select(rows: Rows) -> Selection:
        scorer = SubsetScorer(rows, context.levels, size_penalty, context.seed)
        optimum = search(lambda positions: scorer(_binarize_positions(positions)))
        return Selection(tuple(np.flatnonzero(_binarize_positions(optimum.position)).tolist()), history=optimum.history)

    return select


def _binarize_positions(positions: np.ndarray) -> np.ndarray:
    """Return the mask of `positions` above 0.5. An empty mask is replaced by a full one."""
    above = positions > 0.5
    return above | ~above.any(axis=-1, keepdims=True)
