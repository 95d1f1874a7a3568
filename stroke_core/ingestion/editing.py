"""Applying changed options to a cohort without its file, as far as its stored values allow."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.mapping import ColumnOptions, Mapping
from stroke_core.cohort.sample_size import report_sample_size
from stroke_core.cohort.schema import Column, decode
from stroke_core.errors import InputError
from stroke_core.formatting import format_quoted
from stroke_core.ingestion.column_names import infer_concept
from stroke_core.ingestion.column_selection import USER_EXCLUSION, ColumnSelection
from stroke_core.ingestion.grouping import merge_duplicates
from stroke_core.ingestion.loading import change_horizon
from stroke_core.ingestion.quality_checks import CheckedColumn
from stroke_core.ingestion.schema_inference import check_declared_unit, infer_column
from stroke_core.ingestion.value_checks import report_informative_missingness
from stroke_core.io.normalization import build_level_lookup, normalize_value
from stroke_core.io.raw_column import RawColumn
from stroke_core.io.raw_table import RawTable

_EDITABLE_KEYS = {"horizon", "exclude", "columns"}
_EDITABLE_COLUMN_KEYS = {"label", "unit", "concept", "missing_codes"}
_RECOMPUTED_CODES = ("gaps_tied_to_outcome", "small_sample", "too_few_strokes")


class FileRequiredError(InputError):
    """The change needs values that were not stored with the cohort."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"{reason} Add the cohort's file again.")


def apply_mapping(cohort: Cohort, mapping: Mapping) -> Cohort:
    """Return `cohort` with `mapping`, which may differ from its own in horizon, exclusions, labels, units and codes.

    Raises:
        FileRequiredError: If the result would need the cohort's file, as restoring an excluded column does.
    """
    if restored := _list_restored_columns(cohort, mapping):
        raise FileRequiredError(f"Excluded columns are not stored, and so {format_quoted(restored)} can't be restored.")
    keys = _list_changed_keys(cohort.mapping, mapping) - _EDITABLE_KEYS
    if cohort.mapping.horizon and not mapping.horizon:
        keys.add("horizon")
    if keys:
        raise FileRequiredError(f"That change to {format_quoted(sorted(keys))} depends on rows or values not stored.")
    if mapping.horizon and mapping.horizon != cohort.mapping.horizon:
        cohort = change_horizon(cohort, mapping.horizon)

    excluded, stored = _select_columns(cohort, mapping).excluded, dict(zip(cohort.frame, cohort.X.T, strict=True))
    old_options, new_options = _get_options(cohort, cohort.mapping), _get_options(cohort, mapping)
    checked = []
    for column in cohort.columns:
        entry = CheckedColumn(column, stored.get(column.name))
        if column.role == "predictor" and column.name in excluded:
            entry = entry.exclude(USER_EXCLUSION)
        old, new = (options.get(column.name, ColumnOptions()) for options in (old_options, new_options))
        checked.append(entry if old == new else _edit_column(cohort, entry, old, new))
    label = new_options.get(cohort.outcome.column, ColumnOptions()).label or cohort.outcome.label
    return _rebuild_cohort(
        replace(cohort, outcome=cohort.outcome.model_copy(update={"label": label})), checked, mapping
    )


def preview_columns(cohort: Cohort, mapping: Mapping) -> tuple[Column, ...]:
    """Return the columns with the roles and options that `mapping` requests, even if that needs the file."""
    restored, excluded = _list_restored_columns(cohort, mapping), _select_columns(cohort, mapping).excluded
    options, columns = _get_options(cohort, mapping), []
    for column in cohort.columns:
        declared = options.get(column.name, ColumnOptions())
        changes = declared.model_dump(include={"label", "unit", "kind", "missing_codes"}, exclude_defaults=True)
        if column.name in restored:
            changes |= {"role": "predictor", "reason": "It needs the file."}
        elif column.role == "predictor" and column.name in excluded:
            changes |= {"role": "excluded", "reason": USER_EXCLUSION.reason}
        columns.append(column.model_copy(update=changes))
    return tuple(columns)


def _list_changed_keys[Options: (Mapping, ColumnOptions)](old: Options, new: Options) -> set[str]:
    return {key for key, value in new if value != getattr(old, key)}


def _build_header(cohort: Cohort) -> RawTable:
    """Return a table with the cohort's column names and no rows, which resolves names as its file did."""
    empty = pa.chunked_array([], pa.string())
    return RawTable({column.name: empty for column in cohort.columns}, np.arange(0), cohort.name)


def _select_columns(cohort: Cohort, mapping: Mapping) -> ColumnSelection:
    split = [finding.column for finding in cohort.findings if finding.code == "split_column"]
    sources = {column.name: source for column in cohort.columns if (source := column.name.rpartition("_")[0]) in split}
    return ColumnSelection.from_mapping(_build_header(cohort), mapping, sources)


def _get_options(cohort: Cohort, mapping: Mapping) -> dict[str, ColumnOptions]:
    """Unchanged options may name columns of an events table, which the cohort lacks."""
    header = _build_header(cohort)
    for name, options in mapping.columns.items():
        is_outcome_label = name == cohort.outcome.column and not options.missing_codes
        if options != cohort.mapping.columns.get(name) and not is_outcome_label:
            header.require_column(name, "to describe", "columns")
    return {header.find_column(name) or name: options for name, options in mapping.columns.items()}


