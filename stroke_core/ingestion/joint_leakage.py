"""Detecting a few columns that together reveal the outcome, although none does alone.

An additive logistic model on binned values is fitted greedily to half of a sample and scored on the other half. The
result only decides whether to ask the user; no model learns from it.
"""

import numpy as np

from stroke_core.cohort.schema import Column

_MAX_EVENT_SAMPLE, _MAX_NON_EVENT_SAMPLE = 1000, 3000
_MIN_CLASS_COUNT = 20
_BIN_COUNT = 8
_MAX_LEVEL_COUNT = 30
_MAX_SCREENED_COLUMNS, _MAX_SELECTED_COLUMNS = 40, 8
_MAX_ROUND_COUNT = 30
MIN_LEAKING_AUC = 0.95  # baseline predictors of stroke reach about 0.85
_MIN_SENSITIVITY = 0.6  # at 99% specificity


def detect_joint_leakage(
    columns: list[tuple[Column, np.ndarray]], y: np.ndarray, is_observed: np.ndarray, min_auc: float = MIN_LEAKING_AUC
) -> list[str]:
    """Return the names of up to eight of `columns`, each with its encoded values, that predict `y` above `min_auc`."""
    columns = [(column, values) for column, values in columns if len(column.levels) <= _MAX_LEVEL_COUNT]
    generator = np.random.default_rng(0)
    classes = [np.flatnonzero(is_observed & (y == value)) for value in (1, 0)]
    if len(columns) < 2 or min(map(len, classes)) < _MIN_CLASS_COUNT:
        return []
    samples = [
        generator.choice(rows, min(len(rows), size), replace=False)
        for rows, size in zip(classes, (_MAX_EVENT_SAMPLE, _MAX_NON_EVENT_SAMPLE), strict=True)
    ]
    rows = np.concatenate(samples)
    is_event = y[rows] == 1
    bins = _bin_columns(np.array([values[rows] for _, values in columns]), [column for column, _ in columns], is_event)
    screened = _screen_columns(bins, is_event)
    if len(screened) < 2:
        return []
    bins, scores = bins[screened], np.empty(len(rows))
    for is_test in (np.arange(len(rows)) % 2 == parity for parity in (0, 1)):
        effects, _ = _fit_additive_model(bins[:, ~is_test], is_event[~is_test])
        scores[is_test] = np.take_along_axis(effects, bins[:, is_test], axis=1).sum(axis=0)
    if not _is_implausibly_accurate(scores[is_event], np.sort(scores[~is_event]), min_auc):
        return []
    _, gains = _fit_additive_model(bins, is_event)
    return [columns[index][0].name for index in np.sort(screened[gains > 0.01 * gains.sum()])]


def _bin_columns(X: np.ndarray, columns: list[Column], is_event: np.ndarray) -> np.ndarray:
    """`X` has one row for each column. Bin 0 is for missing values; a number's bins balance the two classes."""
    balanced = np.concatenate(
        [np.flatnonzero(is_event == value)[: min(128, is_event.sum())] for value in (True, False)]
    )
    ordered = np.sort(X[:, balanced], axis=1)
    observed_counts = (~np.isnan(ordered)).sum(axis=1, keepdims=True)
    edges = np.take_along_axis(ordered, observed_counts * np.arange(1, _BIN_COUNT) // _BIN_COUNT, axis=1)
    bins = (~np.isnan(X)).astype(np.int8)
    for edge in edges.T:
        bins += edge[:, None] < X
    is_categorical = np.array([bool(column.levels) for column in columns])
    bins[is_categorical] = np.nan_to_num(X[is_categorical], nan=-1) + 1
    return bins


def _sum_by_bin(bins: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    return np.array([np.bincount(row, weights, minlength=_MAX_LEVEL_COUNT + 1) for row in bins])


def _screen_columns(bins: np.ndarray, is_event: np.ndarray) -> np.ndarray:
    """Return the indices of the columns whose chi-squared statistic is far above its null distribution."""
    counts, rate = _sum_by_bin(bins), is_event.mean()
    residuals = _sum_by_bin(bins[:, is_event]) - rate * counts
    statistics = (residuals**2 / np.maximum(counts, 1)).sum(axis=1) / (rate * (1 - rate))
    degrees_of_freedom = np.maximum((counts > 0).sum(axis=1) - 1, 1)
    z = (statistics - degrees_of_freedom) / np.sqrt(2 * degrees_of_freedom)
    ranking = np.argsort(-z, kind="stable")[:_MAX_SCREENED_COLUMNS]
    return ranking[z[ranking] > 6]


def _fit_additive_model(bins: np.ndarray, is_event: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's log-odds effect by bin, and its gain in log-likelihood, from greedy Newton steps."""
    weights = np.where(is_event, 1 / is_event.mean(), 1 / (1 - is_event.mean())) / 2
    effects, gains = np.zeros((len(bins), _MAX_LEVEL_COUNT + 1)), np.zeros(len(bins))
    logits = np.zeros(len(is_event))
    for _ in range(_MAX_ROUND_COUNT):
        probabilities = 1 / (1 + np.exp(-logits))
        gradients = _sum_by_bin(bins, weights * (is_event - probabilities))
        steps = np.clip(gradients / (_sum_by_bin(bins, weights * probabilities * (1 - probabilities)) + 1), -3, 3)
        round_gains = (gradients * steps).sum(axis=1) / 2
        if np.count_nonzero(gains) == _MAX_SELECTED_COLUMNS:
            round_gains[gains == 0] = 0
        best = round_gains.argmax()
        if round_gains[best] < 0.004 * len(is_event):
            break
        effects[best] += steps[best]
        gains[best] += round_gains[best]
        logits += steps[best, bins[best]]
    return effects, gains


def _is_implausibly_accurate(event_scores: np.ndarray, sorted_non_event_scores: np.ndarray, min_auc: float) -> bool:
    """Both criteria allow for sampling error, so that a small cohort is not flagged by chance."""
    lower, upper = (
        np.searchsorted(sorted_non_event_scores, event_scores, side) / len(sorted_non_event_scores)
        for side in ("left", "right")
    )
    auc, sensitivity = np.mean((lower + upper) / 2), np.mean(lower >= 0.99)
    class_count = min(len(event_scores), len(sorted_non_event_scores))
    return bool(
        auc >= min_auc + 0.1 / np.sqrt(class_count) or sensitivity >= _MIN_SENSITIVITY + 1 / np.sqrt(class_count)
    )
