"""Which column is the outcome, which of its values are events, and what it is called."""

import re
from dataclasses import dataclass, field

import numpy as np

from stroke_core.cohort.mapping import ColumnOptions, Mapping, Meaning
from stroke_core.cohort.questions import Candidate, Question, create_candidates
from stroke_core.cohort.schema import Outcome
from stroke_core.cohort.target import Target
from stroke_core.errors import Finding, InputError
from stroke_core.formatting import format_count, format_quoted
from stroke_core.ingestion.column_names import (
    format_label,
    infer_concept,
    is_history_name,
    is_relative_name,
    is_stroke_name,
    normalize_words,
)
from stroke_core.ingestion.layouts import Layout
from stroke_core.ingestion.times import has_dates
from stroke_core.io.normalization import MISSING_TOKENS, normalize_value
from stroke_core.io.raw_column import RawColumn
from stroke_core.io.raw_table import RawTable, format_row_numbers, normalize_name

_NEGATION = re.compile(r"(no|non|not|without|never)\b|no(n)?stroke|(controls?|healthy|normal|stroke.free)$")
_OUTCOME_NAMES = ("outcome", "event", "target", "label", "class", "y", "endpoint")
_GENERIC_NAMES = (*_OUTCOME_NAMES, "status", "eventtype")
# A column named like this describes a stroke, and need not say who had one.
_ATTRIBUTE = re.compile(
    r"type|severity|\b(kind|class|category|side|site|location|territory|mechanism|cause|a?etiology|score|scale|risk"
    r"|unit|ward|mimic|free|no|non|nostroke|nostrk)\b"
)
_COMPOSITE = re.compile(r"\b(or|death|composite|mace)\b")
_EVENT_KIND_NAMES = re.compile(r"event|diagnos|\bdx\b|condition|disease|outcome|endpoint|type")
_MAX_SCANNED_COLUMNS = 500
_MAX_VALUE_COUNT = 50


@dataclass(frozen=True, eq=False)
class Labels:
    """The outcome of each row of a table, and the conditions for being in the cohort."""

    target: Target
    steps: tuple[tuple[str, np.ndarray], ...]  # each eligibility criterion, and the rows that meet it
    findings: tuple[Finding, ...] = ()
    prior_diagnoses: dict[str, np.ndarray] = field(default_factory=dict)  # for each, the rows that had it at entry


@dataclass(frozen=True, eq=False)
class RecordedOutcome:
    """An outcome column, parsed. The arrays have one entry for each row."""

    is_event: np.ndarray
    is_known: np.ndarray
    findings: tuple[Finding, ...] = ()


def is_generic_outcome_name(name: str) -> bool:
    return normalize_name(name) in _GENERIC_NAMES


def list_stroke_values(raw: RawColumn) -> tuple[str, ...]:
    """Return the values of an events table's column that name a stroke."""
    values = raw.list_values(~raw.is_missing & (~raw.is_number | bool(raw.labels)), 500)
    labels = {value: raw.get_label(value) for value in values}
    return tuple(
        value for value, label in labels.items() if is_stroke_name(label) and not label.lower().startswith("no")
    )


def infer_event_column(events: RawTable) -> str | None:
    """Return the column of `events` that gives the kind of each event, if only one has a value that names a stroke."""
    names = [
        name for name in list(events.columns)[:_MAX_SCANNED_COLUMNS] if list_stroke_values(events.get_column(name))
    ]
    names = [name for name in names if _EVENT_KIND_NAMES.search(normalize_words(name))] or names
    return names[0] if len(names) == 1 else None


def infer_outcome(table: RawTable) -> str | None:
    """Return the outcome column, or None if there is no candidate or more than one."""
    titles = {name: f"{name} {table.labels.get(name, '')}" for name in table.columns}
    named = [
        name
        for name, title in titles.items()
        if is_stroke_name(title)
        and not is_relative_name(name)
        and not re.search(r"heat|\bage\b", normalize_words(name))
    ]
    exact = table.find_column("stroke")
    discrete = [name for name in named if name == exact or _count_values(table.get_column(name)) <= 3]
    attributes = [name for name in discrete if _ATTRIBUTE.search(normalize_words(name))]
    history = [name for name in discrete if is_history_name(name)]
    incident = [name for name in discrete if name not in attributes and name not in history]
    generic = [name for name in titles if is_generic_outcome_name(name) and _count_values(table.get_column(name)) <= 3]
    if main := exact or (incident[0] if len(incident) == 1 else None):
        other_candidates = [
            name for name in (*incident, *generic) if name != main and normalize_name(name) not in _GENERIC_NAMES[-2:]
        ]
        return None if any(_has_other_events(table, name, main) for name in other_candidates) else main
    if incident or attributes:
        return None
    dated = [name for name in named if not is_history_name(name) and has_dates(table.get_column(name))]
    candidates = dated or generic or history
    return candidates[0] if len(candidates) == 1 else None


