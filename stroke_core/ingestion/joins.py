"""Matching the rows of two tables by the participant's identifier."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from stroke_core.cohort.questions import Candidate, Question
from stroke_core.errors import Finding, InputError
from stroke_core.formatting import format_count, format_quoted
from stroke_core.ingestion.column_names import is_identifier_name, is_subject_id_name
from stroke_core.ingestion.grouping import hash_identifiers
from stroke_core.io.raw_table import RawTable, check_size

_MAX_SCANNED_COLUMNS = 100


def hash_column(table: RawTable, name: str) -> np.ndarray:
    """Return a hash of each row's identifier in the column `name`, or 0 where it is missing."""
    return hash_identifiers(table.get_identifiers(name))


def has_unique_values(hashes: np.ndarray) -> bool:
    return pd.Index(hashes[hashes != 0]).is_unique


def compute_overlap(hashes: np.ndarray, other_hashes: np.ndarray) -> float:
    """Return the fraction of the distinct identifiers of `other_hashes` that occur in `hashes`."""
    distinct = pd.Index(pd.unique(other_hashes[other_hashes != 0]))
    return float(distinct.isin(hashes).mean()) if len(distinct) else 0.0


def find_join_column(table: RawTable, subject: str, other: RawTable, join_on: Sequence[str]) -> str:
    """Return the column of `other` that holds the same identifier as the column `subject` of `table`.

    The first of `join_on` that `other` has decides. Otherwise the name must identify a participant and the values
    must overlap; where that leaves no column or several, raise Question.
    """
    if declared := next(filter(None, map(other.find_column, join_on)), None):
        return declared
    hashes, same_name = hash_column(table, subject), other.find_column(subject)

    def is_overlapping(name: str) -> bool:
        other_hashes = hash_column(other, name)
        return max(compute_overlap(hashes, other_hashes), compute_overlap(other_hashes, hashes)) >= 0.5

    renamed = [name for name in other.columns if is_subject_id_name(name) and not table.find_column(name)]
    names = [*filter(None, [same_name]), *filter(is_overlapping, renamed)]
    if len(names) == 1:
        return names[0]
    names = names or sorted(
        filter(is_overlapping, list(other.columns)[:_MAX_SCANNED_COLUMNS]),
        key=lambda name: not is_identifier_name(name),
    )
    if not names:
        raise _create_mismatch_error(table, subject, other)
    raise Question(
        f"Which column of '{other.name}' holds the identifier that '{table.name}' calls '{subject}'?",
        ["join_on"],
        [Candidate(name, [*join_on, name]) for name in names],
    )


def match_rows(table: RawTable, subject: str, other: RawTable, join_on: Sequence[str]) -> np.ndarray:
    """Return, for each row of `other`, the index of the first row of `table` with its identifier, or -1."""
    other_hashes = hash_column(other, find_join_column(table, subject, other, join_on))
    rows = _find_first_rows(hash_column(table, subject), other_hashes)
    if (rows < 0).all():
        raise _create_mismatch_error(table, subject, other)
    return rows


def join_table(table: RawTable, subject: str, other: RawTable, join_on: Sequence[str]) -> RawTable:
    """Return `table` with the columns of `other`, which has at most one row for each participant (a left join)."""
    key = find_join_column(table, subject, other, join_on)
    hashes, other_hashes = hash_column(table, subject), hash_column(other, key)
    if not has_unique_values(other_hashes):
        raise InputError(
            f"'{other.name}' has several rows for one '{key}', so its columns can't be joined. Use it as the events "
            "table or as the main table, or keep one row for each participant.",
            parameter="events",
        )
    rows = _find_first_rows(other_hashes, hashes)
    if (rows < 0).all():
        raise _create_mismatch_error(table, subject, other)
    check_size(row_count=len(rows), column_count=len(table.columns) + len(other.columns) - 1)
    indices = pa.array(rows, mask=rows < 0)
    columns, names = dict(table.columns), {}
    for name, array in other.columns.items():
        existing = table.find_column(name)
        if name != key and not (existing and _has_same_values(table, existing, other, name, rows)):
            names[name] = f"{name} ({other.name})" if existing else name
            columns[names[name]] = array.take(indices)
    message = f"'{other.name}' is joined on '{key}', and has values for {(rows >= 0).sum():,} of {len(rows):,} rows."
    if unmatched_count := len(other_hashes) - len(np.unique(rows[rows >= 0])):
        message += f" {format_count(unmatched_count, 'row')} of it matched nobody in '{table.name}'."
    if renamed := [new for name, new in names.items() if new != name]:
        message += f" Columns whose values differ between the tables are kept twice: {format_quoted(renamed)}."
    return replace(
        table,
        columns=columns,
        labels=table.labels | {new: other.labels[name] for name, new in names.items() if name in other.labels},
        value_labels=table.value_labels | {new: other.value_labels.get(name, {}) for name, new in names.items()},
        decimal=table.decimal if other.decimal in (None, table.decimal) else None if table.decimal else other.decimal,
        findings=tuple(dict.fromkeys((*table.findings, *other.findings, Finding("joined_table", message)))),
    )


def _find_first_rows(hashes: np.ndarray, requested_hashes: np.ndarray) -> np.ndarray:
    distinct, first_rows = np.unique(hashes, return_index=True)
    indices = pd.Index(distinct).get_indexer(pd.Index(requested_hashes))
    return np.where((indices < 0) | (requested_hashes == 0), -1, first_rows[indices])


def _has_same_values(table: RawTable, name: str, other: RawTable, other_name: str, rows: np.ndarray) -> bool:
    hashes, other_hashes = hash_column(table, name)[rows >= 0], hash_column(other, other_name)[rows[rows >= 0]]
    return bool(((hashes == other_hashes) | (other_hashes == 0)).all())


def _create_mismatch_error(table: RawTable, subject: str, other: RawTable) -> InputError:
    return InputError(
        f"No '{subject}' of '{table.name}' occurs in '{other.name}'. Check that the files belong together, or name "
        "the identifier's column in each.",
        parameter="join_on",
    )
