"""The variability of one patient's risk when the modelling is repeated on bootstrap samples.

The refitted models are not kept: they would be large and slow, and some would hold patients' rows. Each is scored on
synthetic samples, and its log-odds are summarised by a regression on their variables. The residual is kept as a
variance. The interval uses Student's t, which keeps its coverage when refits are few.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit, stdtrit

from stroke_core.clinic.synthetic import generate_synthetic_samples
from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.sampling_units import get_sampling_units
from stroke_core.cohort.schema import Column
from stroke_core.errors import InputError
from stroke_core.evaluation.logistic import compute_bounded_logit
from stroke_core.training.model import RiskModel

MAX_REFIT_COUNT = 200
BUDGET_SECONDS = 45.0
_TARGET_REFIT_COUNT = 10  # reaching it may take up to ten times the time budget
_MIN_REFIT_COUNT = 4
_MIN_PROBE_COUNT = 2000
_PROBES_PER_TERM = 6
# A wide model's regression is smaller, since its memory grows with the square of its terms.
_WIDE_PROBE_COUNT, _WIDE_PROBES_PER_TERM = 6000, 3
_MAX_PIECEWISE_COLUMNS = 100
_RIDGE_PENALTY = 1e-10  # on terms of unit length; a linear model's log-odds are collinear with its variables
_KNOTS = (0.25, 0.5, 0.75)


@dataclass(frozen=True, eq=False)
class Uncertainty:
    # Each variable's quartiles, then those of the model's log-odds. A first quartile of NaN marks a linear variable.
    knots: np.ndarray
    refit_coefficients: np.ndarray  # one row of regression coefficients for each refit, less their mean
    residual_coefficients: np.ndarray  # coefficients of the log of the residual variance
    max_residual_variance: float

    @property
    def refit_count(self) -> int:
        return len(self.refit_coefficients)

    def predict_interval(self, model: RiskModel, X: np.ndarray, risk: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the bounds of the 95% interval of `risk`, which `model` predicted for the rows `X`."""
        centre, deviations, residual_variance = self._predict_deviations(model, X, risk)
        variance = np.square(deviations).sum(axis=1) / (self.refit_count - 1) + residual_variance
        half = stdtrit(self.refit_count - 1, 0.975) * np.sqrt(variance)
        return np.minimum(expit(centre - half), risk), np.maximum(expit(centre + half), risk)

    def simulate_refit_risks(self, model: RiskModel, X: np.ndarray, risk: np.ndarray) -> np.ndarray:
        """Return the approximate risk of each row of `X` (whose risk under `model` is `risk`) under each refit."""
        centre, deviations, residual_variance = self._predict_deviations(model, X, risk)
        residuals = np.sqrt(residual_variance)[:, None] * np.random.default_rng(0).normal(size=deviations.shape)
        return expit(centre[:, None] + deviations + residuals)

    def _predict_deviations(self, model: RiskModel, X: np.ndarray, risk: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return each row's log-odds, each refit's deviation from it, and the variance that the regression misses."""
        centre = compute_bounded_logit(risk)
        terms = _build_design_matrix(np.column_stack([model.preprocessor.impute(X), centre]), model.columns, self.knots)
        return (
            centre,
            terms @ self.refit_coefficients.T,
            np.exp(np.minimum(terms @ self.residual_coefficients, np.log(self.max_residual_variance))),
        )


def estimate_uncertainty(
    model: RiskModel,
    cohort: Cohort,
    refit: Callable[[np.ndarray], RiskModel],
    seed: int = 0,
    seconds: float = BUDGET_SECONDS,
    max_refit_count: int = MAX_REFIT_COUNT,
) -> Uncertainty:
    """Refit `model` on up to `max_refit_count` bootstrap samples of `cohort`, for `seconds` of processor time.

    `refit(rows)` repeats the whole pipeline on those rows.
    """
    probes = generate_synthetic_samples(cohort.X, cohort.predictors, _count_probes(len(model.columns)), seed + 1)
    indices = {column.name: index for index, column in enumerate(cohort.predictors)}

    def select_probe_columns(fitted: RiskModel) -> np.ndarray:
        selected = [indices[column.name] for column in fitted.columns]
        return probes if len(selected) == len(indices) else probes[:, selected]

    rng, start = np.random.default_rng(seed), time.process_time()
    refitted: list[np.ndarray] = []
    failure_count = 0
    while len(refitted) < max_refit_count and _should_continue(len(refitted), (time.process_time() - start) / seconds):
        try:
            fitted = refit(_sample_bootstrap_rows(get_sampling_units(cohort.groups), rng))
        except InputError as error:  # a sample of a small cohort can hold too few events
            failure_count += 1
            if failure_count > max(_TARGET_REFIT_COUNT, len(refitted)):
                raise InputError(
                    f"Most bootstrap samples can't be modelled, so there is no interval. {error}"
                ) from None
        else:
            refitted.append(compute_bounded_logit(fitted.predict_encoded_risk(select_probe_columns(fitted))))
    samples = np.column_stack(
        [select_probe_columns(model), compute_bounded_logit(model.predict_encoded_risk(select_probe_columns(model)))]
    )
    return summarize_refits(samples, model.columns, np.column_stack(refitted))


def summarize_refits(samples: np.ndarray, columns: Sequence[Column], refitted: np.ndarray) -> Uncertainty:
    """Regress `refitted`, the log-odds under each refit, on `samples`: rows of `columns`, then the model's log-odds."""
    knots = np.quantile(samples, _KNOTS, axis=0)
    knots[0, _select_linear_columns(samples, columns)] = np.nan
    terms = _build_design_matrix(samples, columns, knots)
    gram = terms.T @ terms
    gram.flat[:: len(gram) + 1] = np.maximum(gram.diagonal(), 1e-24) * (1 + _RIDGE_PENALTY)
    factor = cho_factor(gram, overwrite_a=True)
    deviations = refitted - refitted.mean(axis=1, keepdims=True)
    refit_coefficients = cho_solve(factor, terms.T @ deviations)
    residual_variance = (
        np.square(deviations - terms @ refit_coefficients).sum(axis=1) / (deviations.shape[1] - 1) + 1e-9
    )
    residual_coefficients = cho_solve(factor, terms.T @ np.log(residual_variance))
    # The mean of the logarithms is below the logarithm of the mean.
    residual_coefficients[0] += np.log(np.mean(residual_variance / np.exp(terms @ residual_coefficients)))
    return Uncertainty(knots, refit_coefficients.T, residual_coefficients, float(residual_variance.max()))


def _count_probes(column_count: int) -> int:
    term_count = column_count + len(_KNOTS) * min(column_count, _MAX_PIECEWISE_COLUMNS)
    wide_count = max(_WIDE_PROBE_COUNT, _WIDE_PROBES_PER_TERM * term_count)
    return max(_MIN_PROBE_COUNT, min(_PROBES_PER_TERM * term_count, wide_count))


def _select_linear_columns(samples: np.ndarray, columns: Sequence[Column]) -> list[int]:
    """Return the numeric columns other than the `_MAX_PIECEWISE_COLUMNS` most correlated with the log-odds."""
    log_odds = samples[:, -1] - samples[:, -1].mean()
    associations = np.abs(log_odds @ samples) / np.maximum(samples.std(axis=0), 1e-12)
    numeric = [index for index, column in enumerate(columns) if not column.levels]
    return sorted(numeric, key=lambda index: -associations[index])[_MAX_PIECEWISE_COLUMNS:]


def _should_continue(refit_count: int, budgets_spent: float) -> bool:
    return refit_count < _MIN_REFIT_COUNT or budgets_spent < (10 if refit_count < _TARGET_REFIT_COUNT else 1)


def _sample_bootstrap_rows(groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Sample whole `groups` with replacement, and return their rows."""
    unique_groups, group_indices = np.unique(groups, return_inverse=True)
    group_count = len(unique_groups)
    draw_counts = np.bincount(rng.integers(group_count, size=group_count), minlength=group_count)
    return np.repeat(np.arange(len(groups)), draw_counts[group_indices])


def _build_design_matrix(samples: np.ndarray, columns: Sequence[Column], knots: np.ndarray) -> np.ndarray:
    terms = [np.ones((1, len(samples)))]
    for index, level_count in enumerate([*(len(column.levels) for column in columns), 0]):
        values = samples[None, :, index]
        if level_count:
            terms.append(values == np.arange(1, level_count)[:, None])
        else:
            terms.append(values - knots[1, index])
            if not np.isnan(knots[0, index]):
                terms.append(np.maximum(values - knots[:, index, None], 0))
    return np.vstack(terms).T
