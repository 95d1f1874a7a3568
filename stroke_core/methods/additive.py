"""The regression classifiers seen as additive models: their terms, pooled coefficients and covariance."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from stroke_core.methods.classifiers.marginal_likelihood import fit_empirical_bayes_logistic
from stroke_core.methods.classifiers.spline_basis import Curve, SplineBasis, fit_spline_basis
from stroke_core.methods.classifiers.splines import SplineLogistic
from stroke_core.methods.declaration import Rows
from stroke_core.methods.fitting import fit_classifier
from stroke_core.methods.regression import CoefficientEstimate, fit_logistic_regression
from stroke_core.methods.survival.linear import LinearHazardModel
from stroke_core.methods.survival.splines import SplineCox
from stroke_core.survival import EVENT
from stroke_core.survival.cox import fit_cox
from stroke_core.survival.partial_likelihood import PartialLikelihood


class AdditiveTerms(NamedTuple):
    """A linear predictor, as `evaluate_splines` takes it. A model without splines has no `curves`."""

    offset: float
    slopes: np.ndarray
    curves: Sequence[Curve] = ()


def get_additive_terms(estimator: Any) -> list[AdditiveTerms]:
    """Return the linear predictor of the fitted `estimator`, followed by that of death if it models one."""
    match estimator:
        case LogisticRegression():
            return [AdditiveTerms(float(estimator.intercept_[0]), estimator.coef_[0].astype(float))]
        case SplineLogistic():
            return [AdditiveTerms(estimator.intercept_, estimator.coef_, estimator.curves_)]
        case LinearHazardModel():
            return [AdditiveTerms(-float(estimator.mean_ @ slopes), slopes) for slopes in estimator.coef_]
        case SplineCox():
            return [AdditiveTerms(*terms) for terms in estimator.terms_]
    raise TypeError(f"estimator must be a logistic, spline, Cox or Fine–Gray model; got {type(estimator).__name__}.")


def get_clipping_range(estimator: Any) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the bounds to which the fitted `estimator` clips each column, or None if it does not clip."""
    return (estimator.minimum_, estimator.maximum_) if hasattr(estimator, "minimum_") else None


def get_ridge_penalty(estimator: Any) -> float | None:
    """Return the ridge penalty of `estimator` on the log likelihood, or None if it learns its penalties."""
    return 1 / estimator.C if isinstance(estimator, LogisticRegression) else getattr(estimator, "penalty", None)


def pool_estimators(estimators: Sequence[Any]) -> Any:
    """Return a model with the mean coefficients and baseline hazards of `estimators`, which share any spline basis."""
    pooled = copy(estimators[0])
    for name in ("coef_", "intercept_", "mean_", "cumulative_hazards_", "covariance_"):
        if hasattr(pooled, name):
            mean = np.mean([getattr(estimator, name) for estimator in estimators], axis=0)
            setattr(pooled, name, mean if mean.ndim else float(mean))
    if isinstance(pooled, SplineLogistic):
        pooled.curves_ = _average_curves([estimator.curves_ for estimator in estimators])
    if isinstance(pooled, SplineCox):
        by_cause = (zip(*terms, strict=True) for terms in zip(*(each.terms_ for each in estimators), strict=True))
        pooled.terms_ = [
            (float(np.mean(offsets)), np.mean(slopes, axis=0), _average_curves(curves))
            for offsets, slopes, curves in by_cause
        ]
    return pooled


def estimate_coefficients(
    estimator: Any, imputations: Iterable[Rows]
) -> tuple[Callable[[np.ndarray], np.ndarray], list[CoefficientEstimate]]:
    """Refit the event's model of `estimator` to each of `imputations`, with the same hyperparameters.

    Return the function from encoded rows to the design matrix, and each fit's estimate for the design's columns.
    """
    imputations = iter(imputations)
    first, basis = next(imputations), None
    if isinstance(estimator, SplineLogistic | SplineCox):
        weights = first.weights if first.follow_up is None else np.ones(len(first.y))
        basis = fit_spline_basis(first.x.astype(float), first.has_event, weights, estimator.n_knots)
    estimates = [_estimate_once(estimator, rows, basis) for rows in chain([first], imputations)]
    return (lambda X: basis.expand(X.astype(float)) if basis else X.astype(float)), estimates


def _estimate_once(estimator: Any, rows: Rows, basis: SplineBasis | None) -> CoefficientEstimate:
    if isinstance(estimator, LinearHazardModel):
        fitted = fit_classifier(clone(estimator), rows)
        return CoefficientEstimate(fitted.coef_[0], fitted.covariance_[0])
    design = basis.expand(rows.x.astype(float)) if basis else rows.x
    if basis and rows.follow_up is not None:
        likelihood = PartialLikelihood(rows.follow_up["duration"], rows.follow_up["event"] == EVENT)
        fit = fit_cox(design, likelihood, penalty_groups=basis.penalty_groups)
        return CoefficientEstimate(fit.coefficients, fit.covariance)
    weights = rows.weights / rows.weights.mean()
    penalties = (
        fit_empirical_bayes_logistic(design, rows.y, weights, basis.penalty_groups)[1] if basis else 1 / estimator.C
    )
    estimate = fit_logistic_regression(design, rows.y, weights, rows.groups, penalties)
    return CoefficientEstimate(estimate.coefficients[1:], estimate.covariance[1:, 1:])


def _average_curves(curve_lists: Sequence[Sequence[Curve]]) -> list[Curve]:
    return [
        (curves[0][0], np.mean([coefficients for _, coefficients, _ in curves], axis=0), curves[0][2])
        for curves in zip(*curve_lists, strict=True)
    ]
