"""SMOTE and Borderline-SMOTE in time linear in the row count."""

import math

import numpy as np
from imblearn.over_sampling import SMOTE, BorderlineSMOTE
from sklearn.base import BaseEstimator

from stroke_core.errors import InputError
from stroke_core.methods.declaration import MAX_EXACT_ROWS
from stroke_core.methods.folds import assign_stratified_group_folds


class BlockSMOTE(BaseEstimator):
    """imbalanced-learn's sampler, run on stratified random blocks of about `max_rows` rows.

    As in imbalanced-learn, the input rows precede the synthetic rows in the output.
    """

    def __init__(
        self,
        borderline: bool = False,
        k_neighbors: int = 5,
        m_neighbors: int = 10,
        max_rows: int = MAX_EXACT_ROWS,
        random_state: int = 0,
    ) -> None:
        self.borderline = borderline
        self.k_neighbors = k_neighbors
        self.m_neighbors = m_neighbors
        self.max_rows = max_rows
        self.random_state = random_state

    def fit_resample(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        minority_count = int(np.unique(y, return_counts=True)[1].min())
        if minority_count <= self.k_neighbors:
            raise InputError(
                f"SMOTE with {self.k_neighbors} neighbours needs {self.k_neighbors + 1} training rows of the rarer "
                f"outcome, and a fold has {minority_count}. Use fewer neighbours or random oversampling."
            )
        block_count = max(1, min(math.ceil(len(y) / self.max_rows), minority_count // (4 * self.k_neighbors)))
        blocks = assign_stratified_group_folds(y, np.arange(len(y)), block_count, self.random_state)
        feature_blocks, label_blocks = [X], [y]
        for block in range(block_count):
            rows = np.flatnonzero(blocks == block)
            block_x, block_y = self._build_sampler(self.random_state + block).fit_resample(X[rows], y[rows])
            feature_blocks.append(block_x[len(rows) :])
            label_blocks.append(block_y[len(rows) :])
        return np.concatenate(feature_blocks), np.concatenate(label_blocks)

    def _build_sampler(self, seed: int) -> SMOTE | BorderlineSMOTE:
        if self.borderline:
            return BorderlineSMOTE(k_neighbors=self.k_neighbors, m_neighbors=self.m_neighbors, random_state=seed)
        return SMOTE(k_neighbors=self.k_neighbors, random_state=seed)
