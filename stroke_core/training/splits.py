"""Training and test splits. Every split keeps each group on one side, and random ones are stratified."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.entry_split import split_by_entry
from stroke_core.errors import InputError
from stroke_core.evaluation.sites import assign_site_folds
from stroke_core.methods.folds import assign_stratified_group_folds
from stroke_core.training.study import Study, Validation

# Beyond this many held-out events, more inner folds no longer improve calibration or tuning.
TARGET_INNER_EVENT_COUNT = 1000
_MIN_HELD_OUT_COUNT = 2


@dataclass(frozen=True, eq=False)
class Split:
    train: np.ndarray
    test: np.ndarray
    repeat: int = 0


def create_outer_splits(cohort: Cohort, study: Study) -> list[Split]:
    """Return the splits of `study` on `cohort`. Rows censored before the horizon are never test rows."""
    if study.validation.is_random:
        splits = split_rows(cohort.y, cohort.groups, study.validation, study.seed)
    else:
        splits = create_structured_splits(cohort, study.validation)
    return [Split(split.train, split.test[~cohort.is_censored[split.test]], split.repeat) for split in splits]


def create_structured_splits(cohort: Cohort, validation: Validation) -> list[Split]:
    """Return the splits of `cohort` by site or by entry date, with censored rows among the test rows."""
    if validation.scheme == "temporal":
        entry = split_by_entry(cohort, validation.test_share)
        return [Split(np.flatnonzero(entry.is_earlier), np.flatnonzero(entry.is_later))]
    folds = assign_site_folds(cohort)
    tests = (np.flatnonzero(folds.fold_index == index) for index in range(len(folds.names)))
    # A participant, or a duplicate row, can appear in two sites.
    return [Split(np.flatnonzero(~np.isin(cohort.groups, cohort.groups[test])), test) for test in tests]


def split_rows(y: np.ndarray, groups: np.ndarray, validation: Validation, seed: int) -> list[Split]:
    """Return the splits of the random scheme `validation`, stratified by `y` and grouped by `groups`."""
    splits = []
    for repeat in range(validation.repeats):
        repeat_seed = int(np.random.SeedSequence([seed, repeat]).generate_state(1)[0])
        if validation.scheme == "hold_out":
            held_out = [_sample_hold_out_mask(y, groups, validation.test_share, repeat_seed)]
        else:
            fold = assign_stratified_group_folds(y, groups, validation.folds, repeat_seed)
            held_out = [fold == index for index in range(validation.folds)]
        splits += [Split(np.flatnonzero(~test), np.flatnonzero(test), repeat) for test in held_out]
    return splits


def create_inner_splits(
    train: np.ndarray, y: np.ndarray, groups: np.ndarray, fold_count: int, seed: int
) -> list[Split]:
    """Return `fold_count` splits of the rows `train`."""
    fold = assign_stratified_group_folds(y[train], groups[train], fold_count, seed)
    return [Split(train[fold != index], train[fold == index]) for index in range(fold_count)]


def count_required_inner_folds(training_event_count: float, fold_count: int) -> int:
    """Return how many of the `fold_count` inner folds are fitted for `training_event_count` events."""
    return min(fold_count, ceil(TARGET_INNER_EVENT_COUNT * fold_count / training_event_count))


def check_class_counts(cohort: Cohort, validation: Validation) -> None:
    """Raise `InputError` if either class of `cohort` is too small for `validation`."""
    if not validation.is_random:
        for split in create_structured_splits(cohort, validation):
            _check_split_classes(
                cohort, split.train, "training", _MIN_HELD_OUT_COUNT * validation.inner_folds, validation
            )
            _check_split_classes(cohort, split.test, "held-out", _MIN_HELD_OUT_COUNT, validation)
        return
    outer = validation.folds if validation.scheme == "k_fold" else ceil(_MIN_HELD_OUT_COUNT / validation.test_share)
    required_count = max(outer, ceil(_MIN_HELD_OUT_COUNT * validation.inner_folds / (1 - validation.held_out_fraction)))
    for value, preposition in ((1, "with"), (0, "without")):
        group_sizes = np.bincount(cohort.groups[(cohort.y == value) & ~cohort.is_censored])
        group_count = np.count_nonzero(group_sizes)
        # A few declared groups, such as centres, suffice if each outer and inner fold gets a large one.
        large_count = np.count_nonzero(group_sizes >= required_count) if cohort.mapping.group else 0
        training_count = large_count - ceil(large_count / outer)
        if validation.scheme == "k_fold" and large_count >= outer and training_count >= validation.inner_folds:
            continue
        if group_count < required_count <= cohort.count_subjects((cohort.y == value) & ~cohort.is_censored):
            raise InputError(
                f"The participants {preposition} the outcome form {group_count} groups, by the grouping column or as "
                f"duplicates, and this validation needs at least {required_count}. If the groups are centres, use "
                "as many folds as centres, or make that column the site and validate by site.",
                parameter=("validation.folds", "site", "validation.scheme"),
            )
        if group_count < required_count:
            raise InputError(
                f"The cohort has {group_count} participants {preposition} the outcome, and this validation "
                f"needs at least {required_count}. "
                "Use fewer folds, a larger test share or a larger cohort.",
                parameter="validation.folds",
            )


def _check_split_classes(cohort: Cohort, rows: np.ndarray, role: str, min_count: int, validation: Validation) -> None:
    rows = rows[~cohort.is_censored[rows]]
    for value, preposition in ((1, "with"), (0, "without")):
        if (group_count := len(np.unique(cohort.groups[rows[cohort.y[rows] == value]]))) < min_count:
            remedy = "Choose a shorter horizon" if cohort.is_censored.any() else "Use a larger cohort"
            raise InputError(
                f"In {validation.label}, a {role} set has {group_count} participants {preposition} the outcome and "
                f"needs at least {min_count}. {remedy} or another scheme.",
                parameter="validation.scheme",
            )


def _sample_hold_out_mask(y: np.ndarray, groups: np.ndarray, test_fraction: float, seed: int) -> np.ndarray:
    _, group_index, group_size = np.unique(groups, return_inverse=True, return_counts=True)
    has_event = np.bincount(group_index, weights=y) > 0
    order = np.random.default_rng(seed).permutation(len(group_size))
    held_out = np.zeros(len(group_size), dtype=bool)
    for stratum in (order[has_event[order]], order[~has_event[order]]):
        midpoints = np.cumsum(group_size[stratum]) - group_size[stratum] / 2
        held_out[stratum] = midpoints < test_fraction * group_size[stratum].sum()
    return held_out[group_index]
