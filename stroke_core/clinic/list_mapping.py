"""The columns of a clinician's own spreadsheet as the inputs of a predictor."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from stroke_core.clinic.column_mapping import (
    ColumnMapping,
    ColumnMappings,
    MappingOverrides,
    SourceColumn,
    SourceColumns,
    build_column_mapping,
    check_unit,
    describe_column_mapping,
    find_source_columns,
    infer_column_mappings,
    override_column_mappings,
)
from stroke_core.clinic.predictor import ANTICOAGULATED, PRIOR_STROKE, RiskPredictor
from stroke_core.cohort.concepts import NO_YES, create_concept_column
from stroke_core.cohort.schema import Column
from stroke_core.errors import InputError
from stroke_core.ingestion.column_names import infer_concept, normalize_words, split_unit
from stroke_core.ingestion.derived_columns import split_blood_pressures
from stroke_core.io.normalization import build_level_lookup, normalize_value
from stroke_core.io.raw_table import RawTable, format_quoted, normalize_name

DIASTOLIC = create_concept_column("diastolic_bp")
_MAX_VALUE_COUNT = 1000
_MAX_LISTED_COUNT = 20
_HISTORY = r"(?:(?:prior|prev|previous|prevalent|past|earlier|hx|history|pmh|ho|ever|had|any)(?:of)?)"
_STROKE = r"(?:(?:ischa?emic)?stroke|strk|cva)"
_TIA = r"(?:tia|te|se|(?:systemic|thrombo)?embolism)"
_ANTICOAGULANT = (
    r"(?:(?:oral)?anticoag[a-z]*|[dn]?oacs?|vka|warfarin|coumadin|phenprocoumon|acenocoumarol|apixaban|rivaroxaban"
    r"|edoxaban|dabigatran|eliquis|xarelto|pradaxa|bloodthinners?)"
)
# Normalized column names that certainly hold the concept, and words that suggest it.
_NAME_PATTERNS = {
    PRIOR_STROKE: re.compile(rf"{_HISTORY}*(?:{_TIA}(?:or)?)?{_STROKE}(?:(?:or)?{_TIA})*{_HISTORY}*(?:yn)?"),
    ANTICOAGULATED: re.compile(rf"(?:on|takes|taking)?{_ANTICOAGULANT}(?:(?:or)?{_ANTICOAGULANT})*(?:use|therapy|yn)?"),
}
_KEYWORD_PATTERNS = {
    PRIOR_STROKE: re.compile(r"stroke|strk|\b(?:cva|tia)\b|cerebrovascular|embolism"),
    ANTICOAGULATED: re.compile(rf"\b{_ANTICOAGULANT}\b|\bheparin\b|\bblood thinner"),
}
_TIA_PATTERN = re.compile(rf"{_HISTORY}*{_TIA}(?:(?:or)?{_TIA})*{_HISTORY}*")
_RELATIVES_PATTERN = re.compile(r"\b(?:family|fam|fh|fhx|father|mother|parent|sibling)")


@dataclass(frozen=True, eq=False)
class ListMapping:
    """How a patient list supplies the inputs of `predictor`."""

    predictor: RiskPredictor
    table: RawTable  # the file's columns, with those that are split from one or combine several
    sources: SourceColumns
    mappings: ColumnMappings
    unused_columns: tuple[str, ...]
    notes: tuple[str, ...]  # about columns that may hold an input and are not used
    questions: tuple[InputError, ...]  # what must be settled before the list can be scored
    undecided_inputs: frozenset[str]  # those for which `questions` asks for a column

    @property
    def diastolic_mapping(self) -> ColumnMapping | None:
        """A diastolic pressure that is not an input, against which the systolic pressure is checked."""
        if self.predictor.find_input_index(str(DIASTOLIC.concept)) is not None:
            return None
        return infer_column_mappings([DIASTOLIC], self.sources)[DIASTOLIC.name]

    def describe(self) -> list[str]:
        """Return a sentence for each input that is not read unchanged from its namesake, then the unused columns."""
        sentences = [
            f"{column.name} is read from {describe_column_mapping(column, mapping)}."
            for column in self.predictor.input_columns
            if (mapping := self.mappings[column.name]) and not _is_read_unchanged(column, mapping)
        ]
        if len(self.table.sheets) > 1:
            sentences.insert(0, f"The sheet '{self.table.sheet}' is read, of {format_quoted(self.table.sheets)}.")
        return [*sentences, *self.notes, self.describe_unused_columns(_MAX_LISTED_COUNT)]

    def describe_unused_columns(self, max_count: int) -> str:
        """Return a sentence that names up to `max_count` of the unused columns."""
        if not self.unused_columns:
            return "Every column of the file is used."
        return f"Unused columns: {format_quoted(self.unused_columns, max_count)}."


def map_patient_list(
    predictor: RiskPredictor, table: RawTable, overrides: MappingOverrides | None = None
) -> ListMapping:
    """Match the columns of `table` to the inputs of `predictor`, and apply the user's `overrides`."""
    overrides = overrides or MappingOverrides()
    table, split_from = split_blood_pressures(table)
    file_sources = {name: _describe_source(table, name) for name in table.columns}
    file_sources |= {name: replace(file_sources[name], concept=f"{name.rpartition('_')[2]}_bp") for name in split_from}
    sources, mappings = dict(file_sources), infer_column_mappings(predictor.input_columns, file_sources)
    _drop_claimed_sources(predictor, mappings)
    parts_by_source = {name: [source] for name, source in split_from.items()}
    for column in predictor.input_columns:
        parts = _find_history_sources(predictor, column, file_sources)
        if len(parts) > 1 and (combined := _combine_yes_no_columns(table, column, parts)):
            name = " or ".join(part.name for part in parts)
            table = replace(table, columns=table.columns | {name: combined})
            sources[name], parts_by_source[name] = _describe_source(table, name), [part.name for part in parts]
            parts = [sources[name]]
        if parts:
            mappings[column.name] = build_column_mapping(column, parts[0]) if len(parts) == 1 else None
    mappings = override_column_mappings(mappings, predictor.input_columns, sources, overrides)

    used = {mapping.source.name for mapping in mappings.values() if mapping}
    used |= {part for name in used for part in parts_by_source.get(name, ())}
    unused = {name: source for name, source in file_sources.items() if name not in used and name not in split_from}
    undecided = _list_absent_inputs(predictor, mappings, overrides)
    notes, questions = [], [_ask_for_inputs(predictor, undecided, unused)] if undecided else []
    for column in predictor.input_columns:
        mapping = mappings[column.name]
        if mapping:
            questions += _ask_about_values(column, mapping, overrides)
        if column.name in overrides.columns:
            continue
        for source in _find_suggestive_sources(column, unused):
            if mapping is None and _is_yes_no(column, source) and not _is_outcome(predictor, source):
                message = f"Does the column '{source.name}' hold {column.name} ({column.label})? Select it, or none."
                questions.insert(0, InputError(message, parameter="columns"))
                undecided.append(column.name)
            elif mapping is None or not predictor.can_impute:
                notes.append(f"The column '{source.name}' is not read as “{column.label}”.")
    return ListMapping(
        predictor, table, sources, mappings, tuple(unused), tuple(notes), tuple(questions), frozenset(undecided)
    )


