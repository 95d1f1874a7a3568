"""Supervised binning, from "Multi-Interval Discretization of Continuous-Valued Attributes for Classification Learning"
(1993), as WEKA does it."""

import numpy as np
from scipy.sparse import csc_array

_EPSILON = 1e-300


def cut_points(values: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the ascending cut points of `values` for predicting `y`, from the rows where `values` is observed."""
    distinct, counts, _ = count_by_class(values, y, weights[:, None])
    starts = np.flatnonzero(find_bin_starts(counts)[0])[1:]
    present = np.flatnonzero(counts[:, 0].sum(axis=0))
    return (distinct[starts] + distinct[present[np.searchsorted(present, starts) - 1]]) / 2


def discretize_values(values: np.ndarray, levels: int, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the bin or level of each of `values`, numbered from 1, with 0 for a missing value."""
    codes = values if levels else np.searchsorted(cut_points(values, y, weights), values)
    return np.where(np.isnan(values), 0, codes + 1).astype(np.intp)


def count_by_class(values: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the distinct `values`, counts by class, sample and value, and missing counts by class and sample.

    `weights` has a column for each sample of the rows.
    """
    distinct, codes = np.unique(np.append(values, np.nan), return_inverse=True)
    cells = y.astype(np.intp) * len(distinct) + codes[:-1]
    membership = csc_array((np.ones(len(y)), cells, np.arange(len(y) + 1)), shape=(2 * len(distinct), len(y)))
    counts = (membership @ weights).reshape(2, len(distinct), -1).transpose(0, 2, 1)
    return distinct[:-1], counts[:, :, :-1], counts[:, :, -1]


def find_bin_starts(counts: np.ndarray) -> np.ndarray:
    """Return a mask, by sample and value, of where bins start. All samples in `counts` are split level by level."""
    present = counts.sum(axis=0) > 0
    cumulative_counts = np.pad(np.array([side[present].cumsum() for side in counts]), ((0, 0), (1, 0)))
    ends = present.sum(axis=1).cumsum()
    starts = ends - present.sum(axis=1)
    is_start = np.zeros(present.sum(), dtype=bool)
    is_start[starts[starts < ends]] = True
    while (divisible := ends - starts > 1).any():
        starts, ends = starts[divisible], ends[divisible]
        cuts, accepted = _find_best_cuts(cumulative_counts, starts, ends)
        is_start[cuts[accepted]] = True
        starts, ends = np.append(starts[accepted], cuts[accepted]), np.append(cuts[accepted], ends[accepted])
    start_mask = np.zeros(present.shape, dtype=bool)
    start_mask[present] = is_start
    return start_mask


def _find_best_cuts(
    cumulative_counts: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each segment's cut with the lowest class entropy, and whether the MDL criterion accepts it."""
    candidates = ends - starts - 1
    start_indices = candidates.cumsum() - candidates
    cut_indices = np.arange(candidates.sum()) + np.repeat(starts + 1 - start_indices, candidates)
    at_cut = cumulative_counts.take(cut_indices, axis=1)
    lefts = at_cut - np.repeat(cumulative_counts[:, starts], candidates, axis=1)
    rights = np.repeat(cumulative_counts[:, ends], candidates, axis=1) - at_cut
    bits = compute_total_entropy(lefts) + compute_total_entropy(rights)
    lowest = np.flatnonzero(bits <= np.repeat(np.minimum.reduceat(bits, start_indices), candidates) + 1e-9)
    best = lowest[np.searchsorted(lowest, start_indices)]

    left, right = lefts[:, best], rights[:, best]
    total = left + right
    k, k_left, k_right = ((part > 0).sum(axis=0) for part in (total, left, right))
    h, h_left, h_right = (
        compute_total_entropy(part) / np.maximum(part.sum(axis=0), _EPSILON) for part in (total, left, right)
    )
    description_length = np.log2(candidates) + np.log2(3.0**k - 2) - (k * h - k_left * h_left - k_right * h_right)
    return cut_indices[best], compute_total_entropy(total) - bits[best] > np.maximum(description_length, 1e-9)


def compute_total_entropy(counts: np.ndarray) -> np.ndarray:
    """Return the entropy in bits of `counts` along the first axis, multiplied by their total."""
    total = counts.sum(axis=0)
    return total * np.log2(total + _EPSILON) - (counts * np.log2(counts + _EPSILON)).sum(axis=0)
