"""Evaluation of an equation on encoded rows without missing values."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from stroke_core.clinic.equation.schema import Equation, Factor, LinearPredictor, Term
from stroke_core.survival.incidence import MAX_LOG_HAZARD, compute_incidence_increments

_MAX_BLOCK_CELLS = 2_000_000


class EquationEvaluator:
    """Computes the linear predictor and the uncalibrated risk of `equation`. `X` has one column for each input."""

    def __init__(self, equation: Equation) -> None:
        self._equation = equation
        self._indices = {name: index for index, name in enumerate(equation.inputs)}
        self._levels = {name: spec.to_column(name).levels for name, spec in equation.inputs.items()}
        predictors = (*equation.linear_predictors, *(equation.imputation.models if equation.imputation else ()))
        entries = {entry for each in predictors for term in each.terms for entry in term.factors}
        self._factors = {entry: equation.resolve_factor(entry) for entry in entries}

    def list_factors(self, term: Term) -> list[Factor]:
        """Return the factors of `term` with names resolved."""
        return [self._factors[entry] for entry in term.factors]

    def evaluate_term(self, term: Term, X: np.ndarray) -> np.ndarray:
        """Return the value of `term`, including its coefficient, for each row."""
        values = self._select_by_level(term.coefficient, X)
        for factor in self.list_factors(term):
            values = values * self._evaluate_factor(factor, X)
        return values

    def evaluate_linear_predictor(self, X: np.ndarray, predictor: LinearPredictor | None = None) -> np.ndarray:
        """Return the intercept plus the terms of `predictor`, which by default is the equation's own."""
        predictor = predictor or self._equation
        intercept = np.zeros(len(X)) + self._select_by_level(predictor.intercept, X)
        return sum((self.evaluate_term(term, X) for term in predictor.terms), intercept)

    def predict_risk(self, X: np.ndarray, years: float | None) -> np.ndarray:
        """Return the risk before calibration. `years` is the horizon for the links that have a baseline."""
        equation = self._equation
        if equation.baseline:
            assert years is not None
            block_count = 1 + len(X) * len(equation.baseline.years) // _MAX_BLOCK_CELLS
            return np.concatenate([self._predict_incidence(block, years) for block in np.array_split(X, block_count)])
        total = self.evaluate_linear_predictor(X)
        if equation.points:
            bands = np.maximum(np.searchsorted(equation.points.totals, total + 1e-9) - 1, 0)
            table = np.broadcast_to(
                self._select_by_level(equation.points.risk, X), (len(X), len(equation.points.totals))
            )
            return np.where(np.isnan(total), np.nan, table[np.arange(len(X)), bands])
        return expit(total)

    def _predict_incidence(self, X: np.ndarray, years: float) -> np.ndarray:
        """Each cause's hazard is constant between the baseline's years, where the risk is interpolated linearly."""
        equation = self._equation
        assert equation.baseline
        times = np.array([0.0, *equation.baseline.years])
        end = int(np.clip(np.searchsorted(times, years), 1, len(times) - 1))
        event = total = self._compute_hazard_increments(X, equation, equation.baseline.survival)[:, :end]
        if equation.competing:
            total = event + self._compute_hazard_increments(X, equation.competing, equation.competing.survival)[:, :end]
        increments = compute_incidence_increments(event, total)
        increments[:, -1] *= (years - times[end - 1]) / (times[end] - times[end - 1])
        return np.minimum(increments.sum(axis=1), 1)

    def _compute_hazard_increments(
        self, X: np.ndarray, predictor: LinearPredictor, survival: Sequence[float] | dict[str, tuple[float, ...]]
    ) -> np.ndarray:
        log_hazard = np.clip(self.evaluate_linear_predictor(X, predictor), -MAX_LOG_HAZARD, MAX_LOG_HAZARD)
        return np.exp(log_hazard)[:, None] * np.diff(-np.log(self._select_by_level(survival, X)), prepend=0)

    def _select_by_level(self, value: object, X: np.ndarray) -> np.ndarray:
        if not isinstance(value, dict):
            return np.asarray(value, dtype=float)
        name = str(self._equation.by)
        return np.array([value[level] for level in self._levels[name]])[X[:, self._indices[name]].astype(int)]

    def _evaluate_factor(self, factor: Factor, X: np.ndarray) -> np.ndarray:
        values = X[:, self._indices[factor.input]]
        if factor.level is not None:
            return values == self._levels[factor.input].index(factor.level)
        if factor.minus:
            values = values - X[:, self._indices[factor.minus]]
        values = values * factor.times + factor.shift
        with np.errstate(invalid="ignore", divide="ignore", over="ignore"):  # callers report the resulting NaN
            if factor.log:
                values = np.log(np.maximum(values, 0))
            if factor.min is not None or factor.max is not None:
                values = np.clip(values, factor.min, factor.max)
            if factor.round:
                values = np.floor(values + 0.5)
            values = ((values - factor.center) / factor.scale) ** factor.power
        bounds = ((factor.at_least, np.greater_equal), (factor.above, np.greater), (factor.below, np.less))
        if conditions := [compare(values, bound) for bound, compare in bounds if bound is not None]:
            return np.logical_and.reduce(conditions)
        return np.where(np.isfinite(values), values, np.nan)


def find_breakpoints(factor: Factor) -> list[float]:
    """Return the values of `factor.input` at which the factor has a kink or a step."""
    steps = [bound for bound in (factor.at_least, factor.below) if bound is not None]
    if factor.above is not None:
        steps.append(factor.above + 1e-9)
    points = np.array([step * factor.scale + factor.center for step in steps])
    points = np.append(points, [bound for bound in (factor.min, factor.max) if bound is not None])
    return list(((np.exp(points) if factor.log else points) - factor.shift) / factor.times)
