"""Kaplan–Meier and Aalen–Johansen estimators. At tied times, events precede censoring."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from stroke_core.survival import CENSORED, EVENT

_NORMAL_QUANTILE = 1.959963984540054  # two-sided 95%


@dataclass(frozen=True, eq=False)
class StepFunction:
    """A right-continuous function that equals `initial_value` before `times[0]`."""

    times: np.ndarray
    values: np.ndarray
    initial_value: float = 0.0

    def evaluate(self, times: ArrayLike) -> np.ndarray:
        """Return the values at `times`."""
        return np.r_[self.initial_value, self.values][np.searchsorted(self.times, np.asarray(times), side="right")]

    def evaluate_before(self, times: ArrayLike) -> np.ndarray:
        """Return the left limits at `times`."""
        return np.r_[self.initial_value, self.values][np.searchsorted(self.times, np.asarray(times), side="left")]


def estimate_censoring_survival(duration: np.ndarray, is_censored: np.ndarray) -> StepFunction:
    """Return the Kaplan–Meier probability G(t) of remaining uncensored, from each row's `duration`."""
    times, time_index, exit_count = np.unique(duration, return_inverse=True, return_counts=True)
    censored_count = np.bincount(time_index, weights=is_censored, minlength=len(times))
    at_risk_count = len(duration) - np.cumsum(exit_count) + censored_count
    return StepFunction(times, np.cumprod(1 - censored_count / np.maximum(at_risk_count, 1)), 1.0)


def estimate_cumulative_incidence(
    event_type: np.ndarray, duration: np.ndarray, times: ArrayLike, cause: int = EVENT
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the Aalen–Johansen incidence of `cause` at `times`, with its lower and upper 95% limits.

    The variance is by the delta method and the interval is on the complementary log-log scale.
    """
    exit_times, time_index, exit_count = np.unique(duration, return_inverse=True, return_counts=True)
    at_risk = (len(duration) - np.cumsum(exit_count) + exit_count).astype(float)
    cause_count = np.bincount(time_index, weights=event_type == cause)
    any_count = np.bincount(time_index, weights=event_type != CENSORED)
    survival_before = np.r_[1.0, np.cumprod(1 - any_count / at_risk)[:-1]]
    incidence = np.cumsum(survival_before * cause_count / at_risk)

    # Each sum over (F(t) - F(u)) is expanded into cumulative sums, which keeps the cost linear.
    greenwood = any_count / (at_risk * np.maximum(at_risk - any_count, 1))
    cross = survival_before * cause_count / at_risk**2
    variance = (
        incidence**2 * np.cumsum(greenwood)
        - 2 * incidence * np.cumsum(incidence * greenwood + cross)
        + np.cumsum(incidence**2 * greenwood + 2 * incidence * cross)
        + np.cumsum(survival_before * cross * (at_risk - cause_count) / at_risk)
    )
    estimate = StepFunction(exit_times, incidence).evaluate(times)
    standard_error = np.sqrt(np.maximum(StepFunction(exit_times, variance).evaluate(times), 0))
    bounded = np.clip(estimate, 1e-12, 1 - 1e-12)
    factor = np.exp(np.minimum(_NORMAL_QUANTILE * standard_error / ((1 - bounded) * -np.log1p(-bounded)), 50))
    return estimate, 1 - (1 - bounded) ** (1 / factor), 1 - (1 - bounded) ** factor


def count_at_risk(duration: np.ndarray, times: ArrayLike) -> np.ndarray:
    """Return the number of rows whose `duration` reaches each of `times`."""
    return len(duration) - np.searchsorted(np.sort(duration), np.asarray(times), side="left")