def _is_read_unchanged(column: Column, mapping: ColumnMapping) -> bool:
    usual_levels = build_level_lookup(column.levels, {})
    return (
        normalize_name(mapping.source.name) == normalize_name(column.name)
        and all(usual_levels.get(normalize_value(value)) == level for value, level in mapping.levels.items())
        and bool(column.levels or (mapping.unit, mapping.factor) == (column.unit, 1))
    )


def _describe_source(table: RawTable, name: str) -> SourceColumn:
    raw, (label, unit) = table.get_column(name), split_unit(name)
    values = raw.list_values(~raw.is_missing, _MAX_VALUE_COUNT) if len(raw.distinct) <= 10 * _MAX_VALUE_COUNT else []
    labels = {value: raw.labels.get(normalize_value(value)) for value in values} if raw.labels else {}
    aliases = {value: normalize_value(text) for value, text in labels.items() if text}
    return SourceColumn(name, label, infer_concept(name), unit, tuple(dict.fromkeys(values)), aliases)


def _drop_claimed_sources(predictor: RiskPredictor, mappings: ColumnMappings) -> None:
    """Remove each mapping whose source column is named after another input, such as a second blood pressure."""
    names = {normalize_name(column.name) for column in predictor.input_columns}
    for column in predictor.input_columns:
        if mapping := mappings[column.name]:
            source_name = normalize_name(mapping.source.name)
            if mapping.source.name == column.name and not column.levels:  # its header's unit is already applied
                mappings[column.name] = replace(mapping, unit=column.unit)
            elif source_name in names and source_name != normalize_name(column.name):
                mappings[column.name] = None


def _is_outcome(predictor: RiskPredictor, source: SourceColumn) -> bool:
    """Return whether `source` is a fitted model's outcome column, which must not be mapped to a history input."""
    return predictor.can_impute and normalize_name(source.name) == normalize_name(predictor.outcome.column)


