"""One classifier from fits to several imputations of the same training rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stroke_core.methods.declaration import Method


@dataclass(frozen=True, eq=False)
class AveragedClassifier:
    """The mean prediction of `members`, one for each imputation."""

    members: tuple[Any, ...]

    @property
    def remarks_(self) -> list[str]:
        return _collect_remarks(self.members)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return np.mean([member.predict_proba(X) for member in self.members], axis=0, dtype=float)

    def predict_cumulative_incidence(self, X: np.ndarray, times: ArrayLike) -> np.ndarray:
        """Return the mean incidence at `times`. The members must be time-to-event models."""
        return np.mean([member.predict_cumulative_incidence(X, times) for member in self.members], axis=0)


def list_members(classifier: Any) -> tuple[Any, ...]:
    """Return the classifiers that `classifier` averages over imputations, or else `classifier` alone."""
    return classifier.members if isinstance(classifier, AveragedClassifier) else (classifier,)


def combine_estimators(method: Method, estimators: Sequence[Any]) -> Any:
    """Pool the coefficients of the fitted `estimators` if `method` is a regression, else average their predictions."""
    if len(estimators) == 1:
        return estimators[0]
    if method.ratio_name is None:
        return AveragedClassifier(tuple(estimators))
    from stroke_core.methods.additive import pool_estimators

    pooled = pool_estimators(estimators)
    pooled.remarks_ = _collect_remarks(estimators)
    return pooled


def _collect_remarks(estimators: Sequence[Any]) -> list[str]:
    return list(dict.fromkeys(remark for estimator in estimators for remark in getattr(estimator, "remarks_", ())))
