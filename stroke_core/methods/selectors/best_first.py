"""Correlation-based selection with a forward best-first search, as WEKA does it."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from stroke_core.methods.declaration import Context, Rows, Selection
from stroke_core.methods.selectors.binning import compute_total_entropy, discretize_values
from stroke_core.methods.selectors.ranking import compute_correlations

_MAX_STALE_EXPANSIONS = 5
_MAX_OPEN_SUBSETS = 5
_MIN_MERIT_GAIN = 1e-5


def build_best_first_selector(context: Context) -> Callable[[Rows], Selection]:
    return lambda rows: best_first(rows, context.levels)


def best_first(rows: Rows, levels: Sequence[int]) -> Selection:
    """Select among the columns of `rows`, which have `levels` levels each, or 0 if numeric.

    `scores` has each variable's symmetric uncertainty with the outcome, and `history` the negated merit.
    """
    codes = [
        discretize_values(values, count, rows.y, rows.weights) for values, count in zip(rows.x.T, levels, strict=True)
    ]
    relevance = np.array(
        [_compute_symmetric_uncertainty(code, rows.y.astype(np.intp) + 1, rows.weights) for code in codes]
    )
    relevant_indices = np.flatnonzero(relevance)

    @cache
    def compute_redundancy(index: int) -> np.ndarray:
        overlaps = np.ones(len(codes))
        for other in relevant_indices:
            overlaps[other] = _compute_symmetric_uncertainty(codes[index], codes[other], rows.weights) or 1
        return overlaps

    selected, history = _search_subsets(relevance, compute_redundancy)
    for index in sorted(relevant_indices.tolist(), key=lambda index: -relevance[index]):
        if index not in selected and all(compute_redundancy(other)[index] <= relevance[index] for other in selected):
            selected.append(index)
    # A model needs a variable, even when every discretised variable is uninformative.
    selected = selected or [int(compute_correlations(rows, levels).argmax())]
    return Selection(tuple(sorted(selected)), tuple(relevance.tolist()), history=tuple(history))


def _search_subsets(
    relevance: np.ndarray, compute_redundancy: Callable[[int], np.ndarray]
) -> tuple[list[int], list[float]]:
    best: frozenset[int] = frozenset()
    best_merit, stale_count, history = 0.0, 0, []
    open_subsets, visited = [(best_merit, best)], {best}
    while open_subsets and stale_count < _MAX_STALE_EXPANSIONS:
        _, subset = open_subsets.pop(0)
        members = sorted(subset)
        redundancies = sum((compute_redundancy(member) for member in members), np.zeros(len(relevance)))
        within = sum(compute_redundancy(a)[b] for a in members for b in members if a != b)
        merits = (relevance[members].sum() + relevance) / np.sqrt(len(members) + 1 + within + 2 * redundancies)
        stale_count += 1
        for index, merit in enumerate(merits.tolist()):
            candidate = subset | {index}
            if candidate in visited:
                continue
            visited.add(candidate)
            open_subsets.append((merit, candidate))
            if merit > best_merit + _MIN_MERIT_GAIN:
                best, best_merit, stale_count = candidate, merit, 0
        open_subsets = sorted(open_subsets, key=lambda entry: -entry[0])[:_MAX_OPEN_SUBSETS]
        history.append(-best_merit)
    return sorted(best), history


def _compute_symmetric_uncertainty(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> float:
    """Compute it for codes from 1. Missing values, coded 0, are distributed in proportion to the observed counts."""
    shape = (first.max() + 1, second.max() + 1)
    counts = np.bincount(first * shape[1] + second, weights, shape[0] * shape[1]).reshape(shape)
    table = counts[1:, 1:]
    if not table.any():
        return 0.0
    table = (
        table * (1 + counts[0, 0] / table.sum())
        + np.outer(counts[1:].sum(axis=1) / counts[1:].sum(), counts[0, 1:])
        + np.outer(counts[1:, 0], counts[:, 1:].sum(axis=0) / counts[:, 1:].sum())
    )
    marginal_entropy = compute_total_entropy(table.sum(axis=0)) + compute_total_entropy(table.sum(axis=1))
    uncertainty = (
        2 * (marginal_entropy - compute_total_entropy(table.ravel())) / marginal_entropy
        if marginal_entropy > 1e-6
        else 0
    )
    return float(uncertainty) if uncertainty > 1e-6 else 0.0
