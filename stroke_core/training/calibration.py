"""Logistic (Platt) calibration of a classifier's probabilities."""

from dataclasses import dataclass

import numpy as np

from stroke_core.evaluation.logistic import compute_bounded_logit, fit_logistic_line

# The lower bound preserves the ranking; the upper bound limits the effect of separation in small samples.
_SLOPE_BOUNDS = (0.01, 50.0)


@dataclass(frozen=True)
class Calibration:
    """A linear map on the log-odds scale. The default is the identity."""

    intercept: float = 0.0
    slope: float = 1.0

    def apply(self, probability: np.ndarray) -> np.ndarray:
        """Return the calibrated risk for each `probability`."""
        probability = np.asarray(probability, dtype=float)
        if (self.intercept, self.slope) == (0.0, 1.0):
            return probability
        return _compute_expit(self.intercept + self.slope * compute_bounded_logit(probability))

    def apply_over_time(self, incidence: np.ndarray, horizon_probability: np.ndarray) -> np.ndarray:
        """Calibrate `incidence`, of shape (rows, times), given each row's uncalibrated `horizon_probability`.

        Each row's cumulative hazard, -log(1 - incidence), is multiplied by the one factor that gives the calibrated
        risk at the horizon. Its curve therefore never decreases, and a slope corrects overfitting at all times alike.
        """
        if (self.intercept, self.slope) == (0.0, 1.0):
            return incidence
        factor = _compute_hazard(self.apply(horizon_probability)) / _compute_hazard(horizon_probability)
        return -np.expm1(-factor[:, None] * _compute_hazard(incidence)) * (incidence > 0)


def fit_calibration(probability: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Calibration:
    """Fit to the `probability`, `y` and `weights` of rows that were neither used for training nor resampled."""
    log_odds = compute_bounded_logit(np.asarray(probability, dtype=float))
    intercept, slope = fit_logistic_line(log_odds, y, weights)
    if _SLOPE_BOUNDS[0] <= slope <= _SLOPE_BOUNDS[1]:
        return Calibration(float(intercept), float(slope))
    slope = _SLOPE_BOUNDS[1] if slope > _SLOPE_BOUNDS[1] else _SLOPE_BOUNDS[0]
    return Calibration(_solve_intercept(slope * log_odds, y, weights), slope)


def _solve_intercept(offset: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    from scipy.optimize import brentq

    bound = np.abs(offset).max() + 30
    return float(brentq(lambda intercept: weights @ (_compute_expit(intercept + offset) - y), -bound, bound))


def _compute_hazard(probability: np.ndarray) -> np.ndarray:
    return -np.log1p(-np.clip(probability, 1e-200, 1 - 1e-15))


def _compute_expit(log_odds: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -log_odds))
