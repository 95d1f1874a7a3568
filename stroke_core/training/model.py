"""A fitted pipeline."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from stroke_core.cohort.schema import Column, Outcome, encode
from stroke_core.errors import InputError
from stroke_core.methods.pooling import AveragedClassifier
from stroke_core.training.calibration import Calibration
from stroke_core.training.preprocessor import Preprocessor
from stroke_core.training.study import PipelineSpec


@dataclass(frozen=True, eq=False)
class StackedClassifier:
    """Fitted member classifiers and the combiner of their probabilities."""

    members: tuple[Any, ...]
    combiner: Any

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.combiner.predict_proba(np.column_stack([member.predict_proba(X)[:, 1] for member in self.members]))

    def predict_cumulative_incidence(self, X: np.ndarray, times: ArrayLike) -> np.ndarray:
        """Return the combined incidence at `times`. The members must be time-to-event models."""
        return combine_incidences(self.combiner, [m.predict_cumulative_incidence(X, times) for m in self.members])


def _list_base_estimators(classifier: Any) -> list[Any]:
    if isinstance(classifier, StackedClassifier | AveragedClassifier):
        return [estimator for member in classifier.members for estimator in _list_base_estimators(member)]
    return [classifier]


def combine_incidences(combiner: Any, incidences: list[np.ndarray]) -> np.ndarray:
    """Apply `combiner` at each time to the members' `incidences`, which have shape (rows, times)."""
    return combiner.predict_proba(np.column_stack([each.ravel() for each in incidences]))[:, 1].reshape(
        incidences[0].shape
    )


@dataclass(frozen=True, eq=False)
class RiskModel:
    """Predicts calibrated risks from predictors in their original units."""

    pipeline: PipelineSpec
    columns: tuple[Column, ...]  # only those that the model uses
    outcome: Outcome
    threshold: float
    preprocessor: Preprocessor
    classifier: Any  # a scikit-learn classifier or a stack, on the preprocessor's output
    calibration: Calibration

    def __repr__(self) -> str:
        return f"RiskModel({self.pipeline.id!r}, predictor_count={len(self.columns)})"

    @property
    def max_horizon_years(self) -> float | None:
        """The latest time that a time-to-event model predicts; None for a classifier."""
        estimator = _list_base_estimators(self.classifier)[0]
        return float(estimator.times_[-1]) if hasattr(estimator, "cumulative_hazards_") else None

    @property
    def calibration_horizon_years(self) -> float | None:
        """The horizon at which `calibration` was fitted. A time-to-event model's `outcome` may have another."""
        if self.max_horizon_years is None:
            return self.outcome.horizon_years
        return _list_base_estimators(self.classifier)[0].horizon

    def replace_calibration(self, calibration: Calibration) -> RiskModel:
        """Return a copy with `calibration`, which was fitted at the horizon of `outcome`."""
        classifier = self.classifier
        if self.calibration_horizon_years != self.outcome.horizon_years:
            for estimator in _list_base_estimators(classifier := deepcopy(classifier)):
                estimator.horizon = self.outcome.horizon_years
        return replace(self, classifier=classifier, calibration=calibration)

    def risk(self, frame: pd.DataFrame) -> np.ndarray:
        """Return the risk of each row of `frame`, which is shaped like `Cohort.frame`."""
        return self.predict_encoded_risk(encode(frame, self.columns))

    def predict_encoded_risk(self, X: np.ndarray) -> np.ndarray:
        """Return the risk of each row of `X`, the encoded matrix of `columns` with NaN for missing values."""
        if (years := self.outcome.horizon_years) and years != self.calibration_horizon_years:
            return self.predict_encoded_incidence(X, years)[:, 0]
        return self.calibration.apply(self.classifier.predict_proba(self.preprocessor.transform(X))[:, 1])

    def predict_cumulative_incidence(self, frame: pd.DataFrame, times: ArrayLike) -> np.ndarray:
        """Return the risk of each row of `frame` by each of `times`, in years, with shape (rows, times)."""
        return self.predict_encoded_incidence(encode(frame, self.columns), times)

    def predict_encoded_incidence(self, X: np.ndarray, times: ArrayLike) -> np.ndarray:
        """Return the risk of each row of the encoded matrix `X` by each of `times`, with shape (rows, times)."""
        times = np.atleast_1d(np.asarray(times, dtype=float))
        if (limit := self.max_horizon_years) is None:
            raise InputError(
                f"{self.pipeline.label} is a classifier, which predicts only the outcome that it was trained for. "
                "Other horizons need a time-to-event model, such as Cox regression.",
                parameter="horizon",
            )
        if (is_outside := ~((times >= 0) & (times <= limit))).any():
            raise InputError(
                f"The model's follow-up supports horizons up to {limit:g} years; got {times[is_outside][0]:g}.",
                parameter="horizon",
            )
        all_times = np.r_[times, self.calibration_horizon_years or limit]
        incidence = self.classifier.predict_cumulative_incidence(self.preprocessor.transform(X), all_times)
        return self.calibration.apply_over_time(incidence[:, :-1], incidence[:, -1])
