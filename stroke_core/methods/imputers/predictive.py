"""Multivariate imputers built on scikit-learn's."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer
from sklearn.linear_model import Ridge

from stroke_core.methods.declaration import MAX_EXACT_ROWS
from stroke_core.methods.distances import round_to_grid
from stroke_core.methods.imputers.fills import BaseImputer
from stroke_core.methods.indicators import encode_indicators

_WORKING_MEGABYTES = 16


class _PredictiveImputer(BaseImputer):
    """Runs a scikit-learn imputer on standardised numbers and indicators, and decodes its output to level indices."""

    def _fit_imputer(self, encoded: np.ndarray) -> Any:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None) -> Self:
        X = self._validate_copy(X, reset=True)
        observed = np.ma.masked_invalid(X)
        is_number = np.array(self._get_level_counts()) == 0
        deviations = observed.std(axis=0).filled(0)
        self.centres_ = np.where(is_number, observed.mean(axis=0).filled(0), 0)
        self.scales_ = np.where(is_number & (deviations > 1e-12 * np.abs(self.centres_)), deviations, 1)
        self.minimum_, self.maximum_ = observed.min(axis=0).filled(0), observed.max(axis=0).filled(0)
        self.statistics_ = self._compute_central_values(X)
        self.imputer_ = self._fit_imputer(self._encode(X)[0])
        return self

    def transform(self, X: Any) -> np.ndarray:
        X = self._validate_copy(X, reset=False)
        X[np.isnan(X).all(axis=1)] = self.statistics_  # nothing to predict from
        incomplete = np.isnan(X).any(axis=1)
        if incomplete.any():
            rows = X[incomplete]
            encoded, source_column_indices = self._encode(rows)
            with config_context(working_memory=_WORKING_MEGABYTES):
                encoded = self.imputer_.transform(encoded)
            X[incomplete] = np.where(np.isnan(rows), self._decode(encoded, source_column_indices), rows)
        return X

    def _encode(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return encode_indicators(round_to_grid((X - self.centres_) / self.scales_), self._get_level_counts())

    def _decode(self, encoded: np.ndarray, source_column_indices: np.ndarray) -> np.ndarray:
        X = np.empty((len(encoded), self.n_features_in_))
        for index, levels in enumerate(self._get_level_counts()):
            block = encoded[:, source_column_indices == index]
            X[:, index] = block.argmax(axis=1) if levels > 2 else block[:, 0] > 0.5 if levels else block[:, 0]
        return np.clip(X * self.scales_ + self.centres_, self.minimum_, self.maximum_)


class NeighbourImputer(_PredictiveImputer):
    """The neighbours' inverse-distance mean or vote. Beyond `max_rows`, the donors are a random sample."""

    def __init__(
        self,
        n_neighbors: int = 10,
        max_rows: int = MAX_EXACT_ROWS,
        levels: tuple[int, ...] = (),
        random_state: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.max_rows = max_rows
        self.levels = levels
        self.random_state = random_state

    def _fit_imputer(self, encoded: np.ndarray) -> KNNImputer:
        if len(encoded) > self.max_rows:
            encoded = encoded[
                np.random.default_rng(self.random_state).choice(len(encoded), self.max_rows, replace=False)
            ]
        return KNNImputer(n_neighbors=self.n_neighbors, weights="distance", keep_empty_features=True).fit(encoded)


class ChainedImputer(_PredictiveImputer):
    """Chained ridge regressions. A variable that was complete in training gets its mean or mode."""

    def __init__(
        self,
        max_iter: int = 5,
        n_nearest_features: int = 20,
        levels: tuple[int, ...] = (),
        random_state: int | None = None,
    ) -> None:
        self.max_iter = max_iter
        self.n_nearest_features = n_nearest_features
        self.levels = levels
        self.random_state = random_state

    def _fit_imputer(self, encoded: np.ndarray) -> IterativeImputer:
        imputer = IterativeImputer(
            Ridge(alpha=10),
            max_iter=self.max_iter,
            n_nearest_features=self.n_nearest_features or None,
            skip_complete=True,
            keep_empty_features=True,
            random_state=self.random_state,
        )
        with warnings.catch_warnings(), config_context(skip_parameter_validation=True):
            warnings.simplefilter("ignore", ConvergenceWarning)  # the iteration count is fixed by design
            imputer.fit(encoded)
        self.n_iter_ = max(imputer.n_iter_, 1)
        return imputer
