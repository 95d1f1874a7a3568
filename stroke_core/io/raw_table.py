"""A table of unparsed values, and the limits on its size."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from stroke_core.errors import Finding, InputError
from stroke_core.formatting import format_quoted
from stroke_core.io.raw_column import DATE_PATTERN, RawColumn, infer_decimal_mark

MAX_ROWS = 2_000_000
MAX_COLUMNS = 5_000
MAX_BYTES = 500 * 2**20
MAX_CELLS = 150_000_000
_BINARY_TYPE_CHECKS = (
    pa.types.is_binary,
    pa.types.is_large_binary,
    pa.types.is_fixed_size_binary,
    pa.types.is_binary_view,
)


def check_size(*, row_count: int = 0, column_count: int = 0, cell_count: int = 0, byte_count: int = 0) -> None:
    """Raise InputError if a count exceeds its limit."""
    if byte_count > MAX_BYTES:
        raise InputError(
            f"The file is too large: it holds more than the limit of {MAX_BYTES // 2**20} MB when unpacked. "
            "Keep only the rows and columns that you need."
        )
    for count, limit, noun in (
        (row_count, MAX_ROWS, "rows"),
        (column_count, MAX_COLUMNS, "columns"),
        (cell_count or row_count * column_count, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(
                f"The file is too large: it has {count:,} {noun}, and the limit is {limit:,}. "
                "Keep only the rows and columns that you need."
            )


@lru_cache(maxsize=16_384)
def normalize_name(name: str) -> str:
    """Return `name` without letter case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def format_row_numbers(rows: Sequence[int] | np.ndarray, max_count: int = 5) -> str:
    listed = ", ".join(str(row) for row in rows[:max_count])
    return f"row{'s' if len(rows) > 1 else ''} {listed}{', …' if len(rows) > max_count else ''}"


@dataclass(frozen=True, eq=False)
class RawTable:
    columns: dict[str, pa.ChunkedArray]  # text, or float64 where the format has numbers
    row_numbers: np.ndarray  # each row's number as a spreadsheet would show it
    name: str = "The table"
    file_name: str = ""  # differs from `name` if the file holds several tables
    labels: dict[str, str] = field(default_factory=dict)
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)
    sheets: tuple[str, ...] = ()
    sheet: str | None = None
    decimal: str | None = None
    findings: tuple[Finding, ...] = ()
    missing_codes: tuple[str, ...] = ()  # declared for every column
    column_missing_codes: dict[str, tuple[str, ...]] = field(default_factory=dict)

    @cached_property
    def _by_normalized_name(self) -> dict[str, str]:
        return {normalize_name(name): name for name in reversed(self.columns)}

    def find_column(self, name: str | None) -> str | None:
        """Return the table's spelling of the column `name`, ignoring letter case and punctuation."""
        if not name:
            return None
        return name if name in self.columns else self._by_normalized_name.get(normalize_name(name) or "?")

    def require_column(self, name: str, purpose: str, parameter: str | None = None) -> str:
        """As `find_column`, but raise InputError for `parameter`. `purpose` completes "has no column 'name' …"."""
        if column_name := self.find_column(name):
            return column_name
        close = get_close_matches(normalize_name(name), self._by_normalized_name, n=1)
        hint = (
            f"Did you mean '{self._by_normalized_name[close[0]]}'?"
            if close
            else f"It has {format_quoted(self.columns, 15)}."
        )
        message = f"'{self.name}' has no column '{name}' {purpose}. {hint}"
        if not close and not name.isascii() and not all(map(str.isascii, self.columns)):
            raise InputError(f"{message} If those names are garbled, name the file's encoding.", parameter="encoding")
        raise InputError(message, parameter=parameter)

    def has_date_sample(self, name: str) -> bool:
        """Return whether the first rows of the column `name` hold a date. This is cheaper than `get_column`."""
        array = self.columns[name]
        return array.type == pa.string() and bool(pc.any(pc.match_substring_regex(array[:500], DATE_PATTERN)).as_py())

    def get_column(self, name: str) -> RawColumn:
        """Return the column `name`, in which the declared missing-value codes are missing."""
        raw = RawColumn.from_array(name, self.columns[name], self.decimal, self.value_labels.get(name, {}))
        return raw.configure(self.column_missing_codes.get(name, ()) + self.missing_codes)

    def get_identifiers(self, name: str) -> RawColumn:
        """Return the column `name` without the table-wide missing-value codes, since 9 is a valid identifier."""
        return self.get_column(name).configure(self.column_missing_codes.get(name, ()))

    def filter_rows(self, is_kept: np.ndarray) -> RawTable:
        if is_kept.all():
            return self
        mask = pa.array(is_kept)
        return replace(
            self,
            columns={name: array.filter(mask) for name, array in self.columns.items()},
            row_numbers=self.row_numbers[is_kept],
        )

    def add_findings(self, findings: Iterable[Finding]) -> RawTable:
        return replace(self, findings=(*self.findings, *findings))

    def to_frame(self) -> pd.DataFrame:
        return pa.table(self.columns).to_pandas()


