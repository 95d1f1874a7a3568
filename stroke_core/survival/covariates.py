"""Design matrices for the auxiliary Cox models, built from predictors without using any outcome for imputation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from stroke_core.survival.cox import invert_information
from stroke_core.survival.partial_likelihood import PartialLikelihood

MAX_COVARIATES = 25
_MAX_LEVELS = 20  # a category's rarer levels share the reference level
_MIN_INDICATOR_COUNT = 5


@dataclass(frozen=True, eq=False)
class Covariates:
    """Predictor values, with NaN for missing, and each column's number of levels (0 for a numeric column)."""

    X: np.ndarray
    level_counts: Sequence[int]

    def build_design(self, columns: Sequence[int], add_missing_indicators: bool) -> tuple[np.ndarray, np.ndarray]:
        """Return the standardised, mean-imputed design matrix of `columns`, and each term's source column."""
        blocks = [self._encode_column(column, add_missing_indicators) for column in columns]
        source_columns = np.repeat(np.array(columns, dtype=int), [block.shape[1] for block in blocks])
        return np.hstack([np.empty((len(self.X), 0)), *blocks]), source_columns

    def rank_columns(self, likelihood: PartialLikelihood, add_missing_indicators: bool) -> tuple[list[int], float]:
        """Return the `MAX_COVARIATES` columns most associated with the hazard, and a global test's p-value.

        The test is the joint score test, or for more columns the Bonferroni-corrected best single term.
        """
        columns = list(range(self.X.shape[1]))
        null_state = likelihood.evaluate(np.zeros(len(self.X)))
        if len(columns) <= MAX_COVARIATES:
            design, _ = self.build_design(columns, add_missing_indicators)
            score, information = likelihood.compute_derivatives(design, null_state)
            statistic = score @ invert_information(information) @ score
            return columns, float(chdtrc(len(score), statistic)) if len(score) else 1.0
        statistics, term_count = np.zeros(len(columns)), 0
        for start in range(0, len(columns), MAX_COVARIATES):
            design, sources = self.build_design(columns[start : start + MAX_COVARIATES], add_missing_indicators)
            score, variance = likelihood.compute_derivatives(design, null_state, diagonal=True)
            np.maximum.at(statistics, sources, score**2 / np.maximum(variance, 1e-6))
            term_count += len(score)
        strongest = np.sort(np.argsort(-statistics, kind="stable")[:MAX_COVARIATES]).tolist()
        return strongest, min(1.0, max(term_count, 1) * float(chdtrc(1, statistics.max())))

    def _encode_column(self, column: int, add_missing_indicator: bool) -> np.ndarray:
        values = np.array(self.X[:, column])
        is_missing = np.isnan(values)
        if is_missing.all():
            return np.empty((len(values), 0))
        if self.level_counts[column]:
            counts = np.bincount(values[~is_missing].astype(int))
            levels = np.argsort(-counts, kind="stable")[1:_MAX_LEVELS]
            terms = (values[:, None] == levels[counts[levels] >= _MIN_INDICATOR_COUNT]).astype(float)
        else:
            terms = values[:, None]
        terms = np.where(is_missing[:, None], 0.0, terms - terms[~is_missing].mean(axis=0))
        if add_missing_indicator and is_missing.sum() >= _MIN_INDICATOR_COUNT:
            terms = np.column_stack([terms, is_missing - is_missing.mean()])
        terms = terms[:, np.ptp(terms, axis=0) > 0]
        return terms / terms.std(axis=0)
