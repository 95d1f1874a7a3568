"""Imputing, log-transforming, one-hot encoding and scaling predictors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from stroke_core.cohort.schema import Column
from stroke_core.errors import InputError
from stroke_core.training.screening import matches_column
from stroke_core.training.study import Screening

_BLOCK_CELLS = 100_000  # a block of this size stays in the processor's cache


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """A fitted imputer, and arrays with one entry for each encoded column."""

    imputer: Any
    source_column_indices: np.ndarray  # the index of its source column
    level: np.ndarray  # the level that it indicates, or -1 for a numeric column
    log_floor: np.ndarray  # the smallest training value of a log-transformed column, else NaN
    centre: np.ndarray
    scale: np.ndarray

    def impute(self, X: np.ndarray) -> np.ndarray:
        is_incomplete = np.isnan(X).any(axis=1)
        if not is_incomplete.any():
            return X
        imputed = X.copy()
        imputed[is_incomplete] = self.imputer.transform(X[is_incomplete])
        return imputed

    def encode(self, imputed: np.ndarray) -> np.ndarray:
        encoded = np.empty((len(imputed), len(self.source_column_indices)), dtype=np.float32)
        log_indices, is_indicator = np.flatnonzero(~np.isnan(self.log_floor)), self.level >= 0
        block_rows = 1 + _BLOCK_CELLS // len(self.source_column_indices)
        for start in range(0, len(imputed), block_rows):
            block = imputed[start : start + block_rows].T[self.source_column_indices].astype(float, copy=False)
            for index in log_indices:
                block[index] = _apply_log(block[index], self.log_floor[index])
            block[is_indicator] = block[is_indicator] == self.level[is_indicator, None]
            block -= self.centre[:, None]
            block /= self.scale[:, None]
            encoded[start : start + block_rows] = block.T
        return encoded

    def transform(self, X: np.ndarray) -> np.ndarray:
        return self.encode(self.impute(X))


def fit_preprocessor(
    imputer: Any, imputed: np.ndarray, columns: Sequence[Column], screening: Screening
) -> Preprocessor:
    """Fit the transforms in `screening` to the training matrix `imputed` of `columns`, completed by `imputer`."""
    indicator_levels = [_get_indicator_levels(column) for column in columns]
    source_column_indices = np.repeat(np.arange(len(columns)), [len(levels) for levels in indicator_levels])
    level = np.concatenate(indicator_levels)
    log_floor, centre, scale = np.full(len(level), np.nan), np.zeros(len(level)), np.ones(len(level))
    for index in np.flatnonzero(level < 0):
        column, values = columns[source_column_indices[index]], imputed[:, source_column_indices[index]]
        if matches_column(screening.log, column):
            if values.min() < 0:
                raise InputError(
                    f"'{column.name}' has negative values, so it has no logarithm. Turn that step off.",
                    parameter="screening.log",
                )
            log_floor[index] = values.min()
        values = _apply_log(values, log_floor[index])
        if screening.scaler == "standard":
            centre[index], scale[index] = values.mean(), values.std() or 1
        elif screening.scaler == "min_max":
            centre[index], scale[index] = values.min(), np.ptp(values) or 1
    return Preprocessor(imputer, source_column_indices, level, log_floor, centre, scale)


def count_encoded_columns(columns: Sequence[Column]) -> int:
    return sum(len(_get_indicator_levels(column)) for column in columns)


def _get_indicator_levels(column: Column) -> list[int]:
    if not column.levels:
        return [-1]
    return [1] if len(column.levels) == 2 else list(range(len(column.levels)))


def _apply_log(values: np.ndarray, floor: float) -> np.ndarray:
    if np.isnan(floor):
        return values
    return np.log(np.maximum(values, floor) + (floor == 0))
