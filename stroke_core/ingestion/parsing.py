"""Parsing raw values by a column schema."""

from dataclasses import dataclass

import numpy as np

from stroke_core.cohort.schema import Column
from stroke_core.formatting import format_quoted
from stroke_core.io.normalization import build_level_lookup, normalize_value
from stroke_core.io.raw_column import RawColumn


@dataclass(frozen=True, eq=False)
class ParsedColumn:
    """Each array has one entry for each distinct value of `raw`."""

    raw: RawColumn
    values: np.ndarray  # encoded; NaN if missing, invalid or out of range
    is_invalid: np.ndarray
    is_out_of_range: np.ndarray


def parse_column(raw: RawColumn, column: Column) -> ParsedColumn:
    """Encode `raw` by the schema `column`."""
    raw = raw.configure(column.missing_codes, column.unit)
    is_out_of_range = np.zeros(len(raw.distinct), dtype=bool)
    if column.levels:
        index_by_level = {level: index for index, level in enumerate(column.levels)}
        level_by_key = build_level_lookup(column.levels, column.spellings)
        lookup = {key: index_by_level.get(level, np.nan) for key, level in level_by_key.items()}
        values = np.array(
            [lookup.get(key, lookup.get(normalize_value(raw.labels.get(key, key)), np.nan)) for key in raw.keys], float
        )
        values[raw.is_missing] = np.nan
        return ParsedColumn(raw, values, np.isnan(values) & ~raw.is_missing_if_numeric, is_out_of_range)
    values = np.where(raw.is_number, raw.numbers, raw.bounds)
    is_invalid = np.isnan(values) & ~raw.is_missing_if_numeric
    if column.bands:
        top, factor, offset = column.bands
        values = np.where(values <= top, values * factor + offset, values)
    if column.limits:
        is_out_of_range = (values < column.limits[0]) | (values > column.limits[1])
    return ParsedColumn(raw, np.where(is_out_of_range, np.nan, values), is_invalid, is_out_of_range)


def parse_rows(raw: RawColumn, column: Column) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's value of `raw`, encoded by `column`, and its error or "". A value with an error is NaN."""
    parsed = parse_column(raw, column)
    errors, messages = np.full(len(parsed.values), "", dtype=object), _describe_errors(parsed, column)
    errors[list(messages)] = list(messages.values())
    return np.where(errors == "", parsed.values, np.nan)[raw.codes], errors[raw.codes]


def _describe_errors(parsed: ParsedColumn, column: Column) -> dict[int, str]:
    """Return a message for each distinct value that has an error, by its index."""
    raw, messages = parsed.raw, {}
    is_ambiguous = np.zeros_like(parsed.is_invalid) if column.levels else raw.is_ambiguous
    for index in np.flatnonzero(parsed.is_invalid | parsed.is_out_of_range | is_ambiguous):
        if is_ambiguous[index]:
            cause = "could have a decimal comma or a thousands comma"
        elif column.limits and parsed.is_out_of_range[index]:
            cause = f"is outside {column.limits[0]:g}–{column.limits[1]:g} {column.unit}".strip()
        elif column.levels:
            cause = f"is none of {format_quoted(column.levels)}"
        elif raw.is_date[index]:
            cause = "is a date, which a spreadsheet may have made of a number"
        else:
            cause = "is not a number"
        messages[int(index)] = f"{raw.name}: {format_quoted([raw.text[index].as_py()])} {cause}."
    return messages
