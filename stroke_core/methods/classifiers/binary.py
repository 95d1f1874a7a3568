"""The base class of StrokeLab's classifiers."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

_FLOATS = (np.float64, np.float32)


class BinaryClassifier(ClassifierMixin, BaseEstimator):
    """A scikit-learn classifier of two classes. A subclass implements `fit` and `_predict_risk`."""

    def _predict_risk(self, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _validate_training_data(
        self, X: Any, y: Any, sample_weight: Any = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the validated `X`, `y` encoded as 0 and 1, and the weights."""
        X, y = validate_data(self, X, y, dtype=_FLOATS)
        check_classification_targets(y)
        self.classes_, y = np.unique(y, return_inverse=True)
        weights = _check_sample_weight(sample_weight, X, dtype=np.float64, ensure_non_negative=True)
        if len(self.classes_) > 2:
            raise ValueError(f"Only binary classification is supported; got {len(self.classes_)} classes.")
        if not np.bincount(y, weights, minlength=2).all():
            raise ValueError("Training needs both outcomes; got one class.")
        return X, y, weights

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        risk = self._predict_risk(validate_data(self, X, reset=False, dtype=_FLOATS))
        return np.column_stack([1 - risk, risk])

    def predict(self, X: Any) -> np.ndarray:
        class_indices = self.predict_proba(X).argmax(axis=1)
        return self.classes_[class_indices]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def balance_class_weights(y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return `weights` rescaled so that each class of `y` has half of their total."""
    return weights * (weights.sum() / 2 / np.bincount(y, weights))[y]
