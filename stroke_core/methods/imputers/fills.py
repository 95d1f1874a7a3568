"""Univariate imputers."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data


class BaseImputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """An imputer of coded rows. `levels` has each column's level count, or 0 if numeric; empty means all numeric."""

    levels: tuple[int, ...]

    def _validate_copy(self, X: Any, reset: bool) -> np.ndarray:
        if not reset:
            check_is_fitted(self)
        return validate_data(self, X, reset=reset, dtype=float, ensure_all_finite="allow-nan", copy=True)

    def _get_level_counts(self) -> tuple[int, ...]:
        return self.levels or (0,) * self.n_features_in_

    def _compute_central_values(self, X: np.ndarray, average: str = "median") -> np.ndarray:
        central_values = np.zeros(X.shape[1])
        for index, (values, levels) in enumerate(zip(X.T, self._get_level_counts(), strict=True)):
            observed = values[~np.isnan(values)]
            if len(observed) and levels:
                central_values[index] = np.bincount(observed.astype(int)).argmax()
            elif len(observed):
                central_values[index] = observed.mean() if average == "mean" else np.median(observed)
        return central_values

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class CentralValueImputer(BaseImputer):
    """Imputes the median or mean of a numeric column, the mode of a categorical one, and 0 in an empty one."""

    def __init__(self, average: str = "median", levels: tuple[int, ...] = ()) -> None:
        self.average = average
        self.levels = levels

    def fit(self, X: Any, y: Any = None) -> Self:
        self.statistics_ = self._compute_central_values(self._validate_copy(X, reset=True), self.average)
        return self

    def transform(self, X: Any) -> np.ndarray:
        X = self._validate_copy(X, reset=False)
        np.copyto(X, self.statistics_, where=np.isnan(X))
        return X


class HotDeckImputer(CentralValueImputer):
    """`fit_transform` draws from each column's observed values, so that no value encodes missingness.

    `transform` imputes the median or mode; no observed value is stored.
    """

    def __init__(self, average: str = "median", levels: tuple[int, ...] = (), random_state: int | None = None) -> None:
        super().__init__(average, levels)
        self.random_state = random_state

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        return impute_random_draws(self.fit(X)._validate_copy(X, reset=False), self.random_state)


def impute_random_draws(X: np.ndarray, seed: int | None) -> np.ndarray:
    """Impute `X` in place with random draws from each column's observed values, and return it."""
    rng = np.random.default_rng(seed)
    missing_mask = np.isnan(X)
    for index in np.flatnonzero(missing_mask.any(axis=0)):
        is_missing = missing_mask[:, index]
        X[is_missing, index] = 0 if is_missing.all() else rng.choice(X[~is_missing, index], is_missing.sum())
    return X