def _has_other_events(table: RawTable, name: str, main: str) -> bool:
    """Return whether the binary column `name` marks rows that `main` does not, unlike a subtype or a copy."""
    raw, main_raw = table.get_column(name), table.get_column(main)
    if not (positive := infer_positive_values(raw)) or not (main_positive := infer_positive_values(main_raw)):
        return False
    is_marked, is_main = raw.match_values(positive)[raw.codes], main_raw.match_values(main_positive)[main_raw.codes]
    return bool((is_marked & ~is_main).any() and not (is_marked == ~is_main).all())


def create_outcome_question(table: RawTable) -> InputError:
    """Return the error for a table whose outcome column could not be inferred."""

    def rank(name: str) -> int:
        return (
            0 if is_stroke_name(f"{name} {table.labels.get(name, '')}") else 1 if is_generic_outcome_name(name) else 2
        )

    names = [name for name in sorted(table.columns, key=rank) if infer_concept(name) != "sex"][:_MAX_SCANNED_COLUMNS]
    counts = {name: _count_values(table.get_column(name)) for name in names}
    candidates = [name for name, count in counts.items() if count == 2 or (rank(name) < 2 and 2 < count <= 20)]
    size = f"{format_count(len(table.row_numbers), 'row')} and {format_count(len(table.columns), 'column')}"
    message = f"'{table.name}' has {size}, and no single column clearly holds the outcome."
    if not candidates:
        return InputError(
            f"{message} It needs an outcome column with two values, but has {format_quoted(table.columns)}.",
            parameter="outcome",
        )
    return Question(f"{message} Which is the outcome column?", ["outcome"], create_candidates(candidates))


def list_outcome_values(raw: RawColumn) -> list[str]:
    """Return the distinct non-missing values by descending frequency, as their labels where the file has them."""
    values: dict[str, str] = {}
    for text in raw.list_values(~raw.is_missing):
        label = raw.get_label(text)
        if normalize_value(label) not in MISSING_TOKENS:
            values.setdefault(normalize_value(label), label)
    return list(values.values())


def infer_positive_values(raw: RawColumn) -> tuple[str, ...]:
    """Return the values that mean an event, or () if the coding is ambiguous."""
    values = list_outcome_values(raw)
    if len(values) == 2 and sum(is_negated := [bool(_NEGATION.match(normalize_value(value))) for value in values]) == 1:
        return (values[is_negated.index(False)],)
    is_yes, is_no = raw.match_values(["yes"]), raw.match_values(["no"])
    is_other = ~(is_yes | is_no | raw.is_missing)
    has_few_others = (
        raw.counts[is_other].sum() <= max(1, 0.02 * len(raw.codes)) and not (is_other & raw.is_number).any()
    )
    if has_few_others and (is_yes | is_no).any():
        return tuple(value for value in values if (raw.match_values([value]) & is_yes).any()) or ("yes",)
    return ()


