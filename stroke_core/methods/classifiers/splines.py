"""Logistic regression on natural cubic splines."""

from typing import Any, Self

import numpy as np
from scipy.special import expit

from stroke_core.methods.classifiers.binary import BinaryClassifier
from stroke_core.methods.classifiers.marginal_likelihood import fit_empirical_bayes_logistic
from stroke_core.methods.classifiers.spline_basis import evaluate_splines, fit_spline_basis
from stroke_core.methods.declaration import Rows


class SplineLogistic(BinaryClassifier):
    """An additive model with one ridge penalty for the linear terms and one for the nonlinear terms.

    Both maximise the marginal likelihood of the training rows. A spline is constant beyond its outer knots, and a
    linear term beyond the training range, so an extreme value cannot give an extreme risk.
    """

    def __init__(self, n_knots: int = 5) -> None:
        self.n_knots = n_knots

    def fit(self, X: Any, y: Any, sample_weight: Any = None, basis_rows: Rows | None = None) -> Self:
        """Fit to `X` and `y`. Fits that place their knots on the same `basis_rows` can be pooled."""
        X, y, weights = self._validate_training_data(X, y, sample_weight)
        if not weights.all():
            X, y, weights = X[weights > 0], y[weights > 0], weights[weights > 0]
        rows = basis_rows or Rows(X, y, weights, np.arange(len(y)))
        basis = fit_spline_basis(rows.x, rows.y, rows.weights, self.n_knots)
        coefficients, _ = fit_empirical_bayes_logistic(basis.expand(X), y, weights, basis.penalty_groups)
        offset, self.coef_, self.curves_ = basis.collapse(coefficients[1:])
        self.intercept_ = float(coefficients[0] + offset)
        self.minimum_, self.maximum_ = basis.minimum, basis.maximum
        return self

    def _predict_risk(self, X: np.ndarray) -> np.ndarray:
        clipped = np.clip(X, self.minimum_, self.maximum_)
        return expit(evaluate_splines(clipped, self.intercept_, self.coef_, self.curves_))
