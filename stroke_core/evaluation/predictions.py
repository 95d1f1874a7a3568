"""Out-of-fold predictions, from which every metric and curve is derived."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from weakref import WeakKeyDictionary

import numpy as np

from stroke_core.cohort.sampling_units import get_sampling_units


@dataclass(frozen=True, eq=False)
class Predictions:
    """One entry each time that a row was held out. All pipelines of a run have the same entries in the same order."""

    row: np.ndarray  # index in the cohort
    split: np.ndarray  # which held-out set, counted across repeats
    repeat: np.ndarray
    group: np.ndarray  # the sampling unit: a subject, with any duplicate rows
    y: np.ndarray
    weight: np.ndarray  # censoring weight; censored rows have no entry
    risk: np.ndarray

    def __post_init__(self) -> None:
        object.__setattr__(self, "group", get_sampling_units(self.group, self.row))

    def take(self, entries: np.ndarray) -> Predictions:
        """Return the `entries`, which are indices or a mask."""
        return Predictions(*(getattr(self, field.name)[entries] for field in fields(self)))


def build_test_set_predictions(
    y: np.ndarray, risk: np.ndarray, weight: np.ndarray | None = None, group: np.ndarray | None = None
) -> Predictions:
    """Return predictions for rows that were each scored once, without those whose `weight` is 0 or `risk` NaN."""
    row = np.arange(len(y))
    weight = np.ones(len(y)) if weight is None else weight
    zeros = np.zeros_like(row)
    all_rows = Predictions(row, zeros, zeros, row if group is None else group, y, weight, risk)
    return all_rows.take((weight > 0) & ~np.isnan(risk))


def memoize[Derived](derive: Callable[[Predictions], Derived]) -> Callable[[Predictions], Derived]:
    """Cache the result of `derive` for the lifetime of its argument."""
    cache: WeakKeyDictionary[Predictions, Derived] = WeakKeyDictionary()

    @wraps(derive)
    def get_cached(predictions: Predictions) -> Derived:
        if predictions not in cache:
            cache[predictions] = derive(predictions)
        return cache[predictions]

    return get_cached
