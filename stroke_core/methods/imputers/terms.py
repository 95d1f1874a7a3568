"""The regression terms of coded columns: one for a numeric or binary column, and one per level for other columns."""

from collections.abc import Sequence

import numpy as np

MAX_PREDICTOR_TERMS = 25


class TermLayout:
    """Maps columns to rows of a term matrix, which has shape (terms, samples) so that each term is contiguous."""

    def __init__(self, level_counts: Sequence[int]) -> None:
        widths = [count if count > 2 else 1 for count in level_counts]
        ends = np.cumsum(widths)
        self.level_counts = tuple(level_counts)
        self.slices = [slice(int(end - width), int(end)) for end, width in zip(ends, widths, strict=True)]
        self.column_indices = np.repeat(np.arange(len(widths)), widths)
        # The level that each term indicates, or -1 for a numeric column.
        self.levels = np.concatenate(
            [np.arange(count) if count > 2 else [1 if count else -1] for count in level_counts]
        )

    def encode(self, values: np.ndarray) -> np.ndarray:
        """Return the term matrix of `values`, which has shape (columns, samples) and no missing values."""
        terms = values[self.column_indices]
        is_indicator = self.levels >= 0
        terms[is_indicator] = terms[is_indicator] == self.levels[is_indicator, None]
        return terms

    def encode_column(self, column: int, values: np.ndarray) -> np.ndarray:
        """Return the terms of one `column` for its `values`."""
        return values == self.levels[self.slices[column], None] if self.level_counts[column] > 2 else values[None]

    def select_predictors(self, covariance: np.ndarray, column: int, is_candidate: np.ndarray) -> np.ndarray:
        """Return the `MAX_PREDICTOR_TERMS` terms of other columns that correlate most with `column`, in that order.

        `covariance` is the covariance matrix of the standardised terms, and `is_candidate` a mask of them.
        """
        candidates = np.flatnonzero(is_candidate & (self.column_indices != column))
        relevance = np.abs(covariance[self.slices[column]]).max(axis=0)[candidates]
        if len(candidates) > MAX_PREDICTOR_TERMS:
            is_relevant = relevance >= np.partition(relevance, -MAX_PREDICTOR_TERMS)[-MAX_PREDICTOR_TERMS]
            candidates, relevance = candidates[is_relevant], relevance[is_relevant]
        return candidates[np.argsort(-relevance, kind="stable")[:MAX_PREDICTOR_TERMS]]


def compute_term_scaling(terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and standard deviation of each term. A constant term's is infinite, which scales it to 0."""
    means, deviations = terms.mean(axis=1, keepdims=True), terms.std(axis=1, keepdims=True)
    return means, np.where(deviations > 1e-12 * np.abs(means), deviations, np.inf)
