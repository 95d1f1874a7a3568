"""Conditions on one variable in its own unit, and the bins from which they are built."""

import numpy as np

from stroke_core.cohort.schema import Column
from stroke_core.explain.records import Record


class Condition(Record):
    """A number above `above` and at most `up_to`, or one of `levels`. A missing value meets no condition."""

    column_index: int  # among the model's columns
    above: float | None = None
    up_to: float | None = None
    levels: tuple[int, ...] = ()

    def evaluate(self, X: np.ndarray) -> np.ndarray:
        """Return which rows of `X` meet the condition."""
        values = X[:, self.column_index]
        if self.levels:
            return np.isin(values, self.levels)
        low = -np.inf if self.above is None else self.above
        return (values > low) & (values <= (np.inf if self.up_to is None else self.up_to))

    def describe(self, column: Column) -> str:
        """Return the condition as text, with the label and unit of `column`."""
        if self.levels:
            return f"{column.label}: {' or '.join(column.levels[level] for level in self.levels)}"
        if self.above is not None and self.up_to is not None:
            lower = column.format_value(self.above).partition(" ")[0]  # without its unit
            return f"{column.label} over {lower}, up to {column.format_value(self.up_to)}"
        if self.above is not None:
            return f"{column.label} over {column.format_value(self.above)}"
        if self.up_to is not None:
            return f"{column.label} up to {column.format_value(self.up_to)}"
        return f"{column.label}: any"


class QuantileBinner:
    """Bins each number at round values near its quantiles. Each level of a category is a bin."""

    def __init__(self, columns: tuple[Column, ...], samples: np.ndarray, max_bin_count: int) -> None:
        self.ordered = np.array([not column.levels for column in columns])
        self.cuts = [
            np.arange(len(column.levels) - 1.0) if column.levels else _compute_rounded_cuts(values, max_bin_count)
            for column, values in zip(columns, samples.T, strict=True)
        ]
        self.counts = np.array([len(cuts) + 1 for cuts in self.cuts])

    def transform(self, samples: np.ndarray) -> np.ndarray:
        """Return the bin of each value of `samples`, which are encoded rows without missing values."""
        return np.column_stack(
            [np.searchsorted(cuts, values) for cuts, values in zip(self.cuts, samples.T, strict=True)]
        )

    def build_condition(self, column_index: int, bins: np.ndarray) -> Condition:
        """Return the condition that column `column_index` lies in `bins`, which for a number are adjacent."""
        if not self.ordered[column_index]:
            return Condition(column_index=column_index, levels=tuple(bins.tolist()))
        edges = [None, *self.cuts[column_index].tolist(), None]
        return Condition(column_index=column_index, above=edges[bins[0]], up_to=edges[bins[-1] + 1])


def _compute_rounded_cuts(values: np.ndarray, max_bin_count: int) -> np.ndarray:
    quantiles = np.quantile(values, np.arange(1, max_bin_count) / max_bin_count, method="lower")
    # Three significant digits, or five where the spread is too narrow for three: the text then states the exact cut.
    digits = 3 if np.ptp(quantiles) > 0.1 * np.abs(quantiles).max() else 5
    cuts = np.unique([float(f"{value:.{digits}g}") for value in quantiles])
    cuts = cuts[cuts < values.max()]
    if len(cuts) == 0 and np.ptp(values) > 0:  # nearly all rows have the maximum
        return np.array([float(f"{values[values < values.max()].max():.5g}")])
    return cuts
