"""Each row's times of event, death and last contact, from the cohort's own columns."""

from dataclasses import dataclass, field, replace

import numpy as np

from stroke_core.cohort.mapping import Mapping
from stroke_core.cohort.questions import Candidate, Question, create_candidates
from stroke_core.errors import Finding, InputError
from stroke_core.ingestion.follow_up_inference import list_follow_up_columns, list_time_columns
from stroke_core.ingestion.outcomes import RecordedOutcome
from stroke_core.ingestion.rules import evaluate_rule
from stroke_core.ingestion.times import TimeColumn, TimeParser
from stroke_core.ingestion.visits import Visits, list_varying_time_columns
from stroke_core.io.raw_table import RawTable

BEFORE_ENTRY = -1.0  # stands for any event time at or before entry


@dataclass(frozen=True, eq=False)
class Timeline:
    """Years since entry for each row. NaN means never for `event` and `death`, and unknown for `end`."""

    event: np.ndarray
    death: np.ndarray
    end: np.ndarray
    is_event_free: np.ndarray | None = None  # no event of any kind in an events table
    prior_diagnoses: dict[str, np.ndarray] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()


def parse_entry(table: RawTable, parser: TimeParser, visits: Visits | None) -> TimeColumn | None:
    """Return the entry column, with each participant's baseline value in all of their rows."""
    entry = parser.parse(table, parser.mapping.entry)
    if entry is None or visits is None:
        return entry
    is_varying = visits.is_varying(entry.values)
    values = visits.broadcast_baseline(entry.values) if is_varying else visits.reduce(np.fmin, entry.values)
    return replace(entry, values=values)


def parse_years(table: RawTable, name: str | None, parser: TimeParser, entry: TimeColumn | None) -> np.ndarray:
    """Return the years from `entry` to the column `name`; NaN throughout if `table` lacks that column."""
    column = parser.parse(table, name)
    return np.full(len(table.row_numbers), np.nan) if column is None else parser.convert_to_years(column, entry)


def parse_deaths(table: RawTable, parser: TimeParser, entry: TimeColumn | None) -> tuple[np.ndarray, np.ndarray]:
    """Return which rows mark a death, and the years until it, or NaN.

    Without a rule, a time of death marks one if it is a date or is blank for survivors.
    """
    follow_up = parser.mapping.follow_up
    is_dead, column = evaluate_rule(table, follow_up.death), parser.parse(table, follow_up.death_time)
    if column and follow_up.death == {} and (column.is_date or np.isnan(column.values).mean() > 0.05):
        is_dead = ~np.isnan(column.values)
    if column is None or (column.is_date and not (entry and entry.is_date)):
        return is_dead, np.full(len(is_dead), np.nan)
    return is_dead, parser.convert_to_years(column, entry)


def build_timeline(table: RawTable, outcome: RecordedOutcome, parser: TimeParser, visits: Visits | None) -> Timeline:
    """Return the timeline of each row. With `visits`, all of a participant's rows contribute to the same timeline."""
    follow_up = parser.mapping.follow_up
    time_column = parser.parse(
        table, table.require_column(str(follow_up.time), "for the follow-up time", "follow_up.time")
    )
    assert time_column is not None
    entry = parse_entry(table, parser, visits)
    is_time_varying = visits is not None and visits.is_varying(time_column.values)
    if visits and not is_time_varying:
        time_column = replace(time_column, values=visits.reduce(np.fmin, time_column.values))
    if visits and visits.has_earlier_rows and parser.origin != "entry":
        parser = replace(parser, origin="common")
        if entry is None and is_time_varying:
            entry = replace(time_column, values=visits.broadcast_baseline(time_column.values))
        elif entry is None and parser.mapping.entry is None:
            raise _create_entry_question(table, visits, time_column.name)
    parser = parser.resolve_origin(parser.parse(table, follow_up.end) or time_column, entry, outcome.is_event)

    time = parser.convert_to_years(time_column, entry)
    is_dead, death_time = parse_deaths(table, parser, entry)
    end = np.fmax(time, parse_years(table, follow_up.end, parser, entry))
    end = np.where(np.isnan(end), death_time, end)
    event = np.where(outcome.is_event, time, np.nan)
    # Where the two disagree, the follow-up time takes precedence over an earlier time of death.
    death = np.where(is_dead, np.where(np.isnan(death_time), end, np.fmax(death_time, time)), np.nan)
    is_known, is_untimed = outcome.is_known, outcome.is_event & np.isnan(time)
    if visits:
        event, death = visits.reduce(np.fmin, event), visits.reduce(np.fmin, death)
        end = visits.reduce(np.fmax, np.where(is_known | is_dead | (not is_time_varying), end, np.nan))
        is_known = visits.reduce(np.fmax, is_known) == 1
        is_untimed = (visits.reduce(np.fmax, is_untimed) == 1) & np.isnan(event)
        if is_time_varying:
            event = np.where(event <= 0, BEFORE_ENTRY, event)
    is_survivor = is_known & np.isnan(event) & np.isnan(death) & ~is_untimed
    if follow_up.end is None and is_survivor.any() and np.isnan(end[is_survivor]).mean() > 0.5:
        raise create_end_question(
            table, parser.mapping, f"'{time_column.name}' is blank for participants without an event."
        )
    return Timeline(event, death, np.where(is_known & ~is_untimed, end, np.nan), findings=outcome.findings)


def create_end_question(table: RawTable, mapping: Mapping, cause: str) -> InputError:
    """Return the error for follow-up that lacks a last contact, which starts with `cause`."""
    used = list_follow_up_columns(table, mapping.follow_up)
    if candidates := [name for name in list_time_columns(table, mapping) if name not in used]:
        message = f"{cause} Which column of '{table.name}' holds the last contact?"
        return Question(message, ["follow_up", "end"], create_candidates(candidates))
    return InputError(f"{cause} Name the cohort's column that holds the last contact.", parameter="follow_up.end")


def _create_entry_question(table: RawTable, visits: Visits, time_name: str) -> Question:
    return Question(
        "The baseline is not every participant's first visit, so follow-up must restart there. "
        "Which column holds the time of each visit?",
        ["entry"],
        [
            *create_candidates(list_varying_time_columns(table, visits)),
            Candidate(f"None: '{time_name}' is counted from the baseline visit", ""),
        ],
    )
