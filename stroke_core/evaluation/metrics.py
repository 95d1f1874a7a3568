"""Threshold-free metrics of `Predictions`: weighted for censoring, and pooled over folds and repeats."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, stdtrit

from stroke_core.evaluation.intervals import (
    UNDEFINED,
    Estimate,
    compute_log_interval,
    compute_logit_interval,
    compute_mean_and_influence,
    compute_normal_interval,
    compute_standard_error,
    compute_wilson_interval,
    count_subjects,
    estimate_proportion,
    sum_by_subject,
)
from stroke_core.evaluation.logistic import (
    compute_bounded_logit,
    compute_coefficient_influence,
    fit_logistic,
    fit_logistic_line,
    is_separated,
)
from stroke_core.evaluation.predictions import Predictions, memoize

_TYPICAL_PARAMETER_COUNT = 30
_MIN_LIKELIHOOD = 1e-6


class RiskTable(NamedTuple):
    """The distinct risks in ascending order, with the weight of cases and of controls at each."""

    risks: np.ndarray
    cases: np.ndarray
    controls: np.ndarray
    risk_index: np.ndarray  # of each entry's risk


@memoize
def tabulate_risks(predictions: Predictions) -> RiskTable:
    """Return the weights of `predictions` at each distinct risk."""
    risks, risk_index = np.unique(predictions.risk, return_inverse=True)
    weight, y = predictions.weight, predictions.y
    cases, controls = np.bincount(risk_index, weight * (y == 1)), np.bincount(risk_index, weight * (y != 1))
    return RiskTable(risks, cases, controls, risk_index.astype(np.int32))


def has_both_outcomes(predictions: Predictions) -> bool:
    """Return whether `predictions` has a case and a control."""
    return 0 < int(np.count_nonzero(predictions.y)) < len(predictions.y)


def compute_fraction_below(weights: np.ndarray) -> np.ndarray:
    """Return the fraction of `weights` below each index, with ties counting half."""
    return (np.cumsum(weights) - weights / 2) / weights.sum()


@memoize
def compute_auc(predictions: Predictions) -> float:
    """Return the probability that a case has a higher risk than a control; NaN without both outcomes."""
    if not has_both_outcomes(predictions):
        return np.nan
    _, cases, controls, _ = tabulate_risks(predictions)
    return min(float(cases @ compute_fraction_below(controls) / cases.sum()), 1.0)


def compute_auc_influence(predictions: Predictions) -> np.ndarray:
    """Return each entry's influence on the AUC: DeLong's placement values, centred and weighted."""
    _, cases, controls, risk_index = tabulate_risks(predictions)
    auc = compute_auc(predictions)
    case_influence = (compute_fraction_below(controls) - auc) / cases.sum()
    control_influence = (1 - compute_fraction_below(cases) - auc) / controls.sum()
    return predictions.weight * np.where(predictions.y == 1, case_influence[risk_index], control_influence[risk_index])


@memoize
def estimate_auc(predictions: Predictions) -> Estimate:
    """Return the AUC of `predictions`, with a CI that allows for training if there are several splits."""
    if not has_both_outcomes(predictions):
        return UNDEFINED
    auc = compute_auc(predictions)
    # The rarer outcome carries nearly all the variance, so its count sets the degrees of freedom.
    minority_count = min(count_subjects(predictions, predictions.y == outcome) for outcome in (0, 1))
    error = compute_standard_error(predictions, compute_auc_influence(predictions))
    if minority_count < 2 or not 1e-9 < auc < 1 - 1e-9:
        return compute_wilson_interval(auc, minority_count)
    variance_ratio = minority_count / (minority_count - 1)
    if np.ptp(predictions.split) > 0:
        variance_ratio *= compute_training_inflation(predictions)
    return compute_logit_interval(auc, error * np.sqrt(variance_ratio), stdtrit(minority_count - 1, 0.975))


@memoize
def compute_training_inflation(predictions: Predictions) -> float:
    """Return the factor, from 1 to 2, by which training variation inflates the variance of held-out metrics.

    Held-out subjects also train the other folds' models, so variance from fitted noise counts twice. Noise makes up
    about k / (k + z²) of a model with k parameters whose AUC is z standard errors above chance.
    """
    error = compute_standard_error(predictions, compute_auc_influence(predictions))
    z_score = max(compute_auc(predictions) - 0.5, 0) / max(error, 1e-15)
    return 1 + _TYPICAL_PARAMETER_COUNT / (_TYPICAL_PARAMETER_COUNT + z_score**2)


@memoize
def compute_auc_by_split(predictions: Predictions) -> dict[int, float]:
    """Return the AUC of each split of `predictions` that has both outcomes."""
    _, _, _, risk_index = tabulate_risks(predictions)
    stride = int(risk_index.max()) + 1
    keys, key_index = np.unique(predictions.split.astype(np.int64) * stride + risk_index, return_inverse=True)
    cases = np.bincount(key_index, predictions.weight * (predictions.y == 1))
    controls = np.bincount(key_index, predictions.weight * (predictions.y != 1))
    splits, starts = np.unique(keys // stride, return_index=True)
    return {
        int(split): float(split_cases @ compute_fraction_below(split_controls) / split_cases.sum())
        for split, split_cases, split_controls in zip(
            splits, np.split(cases, starts[1:]), np.split(controls, starts[1:]), strict=True
        )
        if split_cases.any() and split_controls.any()
    }


def estimate_average_precision(predictions: Predictions) -> Estimate:
    """Return the area under the precision–recall curve of `predictions`."""
    if not has_both_outcomes(predictions):
        return UNDEFINED
    _, cases, controls, risk_index = tabulate_risks(predictions)
    predicted_positives = np.cumsum((cases + controls)[::-1])[::-1]
    precision = np.cumsum(cases[::-1])[::-1] / predicted_positives
    value = float(cases @ precision / cases.sum())
    # An entry changes the precision at every threshold at which it is positive; a case also adds a term of its own.
    control_influence = -np.cumsum(cases * precision / predicted_positives)
    case_influence = precision - value + np.cumsum(cases / predicted_positives) + control_influence
    influence = (
        predictions.weight
        * np.where(predictions.y == 1, case_influence[risk_index], control_influence[risk_index])
        / cases.sum()
    )
    return compute_logit_interval(value, compute_standard_error(predictions, influence))


@memoize
def estimate_calibration_slope(predictions: Predictions) -> Estimate:
    """Return the calibration slope; undefined for a constant risk or one that separates the outcomes."""
    logit, y, weight = compute_bounded_logit(predictions.risk), predictions.y, predictions.weight
    if is_separated(logit, y):
        return UNDEFINED
    intercept, slope = fit_logistic_line(logit, y, weight)
    terms = np.stack([np.ones(len(y)), logit - logit.mean()])
    influence = compute_coefficient_influence(terms, y, weight, expit(intercept + slope * logit))
    return compute_normal_interval(slope, compute_standard_error(predictions, influence[1]))


def estimate_calibration_intercept(predictions: Predictions) -> Estimate:
    """Return the calibration intercept with the slope fixed at 1. Below 0, risks are too high."""
    if not has_both_outcomes(predictions):
        return UNDEFINED
    logit, y, weight = compute_bounded_logit(predictions.risk), predictions.y, predictions.weight
    terms = np.ones((1, len(y)))
    intercept = float(fit_logistic(terms, y, weight, logit)[0])
    influence = compute_coefficient_influence(terms, y, weight, expit(intercept + logit))
    return compute_normal_interval(intercept, compute_standard_error(predictions, influence[0]))


def estimate_observed_risk(predictions: Predictions) -> Estimate:
    """Return the weighted event rate of `predictions`."""
    weight = predictions.weight
    return estimate_proportion(sum_by_subject(predictions, weight * predictions.y), sum_by_subject(predictions, weight))


@memoize
def estimate_mean_risk(predictions: Predictions) -> Estimate:
    """Return the weighted mean risk of `predictions`."""
    return _estimate_positive_mean(predictions, predictions.risk)


@memoize
def estimate_brier_score(predictions: Predictions) -> Estimate:
    """Return the mean squared error of `predictions`."""
    return _estimate_positive_mean(predictions, (predictions.risk - predictions.y) ** 2)


def estimate_observed_to_expected(predictions: Predictions) -> Estimate:
    """Return the observed event rate over the mean risk of `predictions`."""
    observed, observed_influence = compute_mean_and_influence(predictions, predictions.y)
    expected, expected_influence = compute_mean_and_influence(predictions, predictions.risk)
    if observed <= 0 or expected <= 0:
        return UNDEFINED
    ratio = observed / expected
    return compute_log_interval(
        ratio, compute_standard_error(predictions, (observed_influence - ratio * expected_influence) / expected)
    )


def estimate_scaled_brier_score(predictions: Predictions) -> Estimate:
    """Return 1 minus the Brier score of `predictions` over that of the event rate."""
    if not has_both_outcomes(predictions):
        return UNDEFINED
    score, score_influence = compute_mean_and_influence(predictions, (predictions.risk - predictions.y) ** 2)
    rate, rate_influence = compute_mean_and_influence(predictions, predictions.y)
    reference = rate * (1 - rate)
    influence = (score / reference * (1 - 2 * rate) * rate_influence - score_influence) / reference
    return compute_normal_interval(
        1 - score / reference, compute_standard_error(predictions, influence), upper_bound=1.0
    )


def estimate_relative_absolute_error(predictions: Predictions) -> Estimate:
    """Return the mean absolute error of `predictions` over that of the event rate."""
    if not has_both_outcomes(predictions):
        return UNDEFINED
    error, error_influence = compute_mean_and_influence(predictions, np.abs(predictions.risk - predictions.y))
    rate, rate_influence = compute_mean_and_influence(predictions, predictions.y)
    reference = 2 * rate * (1 - rate)
    influence = (error_influence - error / reference * (2 - 4 * rate) * rate_influence) / reference
    return compute_log_interval(error / reference, compute_standard_error(predictions, influence))


def estimate_log_loss(predictions: Predictions) -> Estimate:
    """Return the mean negative log-likelihood of `predictions`."""
    return _estimate_positive_mean(predictions, compute_log_losses(predictions))


def compute_log_losses(predictions: Predictions) -> np.ndarray:
    """Return the negative log-likelihood of each entry of `predictions`."""
    likelihood = np.where(predictions.y == 1, predictions.risk, 1 - predictions.risk)
    return -np.log(np.maximum(likelihood, _MIN_LIKELIHOOD))


@memoize
def estimate_risk_metrics(predictions: Predictions) -> dict[str, Estimate]:
    """Return every threshold-free metric of `predictions`, by its key in `RISK_METRICS`."""
    return {
        "auc": estimate_auc(predictions),
        "calibration_slope": estimate_calibration_slope(predictions),
        "calibration_intercept": estimate_calibration_intercept(predictions),
        "mean_risk": estimate_mean_risk(predictions),
        "observed_risk": estimate_observed_risk(predictions),
        "observed_to_expected": estimate_observed_to_expected(predictions),
        "brier": estimate_brier_score(predictions),
        "scaled_brier": (scaled_brier := estimate_scaled_brier_score(predictions)),
        "log_loss": estimate_log_loss(predictions),
        "average_precision": estimate_average_precision(predictions),
        "mae": _estimate_positive_mean(predictions, np.abs(predictions.risk - predictions.y)),
        "rmse": Estimate(*np.sqrt(estimate_brier_score(predictions)).tolist()),
        "rae": estimate_relative_absolute_error(predictions),
        "rrse": Estimate(*np.sqrt(1 - np.array([scaled_brier.value, scaled_brier.high, scaled_brier.low])).tolist()),
    }


def _estimate_positive_mean(predictions: Predictions, values: np.ndarray) -> Estimate:
    mean, influence = compute_mean_and_influence(predictions, values)
    return compute_log_interval(mean, compute_standard_error(predictions, influence))
