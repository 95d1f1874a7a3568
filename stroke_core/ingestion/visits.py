"""Tables with several rows for each participant: start/stop intervals, and one row for each visit."""

import re
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import pandas as pd

from stroke_core.cohort.mapping import Rule
from stroke_core.cohort.questions import Candidate, Question
from stroke_core.formatting import format_quoted
from stroke_core.ingestion.column_names import is_visit_name, normalize_words
from stroke_core.ingestion.rules import evaluate_rule
from stroke_core.ingestion.times import TimeColumn, has_dates, parse_dates
from stroke_core.io.raw_column import RawColumn
from stroke_core.io.raw_table import RawTable

_SAMPLED_SUBJECT_COUNT = 200
_MAX_VISIT_COUNT = 100
_BASELINE_LABEL = re.compile(r"\b(base ?line|bl|enrol\w*|screen\w*|randomi\w*|entry|inclusion|index)\b")
_START_NAME, _STOP_NAME = (
    re.compile(rf"(t|time)? ?{word}( ?(time|date|days?|months?|years?))?") for word in ("start", "stop")
)


@dataclass(frozen=True, eq=False)
class Visits:
    """For each row, its participant, and its order relative to that participant's baseline row."""

    subject_ids: np.ndarray
    is_baseline: np.ndarray  # at most one row of each participant
    is_later: np.ndarray

    @property
    def has_earlier_rows(self) -> bool:
        has_baseline = self.reduce(np.fmax, self.is_baseline) == 1
        return bool((has_baseline & ~self.is_baseline & ~self.is_later).any())

    def reduce(self, function: np.ufunc, values: np.ndarray) -> np.ndarray:
        """Return, for each row, `function` (np.fmin or np.fmax) over its participant's `values`."""
        return reduce_by_subject(function, values, self.subject_ids, self.subject_ids)

    def is_varying(self, values: np.ndarray) -> bool:
        """Return whether any participant has two different non-missing `values`."""
        return bool((self.reduce(np.fmin, values) < self.reduce(np.fmax, values)).any())

    def broadcast_baseline(self, values: np.ndarray) -> np.ndarray:
        """Return, for each row, the value in its participant's baseline row."""
        return self.reduce(np.fmin, np.where(self.is_baseline, values, np.nan))


def reduce_by_subject(
    function: np.ufunc, values: np.ndarray, source_ids: np.ndarray, target_ids: np.ndarray
) -> np.ndarray:
    """Reduce `values` by `source_ids`, and return the result for each of `target_ids`. The source id -1 is ignored."""
    reduced = np.full(target_ids.max() + 2, np.nan)
    function.at(reduced, source_ids, values.astype(float))
    return reduced[target_ids]


def find_named_interval(table: RawTable) -> tuple[str, str] | None:
    """Return the columns that are named as the start and the stop of an interval."""
    starts, stops = (
        [name for name in table.columns if pattern.fullmatch(normalize_words(name))]
        for pattern in (_START_NAME, _STOP_NAME)
    )
    return (starts[0], stops[0]) if len(starts) == len(stops) == 1 else None


def infer_interval_columns(table: RawTable, subject_ids: np.ndarray) -> tuple[str, str] | None:
    """Return the start and stop columns, if each participant's rows are consecutive intervals."""
    repeated = np.flatnonzero(np.bincount(subject_ids) > 1)[:_SAMPLED_SUBJECT_COUNT]
    is_sampled = np.isin(subject_ids, repeated)
    sample, ids = table.filter_rows(is_sampled), subject_ids[is_sampled]
    is_same_subject = np.diff(np.sort(ids)) == 0
    sorted_values = {}
    for name in sample.columns:
        raw = sample.get_column(name)
        if (raw.is_date | raw.is_number).all() and len(raw.distinct) > 1:
            values = (raw.numbers if raw.is_number.all() else _parse_dates_in_any_order(raw))[raw.codes]
            ordered = values[np.lexsort((values, ids))]
            if np.mean(np.diff(ordered)[is_same_subject] > 0) > 0.98:
                sorted_values[name] = ordered
    for start, stop in permutations(list(sorted_values)[:50], 2):
        starts, stops = sorted_values[start], sorted_values[stop]
        offsets = (starts[1:] - stops[:-1])[is_same_subject]
        is_chained = np.mean(offsets == 0) > 0.9 or (np.mean(offsets == 1) > 0.9 and np.ptp(stops - starts) > 0)
        if np.mean(stops > starts) > 0.9 and is_chained and len(offsets) >= 3:
            return start, stop
    return None


def _parse_dates_in_any_order(raw: RawColumn) -> np.ndarray:
    return min(parse_dates(raw, "dmy"), parse_dates(raw, "mdy"), key=lambda days: np.isnan(days).sum())


def find_visit_column(table: RawTable) -> str | None:
    """Return the column that names or numbers the visits."""
    names = (name for name in table.columns if is_visit_name(name))
    return next((name for name in names if 1 < len(table.get_column(name).distinct) <= _MAX_VISIT_COUNT), None)


def infer_baseline_rule(table: RawTable, visit_column: str) -> Rule:
    """Return the rule that selects the baseline visit. Raise Question unless its label or number identifies it."""
    raw = table.get_column(visit_column)
    values = raw.list_values(~raw.is_missing)
    words = {value: re.sub(r" arm \d+.*", "", normalize_words(raw.get_label(value))) for value in values}
    matches = [value for value in values if _BASELINE_LABEL.search(words[value])]
    if len({words[value] for value in matches}) == 1:
        return {visit_column: tuple(matches)}
    if not matches and len({re.sub(r"\d+", "0", text) for text in words.values()}) == 1:
        numbers = {value: [int(number) for number in re.findall(r"\d+", words[value])] for value in values}
        return {visit_column: tuple(value for value in values if numbers[value] == min(numbers.values()))}
    raise Question(
        f"Participants have one row for each '{visit_column}': {format_quoted(values)}. Which is the baseline visit?",
        ["follow_up", "baseline"],
        [Candidate(raw.get_label(value), {visit_column: [value]}) for value in values],
    )


def order_visits(table: RawTable, subject_ids: np.ndarray, rule: Rule, times: list[TimeColumn | None]) -> Visits:
    """Return each participant's baseline row: the first that satisfies `rule`, or without a rule the first.

    Rows are ordered by `times`, in order of priority, then by the visit number, then by their index.
    """
    keys = [np.nan_to_num(time.values, nan=-np.inf) for time in times if time is not None]
    if visit_column := find_visit_column(table):
        raw = table.get_column(visit_column)
        keys.append(raw.numbers[raw.codes])
    rank = np.argsort(np.lexsort([np.arange(len(subject_ids)), *reversed(keys)]))
    is_candidate = evaluate_rule(table, rule) if rule else np.ones(len(rank), dtype=bool)
    baseline_rank = reduce_by_subject(np.fmin, np.where(is_candidate, rank, np.nan), subject_ids, subject_ids)
    return Visits(subject_ids, rank == baseline_rank, rank > baseline_rank)


def list_varying_time_columns(table: RawTable, visits: Visits) -> list[str]:
    """Return the numeric and date columns that differ between all visits of a participant."""
    names = []
    for name in table.columns:
        raw = table.get_column(name)
        if has_dates(raw) or raw.is_number.any():
            pair_count = len(pd.unique(visits.subject_ids * len(raw.distinct) + raw.codes))
            if pair_count > 0.99 * len(raw.codes) and not is_visit_name(name):
                names.append(name)
    return names