def create_table(
    names: Sequence[str], arrays: Sequence[pa.Array | pa.ChunkedArray], row_numbers: np.ndarray
) -> RawTable:
    """Return a table of `arrays`, cast to string or float64, whose `names` are made unique."""
    check_size(row_count=len(row_numbers), column_count=len(names))
    columns: dict[str, pa.ChunkedArray] = {}
    repeated = []
    for column_number, (raw_name, array) in enumerate(zip(names, arrays, strict=True), start=1):
        name = (
            " ".join(raw_name.replace("\ufeff", "").replace("\u200b", "").split()) or f"Unnamed column {column_number}"
        )
        if name in columns:
            repeated.append(name)
        while name in columns:
            name = f"{name} (column {column_number})"
        columns[name] = _cast_to_string_or_float(array)
    findings = tuple(
        Finding("repeated_name", f"More than one column is named '{name}'. The name refers to the first.", name)
        for name in dict.fromkeys(repeated)
    )
    samples = [array[:200].combine_chunks() for array in columns.values() if array.type == pa.string()]
    decimal = infer_decimal_mark(pa.concat_arrays(samples).unique()) if samples else None
    return RawTable(columns, row_numbers, decimal=decimal, findings=findings)


def convert_frame(frame: pd.DataFrame) -> RawTable:
    """Return the table of `frame`, without its index."""
    check_size(row_count=len(frame), column_count=frame.shape[1])
    arrays = []
    for _, values in frame.items():
        if not pd.api.types.is_numeric_dtype(values):
            values = values.astype("string")
        arrays.append(pa.array(values, from_pandas=True))
    return create_table([str(name) for name in frame.columns], arrays, np.arange(len(frame)) + 1)


def _cast_to_string_or_float(array: pa.Array | pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(array.type):
        array = array.cast(array.type.value_type)
    if isinstance(array.type, pa.BaseExtensionType):  # such as UUID
        array = array.cast(array.type.storage_type)
    if pa.types.is_nested(array.type):
        array = pa.nulls(len(array))
    if any(is_type(array.type) for is_type in _BINARY_TYPE_CHECKS):
        array = pa.array([None if value is None else _format_bytes(value) for value in array.to_pylist()], pa.string())
    if array.type == pa.float32():
        array = array.cast(pa.string()).cast(pa.float64())  # 36.6 stays 36.6
    # Integers become text, which keeps every digit of a long identifier.
    array = array.cast(pa.float64() if pa.types.is_floating(array.type) else pa.string())
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])


def _format_bytes(value: bytes) -> str:
    """Some writers store text as binary. Anything else becomes hexadecimal, which still identifies a row."""
    text = value.decode(errors="replace")
    return text if text.isprintable() and "\ufffd" not in text else f"#{value.hex()}"
