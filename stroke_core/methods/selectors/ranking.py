"""Functions common to the ranking selectors."""

from collections.abc import Sequence

import numpy as np

from stroke_core.methods.declaration import Rows


def select_top_indices(scores: np.ndarray, top: int, tie_break: np.ndarray) -> tuple[int, ...]:
    """Return the ascending indices of the `top` highest `scores`. The higher `tie_break` wins a tie."""
    return tuple(sorted(np.lexsort((-tie_break, -scores))[:top].tolist()))


def compute_correlations(rows: Rows, levels: Sequence[int]) -> np.ndarray:
    """Return each column's absolute correlation with the outcome, with missing values at the column mean.

    A categorical column gets the correlation of its most correlated level.
    """
    outcome = rows.y - np.average(rows.y, weights=rows.weights)
    magnitudes = np.zeros(len(levels))
    for index, level_count in enumerate(levels):
        is_observed = ~np.isnan(rows.x[:, index])
        values, weights = rows.x[is_observed, index], rows.weights[is_observed]
        if not weights.any() or np.ptp(values) == 0:
            continue
        if level_count > 2:
            codes = values.astype(np.intp)
            totals = np.bincount(codes, weights)
            fractions = totals / totals.sum()
            products = np.bincount(codes, weights * outcome[is_observed]) - fractions * (weights @ outcome[is_observed])
            squares = totals * (1 - fractions)
        else:
            values = values - np.average(values, weights=weights)
            products, squares = weights @ (values * outcome[is_observed]), weights @ values**2
        magnitudes[index] = np.max(np.abs(products) / np.sqrt(squares * (rows.weights @ outcome**2) + 1e-300))
    return magnitudes