def parse_outcome(table: RawTable, name: str, positive: tuple[str, ...]) -> RecordedOutcome:
    """Parse the column `name`, whose `positive` values are events; with none given, they are inferred.

    A column of dates marks an event by having a value.
    """
    raw = table.get_column(name)
    if not positive and has_dates(raw):
        return RecordedOutcome(~raw.is_missing[raw.codes], np.ones(len(raw.codes), dtype=bool))
    values, inferred = list_outcome_values(raw), infer_positive_values(raw)
    _check_outcome_values(raw, values, positive, inferred)
    is_event = raw.match_values(positive or inferred)
    is_missing = raw.is_missing | np.array(
        [normalize_value(raw.labels.get(key, key)) in MISSING_TOKENS for key in raw.keys]
    )
    is_yes, is_no = raw.match_values(["yes"]), raw.match_values(["no"])
    is_invalid = ~(is_yes | is_no | is_missing | is_event) & bool(is_yes.any() and is_no.any() and inferred)
    findings = []
    if len(values) > 2 and (others := raw.list_values(~(is_event | is_invalid | is_no | is_missing))):
        message = (
            f"In the outcome column '{name}', {format_quoted(others)} count{'s' * (len(others) == 1)} as no event. "
            "Declare any that mean 'unknown' as missing-value codes of this column."
        )
        findings.append(Finding("other_outcomes", message, name))
    if is_invalid.any():
        message = (
            f"The outcome column '{name}' has {format_quoted(raw.list_values(is_invalid), 3)} in "
            f"{format_row_numbers(table.row_numbers[is_invalid[raw.codes]])}. Those rows are excluded until corrected."
        )
        findings.append(Finding("stray_text", message, name))
    return RecordedOutcome(is_event[raw.codes], ~(is_missing | is_invalid)[raw.codes], tuple(findings))


def _check_outcome_values(
    raw: RawColumn, values: list[str], positive: tuple[str, ...], inferred: tuple[str, ...]
) -> None:
    if not values:
        raise InputError(f"The outcome column '{raw.name}' is blank in every row. Choose another.", parameter="outcome")
    if len(values) == 1 and raw.is_missing.any() and not raw.match_values(["no"]).any():
        raise InputError(
            f"The outcome column '{raw.name}' has only one class, {format_quoted(values)}, and blanks. "
            "A blank is a missing value: write 0 for each participant without the outcome, and 1 for each with it."
        )
    candidates = [Candidate(value, value) for value in sorted(values[:_MAX_VALUE_COUNT])]
    if not positive and not inferred and len(values) > 1:
        message = f"The outcome column '{raw.name}' has the values {format_quoted(values)}. Which of them are events?"
        raise Question(message, ["positive"], candidates, allows_multiple=True)
    for value in positive:
        if not raw.match_values([value]).any():
            message = f"No row has '{value}' in the outcome column '{raw.name}'. Which of its values are events?"
            raise Question(message, ["positive"], candidates, allows_multiple=True)


def describe_outcome_column(table: RawTable, mapping: Mapping, layout: Layout, is_event_table: bool) -> Outcome:
    """Return the label and meaning of the outcome that the resolved `mapping` names in `table`."""
    name = str(mapping.outcome)
    title = f"{name} {table.labels.get(name, '')}"
    is_layout_outcome = name == table.find_column(layout.outcome)
    meaning: Meaning = layout.meaning if is_layout_outcome else "past" if is_history_name(title) else "unstated"
    raw = table.get_column(name)
    if layout.min_event_rate and raw.match_values(mapping.positive)[raw.codes].mean() < layout.min_event_rate:
        meaning = "unstated" if is_layout_outcome else meaning
    meaning = "case_control" if mapping.subset else mapping.meaning or ("future" if mapping.horizon else meaning)
    values = [raw.get_label(value) for value in mapping.positive or infer_positive_values(raw)]
    is_layout_stroke = is_layout_outcome and (not is_event_table or mapping.positive == layout.positive)
    is_composite = bool(_COMPOSITE.search(normalize_words(name)))
    if (
        is_layout_stroke
        or (is_stroke_name(title) and not is_composite)
        or (values and all(map(is_stroke_name, values)))
    ):
        label = "Stroke"
    elif (
        values
        and not raw.is_number.any()
        and not raw.match_values(["no"]).any()
        and (is_event_table or is_generic_outcome_name(name))
    ):
        label = format_label(" or ".join(values))
    else:
        label = format_label(table.labels.get(name) or name)
        label = f"{label} {' or '.join(values)}" if is_event_table and len(list_outcome_values(raw)) > 2 else label
    label = mapping.columns.get(name, ColumnOptions()).label or label
    return Outcome(column=name, label=label, meaning=meaning, horizon_years=mapping.horizon)


def _count_values(raw: RawColumn) -> int:
    count = int((~raw.is_missing).sum())
    return len(list_outcome_values(raw)) if count < 20 else count
