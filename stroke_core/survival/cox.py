"""The Newton solver behind every Cox-type model: cause-specific, Fine–Gray and censoring."""

from dataclasses import dataclass

import numpy as np

from stroke_core.survival.partial_likelihood import LikelihoodState, PartialLikelihood

_MAX_ITERATIONS = 50
_MAX_STEP_HALVINGS = 30
_TOLERANCE = 1e-7  # on the Newton decrement, which is twice the remaining gain in log likelihood
_LEARNED_PENALTY_TOLERANCE = 1e-2
_INITIAL_LEARNED_PENALTY = 100.0
_MIN_EIGENVALUE = 1e-9  # keeps the information matrix of collinear columns invertible


@dataclass(frozen=True, eq=False)
class CoxFit:
    coefficients: np.ndarray
    covariance: np.ndarray  # the inverse of the penalised information matrix
    state: LikelihoodState  # at `coefficients`; its `log_likelihood` excludes the penalty
    has_converged: bool


def fit_cox(
    X: np.ndarray, likelihood: PartialLikelihood, penalty: float = 0.0, penalty_groups: np.ndarray | None = None
) -> CoxFit:
    """Maximise `likelihood` minus `penalty / 2` times the sum of squared coefficients of the centred matrix `X`.

    With `penalty_groups`, which numbers the columns' groups from 0, `penalty` is ignored and each group's penalty is
    learned from the marginal likelihood, by the update of "Bayesian Interpolation" (1992).
    """
    coefficients = np.zeros(X.shape[1])
    penalties = np.full(X.shape[1], penalty if penalty_groups is None else _INITIAL_LEARNED_PENALTY)
    tolerance = _TOLERANCE if penalty_groups is None else _LEARNED_PENALTY_TOLERANCE
    state = likelihood.evaluate(np.zeros(len(X)))
    for _ in range(_MAX_ITERATIONS):
        score, information = likelihood.compute_derivatives(X, state)
        covariance = invert_information(information + np.diag(penalties))
        gradient = score - penalties * coefficients
        step = covariance @ gradient
        objective = state.log_likelihood - penalties @ coefficients**2 / 2
        for length in 0.5 ** np.arange(_MAX_STEP_HALVINGS):
            candidate = coefficients + length * step
            candidate_state = likelihood.evaluate(X @ candidate)
            gain = candidate_state.log_likelihood - penalties @ candidate**2 / 2 - objective
            # Underflow in a risk set would otherwise pass for a gain.
            if gain >= -1e-12 * abs(objective) and candidate_state.risk_sum.min() > 1e-100:
                coefficients, state = candidate, candidate_state
                break
        if gradient @ step < tolerance:
            return CoxFit(coefficients, covariance, state, True)
        if penalty_groups is not None:
            degrees_of_freedom = np.bincount(penalty_groups, np.maximum(1 - penalties * np.diag(covariance), 0))
            # The constants keep the penalty of an uninformative group finite.
            penalties = ((degrees_of_freedom + 0.1) / (np.bincount(penalty_groups, coefficients**2) + 1e-4))[
                penalty_groups
            ]
    return CoxFit(coefficients, covariance, state, False)


def invert_information(information: np.ndarray) -> np.ndarray:
    """Return the inverse of the positive semi-definite matrix `information`, regularised against collinearity."""
    scale = np.sqrt(np.abs(np.diag(information)) + 1)
    eigenvalues, eigenvectors = np.linalg.eigh(information / np.outer(scale, scale))
    inverse_root = eigenvectors / scale[:, None] / np.sqrt(np.maximum(eigenvalues, _MIN_EIGENVALUE))
    return inverse_root @ inverse_root.T
