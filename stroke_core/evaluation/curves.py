"""The tables behind the curves. `low` and `high` bound a pointwise 95% CI unless stated."""

import numpy as np
import pandas as pd
from scipy.special import expit

from stroke_core.evaluation.bootstrap import draw_bootstrap_samples
from stroke_core.evaluation.intervals import Z, estimate_proportion, sum_by_subject
from stroke_core.evaluation.logistic import (
    compute_bounded_logit,
    compute_coefficient_influence,
    fit_logistic,
    is_separated,
)
from stroke_core.evaluation.metrics import has_both_outcomes, tabulate_risks
from stroke_core.evaluation.predictions import Predictions, memoize
from stroke_core.evaluation.thresholds import (
    ConfusionMatrix,
    compute_confusion_matrices,
    compute_net_benefit,
    compute_rates,
)

_GRID = np.linspace(0, 1, 201)
_MIN_EVENTS_FOR_FOUR_KNOTS = 100  # below this, the calibration curve gets three knots in place of four


def _select_roc_thresholds(predictions: Predictions, max_count: int = 300) -> np.ndarray:
    """Return descending thresholds from infinity to the lowest risk, evenly spaced along the ROC curve."""
    risks, cases, controls, _ = tabulate_risks(predictions)
    path_length = np.cumsum((cases / cases.sum() + controls / controls.sum())[::-1])
    indices = (
        np.searchsorted(path_length, np.linspace(0, path_length[-1], max_count))
        if len(risks) > max_count
        else slice(None)
    )
    return np.concatenate([[np.inf], np.unique(risks[::-1][indices])[::-1]])


def _bootstrap_confusion_matrices(predictions: Predictions, thresholds: np.ndarray) -> ConfusionMatrix:
    """Return cells with one row for each of the descending `thresholds` and one column for each bootstrap sample."""
    samples = draw_bootstrap_samples(predictions)
    risks, _, _, risk_index = tabulate_risks(predictions)
    first_positive_index = np.searchsorted(-thresholds, -risks)[risk_index]
    true_positives, false_positives = (
        np.cumsum(
            samples.build_weight_matrix(first_positive_index, predictions.weight, mask, len(thresholds) + 1)
            @ samples.counts,
            axis=0,
        )
        for mask in (predictions.y == 1, predictions.y != 1)
    )
    matrix = ConfusionMatrix(
        false_positives[-1] - false_positives[:-1],
        false_positives[:-1],
        true_positives[-1] - true_positives[:-1],
        true_positives[:-1],
    )
    usable = (true_positives[-1] > 0) & (false_positives[-1] > 0)
    return ConfusionMatrix(*(cell[:, usable] for cell in matrix))


def _compute_roc_points(matrix: ConfusionMatrix) -> tuple[np.ndarray, np.ndarray]:
    return matrix.false_positives / (matrix.false_positives + matrix.true_negatives), matrix.true_positives / (
        matrix.true_positives + matrix.false_negatives
    )


def _compute_percentile_band(samples: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip(("low", "high"), np.quantile(samples, [0.025, 0.975], axis=1), strict=True))


@memoize
def compute_roc_curve(predictions: Predictions) -> pd.DataFrame:
    """Return sensitivity (`y`) against the false positive rate (`x`) of `predictions`."""
    false_positive_rate, sensitivity = _compute_roc_points(
        compute_confusion_matrices(predictions, _select_roc_thresholds(predictions))
    )
    return pd.DataFrame({"x": false_positive_rate, "y": sensitivity})


@memoize
def compute_roc_with_band(predictions: Predictions) -> pd.DataFrame:
    """Return the ROC curve of `predictions` with its bootstrap band."""
    curve = compute_roc_curve(predictions)
    false_positive_rates, sensitivities = _compute_roc_points(
        _bootstrap_confusion_matrices(predictions, _select_roc_thresholds(predictions))
    )
    at = curve["x"].to_numpy()
    drawn = [np.interp(at, x, y) for x, y in zip(false_positive_rates.T, sensitivities.T, strict=True)]
    return curve.assign(**_compute_percentile_band(np.transpose(drawn)))


@memoize
def compute_mean_roc(predictions: Predictions) -> pd.DataFrame:
    """Return the mean of the ROC curves of the splits in `predictions`. The band is one standard deviation."""
    parts = (predictions.take(predictions.split == split) for split in np.unique(predictions.split))
    points = (
        _compute_roc_points(compute_confusion_matrices(part, _select_roc_thresholds(part)))
        for part in parts
        if has_both_outcomes(part)
    )
    curves = np.array([np.interp(_GRID, x, y) for x, y in points]).reshape(-1, len(_GRID))
    curves[:, 0] = 0
    mean, standard_deviation = curves.mean(axis=0), curves.std(axis=0, ddof=min(len(curves) - 1, 1))
    return pd.DataFrame(
        {
            "x": _GRID,
            "y": mean,
            "low": (mean - standard_deviation).clip(0),
            "high": (mean + standard_deviation).clip(max=1),
        }
    )


@memoize
def compute_precision_recall_curve(predictions: Predictions) -> pd.DataFrame:
    """Return precision (`y`) against sensitivity (`x`) of `predictions`."""
    matrix = compute_confusion_matrices(predictions, _select_roc_thresholds(predictions)[1:])
    curve = pd.DataFrame(
        {
            "x": _compute_roc_points(matrix)[1],
            "y": matrix.true_positives / (matrix.true_positives + matrix.false_positives),
        }
    )
    return curve[curve["x"] > 0].drop_duplicates("x", ignore_index=True)


