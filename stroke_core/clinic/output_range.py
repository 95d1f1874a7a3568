"""The range that a predictor's output could take over the values that are missing."""

from collections.abc import Callable
from math import prod

import numpy as np

from stroke_core.clinic.predictor import RiskPredictor

type Predict = Callable[[np.ndarray], np.ndarray]

_MAX_GRID_SIZE = 100_000
_MAX_BATCH_CELLS = 2_000_000


def compute_output_range(predictor: RiskPredictor, X: np.ndarray, predict: Predict) -> np.ndarray:
    """Return the lowest and highest `predict` for each row of `X`, as two columns; NaN for a complete row.

    For a score, every combination of the missing inputs' candidate values is evaluated, so the range is exact. For a
    model that imputes, and for a grid that is too large, each input is varied alone and then all of them together.
    """
    is_missing, bounds = np.isnan(X), np.full((len(X), 2), np.nan)
    candidates = {i: predictor.list_candidate_values(i) for i in np.flatnonzero(is_missing.any(axis=0)).tolist()}
    is_pending = is_missing.any(axis=1)
    if not predictor.can_impute:
        for pattern in np.unique(is_missing[is_pending], axis=0):
            axes = {int(index): candidates[int(index)] for index in np.flatnonzero(pattern)}
            if (grid_size := prod(map(len, axes.values()))) <= _MAX_GRID_SIZE:
                rows = np.flatnonzero((is_missing == pattern).all(axis=1))
                for batch in _split_rows(rows, grid_size * len(rows) * X.shape[1]):
                    bounds[batch] = _search_grid(X[batch], axes, predict)
                is_pending[rows] = False
    rows = np.flatnonzero(is_pending)
    sample_count = sum(int(is_missing[rows, index].sum()) * len(values) for index, values in candidates.items())
    for batch in _split_rows(rows, sample_count * X.shape[1]):
        bounds[batch] = _search_coordinates(predictor.impute(X[batch]), is_missing[batch], candidates, predict)
    return bounds


def _split_rows(rows: np.ndarray, cell_count: int) -> list[np.ndarray]:
    return np.array_split(rows, min(len(rows), 1 + cell_count // _MAX_BATCH_CELLS)) if len(rows) else []


def _search_grid(X: np.ndarray, axes: dict[int, np.ndarray], predict: Predict) -> np.ndarray:
    grid = np.column_stack([values.ravel() for values in np.meshgrid(*axes.values())])
    samples = np.repeat(X, len(grid), axis=0)
    samples[:, list(axes)] = np.tile(grid, (len(X), 1))
    return _get_bounds(predict(samples).reshape(len(X), -1))


def _search_coordinates(
    imputed: np.ndarray, is_missing: np.ndarray, candidates: dict[int, np.ndarray], predict: Predict
) -> np.ndarray:
    start, sweeps = imputed.copy(), []
    for index, values in candidates.items():
        start[np.isnan(start[:, index]), index] = values[len(values) // 2]
    for index, values in candidates.items():
        samples = np.repeat(start[is_missing[:, index]], len(values), axis=0)
        samples[:, index] = np.resize(values, len(samples))
        sweeps.append(samples)
    outputs = np.split(predict(np.vstack(sweeps)), np.cumsum([len(samples) for samples in sweeps])[:-1])

    bounds, lowest, highest = np.full((len(start), 2), np.nan), start.copy(), start.copy()
    for (index, values), output in zip(candidates.items(), outputs, strict=True):
        rows, output = is_missing[:, index], output.reshape(-1, len(values))
        lowest[rows, index], highest[rows, index] = values[output.argmin(axis=1)], values[output.argmax(axis=1)]
        bounds[rows] = _get_bounds(np.hstack([bounds[rows], output]))
    corners = predict(np.vstack([start, lowest, highest])).reshape(3, -1).T
    return _get_bounds(np.hstack([bounds, corners]))


def _get_bounds(outputs: np.ndarray) -> np.ndarray:
    return np.column_stack([np.fmin.reduce(outputs, axis=1), np.fmax.reduce(outputs, axis=1)])
