"""Nearest-neighbour classifiers. Beyond `max_rows`, they keep a stratified random sample of the training rows."""

from typing import Any, Self

import numpy as np
from sklearn.neighbors import NearestNeighbors

from stroke_core.methods.classifiers.binary import BinaryClassifier
from stroke_core.methods.declaration import MAX_EXACT_ROWS
from stroke_core.methods.distances import round_to_grid
from stroke_core.methods.folds import draw_stratified_sample


class NearestNeighbours(BinaryClassifier):
    """Predicts the fraction of the neighbours in each class."""

    def __init__(self, n_neighbors: int = 5, max_rows: int = MAX_EXACT_ROWS, random_state: int | None = None) -> None:
        self.n_neighbors = n_neighbors
        self.max_rows = max_rows
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y, _ = self._validate_training_data(X, y)
        sample_indices = draw_stratified_sample(y, self.max_rows, self.random_state)
        self.index_ = NearestNeighbors(n_neighbors=min(self.n_neighbors, len(sample_indices)), algorithm="brute")
        self.index_.fit(round_to_grid(X[sample_indices]))
        self.memberships_ = y[sample_indices].astype(float)
        return self

    def _predict_risk(self, X: np.ndarray) -> np.ndarray:
        return self.memberships_[self.index_.kneighbors(round_to_grid(X), return_distance=False)].mean(axis=1)


class FuzzyNeighbours(NearestNeighbours):
    """The classifier of "A fuzzy K-nearest neighbor algorithm" (1985), with memberships weighted by 1/distance²."""

    def fit(self, X: Any, y: Any) -> Self:
        labels = super().fit(X, y).memberships_
        neighbour_indices = self.index_.kneighbors(
            n_neighbors=min(self.n_neighbors, len(labels) - 1), return_distance=False
        )
        self.memberships_ = 0.51 * labels + 0.49 * labels[neighbour_indices].mean(axis=1)
        return self

    def _predict_risk(self, X: np.ndarray) -> np.ndarray:
        distances, neighbours = self.index_.kneighbors(round_to_grid(X))
        exact = distances == 0
        weights = np.where(exact.any(axis=1, keepdims=True), exact, 1 / np.where(exact, 1, distances) ** 2)
        return np.average(self.memberships_[neighbours], axis=1, weights=weights)
