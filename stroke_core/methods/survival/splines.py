"""Cause-specific Cox regression on natural cubic splines."""

from typing import Any, Self

import numpy as np

from stroke_core.methods.classifiers.spline_basis import evaluate_splines, fit_spline_basis
from stroke_core.methods.declaration import Rows
from stroke_core.methods.survival.base import SurvivalEstimator, SurvivalTargets, warn_unless_converged
from stroke_core.survival import EVENT
from stroke_core.survival.cox import fit_cox


class SplineCox(SurvivalEstimator):
    """An additive Cox model for each cause, with the basis and the learned penalties of `SplineLogistic`.

    `terms_` holds each cause's offset, slopes and curves, which apply to columns clipped to `minimum_` and `maximum_`.
    """

    def __init__(self, n_knots: int = 5, horizon: float | None = None, max_time: float | None = None) -> None:
        self.n_knots = n_knots
        self.horizon = horizon
        self.max_time = max_time

    def fit(self, X: Any, y: Any, sample_weight: Any = None, basis_rows: Rows | None = None) -> Self:
        """Fit to `X` and the follow-up `y`. Fits that place their knots on the same `basis_rows` can be pooled."""
        # `_fit_hazards` receives its targets sorted by duration.
        self._basis_X = None if basis_rows is None else basis_rows.x[np.argsort(y["duration"], kind="stable")]
        try:
            return super().fit(X, y, sample_weight)
        finally:
            del self._basis_X  # a fitted model stores no training row

    def _fit_hazards(self, X: np.ndarray, targets: SurvivalTargets) -> np.ndarray:
        X, is_used = X.astype(float, copy=False), targets.weights > 0
        basis_X = X if self._basis_X is None else self._basis_X.astype(float)
        basis = fit_spline_basis(
            basis_X[is_used], targets.event_type[is_used] == EVENT, targets.weights[is_used], self.n_knots
        )
        design = basis.expand(X)
        self.minimum_, self.maximum_ = basis.minimum, basis.maximum
        self.terms_, baselines = [], []
        for likelihood in targets.create_cause_likelihoods():
            fit = fit_cox(design, likelihood, penalty_groups=basis.penalty_groups)
            warn_unless_converged(fit)
            self.terms_.append(basis.collapse(fit.coefficients))
            baselines.append(self._tabulate_baseline(likelihood, fit.state))
        return np.array(baselines)

    def _predict_log_hazards(self, X: np.ndarray) -> np.ndarray:
        clipped = np.clip(X, self.minimum_, self.maximum_)
        return np.column_stack([evaluate_splines(clipped, *terms) for terms in self.terms_])
