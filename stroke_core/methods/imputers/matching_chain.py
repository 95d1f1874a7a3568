"""One imputation by chained equations with predictive mean matching."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.special import logit

from stroke_core.methods.imputers.terms import TermLayout, compute_term_scaling

RIDGE_PENALTY = 1.0  # on standardised terms
_BIN_COUNT = 4_096
_MAX_MODELLED_LEVELS = 8
_BLOCK_ROWS = 16_384


class _Matcher:
    """Donors sorted by the predicted value of a linear regression.

    Predicted values are binned, so that matching is a table lookup and donors with tied predictions are equally likely.
    """

    def __init__(
        self, coefficients: np.ndarray, design: np.ndarray, donor_values: np.ndarray, donor_count: int
    ) -> None:
        self._coefficients = coefficients
        predicted = coefficients @ design
        self._minimum = predicted.min()
        self._bin_width = max(np.ptp(predicted), np.float32(1e-20)) / (_BIN_COUNT - 1)
        bins = self._find_bins(predicted)
        self._donor_values = donor_values[np.argsort(bins, kind="stable")]
        bin_sizes = np.bincount(bins, minlength=_BIN_COUNT)
        self._window_sizes = np.maximum(bin_sizes, min(donor_count, len(bins)))
        starts = bin_sizes.cumsum() - (bin_sizes + self._window_sizes) // 2
        self._window_starts = np.clip(starts, 0, len(bins) - self._window_sizes)

    def draw(self, design: np.ndarray, recipients: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return a donor's value for each sample index in `recipients`."""
        bins = self._find_bins((self._coefficients @ design)[recipients])
        offsets = (rng.random(len(bins)) * self._window_sizes[bins]).astype(np.intp)
        return self._donor_values[self._window_starts[bins] + offsets]

    def _find_bins(self, predicted: np.ndarray) -> np.ndarray:
        return np.clip((predicted - self._minimum) / self._bin_width, 0, _BIN_COUNT - 1).astype(np.uint16)


@dataclass(frozen=True, eq=False)
class _ColumnModel:
    column: int
    predictors: np.ndarray
    # A nominal column is matched level by level, most frequent first. The last step accepts any value.
    steps: list[tuple[float, _Matcher]]


