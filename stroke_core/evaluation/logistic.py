"""The bounded logit, and small unpenalised logistic fits for calibration."""

import numpy as np
from scipy.special import expit

# Forests and neighbours predict exact zeros. Stored models' calibrations depend on this value.
PROBABILITY_MARGIN = 1e-4
_MAX_ITERATIONS = 60


def compute_bounded_logit(risk: np.ndarray) -> np.ndarray:
    """Return the log-odds of `risk`, shrunk towards 0.5 so that 0 and 1 stay finite and the order is kept."""
    shrunk = PROBABILITY_MARGIN + (1 - 2 * PROBABILITY_MARGIN) * np.asarray(risk, dtype=float)
    return np.log(shrunk / (1 - shrunk))


def fit_logistic(terms: np.ndarray, y: np.ndarray, weights: np.ndarray, offset: np.ndarray | float = 0.0) -> np.ndarray:
    """Return weighted maximum likelihood coefficients. `terms` has one row for each, the first all ones."""
    normalized_weights = weights / weights.sum()

    def compute_loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        linear = coefficients @ terms + offset
        softplus = np.maximum(linear, 0) + np.log1p(np.exp(-np.abs(linear)))
        return float(normalized_weights @ (softplus - y * linear)), linear

    coefficients = np.zeros(len(terms))
    coefficients[0] = _compute_rate_logit(normalized_weights @ y) - np.sum(normalized_weights * offset)
    loss, linear = compute_loss(coefficients)
    for _ in range(_MAX_ITERATIONS):
        fitted = expit(linear)
        gradient = terms @ (normalized_weights * (y - fitted))
        hessian = (terms * (normalized_weights * fitted * (1 - fitted))) @ terms.T
        step = np.linalg.lstsq(hessian, gradient, rcond=None)[0]
        if gradient @ step < 1e-12:
            return coefficients + step
        for _ in range(_MAX_ITERATIONS):
            new_loss, linear = compute_loss(coefficients + step)
            if new_loss <= loss:
                break
            step /= 2
        coefficients, loss = coefficients + step, new_loss
    return coefficients


def _compute_rate_logit(event_rate: float) -> float:
    """Return the exact log-odds of `event_rate`. Only rates of 0 and 1, which have none, are bounded."""
    is_interior = 1e-12 < event_rate < 1 - 1e-12
    return float(np.log(event_rate / (1 - event_rate)) if is_interior else compute_bounded_logit(np.array(event_rate)))


def is_separated(logit: np.ndarray, y: np.ndarray) -> bool:
    """Return whether one cut of `logit` separates the classes in `y`, so that the likelihood has no maximum."""
    cases, controls = logit[y == 1], logit[y != 1]
    return not (cases.size and controls.size and cases.min() < controls.max() and controls.min() < cases.max())


def fit_logistic_line(logit: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Return the intercept and slope of the log-odds of `y` on `logit`.

    Separated classes are fitted to Platt's softened targets, which keeps the line finite. A constant has slope 0.
    """
    has_weight = weights > 0
    logit, y, weights = (np.asarray(values, dtype=float)[has_weight] for values in (logit, y, weights))
    centre = np.average(logit, weights=weights)
    if np.ptp(logit) < 1e-10:
        return _compute_rate_logit(np.average(y, weights=weights)), 0.0
    if is_separated(logit, y):
        cases = y.sum()
        y = np.where(y == 1, (cases + 1) / (cases + 2), 1 / (len(y) - cases + 2))
    scale = logit.std()
    intercept, slope = fit_logistic(np.stack([np.ones(len(y)), (logit - centre) / scale]), y, weights)
    return float(intercept - slope * centre / scale), float(slope / scale)


def compute_coefficient_influence(
    terms: np.ndarray, y: np.ndarray, weights: np.ndarray, fitted: np.ndarray
) -> np.ndarray:
    """Return each entry's influence on each coefficient, whose cross product is the sandwich variance."""
    hessian = (terms * (weights * fitted * (1 - fitted))) @ terms.T
    return np.linalg.pinv(hessian) @ (terms * (weights * (y - fitted)))
