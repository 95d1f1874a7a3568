"""Support vector machines. Their probability is a sigmoid of the margin, which calibration later rescales."""

from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC, LinearSVC

from stroke_core.methods.classifiers.binary import BinaryClassifier, balance_class_weights
from stroke_core.methods.declaration import MAX_EXACT_ROWS
from stroke_core.methods.folds import draw_stratified_sample

_BATCH_SIZE = 128


class LinearSVM(BinaryClassifier):
    """Minimises the squared hinge loss, in time linear in the row count."""

    def __init__(self, C: float = 1.0, balanced: bool = True) -> None:
        self.C = C
        self.balanced = balanced

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y, weights = self._validate_training_data(X, y, sample_weight)
        svm = LinearSVC(C=self.C, dual=False, random_state=0)
        svm.fit(X, y, balance_class_weights(y, weights) if self.balanced else weights)
        self.coef_, self.intercept_ = svm.coef_[0], float(svm.intercept_[0])
        return self

    def _predict_risk(self, X: np.ndarray) -> np.ndarray:
        return expit(X @ self.coef_ + self.intercept_)


class KernelSVM(BinaryClassifier):
    """libsvm's fit, on a stratified random sample beyond `max_rows`. A `gamma` of 0 is scikit-learn's "scale"."""

    def __init__(
        self,
        kernel: str = "rbf",
        C: float = 1.0,
        gamma: float = 0.0,
        balanced: bool = True,
        max_rows: int = MAX_EXACT_ROWS,
        random_state: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.gamma = gamma
        self.balanced = balanced
        self.max_rows = max_rows
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y, weights = self._validate_training_data(X, y, sample_weight)
        sample_indices = np.flatnonzero(weights)
        sample_indices = sample_indices[draw_stratified_sample(y[sample_indices], self.max_rows, self.random_state)]
        X, y, weights = X[sample_indices].astype(float), y[sample_indices], weights[sample_indices]
        self.gamma_ = self.gamma or 1 / (X.shape[1] * X.var() or 1)
        svm = SVC(kernel=self.kernel, C=self.C, gamma=self.gamma_, random_state=0)
        svm.fit(X, y, balance_class_weights(y, weights) if self.balanced else weights)
        self.support_vectors_, self.dual_coef_ = svm.support_vectors_, svm.dual_coef_[0]
        self.intercept_ = float(svm.intercept_[0])
        # A sigmoid kernel's margins reach the hundreds, where every probability would round to 0 or 1.
        self.unit_ = max(1.0, float(self._compute_margins(X[:: 1 + len(X) // 500]).std()))
        return self

    def _predict_risk(self, X: np.ndarray) -> np.ndarray:
        return expit(self._compute_margins(X) / self.unit_)

    def _compute_margins(self, X: np.ndarray) -> np.ndarray:
        """Compute the decision function by matrix products, which is several times faster than libsvm."""
        parameters = {"metric": self.kernel, "gamma": self.gamma_, "coef0": 0, "filter_params": True}
        blocks = np.split(X.astype(float), range(_BATCH_SIZE, len(X), _BATCH_SIZE))
        sums = [pairwise_kernels(block, self.support_vectors_, **parameters) @ self.dual_coef_ for block in blocks]
        return np.concatenate(sums) + self.intercept_
