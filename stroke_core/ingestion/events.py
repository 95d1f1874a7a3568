"""Each participant's timeline and prior diagnoses, from a table with one row for each event."""

import re
from dataclasses import replace
from functools import partial

import numpy as np

from stroke_core.cohort.mapping import Mapping
from stroke_core.cohort.questions import Question, create_candidates
from stroke_core.errors import Finding
from stroke_core.formatting import format_count
from stroke_core.ingestion.joins import match_rows
from stroke_core.ingestion.outcomes import parse_outcome
from stroke_core.ingestion.rules import evaluate_rule
from stroke_core.ingestion.timeline import (
    BEFORE_ENTRY,
    Timeline,
    create_end_question,
    parse_deaths,
    parse_entry,
    parse_years,
)
from stroke_core.ingestion.times import TimeParser
from stroke_core.ingestion.visits import Visits, reduce_by_subject
from stroke_core.io.raw_column import RawColumn
from stroke_core.io.raw_table import RawTable, format_row_numbers

_MAX_DIAGNOSIS_COUNT = 50
_MIN_DIAGNOSED_SUBJECTS = 5


def build_event_timeline(
    table: RawTable, events: RawTable, parser: TimeParser, subject_ids: np.ndarray, visits: Visits | None
) -> Timeline:
    """Return the timeline of each row of `table`, whose participants are `subject_ids`, from `events`."""
    mapping, follow_up = parser.mapping, parser.mapping.follow_up
    rows = match_rows(table, _require_subject(table, events, mapping), events, mapping.join_on)
    event_subject_ids = np.where(rows < 0, -1, subject_ids[rows])
    reduce = partial(reduce_by_subject, source_ids=event_subject_ids, target_ids=subject_ids)

    entry = parse_entry(table, parser, visits)
    if end_column := parser.parse(table, follow_up.end):
        parser = parser.resolve_origin(end_column, entry, np.zeros(len(subject_ids), dtype=bool))
    event_entry = entry and replace(entry, values=entry.values[rows])
    time_name = events.require_column(str(follow_up.time), "for the time of each event", "follow_up.time")
    kinds = events.get_column(str(mapping.outcome))
    is_outcome = parse_outcome(events, kinds.name, mapping.positive).is_event
    if time_column := parser.parse(events, time_name):
        parser = parser.resolve_origin(time_column, event_entry, np.zeros(len(rows), dtype=bool))
    time = parse_years(events, time_name, parser, event_entry)
    # Where the table reaches back before entry, a diagnosis on the day of entry is history too.
    is_prior = time <= 0 if (time < 0).any() else np.zeros(len(time), dtype=bool)

    is_empty = (
        evaluate_rule(events, follow_up.no_event)
        | (kinds.is_missing | kinds.match_values(["none", "no event", "no"]))[kinds.codes]
    )
    is_death = evaluate_rule(events, follow_up.death)
    is_death |= _find_fatal_events(events, follow_up.fatal, is_death, is_empty)
    row_end = np.fmax(time, parse_years(events, follow_up.end, parser, event_entry))
    end = np.fmax(reduce(np.fmax, row_end), parse_years(table, follow_up.end, parser, entry))
    is_dead, death_time = parse_deaths(table, parser, entry)
    death = np.fmin(
        reduce(np.fmin, np.where(is_death, np.where(np.isnan(time), row_end, time), np.nan)),
        np.where(is_dead, np.where(np.isnan(death_time), end, death_time), np.nan),
    )
    findings = _report_missing_follow_up(table, events, mapping, end, is_empty)
    event = reduce(np.fmin, np.where(is_outcome, np.where(is_prior, BEFORE_ENTRY, time), np.nan))
    if (is_untimed := is_outcome & np.isnan(time) & (rows >= 0)).any():
        end = np.where(reduce(np.fmax, is_untimed) == 1, np.nan, end)
        death = np.where(np.isnan(end), np.nan, death)
        message = (
            f"'{events.name}' has an outcome event without a time in "
            f"{format_row_numbers(events.row_numbers[is_untimed])}. Those participants are excluded until "
            f"'{time_name}' is filled in."
        )
        findings.append(Finding("no_follow_up", message))
    is_diagnosis = is_prior & ~is_outcome & ~is_empty & ~is_death & (rows >= 0) & follow_up.history
    return Timeline(
        event=event,
        death=death,
        end=np.fmin(end, death),
        is_event_free=reduce(np.fmax, ~is_empty) != 1,
        prior_diagnoses=_find_prior_diagnoses(kinds, is_diagnosis, event_subject_ids, subject_ids),
        findings=tuple(findings),
    )


def _require_subject(table: RawTable, events: RawTable, mapping: Mapping) -> str:
    if mapping.subject:
        return mapping.subject
    shared = [name for name in table.columns if events.find_column(name)]
    message = f"Which column of '{table.name}' identifies a participant, to join '{events.name}' on?"
    raise Question(message, ["subject"], create_candidates(shared or list(table.columns)[:50]))


def _report_missing_follow_up(
    table: RawTable, events: RawTable, mapping: Mapping, end: np.ndarray, is_empty: np.ndarray
) -> list[Finding]:
    if not (count := int(np.isnan(end).sum())):
        return []
    if is_empty.any() or table.find_column(mapping.follow_up.end):
        message = f"There is no follow-up time for {format_count(count, 'row')} of the cohort. They are excluded."
        return [Finding("no_follow_up", message)]
    cause = f"'{events.name}' lists only participants who had an event, so the others' follow-up is unknown."
    raise create_end_question(table, mapping, cause)


def _find_fatal_events(events: RawTable, name: str | None, is_death: np.ndarray, is_empty: np.ndarray) -> np.ndarray:
    """Infer the coding of column `name`: fatal is the value that deaths have, if no row without an event has it."""
    if not (column_name := events.find_column(name)) or not is_death.any():
        return is_death
    raw = events.get_column(column_name)
    code = np.bincount(raw.codes[is_death]).argmax()
    is_marked = raw.codes == code
    is_uninformative = raw.is_missing[code] or (is_marked & is_empty).any() or is_marked[~is_empty].all()
    return is_death if is_uninformative else is_marked


def _find_prior_diagnoses(
    kinds: RawColumn, is_diagnosis: np.ndarray, event_subject_ids: np.ndarray, subject_ids: np.ndarray
) -> dict[str, np.ndarray]:
    """Return, for the most frequent kinds of event before entry, which rows of the cohort had one."""
    counts = np.bincount(kinds.codes[is_diagnosis], minlength=len(kinds.distinct))
    diagnoses: dict[str, np.ndarray] = {}
    labels: dict[str, str] = {}
    for code in np.argsort(-counts, kind="stable")[: min(_MAX_DIAGNOSIS_COUNT, np.count_nonzero(counts))]:
        label = kinds.get_label(kinds.text[int(code)].as_py())
        label = labels.setdefault(re.sub(r"[\W_]+", "", label.casefold()), label)
        is_diagnosed = np.isin(subject_ids, event_subject_ids[is_diagnosis & (kinds.codes == code)])
        diagnoses[label] = diagnoses.get(label, False) | is_diagnosed
    return {label: rows for label, rows in sorted(diagnoses.items()) if rows.sum() >= _MIN_DIAGNOSED_SUBJECTS}
