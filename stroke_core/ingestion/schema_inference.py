"""Inferring a column's schema from its name and its values."""

import unicodedata

import numpy as np

from stroke_core.cohort.concepts import CONCEPTS, NO_YES
from stroke_core.cohort.mapping import ColumnOptions
from stroke_core.cohort.questions import Candidate, Question
from stroke_core.cohort.schema import Column
from stroke_core.errors import InputError
from stroke_core.formatting import format_quoted
from stroke_core.ingestion.column_names import format_label, infer_concept, normalize_unit, split_unit
from stroke_core.io.normalization import (
    MISSING_TOKENS,
    SYNONYMS,
    build_level_lookup,
    create_natural_sort_key,
    normalize_value,
)
from stroke_core.io.raw_column import RawColumn
from stroke_core.io.raw_table import normalize_name

MAX_LEVELS = 200
_MAX_CODE_COUNT = 10
_SEX_CODES = {
    "male": "Male",
    "ismale": "Male",
    "men": "Male",
    "female": "Female",
    "isfemale": "Female",
    "women": "Female",
}


def infer_column(raw: RawColumn, options: ColumnOptions, file_label: str = "") -> Column:
    """Return the schema of `raw`, inferring what `options` leave unset. `file_label` is its variable label."""
    if options.concept and options.concept not in CONCEPTS:
        raise InputError(
            f"Column '{raw.name}' can't measure '{options.concept}'. Choose from {format_quoted(CONCEPTS, 99)}."
        )
    key = infer_concept(raw.name) if options.concept is None else options.concept or None
    if key == "smoker" and not options.concept and not SYNONYMS["Former"].isdisjoint(raw.keys):
        key = "smoking"
    name, unit = split_unit(file_label or raw.name)
    unit = unit if options.unit is None else normalize_unit(options.unit)
    missing_codes = (
        *options.missing_codes,
        *(code for code, label in raw.labels.items() if normalize_value(label) in MISSING_TOKENS),
    )
    raw = raw.configure(missing_codes, unit or (CONCEPTS[key].unit if key else ""))
    values = {normalize_value(value): level for value, level in options.values.items()} or _get_value_labels(raw)
    if not values and (sex := _SEX_CODES.get(normalize_name(raw.name))):
        key, values = "sex", {"1": sex, "0": "Female" if sex == "Male" else "Male"}

    levels, spellings = _infer_levels(raw, options, values, CONCEPTS[key].levels if key else ())
    if key and levels:
        key = key if CONCEPTS[key].levels and levels[: len(CONCEPTS[key].levels)] == CONCEPTS[key].levels else None
        key = None if key and CONCEPTS[key].levels == NO_YES != levels else key
    elif key:
        unit = unit or _infer_unit(raw, key, declared=bool(options.concept))
        is_known_unit = (unit in CONCEPTS[key].units or not CONCEPTS[key].unit) and not CONCEPTS[key].levels
        key = key if is_known_unit and (options.concept or _is_typical(raw, key, unit)) else None
    limits = (
        CONCEPTS[key].get_limits(unit if CONCEPTS[key].unit else "") if key and not options.keep_impossible else None
    )
    concept_label = CONCEPTS[key].label if key and (options.concept or not file_label) else ""
    return Column(
        name=raw.name,
        kind="number" if not levels else "binary" if len(levels) == 2 else "category",
        label=options.label or concept_label or format_label(name),
        unit="" if levels else unit,
        levels=levels,
        spellings=spellings,
        missing_codes=missing_codes,
        limits=None if levels else options.limits or limits,
        concept=key,
        bands=options.bands,
    )


def check_declared_unit(column: Column, options: ColumnOptions) -> None:
    """Raise Question if the unit that `options` declares is unknown for the concept that `column` would measure."""
    concept = CONCEPTS.get((infer_concept(column.name) if options.concept is None else options.concept) or "")
    if not options.unit or column.levels or concept is None or not concept.unit or column.unit in concept.units:
        return
    declared = options.model_dump(exclude_defaults=True)
    raise Question(
        f"'{options.unit}' is no known unit of {concept.label.lower()}. Which unit is column '{column.name}' in?",
        ["columns", column.name],
        [
            *(Candidate(unit, declared | {"unit": unit}) for unit in concept.units),
            Candidate(f"{options.unit}: use it as a plain number", declared | {"concept": ""}),
        ],
    )


def pool_rare_levels(raw: RawColumn) -> dict[str, str]:
    """Return a level for each value of `raw`: its own for the most frequent, and "Other" for the rest."""
    values = raw.list_values(~raw.is_missing, len(raw.distinct))
    return {value: _format_level(value) if index < MAX_LEVELS - 1 else "Other" for index, value in enumerate(values)}


def _get_value_labels(raw: RawColumn) -> dict[str, str]:
    """Return the file's value labels, unless they label only a few special values of a measurement."""
    if not raw.labels:
        return {}
    is_labelled = np.array([key in raw.labels for key in raw.keys]) & ~raw.is_missing
    if is_labelled.sum() < 0.7 * (~raw.is_missing).sum():
        return {}
    return {code: label for code, label in raw.labels.items() if normalize_value(label) not in MISSING_TOKENS}