def _list_restored_columns(cohort: Cohort, mapping: Mapping) -> list[str]:
    old, new = _select_columns(cohort, cohort.mapping), _select_columns(cohort, mapping)
    requested = (old.excluded - new.excluded) | (new.forced - old.forced)
    return [column.name for column in cohort.columns if column.name in requested and column.role != "predictor"]


def _edit_column(cohort: Cohort, entry: CheckedColumn, old: ColumnOptions, new: ColumnOptions) -> CheckedColumn:
    column, values, keys = entry.column, entry.values, _list_changed_keys(old, new)
    column = column.model_copy(update={"label": new.label or column.label})
    if keys <= {"label"} or (values is None and column.name in cohort.frame):
        return replace(entry, column=column)
    was_limited = any(
        finding.code == "impossible_values" and finding.column == column.name for finding in cohort.findings
    )
    if (
        values is None
        or column.bands
        or not keys <= _EDITABLE_COLUMN_KEYS
        or not set(old.missing_codes) <= set(new.missing_codes)
        or (keys & {"unit", "concept"} and (was_limited or column.levels))
    ):
        raise FileRequiredError(f"That change to column '{column.name}' depends on its original values.")
    codes = tuple(code for code in new.missing_codes if code not in column.missing_codes)
    column = column.model_copy(update={"missing_codes": column.missing_codes + codes})
    if column.levels:
        column, values = _drop_levels(column, values, codes)
    else:
        raw = RawColumn.from_array(column.name, pa.chunked_array([pa.array(values, from_pandas=True)]), None, {})
        raw = raw.configure(codes)
        values = np.where(raw.is_missing[raw.codes], np.nan, values)
        if keys & {"unit", "concept"}:
            column = _change_unit(column, raw, new, cohort.mapping.keep_impossible)
            low, high = column.limits or (-np.inf, np.inf)
            values = np.where((values < low) | (values > high), np.nan, values)
    if len(np.unique(values[~np.isnan(values)])) < 2:
        raise InputError(f"Column '{column.name}' would be left with fewer than two values. Exclude it instead.")
    return CheckedColumn(column.model_copy(update={"missing": int(np.isnan(values).sum())}), values)


def _drop_levels(column: Column, values: np.ndarray, codes: tuple[str, ...]) -> tuple[Column, np.ndarray]:
    lookup = build_level_lookup(column.levels, column.spellings)
    dropped = {lookup.get(normalize_value(code)) for code in codes}
    for level in dropped:
        if list(column.spellings.values()).count(str(level)) > 1:
            raise FileRequiredError(f"Several values of column '{column.name}' were stored as the level '{level}'.")
    levels = tuple(level for level in column.levels if level not in dropped)
    indices = np.array([*(levels.index(level) if level in levels else np.nan for level in column.levels), np.nan])
    changes = {
        "levels": levels,
        "kind": "binary" if len(levels) == 2 else "category",
        "spellings": {key: level for key, level in column.spellings.items() if level in levels},
    }
    return column.model_copy(update=changes), indices[np.nan_to_num(values, nan=-1).astype(int)]


def _change_unit(column: Column, raw: RawColumn, options: ColumnOptions, keep_impossible: bool) -> Column:
    is_declared_by_layout = options.concept is None and column.concept != infer_concept(column.name)
    changes = {
        "kind": "number",
        "concept": column.concept if is_declared_by_layout else options.concept,
        "keep_impossible": options.keep_impossible or keep_impossible,
    }
    inferred = infer_column(raw, options.model_copy(update=changes))
    check_declared_unit(inferred, options.model_copy(update={"concept": changes["concept"]}))
    return column.model_copy(update={key: getattr(inferred, key) for key in ("unit", "concept", "limits")})


def _rebuild_cohort(cohort: Cohort, checked: list[CheckedColumn], mapping: Mapping) -> Cohort:
    predictors = {entry.column.name: entry for entry in checked if entry.values is not None}
    if not predictors:
        raise InputError("No column would be left to predict from.", parameter="exclude")
    X = np.array([entry.values for entry in predictors.values()]).T
    frame = decode(X, [entry.column for entry in predictors.values()])
    groups = merge_duplicates(cohort.groups, cohort.subject_ids, frame) if mapping.group_copies else cohort.groups
    dropped = set(cohort.frame) - set(predictors)
    findings = [
        finding
        for finding in cohort.findings
        if finding.code not in _RECOMPUTED_CODES and finding.column not in dropped
    ]
    is_observed = ~cohort.is_censored
    for name, is_missing in zip(predictors, np.isnan(X).T, strict=True):
        counts = (np.bincount(cohort.y[rows], minlength=2) for rows in (is_missing & is_observed, is_observed))
        findings += report_informative_missingness(name, *counts)
    columns = tuple(entry.column for entry in checked)
    cohort = replace(cohort, frame=frame, columns=columns, groups=groups.astype(np.int64), mapping=mapping)
    return replace(cohort, findings=(*findings, *report_sample_size(cohort)))