def compute_decision_curve(predictions: Predictions, thresholds: np.ndarray, band: bool = True) -> pd.DataFrame:
    """Return net benefit (`y`) at ascending `thresholds` (`x`), with that of treating `everyone`."""
    rate = np.average(predictions.y, weights=predictions.weight)
    curve = pd.DataFrame(
        {
            "x": thresholds,
            "y": compute_net_benefit(compute_confusion_matrices(predictions, thresholds), thresholds),
            "everyone": rate - (1 - rate) * thresholds / (1 - thresholds),
        }
    )
    if not band:
        return curve
    descending = thresholds[::-1]
    return curve.assign(
        **_compute_percentile_band(
            compute_net_benefit(_bootstrap_confusion_matrices(predictions, descending), descending[:, None])[::-1]
        )
    )


def build_threshold_grid(event_rate: float, selected_threshold: float) -> np.ndarray:
    """Return thresholds up to six times the odds of `event_rate`, or just past `selected_threshold`."""
    return np.linspace(0, min(max(6 * event_rate / (1 + 5 * event_rate), 1.1 * selected_threshold), 0.99), 101)[1:]


def compute_threshold_curves(predictions: Predictions, thresholds: np.ndarray) -> pd.DataFrame:
    """Return the sensitivity, specificity and precision of `predictions` at `thresholds` (`x`)."""
    values = compute_rates(compute_confusion_matrices(predictions, thresholds), 0.5)
    return pd.DataFrame({"x": thresholds} | {key: values[key] for key in ("sensitivity", "specificity", "precision")})


def build_spline_terms(x: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Return a restricted cubic spline basis of `x`, one row for each term. Under three `knots` give a line."""
    if len(knots) < 3:
        return np.stack([np.ones(len(x)), x])
    truncated = np.maximum(x - knots[:, None], 0)
    cubes = truncated * truncated * truncated
    knot_ratio = ((knots[-1] - knots[:-2]) / (knots[-1] - knots[-2]))[:, None]
    nonlinear_terms = (cubes[:-2] - knot_ratio * cubes[-2] + (knot_ratio - 1) * cubes[-1]) / (knots[-1] - knots[0]) ** 2
    return np.vstack([np.ones(len(x)), x, nonlinear_terms])


def select_calibration_knots(predictions: Predictions) -> np.ndarray:
    """Return quantiles of the log-odds among the events of `predictions`, which carry the information."""
    cases = compute_bounded_logit(predictions.risk[predictions.y == 1])
    has_few_events = len(np.unique(predictions.group[predictions.y == 1])) < _MIN_EVENTS_FOR_FOUR_KNOTS
    return np.unique(
        np.quantile(cases, [0.1, 0.5, 0.9] if has_few_events else [0.05, 0.35, 0.65, 0.95], method="inverted_cdf")
    )


@memoize
def compute_calibration_curve(predictions: Predictions) -> pd.DataFrame:
    """Return the smoothed observed rate (`y`) against the predicted risk (`x`); empty if no curve can be fitted."""
    logit, y, weight = compute_bounded_logit(predictions.risk), predictions.y, predictions.weight
    if is_separated(logit, y):
        return pd.DataFrame(columns=["x", "y", "low", "high"], dtype=float)
    knots = select_calibration_knots(predictions)
    terms = build_spline_terms(logit, knots)
    coefficients = fit_logistic(terms, y, weight)
    influence = compute_coefficient_influence(terms, y, weight, expit(coefficients @ terms))
    subject_influence = np.array([sum_by_subject(predictions, row) for row in influence])
    lowest, highest = np.quantile(predictions.risk, [0.005, 0.995])
    risks = np.linspace(lowest, highest, 100)
    grid_terms = build_spline_terms(compute_bounded_logit(risks), knots)
    linear_predictor = coefficients @ grid_terms
    half_width = Z * np.sqrt(
        np.maximum(np.sum(grid_terms * (subject_influence @ subject_influence.T @ grid_terms), axis=0), 0)
    )
    return pd.DataFrame(
        {
            "x": risks,
            "y": expit(linear_predictor),
            "low": expit(linear_predictor - half_width),
            "high": expit(linear_predictor + half_width),
        }
    )


@memoize
def compute_calibration_deciles(predictions: Predictions) -> pd.DataFrame:
    """Return the observed rate (`y`) against the mean risk (`x`) in each decile of `predictions`."""
    decile = np.searchsorted(np.quantile(predictions.risk, np.arange(1, 10) / 10), predictions.risk)
    rows = []
    for index in np.flatnonzero(np.bincount(decile)):
        part = predictions.take(decile == index)
        observed = estimate_proportion(sum_by_subject(part, part.weight * part.y), sum_by_subject(part, part.weight))
        rows.append((np.average(part.risk, weights=part.weight), *observed))
    return pd.DataFrame(rows, columns=["x", "y", "low", "high"])


@memoize
def compute_risk_distribution(predictions: Predictions) -> pd.DataFrame:
    """Return the fractions of `cases` and `controls` in risk bins centred on `x`. The last bin is open-ended."""
    risks, cases, controls, _ = tabulate_risks(predictions)
    highest = max(float(np.quantile(predictions.risk[predictions.y == 1], 0.98)), 1e-3)
    width = next(step for step in (0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.025) if highest <= 40 * step)
    bin_count = int(np.ceil(highest / width))
    bin_index = np.minimum(risks // width, bin_count - 1).astype(int)
    fractions = {
        name: np.bincount(bin_index, weights, bin_count) / weights.sum()
        for name, weights in (("cases", cases), ("controls", controls))
    }
    return pd.DataFrame({"x": (np.arange(bin_count) + 0.5) * width} | fractions)
