"""Stratified splits and samples of rows."""

import numpy as np

from stroke_core.errors import InputError

_MAX_GREEDY_GROUPS = 2_000


def assign_stratified_group_folds(y: np.ndarray, groups: np.ndarray, fold_count: int, seed: int) -> np.ndarray:
    """Return each row's fold index below `fold_count`, stratified by `y` and keeping each of `groups` in one fold."""
    _, group_of_row = np.unique(groups, return_inverse=True)
    sizes = np.bincount(group_of_row)
    if len(sizes) < fold_count:
        raise InputError(f"{fold_count} folds need at least {fold_count} people or groups; there are {len(sizes)}.")
    events = np.bincount(group_of_row, weights=y)
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(sizes))
    order = order[np.lexsort((-sizes[order], -events[order]))]

    # Small groups are assigned round-robin; the largest are assigned greedily to the least loaded fold.
    largest = np.argsort(-sizes[order], kind="stable")[:_MAX_GREEDY_GROUPS]
    is_greedy = np.zeros(len(order), dtype=bool)
    is_greedy[largest] = sizes[order[largest]] > 1
    round_robin_groups, greedy_groups = order[~is_greedy], order[is_greedy]
    fold_of_group = np.empty(len(sizes), dtype=np.intp)
    fold_of_group[round_robin_groups] = np.arange(len(round_robin_groups)) % fold_count

    class_fractions = np.column_stack([events, sizes - events])
    class_fractions /= np.maximum(class_fractions.sum(axis=0), 1)
    fold_fractions = np.zeros((fold_count, 2))
    np.add.at(fold_fractions, fold_of_group[round_robin_groups], class_fractions[round_robin_groups])
    for group in greedy_groups:
        # Events come first, so that no fold is left without one while another has two groups with them.
        fold_load = fold_fractions[:, 0] if events[group] else fold_fractions[:, 1]
        fold = np.lexsort((fold_fractions.sum(axis=1), fold_load))[0]
        fold_of_group[group] = fold
        fold_fractions[fold] += class_fractions[group]
    return fold_of_group[group_of_row]


def draw_stratified_sample(y: np.ndarray, max_rows: int, seed: int | None) -> np.ndarray:
    """Return the ascending indices of about `max_rows` rows, stratified by `y`, or of all rows if there are fewer."""
    if len(y) <= max_rows:
        return np.arange(len(y))
    rng = np.random.default_rng(seed)
    classes = [np.flatnonzero(y == label) for label in np.unique(y)]
    drawn = [rng.choice(rows, max(1, round(len(rows) * max_rows / len(y))), replace=False) for rows in classes]
    return np.sort(np.concatenate(drawn))
