"""Participants, sites, and the groups of rows that stay on one side of every split."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from stroke_core.cohort.cohort import count_unique
from stroke_core.errors import InputError
from stroke_core.ingestion.column_names import is_cluster_name, is_subject_id_name
from stroke_core.io.normalization import create_natural_sort_key, normalize_value
from stroke_core.io.raw_column import RawColumn

_MAX_SMALL_GROUP_FRACTION = 0.005
_MAX_MEAN_ROWS_PER_SUBJECT = 20
_MIN_MEAN_CENTRE_SIZE = 20
_EXACT_INTEGER = r"^\+?0*\d{1,15}(\.0*|,0{1,2})?$"  # longer ones lose digits as floats


def hash_identifiers(ids: RawColumn) -> np.ndarray:
    """Return a hash of each row's identifier, or 0 where it is missing. 7, 7.0 and "007" have the same hash."""
    hashes = pd.util.hash_array(ids.numbers) + np.uint64(1)  # zero hashes to zero
    if ids.distinct.type != "double":
        is_exact = np.asarray(pc.match_substring_regex(ids.text, _EXACT_INTEGER))
        words = np.array(list(map(normalize_value, ids.text.filter(pa.array(~is_exact)).to_pylist())), dtype=object)
        hashes[~is_exact] = pd.util.hash_array(words)
    return np.where(ids.is_missing, np.uint64(0), hashes)[ids.codes]


def assign_subject_ids(hashes: np.ndarray) -> np.ndarray:
    """Return consecutive integers for `hashes`. Each row without an identifier is a separate participant."""
    same = pd.factorize(hashes)[0]
    return pd.factorize(np.where(hashes == 0, len(same) + np.arange(len(same)), same))[0]


def is_cluster_column(name: str, ids: np.ndarray) -> bool:
    """Return whether the group column `name`, with the values `ids`, identifies centres or families."""
    has_large_groups = len(ids) > _MAX_MEAN_ROWS_PER_SUBJECT * (ids.max() + 1)
    return is_cluster_name(name) or (has_large_groups and not is_subject_id_name(name))


def merge_duplicates(groups: np.ndarray, subject_ids: np.ndarray, frame: pd.DataFrame) -> np.ndarray:
    """Return `groups`, merged where they share identical rows of `frame`.

    Groups as large as centres stay apart: they contain their own copies, and chance duplicates would merge them all.
    """
    if count_unique(subject_ids) > _MIN_MEAN_CENTRE_SIZE * count_unique(groups):
        return groups
    return merge_groups(groups, _assign_duplicate_groups(frame)).astype(np.int64)


def _assign_duplicate_groups(frame: pd.DataFrame) -> np.ndarray:
    """Return the same integer for rows of `frame` that are identical.

    Rows stay separate where a few coarse columns explain a large identical set by chance.
    """
    row_count = len(frame)
    patterns = pd.factorize(pd.util.hash_pandas_object(frame, index=False).to_numpy())[0]
    sizes = np.bincount(patterns)[patterns]
    large = sizes > max(1, _MAX_SMALL_GROUP_FRACTION * row_count)
    if not large.any():
        return patterns
    expected = np.full(large.sum(), float(row_count))
    for _, values in frame.items():
        codes = pd.factorize(values, use_na_sentinel=False)[0]
        expected *= np.bincount(codes)[codes[large]] / row_count
    # A set's own rows make its values common, so it is measured against its size.
    is_coincidental = np.zeros(row_count, dtype=bool)
    is_coincidental[large] = expected > 0.02 * sizes[large]
    return pd.factorize(np.where(is_coincidental, row_count + np.arange(row_count), patterns))[0]


def merge_groups(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return groups in which rows that share a group in `first` or in `second` are together."""
    row_count = len(first)
    if first.max() == row_count - 1 or second.max() == row_count - 1:
        return second if first.max() == row_count - 1 else first
    from scipy.sparse import coo_array, csgraph  # slow to import, and seldom needed

    links = coo_array((np.ones(row_count), (first, second + row_count)), shape=(2 * row_count, 2 * row_count))
    return pd.factorize(csgraph.connected_components(links, directed=False)[1][first])[0]


def encode_sites(raw: RawColumn) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return each row's site index, and the site names. Rows without a site form the site "Unknown"."""
    names_by_key: dict[str, str] = {}
    names = [
        "Unknown" if is_missing else names_by_key.setdefault(key, raw.labels.get(key, key if is_number else text))
        for key, text, is_number, is_missing in zip(
            raw.keys, raw.text.to_pylist(), raw.is_number, raw.is_missing, strict=True
        )
    ]
    site_names = sorted(set(names), key=create_natural_sort_key)
    if len(site_names) > max(len(raw.codes) / 2, 2):
        raise InputError(
            f"The site column '{raw.name}' has {len(site_names):,} values in {len(raw.codes):,} rows; expected the "
            "name or code of a centre that many participants share.",
            parameter="site",
        )
    return pd.Index(site_names).get_indexer(pd.Index(names))[raw.codes].astype(np.int64), tuple(site_names)
