"""The first step: dropping sparse columns and outlying training rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.schema import Column
from stroke_core.errors import InputError
from stroke_core.methods.declaration import Rows
from stroke_core.training.splits import Split
from stroke_core.training.study import Screening

_MIN_LEVEL_COUNT = 3
_MAX_LISTED_NAMES = 30


@dataclass(frozen=True, eq=False)
class ScreenedFold:
    """The rows of one split after screening, with missing values still present."""

    columns: tuple[Column, ...]
    train: Rows
    test_x: np.ndarray
    test_rows: np.ndarray

    @property
    def levels(self) -> tuple[int, ...]:
        return tuple(len(column.levels) for column in self.columns)


def screen_fold(cohort: Cohort, split: Split, screening: Screening, force: tuple[str, ...] = ()) -> ScreenedFold:
    """Apply `screening` to `split` of `cohort`, deciding from training rows only. No held-out row is dropped.

    The columns that `force` names are exempt from the limit on missing values.
    """
    weights = cohort.estimate_weights(split.train)
    rows, weights = split.train[weights > 0], weights[weights > 0]
    X = cohort.X[rows]
    is_retained = find_retained_rows(X, cohort.y[rows], cohort.predictors, screening)
    if not is_retained.all():
        rows, weights, X = rows[is_retained], weights[is_retained], X[is_retained]
    is_forced = [matches_column(force, column) for column in cohort.predictors]
    retained_columns = np.flatnonzero(
        (np.fmin.reduce(X) < np.fmax.reduce(X))
        & ((np.isnan(X).mean(axis=0) <= screening.most_missing) | is_forced)
        & [not matches_column(screening.drop, column) for column in cohort.predictors]
    )
    if not len(retained_columns):
        raise InputError(
            "No column is left after screening: each is dropped, constant or too often missing.", parameter="screening"
        )
    return ScreenedFold(
        columns=tuple(cohort.predictors[index] for index in retained_columns),
        train=Rows(X[:, retained_columns], cohort.y[rows], weights / weights.mean(), cohort.groups[rows]),
        test_x=cohort.X[np.ix_(split.test, retained_columns)],
        test_rows=split.test,
    )


def check_named_columns(
    columns: Sequence[Column], names: Sequence[str], dropped: Sequence[str], parameter: str
) -> None:
    """Raise `InputError` if one of `names`, the study's `parameter`, matches none of `columns` or one in `dropped`."""
    for name in names:
        if not (matches := [column for column in columns if matches_column([name], column)]):
            listed = ", ".join(column.name for column in columns[:_MAX_LISTED_NAMES])
            rest = " and others" if len(columns) > _MAX_LISTED_NAMES else ""
            raise InputError(f"'{name}' is not a predictor. The predictors are: {listed}{rest}.", parameter=parameter)
        if any(matches_column(dropped, column) for column in matches):
            raise InputError(
                f"'{name}' is both in '{parameter}' and dropped or a score.", parameter=(parameter, "screening.drop")
            )


def matches_column(names: Sequence[str], column: Column) -> bool:
    """Return whether `names` contains the name or concept of `column`."""
    return any(name.casefold() in (column.name.casefold(), column.concept) for name in names)


def describe_skipped_steps(columns: Sequence[Column], screening: Screening) -> list[str]:
    """Return a sentence for each step of `screening` that names a column absent from `columns`."""
    numbers = [column for column in columns if not column.levels]
    categories = [column for column in columns if column.levels]
    steps = (
        ("Dropping", screening.drop, columns, "predictor"),
        ("Dropping extreme values of", screening.outliers, numbers, "number"),
        ("Dropping rare levels of", screening.rare_levels, categories, "category"),
        ("Taking the logarithm of", screening.log, numbers, "number"),
    )
    return [
        f"{step} '{name}' was skipped: the cohort has no such {kind}."
        for step, names, candidates, kind in steps
        for name in names
        if not any(matches_column([name], column) for column in candidates)
    ]


def find_retained_rows(X: np.ndarray, y: np.ndarray, columns: Sequence[Column], screening: Screening) -> np.ndarray:
    """Return a mask of the rows of `X` that `screening` keeps. `y` only distinguishes duplicates."""
    is_retained = np.ones(len(X), dtype=bool)
    if screening.drop_duplicates:
        is_retained &= ~pd.DataFrame(np.column_stack([X, y])).duplicated().to_numpy()
    for column, values in zip(columns, X.T, strict=True):
        if column.levels and matches_column(screening.rare_levels, column):
            levels, counts = np.unique(values, return_counts=True)
            is_retained &= ~np.isin(values, levels[counts < _MIN_LEVEL_COUNT])
        elif not column.levels and matches_column(screening.outliers, column):
            lower, upper = np.nanquantile(values, [0.25, 0.75])
            margin = screening.outlier_fence * (upper - lower)
            is_retained &= ~((values < lower - margin) | (values > upper + margin))
    return is_retained
