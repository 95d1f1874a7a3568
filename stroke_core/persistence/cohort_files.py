"""A cohort's directory: its rows in Parquet and its description in JSON. Excluded columns are not stored."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.mapping import Mapping
from stroke_core.cohort.schema import Column, Outcome
from stroke_core.errors import Finding
from stroke_core.persistence.cohort_rows import decode_rows, encode_rows
from stroke_core.persistence.errors import translate_read_errors
from stroke_core.persistence.files import FileVersion, get_file_version
from stroke_core.persistence.migrations import read_document, write_document
from stroke_core.persistence.parquet import read_arrays, read_columns, release_buffers, write_table
from stroke_core.persistence.schema import DocumentCodec, Schemas, map_stored_keys

_DESCRIPTION_FILE, _OUTCOMES_FILE, _PREDICTORS_FILE = "cohort.json", "outcomes.parquet", "predictors.parquet"
_DAMAGED_MESSAGE = "The stored cohort is missing or damaged. Add it again from its file, with the same options."


@dataclass(frozen=True)
class CohortDescription:
    """The fields of `Cohort` that don't have a value for each row."""

    name: str
    columns: tuple[Column, ...]
    outcome: Outcome
    mapping: Mapping
    findings: tuple[Finding, ...]
    flow: tuple[tuple[str, int], ...]


COLUMN_SCHEMAS: Schemas = {
    Column: map_stored_keys(
        *("name", "role", "kind", "label", "unit", "levels", "spellings", "missing_codes", "limits", "concept"),
        *("bands", "reason", "missing"),
    ),
    Outcome: map_stored_keys("column", "label", "meaning", "horizon_years", "is_net_risk"),
}
_CODEC = DocumentCodec(
    CohortDescription,
    COLUMN_SCHEMAS
    | {
        CohortDescription: map_stored_keys("name", "columns", "outcome", "mapping", "findings", "flow"),
        Finding: map_stored_keys("code", "message", "column"),
        Mapping: None,
    },
)


def write_cohort(cohort: Cohort, directory: Path) -> None:
    """Store `cohort` in `directory`, replacing each file that is there."""
    write_table(directory / _OUTCOMES_FILE, pa.table(encode_rows(cohort)))
    write_table(directory / _PREDICTORS_FILE, pa.Table.from_pandas(cohort.frame, preserve_index=False))
    write_document(directory / _DESCRIPTION_FILE, _encode_description(cohort))
    release_buffers()


def read_cohort(directory: Path) -> Cohort:
    """Read the cohort in `directory`."""
    description = read_cohort_description(directory)
    with translate_read_errors(_DAMAGED_MESSAGE):
        columns = read_arrays(directory / _OUTCOMES_FILE)
        arrays = decode_rows(columns, description.outcome, description.mapping, description.findings)
        frame = _read_predictors(directory, description.columns)
    return Cohort(frame=frame, **vars(description), **arrays)


def read_cohort_description(directory: Path) -> CohortDescription:
    """Read the cohort's description, without its rows."""
    with translate_read_errors(_DAMAGED_MESSAGE):
        return _CODEC.decode(read_document("cohort", directory / _DESCRIPTION_FILE))


def write_cohort_name(directory: Path, name: str) -> None:
    """Change the name in the stored description."""
    write_document(directory / _DESCRIPTION_FILE, _CODEC.encode(replace(read_cohort_description(directory), name=name)))


def get_cohort_version(directory: Path) -> tuple[FileVersion | None, ...]:
    """Return a cache key that changes when any file of the cohort changes."""
    return tuple(get_file_version(directory / name) for name in (_DESCRIPTION_FILE, _OUTCOMES_FILE, _PREDICTORS_FILE))


def hash_cohort(cohort: Cohort, owner: str) -> str:
    """Return a hash of `owner` and the stored content of `cohort`, apart from the text of its findings and flow."""
    description = _encode_description(cohort)
    identity = [owner, *(description[key] for key in ("name", "columns", "outcome", "mapping")), cohort.fingerprint]
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode())
    for key, values in sorted(encode_rows(cohort).items()):
        content = json.dumps(values.tolist()).encode() if values.dtype.hasobject else values.tobytes()
        digest.update(key.encode() + content)
    return digest.hexdigest()


def matches_remaining_files(cohort: Cohort, directory: Path) -> bool:
    """Return whether at least two of the three files in `directory` are readable, and all those agree with `cohort`."""

    def matches_description() -> bool:
        stored = read_cohort_description(directory)
        names = [column.name for column in stored.columns if column.role == "predictor"]
        return stored.outcome == cohort.outcome and names == list(cohort.frame.columns)

    def matches_outcomes() -> bool:
        return np.array_equal(read_arrays(directory / _OUTCOMES_FILE)["y"], cohort.y)

    def matches_predictors() -> bool:
        return _read_predictors(directory, cohort.columns).equals(cohort.frame)

    matches = []
    for check in (matches_description, matches_outcomes, matches_predictors):
        with suppress(OSError, ValueError, KeyError):
            matches.append(check())
    return len(matches) >= 2 and all(matches)


def _read_predictors(directory: Path, columns: tuple[Column, ...]) -> pd.DataFrame:
    levels = {column.name: column.levels for column in columns if column.role == "predictor"}
    values = {
        name: pd.Categorical(array.to_pandas(), categories=list(levels[name]))
        if levels[name]
        else np.array(array, dtype=float)
        for name, array in read_columns(directory / _PREDICTORS_FILE)
        if name in levels
    }
    return pd.DataFrame({name: values[name] for name in levels}, copy=False)


def _encode_description(cohort: Cohort) -> dict[str, Any]:
    values = {field.name: getattr(cohort, field.name) for field in fields(CohortDescription)}
    return _CODEC.encode(CohortDescription(**values))
