"""The combiner of `auto`."""

from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from stroke_core.methods.classifiers.binary import BinaryClassifier
from stroke_core.methods.declaration import Context


class SoftVotingCombiner(BinaryClassifier):
    """The mean of its columns, which are probabilities."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._validate_training_data(X, y, sample_weight)
        return self

    def _predict_risk(self, X: np.ndarray) -> np.ndarray:
        return X.mean(axis=1, dtype=float)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on columns that are not probabilities
        return tags


def build_soft_voting(context: Context, use_follow_up: bool) -> SoftVotingCombiner:
    """Return the combiner. `use_follow_up` selects its members and does not affect it."""
    return SoftVotingCombiner()
