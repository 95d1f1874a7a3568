"""95% confidence intervals with the subject as the sampling unit.

An entry's influence is the change in a statistic when that entry is drawn once more. Summed within subjects and
squared, influences give the variance of a subject-level bootstrap in closed form (the infinitesimal jackknife).
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtri

from stroke_core.evaluation.predictions import Predictions, memoize

Z = float(ndtri(0.975))


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


UNDEFINED = Estimate(np.nan, np.nan, np.nan)


@memoize
def get_subject_indices(predictions: Predictions) -> np.ndarray:
    """Return each entry's sampling unit (its `group`), numbered from 0."""
    return pd.factorize(predictions.group)[0].astype(np.int32)


def count_subjects(predictions: Predictions, mask: np.ndarray | slice = slice(None)) -> int:
    """Return the number of sampling units among the entries in `mask`."""
    return int(np.count_nonzero(np.bincount(get_subject_indices(predictions)[mask])))


def sum_by_subject(predictions: Predictions, values: np.ndarray) -> np.ndarray:
    """Return the sum of the entries' `values` within each sampling unit."""
    return np.bincount(get_subject_indices(predictions), values)


def compute_standard_error(predictions: Predictions, influence: np.ndarray) -> float:
    """Return the standard error of a statistic from each entry's `influence` on it."""
    return float(np.linalg.norm(sum_by_subject(predictions, influence)))


def compute_mean_and_influence(predictions: Predictions, values: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the weighted mean of `values`, and each entry's influence on it."""
    fraction = predictions.weight / predictions.weight.sum()
    mean = float(fraction @ values)
    return mean, fraction * (values - mean)


def compute_normal_interval(
    value: float, error: float, lower_bound: float = -np.inf, upper_bound: float = np.inf
) -> Estimate:
    """Return `value` ± 1.96 standard errors, clipped to the bounds."""
    return Estimate(value, max(value - Z * error, lower_bound), min(value + Z * error, upper_bound))


def compute_log_interval(value: float, error: float) -> Estimate:
    """Return a CI on the log scale, for a non-negative `value` with the standard `error`."""
    factor = float(np.exp(Z * error / value)) if value > 0 else 1.0
    return Estimate(value, value / factor, value * factor)


def compute_logit_interval(value: float, error: float, quantile: float = Z) -> Estimate:
    """Return a CI on the logit scale, for a `value` in [0, 1] with the standard `error`."""
    if not 0 < value < 1:
        return Estimate(value, value, value)
    half_width = quantile * error / (value * (1 - value))
    return Estimate(value, float(expit(logit(value) - half_width)), float(expit(logit(value) + half_width)))


def compute_wilson_interval(fraction: float, count: float) -> Estimate:
    """Return Wilson's CI for the `fraction` of successes in `count` trials."""
    centre = (fraction + Z**2 / (2 * count)) / (1 + Z**2 / count)
    half_width = Z * np.sqrt(max(fraction * (1 - fraction), 0) / count + Z**2 / (4 * count**2)) / (1 + Z**2 / count)
    return Estimate(
        fraction, float(np.clip(centre - half_width, 0, fraction)), float(np.clip(centre + half_width, fraction, 1))
    )


def estimate_proportion(successes: np.ndarray, totals: np.ndarray) -> Estimate:
    """Return Wilson's CI at the effective sample size, from each subject's weighted `successes` and `totals`."""
    total = totals.sum()
    if total <= 0:
        return UNDEFINED
    fraction = min(float(successes.sum() / total), 1.0)
    variance = np.sum((successes - fraction * totals) ** 2) / total**2
    # At a fraction of 0 or 1 the variance is 0, so Kish's effective sample size is used.
    count = fraction * (1 - fraction) / variance if variance > 1e-20 else total**2 / np.sum(totals**2)
    return compute_wilson_interval(fraction, count)
