"""Gain ratio and chi-square of binned variables, as WEKA scores them."""

from collections.abc import Callable, Sequence

import numpy as np

from stroke_core.methods.declaration import Context, Rows, Selection
from stroke_core.methods.selectors.binning import compute_total_entropy, count_by_class, find_bin_starts
from stroke_core.methods.selectors.ranking import compute_correlations, select_top_indices

_MAX_BATCH_CELLS = 2_000_000


def gain_ratios(x: np.ndarray, y: np.ndarray, levels: Sequence[int], weights: np.ndarray | None = None) -> np.ndarray:
    """Return the gain ratio for `y` of each column of `x`, which has `levels` levels or 0, and may contain NaN."""
    return _score_columns(_compute_gain_ratio, x, y, levels, _get_weight_column(y, weights))[0]


def chi_squares(x: np.ndarray, y: np.ndarray, levels: Sequence[int], weights: np.ndarray | None = None) -> np.ndarray:
    """Return Pearson's statistic for `y` of each column of `x`, which has `levels` levels or 0, and may contain NaN."""
    return _score_columns(_compute_chi_square, x, y, levels, _get_weight_column(y, weights))[0]


def build_gain_ratio_selector(context: Context, top: int, bootstraps: int) -> Callable[[Rows], Selection]:
    def select(rows: Rows) -> Selection:
        scores = gain_ratios(rows.x, rows.y, context.levels, rows.weights)
        kept = select_top_indices(scores, top, compute_correlations(rows, context.levels))
        frequency = _compute_selection_frequency(rows, context, top, bootstraps).tolist() if bootstraps else ()
        return Selection(kept, tuple(scores.tolist()), tuple(frequency))

    return select


def build_chi_square_selector(context: Context, top: int) -> Callable[[Rows], Selection]:
    def select(rows: Rows) -> Selection:
        scores = chi_squares(rows.x, rows.y, context.levels, rows.weights)
        return Selection(
            select_top_indices(scores, top, compute_correlations(rows, context.levels)), tuple(scores.tolist())
        )

    return select


def _compute_selection_frequency(rows: Rows, context: Context, top: int, bootstraps: int) -> np.ndarray:
    """Return the fraction of bootstrap samples of groups that rank each variable in the `top` with a score above 0."""
    rng = np.random.default_rng(context.seed)
    groups, group_of_row = np.unique(rows.groups, return_inverse=True)
    selection_counts, batch_size = np.zeros(rows.x.shape[1]), max(1, _MAX_BATCH_CELLS // len(rows.y))
    for start in range(0, bootstraps, batch_size):
        draws = rng.integers(len(groups), size=(min(batch_size, bootstraps - start), len(groups)))
        copies = np.column_stack([np.bincount(draw, minlength=len(groups)) for draw in draws])
        scores = _score_columns(
            _compute_gain_ratio, rows.x, rows.y, context.levels, copies[group_of_row] * rows.weights[:, None]
        )
        ranks = np.argsort(-scores, axis=1, kind="stable").argsort(axis=1)
        selection_counts += ((ranks < top) & (scores > 0)).sum(axis=0)
    return selection_counts / bootstraps


def _get_weight_column(y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    return (np.ones(len(y)) if weights is None else weights)[:, None]


def _score_columns(
    score: Callable[[np.ndarray], np.ndarray], X: np.ndarray, y: np.ndarray, levels: Sequence[int], weights: np.ndarray
) -> np.ndarray:
    """Return scores by sample and variable."""
    scores = np.zeros((weights.shape[1], X.shape[1]))
    for index in np.flatnonzero(~np.isnan(X).all(axis=0)).tolist():
        scores[:, index] = score(_build_contingency_tables(X[:, index], levels[index], y, weights))
    return np.where(scores > 1e-12, scores, 0)


def _build_contingency_tables(values: np.ndarray, levels: int, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return counts by class, bin and sample. Missing values are distributed in proportion to bin size."""
    _, counts, missing_counts = count_by_class(values, y, weights)
    if levels:
        tables = counts.transpose(0, 2, 1)
    else:
        bins, sample_count = find_bin_starts(counts).cumsum(axis=1), weights.shape[1]
        cells = (bins * sample_count + np.arange(sample_count)[:, None]).ravel()
        size = (bins.max() + 1) * sample_count
        tables = np.array([np.bincount(cells, side.ravel(), size) for side in counts]).reshape(2, -1, sample_count)
    return tables + missing_counts[:, None] * _divide_safely(tables.sum(axis=0), tables.sum(axis=(0, 1)))


def _compute_gain_ratio(tables: np.ndarray) -> np.ndarray:
    gain = compute_total_entropy(tables.sum(axis=1)) - compute_total_entropy(tables).sum(axis=0)
    return _divide_safely(gain, compute_total_entropy(tables.sum(axis=0)))


def _compute_chi_square(tables: np.ndarray) -> np.ndarray:
    expected = _divide_safely(tables.sum(axis=0) * tables.sum(axis=1)[:, None], tables.sum(axis=(0, 1)))
    return _divide_safely((tables - expected) ** 2, expected).sum(axis=(0, 1))


def _divide_safely(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return numerator / np.where(denominator > 1e-6, denominator, np.inf)