def _find_history_sources(predictor: RiskPredictor, column: Column, sources: SourceColumns) -> list[SourceColumn]:
    """Return the columns of which any Yes means Yes for `column`, such as "Warfarin" and "Apixaban"."""
    pattern = _NAME_PATTERNS.get(column.concept or "")
    is_risk_factor = column in predictor.columns
    if pattern is None or column.levels != NO_YES or (is_risk_factor and predictor.can_impute):
        return []
    named = find_source_columns(column, sources)
    candidates = [source for source in sources.values() if source not in named and not _is_outcome(predictor, source)]
    matches = [*named, *(source for source in candidates if pattern.fullmatch(normalize_name(source.name)))]
    if len(matches) > 1:  # beside an explicit history, a bare "stroke" is an outcome
        matches = [source for source in matches if not re.fullmatch(_STROKE, normalize_name(source.name))] or matches
    if matches and is_risk_factor and column.concept == PRIOR_STROKE:
        matches += [source for source in candidates if _TIA_PATTERN.fullmatch(normalize_name(source.name))]
    return matches


def _combine_yes_no_columns(table: RawTable, column: Column, parts: list[SourceColumn]) -> pa.ChunkedArray | None:
    """Return Yes where any part is Yes, else a missing value where any is missing; None if a value is unrecognised."""
    ranks = []
    for part in parts:
        mapping, raw = build_column_mapping(column, part), table.get_column(part.name)
        if mapping.unmapped_values:
            return None
        by_value = [{"No": 0, "Yes": 2}.get(mapping.levels.get(value, ""), 1) for value in raw.text.to_pylist()]
        ranks.append(np.array(by_value, dtype=int)[raw.codes])
    return pa.chunked_array([pa.array(["No", "", "Yes"]).take(np.max(ranks, axis=0))])


def _find_suggestive_sources(column: Column, unused: SourceColumns) -> list[SourceColumn]:
    pattern = _KEYWORD_PATTERNS.get(column.concept or "")
    matching = find_source_columns(column, unused) if column.levels == NO_YES else []
    return [
        source
        for source in unused.values()
        if source in matching
        or (pattern and pattern.search(words := normalize_words(source.name)) and not _RELATIVES_PATTERN.search(words))
    ]


def _is_yes_no(column: Column, source: SourceColumn) -> bool:
    """Return whether `source` has a recognised answer, and few values."""
    return len(source.values) <= 10 and bool(build_column_mapping(column, source).levels)


def _list_absent_inputs(predictor: RiskPredictor, mappings: ColumnMappings, overrides: MappingOverrides) -> list[str]:
    is_derived = any(mappings[column.name] for column in predictor.auxiliary_columns)
    return [
        column.name
        for column in predictor.columns
        if not (mappings[column.name] or column.name in overrides.columns or (is_derived and column.concept == "egfr"))
    ]


def _ask_for_inputs(predictor: RiskPredictor, absent: list[str], unused: SourceColumns) -> InputError:
    candidates = f" Its unused columns are {format_quoted(unused, 12)}." if unused else ""
    message = (
        f"{predictor.label} needs {'a column' if len(absent) == 1 else 'columns'} that the file lacks: "
        f"{', '.join(absent)}.{candidates} Select the column that holds {'it' if len(absent) == 1 else 'each'}, or "
        "none if it is unknown."
    )
    return InputError(message, parameter="columns")


def _ask_about_values(column: Column, mapping: ColumnMapping, overrides: MappingOverrides) -> list[InputError]:
    """Ask for a unit without a conversion, and for numeric codes, since 1 may be No where the other code is 2."""
    try:
        check_unit(column, mapping)
    except InputError as error:
        return [error]
    ignored = {normalize_value(code) for code in column.missing_codes}
    codes = sorted({normalize_value(value) for value in mapping.source.values} - ignored)
    unmapped = {normalize_value(value) for value in mapping.unmapped_values} - ignored
    prefix = f"{column.name}:"
    answered = {normalize_value(key.removeprefix(prefix)) for key in overrides.levels if key.startswith(prefix)}
    is_unanswered = bool(column.levels and unmapped - answered) and all(code.isdigit() for code in codes)
    # Either pair of codes is usual for two levels, so one that does not give two levels follows another convention.
    is_misread_pair = codes in (["0", "1"], ["1", "2"]) and len(set(mapping.levels.values())) < 2
    if (is_unanswered and not mapping.levels) or (
        is_misread_pair and len(column.levels) == 2 and set(codes) - answered
    ):
        message = (
            f"The column '{mapping.source.name}' has the codes {format_quoted(codes)}. Say which level of "
            f"{column.name} each one is: {' or '.join(column.levels[:12])}."
        )
        return [InputError(message, parameter="levels")]
    return []
