"""A cohort's predictors as the inputs of a model or a score."""

from collections.abc import Sequence

import numpy as np

from stroke_core.clinic.clinical_rules import look_up
from stroke_core.clinic.column_mapping import ColumnMapping, ColumnMappings, SourceColumn, SourceColumns
from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.schema import Column
from stroke_core.io.normalization import normalize_value

_MAX_CODE_COUNT = 20
_SAMPLE_ROW_COUNT = 1000


def list_cohort_sources(cohort: Cohort) -> SourceColumns:
    """Return the predictors of `cohort` as source columns."""
    return {
        column.name: _describe_source(column, values)
        for column, values in zip(cohort.predictors, cohort.X.T, strict=True)
    }


def encode_cohort(columns: Sequence[Column], mappings: ColumnMappings, cohort: Cohort) -> np.ndarray:
    """Return `cohort` as encoded rows of the inputs `columns`. An input without a mapping is missing."""
    indices = {source.name: index for index, source in enumerate(cohort.predictors)}
    X = np.full((len(cohort.y), len(columns)), np.nan)
    for index, column in enumerate(columns):
        if mapping := mappings.get(column.name):
            source_index = indices[mapping.source.name]
            X[:, index] = _encode_column(column, mapping, cohort.predictors[source_index], cohort.X[:, source_index])
    return X


def _describe_source(column: Column, values: np.ndarray) -> SourceColumn:
    codes: tuple[str, ...] = ()
    has_few_values = bool(column.levels) or len(np.unique(values[:_SAMPLE_ROW_COUNT])) <= _MAX_CODE_COUNT
    if has_few_values and not column.levels:
        codes = tuple(f"{code:.12g}" for code in np.unique(values[~np.isnan(values)]))
    return SourceColumn(
        column.name,
        column.label,
        column.concept,
        column.unit,
        values=column.levels or codes,
        # A model's name for a level may be the file's own spelling, which the cohort has replaced.
        aliases={level: normalize_value(text) for text, level in column.spellings.items() if not text.isdigit()},
        can_supply_numbers=not np.isnan(_parse_numeric_levels(column)).any(),
        can_supply_levels=has_few_values,
    )


def _encode_column(column: Column, mapping: ColumnMapping, source: Column, values: np.ndarray) -> np.ndarray:
    if not column.levels:
        return mapping.convert(column, look_up(_parse_numeric_levels(source), values) if source.levels else values)
    if not source.levels:
        values = np.where(np.isnan(values), np.nan, np.searchsorted(np.unique(values), values))
    levels = (mapping.levels.get(value) for value in mapping.source.values)
    return look_up([column.levels.index(level) if level else np.nan for level in levels], values)


def _parse_numeric_levels(source: Column) -> np.ndarray:
    """Return the levels of `source` as numbers, or NaN. A numeric column with few values may be categorical."""
    return np.array([float(level) if level.replace(".", "", 1).isdecimal() else np.nan for level in source.levels])