def _infer_levels(
    raw: RawColumn, options: ColumnOptions, values: dict[str, str], expected: tuple[str, ...]
) -> tuple[tuple[str, ...], dict[str, str]]:
    """Return the levels, and the file's spellings of them. A numeric column has none."""
    if options.kind == "number":
        return (), {}
    has_value = ~raw.is_missing_if_numeric
    if has_value.sum() > MAX_LEVELS and not (options.kind and values):
        if options.kind:
            raise InputError(
                f"Column '{raw.name}' has {has_value.sum():,} different values, and a category can have {MAX_LEVELS}. "
                "Make it a number, or leave it out."
            )
        return (), {}
    if not options.kind and not values and raw.is_number.sum() > 2 * _MAX_CODE_COUNT and _is_numeric(raw):
        return (), {}
    is_rare = raw.counts < min(10, max(2, 0.05 * raw.counts[has_value].sum()))
    level_keys = [normalize_value(values.get(key, key)) for key in raw.keys]
    for standard_levels in (NO_YES,) if expected in ((), NO_YES) else (expected, NO_YES):
        lookup = build_level_lookup(standard_levels, {})
        is_known = np.array([key in lookup for key in level_keys], dtype=bool) & has_value
        is_invalid = has_value & ~is_known & is_rare & (~raw.is_number | (standard_levels == expected))
        is_compatible = (is_known | is_invalid)[has_value].all() and raw.counts[is_invalid].sum() < 0.2 * raw.counts[
            is_known
        ].sum()
        if standard_levels == NO_YES and is_compatible:
            return standard_levels, {
                key: lookup[normalize_value(level)] for key, level in values.items() if normalize_value(level) in lookup
            }
        if standard_levels != NO_YES and len({lookup.get(key) for key in level_keys} - {None}) == len(standard_levels):
            values = {key: lookup[word] for key, word in zip(raw.keys, level_keys, strict=True) if word in lookup} | {
                key: lookup.get(normalize_value(level), level) for key, level in values.items()
            }
            return _list_levels(
                raw, options, dict(sorted(values.items(), key=lambda item: _rank_level(item[1], standard_levels)))
            )
    has_two_codes = raw.is_number.sum() == 2 and not raw.is_date.any() and (expected or _has_single_digit_codes(raw))
    if not options.kind and not values and _is_numeric(raw):
        if not has_two_codes:
            return (), {}
        return tuple(f"{number:g}" for number in np.unique(raw.numbers[raw.is_number])), {}
    return _list_levels(raw, options, values)


def _rank_level(level: str, order: tuple[str, ...]) -> int:
    return order.index(level) if level in order else len(order)


def _has_single_digit_codes(raw: RawColumn) -> bool:
    return bool(np.isin(raw.numbers[raw.is_number], np.arange(10)).all())


def _is_numeric(raw: RawColumn) -> bool:
    """Text among many numbers is invalid, but frequent text among a few numeric codes is one more level."""
    is_text = ~raw.is_missing_if_numeric & ~raw.is_number & ~raw.is_date
    if raw.is_number.sum() > _MAX_CODE_COUNT / 2:
        is_text &= np.isnan(raw.bounds)
    numbers, text_count = raw.counts[raw.is_number | raw.is_date].sum(), raw.counts[is_text].sum()
    if (raw.is_number | raw.is_date).sum() > _MAX_CODE_COUNT:
        return bool(numbers >= 0.2 * text_count or raw.is_number.sum() > is_text.sum())
    return bool((numbers > 2 * text_count and (raw.counts[is_text] < max(10, 0.01 * numbers)).all()) or not text_count)


def _list_levels(
    raw: RawColumn, options: ColumnOptions, values: dict[str, str]
) -> tuple[tuple[str, ...], dict[str, str]]:
    """Return the levels in `values` that occur, then the other values in natural order; and their spellings."""
    declared = build_level_lookup(values.values(), values)
    present: set[str] = set()
    others: dict[str, str] = {}
    for text in raw.list_values(~raw.is_missing):
        if (key := normalize_value(text)) in declared:
            present.add(declared[key])
        else:
            others.setdefault(key, key if key.lstrip("-").isdigit() else _format_level(text))
    levels = (
        *(level for level in dict.fromkeys(values.values()) if level in present),
        *(others[key] for key in sorted(others, key=create_natural_sort_key)),
    )
    if options.kind == "binary" and len(levels) > 2:
        raise InputError(f"Column '{raw.name}' has {len(levels)} values ({format_quoted(levels)}). Make it a category.")
    return levels, {key: level for key, level in values.items() if level in present}


def _format_level(text: str) -> str:
    text = unicodedata.normalize("NFC", " ".join(text.replace("_", " ").split()) or text)
    return text[:1].upper() + text[1:] if text.islower() and text.isascii() else text


def _is_typical(raw: RawColumn, key: str, unit: str) -> bool:
    concept = CONCEPTS[key]
    if concept.median_range is None or not raw.is_number.any():
        return False
    numbers, counts = raw.numbers[raw.is_number], raw.counts[raw.is_number]
    order = np.argsort(numbers)
    median = numbers[order][np.searchsorted(np.cumsum(counts[order]), counts.sum() / 2)]
    return concept.median_range[0] <= concept.convert(median, unit, concept.unit) <= concept.median_range[1]


def _infer_unit(raw: RawColumn, key: str, declared: bool) -> str:
    units = CONCEPTS[key].units
    return next((unit for unit in units if _is_typical(raw, key, unit)), units[0] if declared else "")