class MatchingChain:
    """Imputes `X` given `outcome_terms`, with models and donors from the rows in `sample_indices`."""

    def __init__(
        self,
        X: np.ndarray,
        outcome_terms: np.ndarray,
        sample_indices: np.ndarray,
        layout: TermLayout,
        start_values: np.ndarray,
        donor_count: int,
        shrink_outcome: bool,
    ) -> None:
        self._shrink_outcome = shrink_outcome
        self._X, self._outcome_terms, self._sample_indices = X, outcome_terms, sample_indices
        self._layout, self._start_values, self._donor_count = layout, start_values, donor_count
        values = np.ascontiguousarray(X[sample_indices].T)
        self._donors = [np.flatnonzero(mask) for mask in ~np.isnan(values)]
        terms = self._encode(values, sample_indices)
        self._means, self._deviations = compute_term_scaling(terms)
        self._sample_terms, self._sample_values = self._standardize(terms), values
        missing_counts = np.isnan(X).sum(axis=0)
        self._columns = [int(column) for column in np.argsort(missing_counts, kind="stable") if missing_counts[column]]
        self._first_predictors, self._predictors = self._select_predictors(missing_counts == 0)

    def draw(self, max_iter: int, rng: np.random.Generator, bootstrap: bool) -> np.ndarray:
        """Return a completed copy of `X`. `bootstrap` resamples the donors, for valid between-imputation variance."""
        completed = np.empty_like(self._X)
        values, terms = self._sample_values.copy(), self._sample_terms.copy()
        recipients = {column: np.flatnonzero(np.isnan(values[column])) for column in self._columns}
        donors = {column: self._donors[column] for column in self._columns}
        if bootstrap:
            donors = {column: rng.choice(rows, len(rows)) if len(rows) else rows for column, rows in donors.items()}
        sweeps = []
        for iteration in range(max_iter if len(self._columns) > 1 else 1):
            sweeps.append(models := list[_ColumnModel]())
            for column in self._columns:
                predictors = (self._predictors if iteration else self._first_predictors)[column]
                models.append(self._fit_column(column, predictors, values, terms, donors[column]))
                self._impute_column(models[-1], values, terms, recipients[column], rng)
            del sweeps[1:-1]
        completed[self._sample_indices] = values.T
        # The remaining rows go through the first and the last sweep's models.
        remaining = np.delete(np.arange(len(completed)), self._sample_indices)
        for start in range(0, len(remaining), _BLOCK_ROWS):
            rows = remaining[start : start + _BLOCK_ROWS]
            values = np.ascontiguousarray(self._X[rows].T)
            terms = self._standardize(self._encode(values, rows))
            recipients = {column: np.flatnonzero(np.isnan(values[column])) for column in self._columns}
            for models in sweeps:
                for model in models:
                    self._impute_column(model, values, terms, recipients[model.column], rng)
            completed[rows] = values.T
        return completed

    def _select_predictors(self, is_complete: np.ndarray) -> tuple[dict[int, np.ndarray], dict[int, np.ndarray]]:
        """Return each incomplete column's predictor terms for the first sweep, and for later sweeps.

        The first sweep uses only complete and already imputed columns. That is exact for a monotone missingness
        pattern, where a random start would need many sweeps to converge on highly correlated columns.
        """
        term_count = len(self._layout.levels)
        covariance = self._sample_terms[:term_count] @ self._sample_terms[:term_count].T
        outcome = np.arange(term_count, len(self._sample_terms))
        is_varying = covariance.diagonal() > 0
        first, later = {}, {}
        for column in self._columns:
            is_available = is_varying & is_complete[self._layout.column_indices]
            first[column] = np.append(self._layout.select_predictors(covariance, column, is_available), outcome)
            later[column] = np.append(self._layout.select_predictors(covariance, column, is_varying), outcome)
            is_complete[column] = True
        return first, later

    def _fit_column(
        self, column: int, predictors: np.ndarray, values: np.ndarray, terms: np.ndarray, donors: np.ndarray
    ) -> _ColumnModel:
        if len(donors):
            design, donor_values = terms[predictors].take(donors, axis=1), values[column, donors]
        else:  # no value in the sample: all observed values are equally likely, and an empty column gets 0
            observed = self._X[~np.isnan(self._X[:, column]), column]
            donor_values = observed if len(observed) else np.zeros(1)
            design = np.zeros((len(predictors), len(donor_values)), dtype=np.float32)
        observed_fraction = max(len(donors), 1) / values.shape[1]
        noise_threshold = (1 - observed_fraction) / observed_fraction**2 if self._shrink_outcome else 0.0

        def fit_matcher(target: np.ndarray) -> _Matcher:
            fit = _fit_logistic_step if self._layout.level_counts[column] else _fit_ridge
            coefficients = fit(design, target, self._outcome_terms.shape[1], noise_threshold)
            return _Matcher(coefficients, design, donor_values, self._donor_count)

        if self._layout.level_counts[column] <= 2:
            return _ColumnModel(column, predictors, [(np.nan, fit_matcher(donor_values))])
        levels, counts = np.unique(donor_values, return_counts=True)
        steps = []
        for level in levels[np.argsort(-counts, kind="stable")][: np.clip(len(levels) - 1, 1, _MAX_MODELLED_LEVELS)]:
            is_level = donor_values == level
            steps.append((level, fit_matcher(is_level)))
            design, donor_values = design[:, ~is_level], donor_values[~is_level]
        return _ColumnModel(column, predictors, steps)

    def _impute_column(
        self,
        model: _ColumnModel,
        values: np.ndarray,
        terms: np.ndarray,
        recipients: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        design, pending = terms[model.predictors], recipients
        for level, matcher in model.steps:
            drawn = values[model.column, pending] = matcher.draw(design, pending, rng)
            pending = pending[drawn != level]
        own_terms = self._layout.slices[model.column]
        encoded = self._layout.encode_column(model.column, values[model.column, recipients])
        terms[own_terms, recipients] = (encoded - self._means[own_terms]) / self._deviations[own_terms]

    def _encode(self, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        initialized = np.where(np.isnan(values), self._start_values[:, None], values)
        return np.vstack([self._layout.encode(initialized), self._outcome_terms[rows].T])

    def _standardize(self, terms: np.ndarray) -> np.ndarray:
        terms -= self._means
        terms /= self._deviations
        return terms.astype(np.float32)


def _fit_logistic_step(
    design: np.ndarray, target: np.ndarray, outcome_term_count: int, noise_threshold: float
) -> np.ndarray:
    """Return logistic coefficients for a binary `target`, by one Newton step from the linear probability model.

    Matching on the linear probability model itself inflates odds ratios by about a tenth.
    """
    rate = target.mean()
    predicted = _fit_ridge(design, target, outcome_term_count, 0.0) @ design
    probability = np.clip(predicted - predicted.mean() + rate, 1e-3 + rate / 5, 1 - 1e-3 - (1 - rate) / 5)
    variance = probability * (1 - probability)
    working_response = logit(probability) + (target - probability) / variance
    return _fit_ridge(design, working_response, outcome_term_count, noise_threshold, variance / variance.mean())


def _fit_ridge(
    design: np.ndarray,
    target: np.ndarray,
    outcome_term_count: int,
    noise_threshold: float,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Return the coefficients of `design`, whose last `outcome_term_count` terms describe the outcome.

    Imputation copies a chance association with the outcome into every missing row, where the classifier takes it for
    evidence. The outcome's coefficients are therefore multiplied by 1 - `noise_threshold` / z², or by 0.
    """
    fractions = (np.full(len(target), 1.0) if weights is None else weights).astype(np.float32) / len(target)
    centred, target = design - (design @ fractions)[:, None], target - np.average(target, weights=weights)
    if weights is not None:
        centred *= np.sqrt(weights, dtype=np.float32)
        target = target * np.sqrt(weights)
    gram = (centred @ centred.T).astype(float)
    # The second summand exceeds the rounding error of collinear float32 terms.
    gram.flat[:: len(gram) + 1] += RIDGE_PENALTY + 1e-5 * gram.diagonal()
    factor = lapack.dpotrf(gram)[0]
    projections = lapack.dtrtrs(factor, centred @ target.astype(np.float32), trans=1)[0]
    if noise_threshold:
        variance = (target @ target - projections @ projections) / max(len(target) - len(gram), 1)
        outcome = projections[-outcome_term_count:]
        squared_z = outcome @ outcome / max(variance, 1e-300) - (outcome_term_count - 1)
        outcome *= 1 - noise_threshold / max(squared_z, noise_threshold)
    return lapack.dtrtrs(factor, projections)[0].astype(np.float32)
