"""Cause-specific Cox regression and Fine–Gray regression."""

import numpy as np

from stroke_core.methods.survival.base import SurvivalEstimator, SurvivalTargets, warn_unless_converged
from stroke_core.survival import CENSORED, COMPETING_EVENT, EVENT
from stroke_core.survival.cox import fit_cox
from stroke_core.survival.partial_likelihood import PartialLikelihood


class LinearHazardModel(SurvivalEstimator):
    """Proportional hazards that are log-linear in the columns, with a ridge `penalty`.

    The log relative hazards are `(X - mean_) @ coef_.T`. `coef_` has shape (causes, columns), with event 1 first, and
    `covariance_`, the inverse of the penalised information, has shape (causes, columns, columns).
    """

    def __init__(self, penalty: float = 0.1, horizon: float | None = None, max_time: float | None = None) -> None:
        self.penalty = penalty
        self.horizon = horizon
        self.max_time = max_time

    def _fit_likelihoods(self, X: np.ndarray, weights: np.ndarray, likelihoods: list[PartialLikelihood]) -> np.ndarray:
        self.mean_ = np.average(X, axis=0, weights=weights)
        centred = X - self.mean_
        fits = [fit_cox(centred, likelihood, self.penalty) for likelihood in likelihoods]
        for fit in fits:
            warn_unless_converged(fit)
        self.coef_ = np.array([fit.coefficients for fit in fits])
        self.covariance_ = np.array([fit.covariance for fit in fits])
        return np.array([self._tabulate_baseline(one, fit.state) for one, fit in zip(likelihoods, fits, strict=True)])

    def _predict_log_hazards(self, X: np.ndarray) -> np.ndarray:
        return (X - self.mean_) @ self.coef_.T


class CauseSpecificCox(LinearHazardModel):
    """One Cox model for each cause, with Efron's correction for ties."""

    def _fit_hazards(self, X: np.ndarray, targets: SurvivalTargets) -> np.ndarray:
        return self._fit_likelihoods(X, targets.weights, targets.create_cause_likelihoods())


class FineGray(LinearHazardModel):
    """One model of the subdistribution hazard of event 1, with Breslow's handling of ties."""

    def _fit_hazards(self, X: np.ndarray, targets: SurvivalTargets) -> np.ndarray:
        event_type, duration = targets.event_type, targets.duration
        likelihood = PartialLikelihood(duration, event_type == EVENT, targets.weights, efron_ties=False)
        likelihood.retain_competing_rows(
            duration, event_type == COMPETING_EVENT, event_type == CENSORED, targets.censoring_group
        )
        return self._fit_likelihoods(X, targets.weights, [likelihood])
