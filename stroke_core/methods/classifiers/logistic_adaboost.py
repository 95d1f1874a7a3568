"""Logistic-AB: logistic regression or AdaBoost, by band of logistic probability."""

from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from stroke_core.methods.classifiers.binary import BinaryClassifier, balance_class_weights
from stroke_core.methods.classifiers.trees import AdaBoost
from stroke_core.methods.folds import assign_stratified_group_folds

_BAND_COUNT = 4
_FOLD_COUNT = 3


class LogisticAdaBoost(BinaryClassifier):
    """Both models see balanced classes, and a tie goes to logistic regression.

    Each band's winner, and the logistic calibration of each model's score, are learnt from cross-validated
    scores of the training rows: in sample, AdaBoost would win by overfitting.
    """

    def __init__(self, C: float = 1.0, n_estimators: int = 50, random_state: int = 0) -> None:
        self.C = C
        self.n_estimators = n_estimators
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        X, y, weights = self._validate_training_data(X, y, sample_weight)
        groups = np.arange(len(y)) if groups is None else np.asarray(groups)
        X, y, weights, groups = (values[weights > 0] for values in (X, y, balance_class_weights(y, weights), groups))
        self.models_ = self._fit_models(X, y, weights)
        scores = _compute_scores(self.models_, X)
        folds = assign_stratified_group_folds(y, groups, min(_FOLD_COUNT, len(np.unique(groups))), self.random_state)
        for is_held_out in (folds == fold for fold in np.unique(folds)):
            if len(np.unique(y[~is_held_out])) == 2:
                scores[is_held_out] = _compute_scores(
                    self._fit_models(X[~is_held_out], y[~is_held_out], weights[~is_held_out]), X[is_held_out]
                )

        calibrators = [LogisticRegression(C=100).fit(score[:, None], y, weights) for score in scores.T]
        self.slopes_ = np.array([max(line.coef_[0, 0], 1e-3) for line in calibrators])
        self.intercepts_ = np.array([line.intercept_[0] for line in calibrators])
        correct_weights = [
            np.bincount(_assign_bands(scores), weights * ((score > 0) == y), _BAND_COUNT) for score in scores.T
        ]
        self.adaboost_wins_ = correct_weights[1] > correct_weights[0] + 1e-9
        self.remarks_ = [
            f"Logistic probability {band / _BAND_COUNT:.0%} to {(band + 1) / _BAND_COUNT:.0%}, "
            "with the classes balanced: "
            f"{'AdaBoost' if wins else 'logistic regression'} is used."
            for band, wins in enumerate(self.adaboost_wins_)
        ]
        return self

    def _fit_models(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> list[Any]:
        return [
            LogisticRegression(C=self.C, max_iter=2_000).fit(X.astype(float), y, weights),
            AdaBoost(n_estimators=self.n_estimators, random_state=self.random_state).fit(X, y, weights),
        ]

    def _predict_risk(self, X: np.ndarray) -> np.ndarray:
        scores = _compute_scores(self.models_, X)
        risks = expit(scores * self.slopes_ + self.intercepts_)
        return np.where(self.adaboost_wins_[_assign_bands(scores)], risks[:, 1], risks[:, 0])


def _compute_scores(models: list[Any], X: np.ndarray) -> np.ndarray:
    return np.column_stack([model.decision_function(X) for model in models])


def _assign_bands(scores: np.ndarray) -> np.ndarray:
    return np.minimum(expit(scores[:, 0]) * _BAND_COUNT, _BAND_COUNT - 1).astype(int)
