"""Differences between two models' metrics, paired by subject."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from stroke_core.evaluation.intervals import Z, compute_mean_and_influence, compute_standard_error
from stroke_core.evaluation.metrics import (
    compute_auc,
    compute_auc_by_split,
    compute_auc_influence,
    compute_training_inflation,
    has_both_outcomes,
)
from stroke_core.evaluation.predictions import Predictions

SIGNIFICANCE_LEVEL = 0.05


class Difference(NamedTuple):
    """The first model's metric minus the second's, with its 95% CI and two-sided p value."""

    value: float
    low: float
    high: float
    p_value: float


UNDEFINED_DIFFERENCE = Difference(np.nan, np.nan, np.nan, np.nan)


def compare_aucs(first: Predictions, second: Predictions, optimism: float = 0.0) -> Difference:
    """Test the difference between two pooled AUCs by DeLong's method, with an allowance for training.

    Args:
        first, second: Predictions for the same cohort. They need not share their splits.
        optimism: What the model with the higher AUC gained by being selected as the best of several. The p value
            and the bound nearer to 0 use the difference less this; the value stays the difference of the two AUCs.
    """
    if not (has_both_outcomes(first) and has_both_outcomes(second)):
        return UNDEFINED_DIFFERENCE
    error = _compute_paired_error(first, compute_auc_influence(first), second, compute_auc_influence(second))
    return _test_difference(compute_auc(first) - compute_auc(second), error, optimism)


def compare_brier_scores(first: Predictions, second: Predictions) -> Difference:
    """Test the difference between the Brier scores of `first` and `second`."""
    return _compare_means(first, (first.risk - first.y) ** 2, second, (second.risk - second.y) ** 2)


def compare_net_benefits(first: Predictions, second: Predictions, threshold: float) -> Difference:
    """Test the difference between the net benefits of `first` and `second` at `threshold`."""
    odds = threshold / (1 - threshold)
    benefits = [(each.risk >= threshold) * np.where(each.y == 1, 1.0, -odds) for each in (first, second)]
    return _compare_means(first, benefits[0], second, benefits[1])


def adjust_holm(p_values: Sequence[float]) -> np.ndarray:
    """Return `p_values` adjusted for their number by Holm's method."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def has_same_entries(first: Predictions, second: Predictions) -> bool:
    """Return whether `first` and `second` hold out the same rows in the same splits."""
    return np.array_equal(first.row, second.row) and np.array_equal(first.split, second.split)


def intersect_entries(first: Predictions, second: Predictions) -> tuple[Predictions, Predictions]:
    """Return `first` and `second`, restricted to the rows that both scored in the same split."""
    if has_same_entries(first, second):
        return first, second
    keys = [(each.split.astype(np.int64) << 32) + each.row for each in (first, second)]
    _, first_indices, second_indices = np.intersect1d(*keys, return_indices=True)
    return first.take(first_indices), second.take(second_indices)


def is_same_model(first: Predictions, second: Predictions) -> bool:
    """Return whether `first` and `second` rank each held-out set alike, so that they differ only in calibration."""
    if not has_same_entries(first, second):
        return False
    first_aucs, second_aucs = (list(compute_auc_by_split(each).values()) for each in (first, second))
    if not np.allclose(first_aucs, second_aucs, rtol=0, atol=1e-6):
        return False
    order = np.lexsort((second.risk, first.risk, first.split))
    is_inverted = np.diff(second.risk[order]) < -1e-6
    return not (is_inverted & (np.diff(first.split[order]) == 0)).any()


def _compare_means(
    first: Predictions, first_values: np.ndarray, second: Predictions, second_values: np.ndarray
) -> Difference:
    first_mean, first_influence = compute_mean_and_influence(first, first_values)
    second_mean, second_influence = compute_mean_and_influence(second, second_values)
    error = _compute_paired_error(first, first_influence, second, second_influence)
    return _test_difference(first_mean - second_mean, error)


def _compute_paired_error(
    first: Predictions, first_influence: np.ndarray, second: Predictions, second_influence: np.ndarray
) -> float:
    """Return the standard error of a difference, inflated for the fitted noise of the weaker model."""
    if has_same_entries(first, second):
        error = compute_standard_error(first, first_influence - second_influence)
    else:
        subject_index = np.unique(np.concatenate([first.group, second.group]), return_inverse=True)[1]
        error = float(np.linalg.norm(np.bincount(subject_index, np.concatenate([first_influence, -second_influence]))))
    return error * float(np.sqrt(compute_training_inflation(min(first, second, key=compute_auc))))


def _test_difference(value: float, error: float, optimism: float = 0.0) -> Difference:
    corrected = float(np.sign(value)) * max(abs(value) - optimism, 0.0)
    z_score = 0.0 if abs(corrected) < 1e-12 else abs(corrected) / max(error, 1e-15)
    return Difference(
        value, min(value, corrected) - Z * error, max(value, corrected) + Z * error, float(2 * ndtr(-z_score))
    )
