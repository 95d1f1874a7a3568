"""Regression coefficients with their covariance, and Rubin's rules for pooling them over imputations."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

_MAX_ITERATIONS = 100
_TOLERANCE = 1e-10  # on the Newton decrement
_MIN_PENALTY = 1e-9  # keeps the Hessian of collinear or separating columns invertible
_CHUNK_CELLS = 200_000


@dataclass(frozen=True, eq=False)
class CoefficientEstimate:
    coefficients: np.ndarray
    covariance: np.ndarray


@dataclass(frozen=True, eq=False)
class PooledContrasts:
    """Linear combinations of coefficients, with 95% confidence limits."""

    estimates: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


def fit_logistic_regression(
    design: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray,
    penalties: np.ndarray | float = 0.0,
    is_robust: bool = False,
) -> CoefficientEstimate:
    """Fit by Newton's method. The estimate has the intercept first, then one entry per column of `design`.

    `penalties` are ridge penalties, per column or for all, and act as a normal prior in the covariance. That is the
    sandwich estimate, clustered by `groups`, if `is_robust`, `weights` vary or a group has several rows.
    """
    penalty = np.maximum(np.append(0.0, np.broadcast_to(penalties, design.shape[1])), _MIN_PENALTY)
    beta = np.zeros(design.shape[1] + 1)
    beta[0] = special.logit(np.average(y, weights=weights))
    scores = np.full(len(y), beta[0])
    for _ in range(_MAX_ITERATIONS):
        gradient, hessian = compute_derivatives(design, y, weights, special.expit(scores))
        gradient, hessian = gradient - penalty * beta, hessian + np.diag(penalty)
        step = np.linalg.solve(hessian, gradient)
        change = step[0] + design @ step[1:]
        step_size = search_step_size(scores, change, beta, step, penalty, y, weights)
        beta, scores = beta + step_size * step, scores + step_size * change
        if gradient @ step < _TOLERANCE:
            break
    covariance = np.linalg.inv(hessian)
    unique_groups, group_indices = np.unique(groups, return_inverse=True)
    if is_robust or np.ptp(weights) > 0 or len(unique_groups) < len(y):
        residuals = weights * (y - special.expit(scores))
        group_scores = np.array(
            [np.bincount(group_indices, residuals), *(np.bincount(group_indices, residuals * x) for x in design.T)]
        )
        covariance = covariance @ (group_scores @ group_scores.T + np.diag(penalty)) @ covariance
    return CoefficientEstimate(beta, covariance)


def pool_contrasts(estimates: Sequence[CoefficientEstimate], contrasts: np.ndarray) -> PooledContrasts:
    """Apply Rubin's rules to each row of `contrasts`, given one estimate per imputation."""
    values = np.array([contrasts @ estimate.coefficients for estimate in estimates])
    covariance = np.mean([estimate.covariance for estimate in estimates], axis=0)
    within = np.maximum(((contrasts @ covariance) * contrasts).sum(axis=1), 0)
    count, means = len(estimates), values.mean(axis=0)
    between = (1 + 1 / count) * values.var(axis=0, ddof=1) if count > 1 else np.zeros(len(means))
    missing_information = np.clip(between / np.maximum(within + between, 1e-300), 1e-6, 1)
    quantiles = special.stdtrit(max(count - 1, 1) / missing_information**2, 0.975)
    margins = quantiles * np.sqrt(within + between)
    return PooledContrasts(means, means - margins, means + margins)


def compute_pooled_wald_p_value(estimates: Sequence[CoefficientEstimate], indices: Sequence[int]) -> float:
    """Test that the coefficients at `indices` are all 0, given one estimate per imputation.

    With several imputations this is the D1 test of "Large-Sample Significance Levels from Multiply Imputed Data Using
    Moment-Based Statistics and an F Reference Distribution" (1991).
    """
    values = np.array([estimate.coefficients[list(indices)] for estimate in estimates])
    within = np.mean([estimate.covariance[np.ix_(indices, indices)] for estimate in estimates], axis=0)
    (count, size), means = values.shape, values.mean(axis=0)
    statistic = means @ np.linalg.solve(within, means)
    between = np.atleast_2d(np.cov(values.T)) if count > 1 else np.zeros_like(within)
    inflation = (1 + 1 / count) * np.trace(np.linalg.solve(within, between)) / size
    if inflation < 1e-9:
        return float(special.chdtrc(size, statistic))
    between_dof = size * (count - 1)
    if between_dof > 4:
        denominator_dof = 4 + (between_dof - 4) * (1 + (1 - 2 / between_dof) / inflation) ** 2
    else:
        denominator_dof = between_dof * (1 + 1 / size) * (1 + 1 / inflation) ** 2 / 2
    return float(special.fdtrc(size, denominator_dof, statistic / (size * (1 + inflation))))


def search_step_size(
    scores: np.ndarray,
    change: np.ndarray,
    beta: np.ndarray,
    step: np.ndarray,
    penalty: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
) -> float:
    """Halve `step`, which moves the log odds `scores` by `change`, until the penalised loss does not increase."""
    previous_loss = _compute_log_loss(scores, y, weights) + penalty @ beta**2 / 2
    for step_size in 0.5 ** np.arange(10):
        loss = _compute_log_loss(scores + step_size * change, y, weights) + penalty @ (beta + step_size * step) ** 2 / 2
        if loss <= previous_loss:
            break
    return step_size


def compute_derivatives(
    design: np.ndarray, y: np.ndarray, weights: np.ndarray, risk: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the gradient and negative Hessian of the logistic log likelihood at `risk`, the intercept first."""
    size = design.shape[1] + 1
    gradient, hessian = np.zeros(size), np.zeros((size, size))
    residuals, root_weights = weights * (y - risk), np.sqrt(weights * risk * (1 - risk))
    chunk_size = max(_CHUNK_CELLS // size, 1_000)
    for start in range(0, len(y), chunk_size):
        rows = slice(start, start + chunk_size)
        block = np.ones((len(y[rows]), size))
        block[:, 1:] = design[rows]
        gradient += residuals[rows] @ block
        block *= root_weights[rows, None]
        hessian += block.T @ block
    return gradient, hessian


def _compute_log_loss(scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    return float(weights @ (np.log1p(np.exp(-np.abs(scores))) + np.maximum(scores, 0) - y * scores))
