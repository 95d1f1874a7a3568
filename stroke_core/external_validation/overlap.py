"""Detection of the participants of a validation cohort who were in the training data."""

from typing import NamedTuple

import numpy as np
import pandas as pd

_MAX_COLUMN_COUNT = 20
_MAX_FALSE_MATCH_RATE = 0.002  # of rows; excluding this few false matches is harmless
_SIGNIFICANCE_FACTOR = 3
_MARGIN_ROWS = 10  # rows
_MIN_PAIR_COUNT, _MAX_PAIR_COUNT = 30, 2000
_MIN_RANK_CORRELATION = 0.4  # a rank correlation


class Overlap(NamedTuple):
    is_shared: np.ndarray  # for each row of the validation cohort
    is_conclusive: bool  # False where chance alone explains the matches, so that an overlap cannot be excluded
    false_match_count: int = 0  # the estimated number of false matches
    used_identifiers: bool = False  # so that participants who were measured again are found too


def match_identifiers(
    training_ids: np.ndarray, validation_ids: np.ndarray, training: np.ndarray, validation: np.ndarray
) -> np.ndarray | None:
    """Return which `validation_ids` are among `training_ids`, or None if the cohorts only share a numbering scheme.

    One participant's values in `training` and `validation` are correlated, and different participants' are not. Two
    columns must show this, since two files that were sorted before being numbered agree in one.
    """
    unique_ids, first_rows = np.unique(training_ids, return_index=True)
    indices = pd.Index(unique_ids).get_indexer(validation_ids)
    matched = (indices >= 0) & (validation_ids != 0)
    pairs = np.flatnonzero(matched)[np.unique(indices[matched], return_index=True)[1]]
    if len(pairs) < _MIN_PAIR_COUNT:  # too few to test, and excluding them costs little
        return matched
    pairs = np.random.default_rng(0).permutation(pairs)[:_MAX_PAIR_COUNT]
    before, after = pd.DataFrame(training[first_rows[indices[pairs]]]).rank(), pd.DataFrame(validation[pairs]).rank()
    counts = (before.notna() & after.notna()).sum()
    varies = (before.std() > 0) & (after.std() > 0) & (counts > 2)
    correlations = before.loc[:, varies].corrwith(after.loc[:, varies])
    is_correlated = (correlations > _MIN_RANK_CORRELATION) & (
        correlations * np.sqrt(counts[varies]) > _SIGNIFICANCE_FACTOR
    )
    return matched if is_correlated.sum() >= 2 else None


def match_values(training: np.ndarray, validation: np.ndarray) -> Overlap:
    """Match rows of `validation` that equal a row of `training` in all columns, or in all but one.

    False matches are estimated by permuting the column with the most distinct values.
    """
    row_count = len(validation)
    key_columns = np.argsort([-len(pd.unique(values[:5000])) for values in training.T], kind="stable")[
        :_MAX_COLUMN_COUNT
    ]
    if len(key_columns) < 2:
        return Overlap(np.zeros(row_count, dtype=bool), False)
    training_hashes, validation_hashes = _hash_cells(training[:, key_columns]), _hash_cells(validation[:, key_columns])
    training_keys, validation_keys, shuffle = (
        training_hashes.sum(axis=0),
        validation_hashes.sum(axis=0),
        np.random.default_rng(0).permutation(row_count),
    )

    def match_rows(without: int | None) -> tuple[np.ndarray, int]:
        known = pd.Index(pd.unique(training_keys if without is None else training_keys - training_hashes[without]))
        keys, mixed = (
            validation_keys if without is None else validation_keys - validation_hashes[without],
            validation_hashes[int(without == 0)],
        )
        return known.get_indexer(keys) >= 0, int(np.sum(known.get_indexer(keys - mixed + mixed[shuffle]) >= 0))

    def count_excess_matches(match_result: tuple[np.ndarray, int]) -> int:
        return int(match_result[0].sum()) - _SIGNIFICANCE_FACTOR * match_result[1]

    exact, loose = match_rows(None), max(map(match_rows, range(len(key_columns))), key=count_excess_matches)
    shared, false_match_count = (
        loose
        if count_excess_matches(loose)
        > max(count_excess_matches(exact), 0) + _MARGIN_ROWS + _MAX_FALSE_MATCH_RATE * row_count
        else exact
    )
    match_count = int(shared.sum())
    nearly_all = 10 * (row_count - match_count) < row_count - false_match_count - _MARGIN_ROWS
    if (
        false_match_count <= _MAX_FALSE_MATCH_RATE * row_count
        or match_count > _SIGNIFICANCE_FACTOR * false_match_count + _MARGIN_ROWS
        or nearly_all
    ):
        return Overlap(shared, True, min(false_match_count, match_count))
    return Overlap(np.zeros(row_count, dtype=bool), False, match_count)


def _hash_cells(X: np.ndarray) -> np.ndarray:
    """Return one row of hashes for each column. Their sum identifies a row, and a column can be subtracted from it."""
    # Single precision ignores the last digits that a file format or a unit conversion changes.
    bits = (np.nan_to_num(X.T, nan=np.inf).astype(np.float32) + np.float32(0)).view(np.uint32).astype(np.uint64)
    bits += np.arange(len(bits), dtype=np.uint64)[:, None] << np.uint64(32)
    return pd.util.hash_array(bits.ravel()).reshape(bits.shape)
