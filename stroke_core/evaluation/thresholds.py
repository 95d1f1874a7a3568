"""Metrics at a threshold. An entry is positive when its risk is at or above the threshold."""

from typing import NamedTuple

import numpy as np

from stroke_core.evaluation.intervals import (
    UNDEFINED,
    Estimate,
    compute_normal_interval,
    estimate_proportion,
    get_subject_indices,
)
from stroke_core.evaluation.metrics import estimate_risk_metrics, tabulate_risks
from stroke_core.evaluation.predictions import Predictions


class ConfusionMatrix(NamedTuple):
    """The four cells of a confusion matrix: numbers, or arrays of one shape."""

    true_negatives: np.ndarray
    false_positives: np.ndarray
    false_negatives: np.ndarray
    true_positives: np.ndarray


# Each proportion's numerator and denominator, as counts of the four cells.
_PROPORTIONS = {
    "sensitivity": ((0, 0, 0, 1), (0, 0, 1, 1)),
    "specificity": ((1, 0, 0, 0), (1, 1, 0, 0)),
    "precision": ((0, 0, 0, 1), (0, 1, 0, 1)),
    "npv": ((1, 0, 0, 0), (1, 0, 1, 0)),
    "flagged": ((0, 1, 0, 1), (1, 1, 1, 1)),
    "accuracy": ((1, 0, 0, 1), (1, 1, 1, 1)),
    "hamming": ((0, 1, 1, 0), (1, 1, 1, 1)),
    "jaccard": ((0, 0, 0, 1), (0, 1, 1, 1)),
}
_LOWER_BOUNDS = {"mcc": -1.0, "kappa": -1.0, "net_benefit": -np.inf}


def sum_confusion_weights(predictions: Predictions, threshold: float, by: np.ndarray | None = None) -> ConfusionMatrix:
    """Return the weight in each cell at `threshold`: in total, or for each index in `by`."""
    cell = 2 * (predictions.y == 1) + (predictions.risk >= threshold)
    if by is None:
        return ConfusionMatrix(*np.bincount(cell, predictions.weight, 4))
    count = int(by.max()) + 1
    return ConfusionMatrix(*np.bincount(cell * count + by, predictions.weight, 4 * count).reshape(4, count))


def compute_confusion_matrix(predictions: Predictions, threshold: float) -> ConfusionMatrix:
    """Return the weighted counts at `threshold`, averaged over repeats."""
    return ConfusionMatrix(
        *np.divide(sum_confusion_weights(predictions, threshold), np.count_nonzero(np.bincount(predictions.repeat)))
    )


def compute_net_benefit(matrix: ConfusionMatrix, threshold: float | np.ndarray) -> np.ndarray:
    """Return true positives less false positives at the odds of `threshold`, per entry of `matrix`."""
    return (matrix.true_positives - matrix.false_positives * threshold / (1 - threshold)) / sum(matrix)


def compute_rates(matrix: ConfusionMatrix, threshold: float) -> dict[str, np.ndarray]:
    """Return every metric of `matrix` at `threshold`; NaN where it is undefined."""
    tn, fp, fn, tp = matrix
    with np.errstate(divide="ignore", invalid="ignore"):
        values = {
            key: np.dot(numerator, matrix) / np.dot(denominator, matrix)
            for key, (numerator, denominator) in _PROPORTIONS.items()
        }
        return values | {
            "balanced_accuracy": (values["sensitivity"] + values["specificity"]) / 2,
            "f1": 2 * tp / (2 * tp + fp + fn),
            "mcc": (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
            "kappa": 2 * (tp * tn - fp * fn) / ((tp + fp) * (fp + tn) + (tp + fn) * (fn + tn)),
            "net_benefit": compute_net_benefit(matrix, np.float64(threshold)),
        }


def estimate_threshold_metrics(predictions: Predictions, threshold: float) -> dict[str, Estimate]:
    """Return every metric of `predictions` at `threshold`, by its key in `THRESHOLD_METRICS`."""
    subject_cells = np.array(sum_confusion_weights(predictions, threshold, get_subject_indices(predictions)))
    totals = subject_cells.sum(axis=1)
    estimates = {
        key: estimate_proportion(numerator @ subject_cells, denominator @ subject_cells)
        for key, (numerator, denominator) in _PROPORTIONS.items()
    }
    estimates["f1"] = Estimate(*(2 * jaccard / (1 + jaccard) for jaccard in estimates["jaccard"]))
    # The other metrics use the delta method. Each column perturbs one cell.
    step = 1e-7 * totals.sum()
    perturbed = compute_rates(ConfusionMatrix(*(totals[:, None] + step * np.eye(4))), threshold)
    for key, value in compute_rates(ConfusionMatrix(*totals), threshold).items():
        if key not in estimates:
            error = float(np.linalg.norm((perturbed[key] - value) / step @ subject_cells))
            lower_bound = _LOWER_BOUNDS.get(key, 0.0)
            estimates[key] = (
                compute_normal_interval(float(value), error, lower_bound, 1.0) if np.isfinite(value) else UNDEFINED
            )
    return estimates


def estimate_all_metrics(predictions: Predictions, threshold: float) -> dict[str, Estimate]:
    """Return every metric of `predictions`, with or without `threshold`, by its key in `METRICS`."""
    return estimate_risk_metrics(predictions) | estimate_threshold_metrics(predictions, threshold)


def compute_confusion_matrices(predictions: Predictions, thresholds: np.ndarray) -> ConfusionMatrix:
    """Return the weight in each cell at each of `thresholds`."""
    risks, cases, controls, _ = tabulate_risks(predictions)
    first_positive_index = np.searchsorted(risks, thresholds)
    false_negatives, true_negatives = (np.concatenate([[0.0], np.cumsum(weights)]) for weights in (cases, controls))
    return ConfusionMatrix(
        true_negatives[first_positive_index],
        true_negatives[-1] - true_negatives[first_positive_index],
        false_negatives[first_positive_index],
        false_negatives[-1] - false_negatives[first_positive_index],
    )


def find_threshold_for_sensitivity(predictions: Predictions, sensitivity: float) -> float:
    """Return the highest threshold at which `predictions` reach `sensitivity`."""
    risks, cases, _, _ = tabulate_risks(predictions)
    true_positives = np.cumsum(cases[::-1])
    return float(risks[::-1][np.searchsorted(true_positives, sensitivity * true_positives[-1] * (1 - 1e-12))])
