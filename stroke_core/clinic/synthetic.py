"""Synthetic samples that resemble a cohort, so that a model file needs no participant's row."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from stroke_core.cohort.schema import Column

_MAX_ROW_COUNT = 20_000
_MAX_STRATUM_COUNT = 12
_MIN_STRATUM_SIZE = 300
_KNOTS = np.linspace(0.02, 0.98, 25)  # without the extremes, where a quantile is one participant's value


def generate_synthetic_samples(X: np.ndarray, columns: Sequence[Column], count: int, seed: int = 0) -> np.ndarray:
    """Return `count` complete rows with the marginals and correlations of `X` within age strata, drawn with `seed`."""
    rng = np.random.default_rng(seed)
    if len(X) > _MAX_ROW_COUNT:
        X = X[rng.choice(len(X), _MAX_ROW_COUNT, replace=False)]
    age = next((index for index, column in enumerate(columns) if column.concept == "age"), None)
    strata = [X]
    if age is not None:
        stratum_count = int(np.clip(len(X) // _MIN_STRATUM_SIZE, 1, _MAX_STRATUM_COUNT))
        strata = np.array_split(X[np.argsort(X[:, age], kind="stable")], stratum_count)
    pooled_values = [values[~np.isnan(values)] for values in X.T]
    samples_per_stratum = -(-count // len(strata))
    return rng.permutation(
        np.vstack([_sample_copula(stratum, pooled_values, columns, samples_per_stratum, rng) for stratum in strata])
    )[:count]


def _sample_copula(
    X: np.ndarray, pooled_values: list[np.ndarray], columns: Sequence[Column], count: int, rng: np.random.Generator
) -> np.ndarray:
    """A column with few observed values in this stratum takes its marginal from `pooled_values`."""
    observed = [values[~np.isnan(values)] for values in X.T]
    scores = np.zeros(X.shape)
    for index, values in enumerate(observed):
        scores[~np.isnan(X[:, index]), index] = ndtri(pd.Series(values).rank() / (len(values) + 1))
    scores -= scores.mean(axis=0)
    scores /= np.maximum(np.linalg.norm(scores, axis=0), 1e-12)
    correlation = 0.98 * scores.T @ scores
    np.fill_diagonal(correlation, 1.0)
    quantiles = ndtr(rng.multivariate_normal(np.zeros(len(columns)), correlation, count, method="cholesky"))
    marginals = [
        own if len(own) >= _MIN_STRATUM_SIZE // 3 else all_ for own, all_ in zip(observed, pooled_values, strict=True)
    ]
    return np.column_stack([_invert_marginal(*parts) for parts in zip(columns, marginals, quantiles.T, strict=True)])


def _invert_marginal(column: Column, observed: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    if not len(observed):
        return np.zeros(len(quantiles))
    if column.levels:
        return np.quantile(observed, quantiles, method="inverted_cdf")
    values = np.interp(quantiles, _KNOTS, np.quantile(observed, _KNOTS))
    return values.round() if np.array_equal(observed, observed.round()) else values
