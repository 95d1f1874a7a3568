"""Penalised logistic regression that learns its penalties from the marginal likelihood, without splitting rows."""

import numpy as np
from scipy.linalg import lapack
from scipy.special import expit, logit

from stroke_core.methods.regression import compute_derivatives, search_step_size

_MAX_ITERATIONS = 40
_TOLERANCE = 3e-3  # on the root mean square change in log odds


def fit_empirical_bayes_logistic(
    design: np.ndarray, y: np.ndarray, weights: np.ndarray, penalty_groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the coefficients of `design`, with the intercept first, and the ridge penalty of each column.

    `penalty_groups` numbers, from 0, the groups of columns that share a penalty. Newton steps alternate with the
    penalty update of "Bayesian Interpolation" (1992).
    """
    beta = np.zeros(design.shape[1] + 1)
    beta[0] = logit(np.average(y, weights=weights))
    penalties = np.full(penalty_groups.max() + 1, 100.0)
    scores = np.full(len(y), beta[0])
    for _ in range(_MAX_ITERATIONS):
        gradient, hessian = compute_derivatives(design, y, weights, expit(scores))
        penalty = np.concatenate([[1e-9], penalties[penalty_groups]])
        inverse_cholesky = lapack.dtrtri(np.linalg.cholesky(hessian + np.diag(penalty)), lower=True)[0]
        step = inverse_cholesky.T @ (inverse_cholesky @ (gradient - penalty * beta))
        change = step[0] + design @ step[1:].astype(design.dtype)
        step_size = search_step_size(scores, change, beta, step, penalty, y, weights)
        beta += step_size * step
        scores += step_size * change
        if np.average(change**2, weights=weights) < _TOLERANCE**2:
            break
        effective_dof = np.bincount(penalty_groups, np.maximum(1 - penalty * (inverse_cholesky**2).sum(axis=0), 0)[1:])
        # The constants keep the penalty of an uninformative group finite.
        penalties = (effective_dof + 0.1) / (np.bincount(penalty_groups, beta[1:] ** 2) + 1e-4)
    return beta, penalty[1:]
