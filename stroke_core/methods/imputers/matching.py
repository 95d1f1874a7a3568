"""Predictive mean matching for training rows, and regression imputation for new rows."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from stroke_core.methods.declaration import MAX_IMPUTATION_MODEL_ROWS
from stroke_core.methods.imputers.fills import BaseImputer
from stroke_core.methods.imputers.matching_chain import RIDGE_PENALTY, MatchingChain
from stroke_core.methods.imputers.terms import MAX_PREDICTOR_TERMS, TermLayout, compute_term_scaling

_PREDICTION_ROUNDS = 3
_BLOCK_ROWS = 4_096


class MatchingImputer(BaseImputer):
    """Chained predictive mean matching that conditions on the outcome in training rows only.

    `fit_transform(X, y)` draws each missing value from the `donors` rows with the nearest predicted values, in
    `max_iter` sweeps. `y` is the binary outcome, or a matrix whose first column is that outcome and whose other columns
    describe follow-up. Beyond `max_rows`, models and donors come from a sample that favours the minority class.
    `shrink_outcome` discounts weak associations with the outcome in mostly missing columns, which helps prediction;
    confidence intervals need it off.

    `transform(X)` is deterministic and needs no outcome: it starts from medians and modes, and then replaces each
    missing value by the prediction of a linear regression on the other columns. No training row is stored.
    """

    def __init__(
        self,
        imputations: int = 1,
        max_iter: int = 3,
        donors: int = 10,
        shrink_outcome: bool = True,
        max_rows: int = MAX_IMPUTATION_MODEL_ROWS,
        levels: tuple[int, ...] = (),
        random_state: int | None = None,
    ) -> None:
        self.imputations = imputations
        self.max_iter = max_iter
        self.donors = donors
        self.shrink_outcome = shrink_outcome
        self.max_rows = max_rows
        self.levels = levels
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        return next(self.draw_imputations(X, y))

    def draw_imputations(self, X: Any, y: Any = None) -> Iterator[np.ndarray]:
        """Yield `imputations` completed copies of `X`, or one if `X` is complete. The first also fits `transform`."""
        X = self._validate_copy(X, reset=True)
        stride = slice(None, None, 1 + (len(X) - 1) // self.max_rows)
        self.statistics_, self.n_iter_ = self._compute_central_values(X[stride]), self.max_iter
        layout = TermLayout(self._get_level_counts())
        if not np.isnan(X).any():
            self._fit_regressions(X[stride], layout)
            yield X
            return
        rng = np.random.default_rng(self.random_state)
        outcome_terms = np.zeros((len(X), 1)) if y is None else np.asarray(y, dtype=float).reshape(len(X), -1)
        sample_indices = _sample_rows(outcome_terms[:, 0] > 0, self.max_rows, rng)
        chain = MatchingChain(
            X, outcome_terms, sample_indices, layout, self.statistics_, self.donors, self.shrink_outcome
        )
        for index in range(self.imputations):
            completed = chain.draw(self.max_iter, rng, bootstrap=self.imputations > 1)
            if index == 0:
                self._fit_regressions(completed[stride], layout)
            yield completed

    def transform(self, X: Any) -> np.ndarray:
        X = self._validate_copy(X, reset=False)
        layout = TermLayout(self._get_level_counts())
        incomplete = np.flatnonzero(np.isnan(X).any(axis=1))
        for start in range(0, len(incomplete), _BLOCK_ROWS):
            rows = incomplete[start : start + _BLOCK_ROWS]
            X[rows] = self._predict_missing(np.ascontiguousarray(X[rows].T), layout).T
        return X

    def _fit_regressions(self, completed: np.ndarray, layout: TermLayout) -> None:
        """Regress each term on the most correlated terms of other columns. Coefficients are in natural units."""
        terms = layout.encode(completed.T)
        means, deviations = compute_term_scaling(terms)
        terms -= means
        terms /= deviations
        gram, means, deviations = terms @ terms.T, means[:, 0], deviations[:, 0]
        self.minimum_, self.maximum_ = completed.min(axis=0), completed.max(axis=0)
        self.prediction_rounds_ = _PREDICTION_ROUNDS
        # Both arrays are padded with zeros where a column has fewer predictors.
        self.predictors_ = np.zeros((completed.shape[1], MAX_PREDICTOR_TERMS), dtype=np.intp)
        self.coef_ = np.zeros((len(terms), MAX_PREDICTOR_TERMS))
        is_varying = gram.diagonal() > 0
        for column, own_terms in enumerate(layout.slices):
            predictors = np.sort(layout.select_predictors(gram, column, is_varying))
            penalized = gram[np.ix_(predictors, predictors)] + RIDGE_PENALTY * np.eye(len(predictors))
            standardized = np.linalg.solve(penalized, gram[predictors, own_terms]).T
            target_deviations = np.nan_to_num(deviations[own_terms, None], posinf=0)
            self.predictors_[column, : len(predictors)] = predictors
            self.coef_[own_terms, : len(predictors)] = standardized * target_deviations / deviations[predictors]
        self.intercept_ = means - (self.coef_ * means[self.predictors_[layout.column_indices]]).sum(axis=1)

    def _predict_missing(self, values: np.ndarray, layout: TermLayout) -> np.ndarray:
        """Impute `values`, of shape (columns, samples), in place."""
        is_missing = np.isnan(values)
        np.copyto(values, self.statistics_[:, None], where=is_missing)
        terms = layout.encode(values)
        missing_rows = {column: np.flatnonzero(mask) for column, mask in enumerate(is_missing) if mask.any()}
        for _ in range(self.prediction_rounds_ if len(missing_rows) > 1 else 1):
            for column, rows in missing_rows.items():
                own_terms, level_count = layout.slices[column], layout.level_counts[column]
                predicted = (self.coef_[own_terms] @ terms[self.predictors_[column]])[:, rows]
                predicted += self.intercept_[own_terms, None]
                if level_count:
                    values[column, rows] = predicted.argmax(axis=0) if level_count > 2 else predicted[0] > 0.5
                else:
                    values[column, rows] = predicted[0].clip(self.minimum_[column], self.maximum_[column])
                terms[own_terms, rows] = layout.encode_column(column, values[column, rows])
        return values


def _sample_rows(is_event: np.ndarray, max_rows: int, rng: np.random.Generator) -> np.ndarray:
    """Return at most `max_rows` ascending indices, up to half of them from the minority class.

    The imputation models condition on the outcome, so sampling by outcome does not bias them.
    """
    if len(is_event) <= max_rows:
        return np.arange(len(is_event))
    minority, majority = sorted((np.flatnonzero(is_event), np.flatnonzero(~is_event)), key=len)
    minority = rng.permutation(minority)[: max_rows // 2]
    return np.sort(np.append(minority, rng.permutation(majority)[: max_rows - len(minority)]))
