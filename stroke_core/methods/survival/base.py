"""The interface that the time-to-event estimators share."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from stroke_core.survival import CENSORED, COMPETING_EVENT, EVENT, YEAR_LENGTH_RATIO
from stroke_core.survival.cox import CoxFit
from stroke_core.survival.incidence import MAX_LOG_HAZARD, compute_incidence_increments
from stroke_core.survival.nonparametric import StepFunction
from stroke_core.survival.partial_likelihood import LikelihoodState, PartialLikelihood

_FLOATS = (np.float64, np.float32)
_MAX_INTERVALS = 128
_BLOCK_CELLS = 50_000  # a block of this size stays in the processor's cache


@dataclass(frozen=True, eq=False)
class SurvivalTargets:
    """The validated outcomes of the training rows."""

    event_type: np.ndarray
    duration: np.ndarray
    weights: np.ndarray
    censoring_group: np.ndarray

    def create_cause_likelihoods(self) -> list[PartialLikelihood]:
        """Return the partial likelihood of the event, then of the competing event if any row has it."""
        causes = [cause for cause in (EVENT, COMPETING_EVENT) if self.weights[self.event_type == cause].any()]
        return [PartialLikelihood(self.duration, self.event_type == cause, self.weights) for cause in causes]


class SurvivalEstimator(BaseEstimator):
    """Estimates the cumulative incidence of event 1 when event 2 competes with it.

    A subclass implements `_fit_hazards` and `_predict_log_hazards`. Baseline hazards are kept on the evenly spaced
    grid `times_`, which also contains `horizon`, so a fitted estimator holds no participant's event time and its
    prediction time does not grow with the training set. Predictions are linear between grid points.
    """

    horizon: float | None  # the time that `predict_proba` refers to
    max_time: float | None  # the latest time to predict, if earlier than the longest duration

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to `y`, a data frame, dictionary or structured array with the fields "event" and "duration".

        "event" is 0 for censoring, 1 for the event of interest and 2 for the competing event. An optional field,
        "censoring_group", marks rows that share a censoring distribution.
        """
        X = validate_data(self, X, dtype=_FLOATS)
        y = pd.DataFrame(y)
        if not {"event", "duration"} <= set(y.columns):
            raise ValueError(f"y must have the fields 'event' and 'duration'; got {list(y.columns)}.")
        event_type, duration = y["event"].to_numpy(), y["duration"].to_numpy(dtype=float)
        weights = _check_sample_weight(sample_weight, X, dtype=np.float64, ensure_non_negative=True)
        if len(y) != len(X):
            raise ValueError(f"y must have one event and duration for each of the {len(X)} rows; got {len(duration)}.")
        if len(unknown := np.setdiff1d(event_type, (CENSORED, EVENT, COMPETING_EVENT))):
            raise ValueError(f"y['event'] must be 0, 1 or 2; got {unknown[0]}.")
        if (is_invalid := ~(np.isfinite(duration) & (duration >= 0))).any():
            raise ValueError(f"y['duration'] must be finite and at least 0; got {duration[is_invalid][0]}.")
        if not weights[event_type == EVENT].any() or not duration.any():
            raise ValueError("y must contain event 1 and a positive duration.")
        longest = float(duration.max())
        if self.horizon is not None and not 0 < self.horizon <= longest * YEAR_LENGTH_RATIO * (1 + 1e-9):
            raise ValueError(
                f"horizon must be above 0 and at most the longest duration, {longest:g}; got {self.horizon}."
            )
        self.times_ = _create_time_grid(longest * YEAR_LENGTH_RATIO, self.horizon, self.max_time or np.inf)
        censoring_group = np.asarray(y.get("censoring_group", np.zeros(len(y))))
        order = np.argsort(duration, kind="stable")  # sums over risk sets then read memory sequentially
        targets = SurvivalTargets(event_type[order], duration[order], weights[order], censoring_group[order])
        self.cumulative_hazards_ = self._fit_hazards(X[order], targets)
        return self

    def predict_cumulative_incidence(self, X: Any, times: ArrayLike) -> np.ndarray:
        """Return the probability of event 1 by each of `times`, with shape (rows, times)."""
        check_is_fitted(self)
        X, times = validate_data(self, X, reset=False, dtype=_FLOATS), np.atleast_1d(np.asarray(times, dtype=float))
        if not ((times >= 0) & (times <= self.times_[-1] * (1 + 1e-9))).all():
            raise ValueError(f"times must lie within the follow-up, from 0 to {self.times_[-1]:g}; got {times}.")
        right = np.clip(np.searchsorted(self.times_, times), 1, len(self.times_) - 1)
        fraction = np.minimum((times - self.times_[right - 1]) / (self.times_[right] - self.times_[right - 1]), 1)
        increments = np.diff(self.cumulative_hazards_[:, : right.max() + 1], prepend=0, axis=1)
        relative_hazards = np.exp(np.clip(self._predict_log_hazards(X), -MAX_LOG_HAZARD, MAX_LOG_HAZARD))
        incidence = np.empty((len(X), len(times)))
        block_rows = _BLOCK_CELLS // increments.shape[1]
        for start in range(0, len(X), block_rows):
            curves = _integrate_incidence(relative_hazards[start : start + block_rows], increments)
            before, after = curves[:, right - 1], curves[:, right]
            incidence[start : start + block_rows] = np.minimum(before + fraction * (after - before), after)
        return incidence

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probabilities of no event 1 and of event 1 by `horizon`, or by the end of follow-up."""
        check_is_fitted(self)
        risk = self.predict_cumulative_incidence(X, self.horizon or self.times_[-1])[:, 0]
        return np.column_stack([1 - risk, risk])

    def _fit_hazards(self, X: np.ndarray, targets: SurvivalTargets) -> np.ndarray:
        """Fit, and return the cumulative baseline hazards with shape (modelled causes, `times_`)."""
        raise NotImplementedError

    def _predict_log_hazards(self, X: np.ndarray) -> np.ndarray:
        """Return the log relative hazards with shape (rows, modelled causes)."""
        raise NotImplementedError

    def _tabulate_baseline(self, likelihood: PartialLikelihood, state: LikelihoodState) -> np.ndarray:
        cumulative = np.cumsum(likelihood.compute_baseline_hazard(state))
        return StepFunction(likelihood.event_times, cumulative).evaluate(self.times_)


def warn_unless_converged(fit: CoxFit) -> None:
    """Issue scikit-learn's `ConvergenceWarning` if the solver reached its iteration limit in `fit`."""
    if not fit.has_converged:
        warnings.warn("The Cox solver reached its iteration limit; increase penalty.", ConvergenceWarning, stacklevel=2)


def _create_time_grid(longest: float, horizon: float | None, max_time: float) -> np.ndarray:
    """Return multiples of a round step, so that whole years are exact grid points, with `horizon` and the end."""
    magnitude = 10.0 ** np.floor(np.log10(longest / _MAX_INTERVALS))
    step = next(factor * magnitude for factor in (1, 2, 2.5, 5, 10) if factor * magnitude * _MAX_INTERVALS >= longest)
    end = min(longest, max_time)
    grid = np.round(np.arange(0, end, step), 12)
    return np.unique([*grid[grid < end], horizon or end, end])


def _integrate_incidence(relative_hazards: np.ndarray, increments: np.ndarray) -> np.ndarray:
    """Return the first cause's incidence at the grid points, treating hazards as constant within each interval."""
    event_hazard, total_hazard = np.outer(relative_hazards[:, 0], increments[0]), relative_hazards @ increments
    return np.minimum(np.cumsum(compute_incidence_increments(event_hazard, total_hazard), axis=1), 1)
