"""Task functions that split a cohort, or for the leakage audit, rows that were already resampled."""

from dataclasses import dataclass, replace

import numpy as np

from stroke_core.cohort.cohort import Cohort
from stroke_core.training.fitting import ValidationTargets
from stroke_core.training.splits import Split, create_inner_splits, split_rows
from stroke_core.training.steps import PreprocessedFold
from stroke_core.training.study import Validation


@dataclass(frozen=True, eq=False)
class ResampledTargets:
    """The outcomes of the rows being split."""

    y: np.ndarray
    groups: np.ndarray
    is_censored: np.ndarray
    weights: np.ndarray


def get_resampled_targets(fold: PreprocessedFold) -> ResampledTargets:
    """Return the outcomes of `fold`, treating each duplicated or synthetic row as a separate subject."""
    row_count = len(fold.y)
    return ResampledTargets(fold.y, np.arange(row_count), fold.weights == 0, fold.weights)


def create_leaky_splits(outcomes: ResampledTargets, validation: Validation, seed: int) -> list[Split]:
    return split_rows(outcomes.y, outcomes.groups, validation, seed)


def get_split(splits: list[Split], index: int) -> Split:
    return splits[index]


def create_labelled_inner_splits(
    outcomes: Cohort | ResampledTargets, outer: Split, fold_count: int, used_count: int, seed: int
) -> list[Split]:
    """Return `used_count` of the `fold_count` inner splits of `outer`, without censored test rows."""
    splits = create_inner_splits(outer.train, outcomes.y, outcomes.groups, fold_count, seed)[:used_count]
    return [Split(split.train, split.test[~outcomes.is_censored[split.test]]) for split in splits]


def get_inner_targets(outcomes: Cohort | ResampledTargets, outer: Split, inner: list[Split]) -> ValidationTargets:
    """Return the targets of the `inner` test rows, with censoring weights fitted on the training rows of `outer`."""
    weights = outcomes.weights
    if isinstance(outcomes, Cohort):
        weights = np.zeros(len(outcomes.y))
        weights[outer.train] = outcomes.estimate_weights(outer.train)
    rows = np.concatenate([split.test for split in inner])
    return ValidationTargets(outcomes.y[rows], weights[rows], outcomes.groups[rows])


def create_leaky_fold(fold: PreprocessedFold, split: Split) -> PreprocessedFold:
    """Apply `split` to the already preprocessed and resampled rows of `fold`."""
    return replace(
        fold,
        x=fold.x[split.train],
        other_x=None if fold.other_x is None else fold.other_x[split.train],
        y=fold.y[split.train],
        weights=fold.weights[split.train],
        groups=split.train,
        test_x=fold.x[split.test],
        test_rows=split.test,
        preprocessor=None,
        follow_up=None if fold.follow_up is None else fold.follow_up[split.train],
    )
