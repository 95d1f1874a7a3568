"""Inferring which columns hold the entry, the follow-up time and the deaths."""

import re

from stroke_core.cohort.mapping import FollowUp, Mapping, Rule
from stroke_core.cohort.questions import Candidate, Question, create_candidates
from stroke_core.errors import InputError
from stroke_core.formatting import format_quoted
from stroke_core.ingestion.column_names import (
    DEATH_PATTERN,
    infer_concept,
    is_date_name,
    is_relative_name,
    is_stroke_name,
    is_vital_status_name,
    normalize_words,
)
from stroke_core.ingestion.outcomes import is_generic_outcome_name, list_outcome_values
from stroke_core.ingestion.rules import check_rule_coding
from stroke_core.ingestion.times import has_dates
from stroke_core.io.raw_table import RawTable

_TIME = r"time|days|months|years|follow ?up|\b(fu|tte|survival)\b"
_BARE_TIME = r"(survival )?(time|days|months|years)(( in)? (days|months|years))?"
_END = r"censor|follow ?up|\blast (contact|seen|visit|known|alive)|\b(fu|futime|obstime|exit|end)\b"
_UNRELATED_TIME = rf"{DEATH_PATTERN}|\bage\b|smok|pack|school|educ|walk|sleep|date|since|prior|prev"
_ENTRY = r"entry|enrol|baseline|index|randomi|start|recruit|inclusion"
_VISIT = r"visit|exam|assess|^date$"
_MAX_STATUS_VALUES = 6


def infer_follow_up(table: RawTable, events: RawTable | None, mapping: Mapping) -> Mapping:
    """Return `mapping` with its unset follow-up columns and entry inferred, where the file identifies them."""
    declared, outcome = mapping.follow_up, str(mapping.outcome)
    event_table = events or table
    end_names = [name for source in (event_table, table) for name in _match_names(source, _END, DEATH_PATTERN, outcome)]
    time = declared.time or _infer_time(event_table, outcome, end_names, is_event_table=events is not None)
    end_names = [name for name in end_names if name != time and _is_time_name(name)]
    entry = mapping.entry
    if any(_is_date_column(source, name) for source in (event_table, table) for name in (time, declared.end)):
        dates = [name for name in _list_date_columns(table) if name != outcome]
        visit_date = _get_only([name for name in dates if re.search(_VISIT, normalize_words(name))])
        end_names = [name for name in (*end_names, *dates) if name != time and re.search(_END, normalize_words(name))]
        if entry is None:
            entry = _get_only([name for name in dates if re.search(_ENTRY, normalize_words(name))]) or visit_date
        if not end_names and visit_date not in (None, time, entry):
            end_names = [str(visit_date)]
    else:
        end_names = [
            name for name in end_names if not _is_date_column(table, name) and not _is_date_column(event_table, name)
        ]
    end_names = [name for name in end_names if event_table.find_column(name)] or end_names
    death, death_time = declared.death, declared.death_time
    if death and len(death) == 1 and _is_date_column(table, name := next(iter(death))):
        death, death_time = {}, name
    elif death_time is None and death != "":
        names = _match_names(table, DEATH_PATTERN + r"|^dod$", r"\bage\b", outcome)
        death_time = _get_only(list(filter(_is_time_name, names)))
    prior_strokes: Rule = {name: () for name in table.columns if name != outcome and _is_prior_stroke_name(name)}
    is_stroke_outcome = any(map(is_stroke_name, (outcome, event_table.labels.get(outcome, ""), *mapping.positive)))
    if not is_stroke_outcome and (events or not is_generic_outcome_name(outcome)):
        prior_strokes = {}
    changes = {
        "time": time,
        "end": _get_only(list(dict.fromkeys(end_names))) if declared.end is None else declared.end,
        "death": _infer_death_rule(table, events, mapping) if death == {} else death,
        "death_time": death_time,
        "earlier_stroke": prior_strokes if declared.earlier_stroke == {} else declared.earlier_stroke,
    }
    return mapping.model_copy(update={"entry": entry, "follow_up": declared.model_copy(update=changes)})


def list_follow_up_columns(table: RawTable, follow_up: FollowUp) -> set[str]:
    """Return the columns of `table` that `follow_up` uses, and that are therefore measured after entry."""
    names = (follow_up.time, follow_up.end, follow_up.death_time, follow_up.fatal, *follow_up.death)
    return {column_name for name in names if (column_name := table.find_column(name))}


def check_follow_up(table: RawTable, events: RawTable | None, mapping: Mapping, is_known_layout: bool) -> None:
    """Raise Question if the resolved `mapping` lacks the time, or if a column that affects the outcome is ambiguous."""
    follow_up, event_table = mapping.follow_up, events or table
    if not follow_up.time:
        message = "The outcome needs each participant's follow-up time, and no column clearly holds it."
        if candidates := list_time_columns(event_table, mapping):
            question = f"{message} Which is the time or date of the event or last contact?"
            raise Question(question, ["follow_up", "time"], create_candidates(candidates))
        raise InputError(
            f"{message} Name that column, add an events file, or leave the horizon unset.",
            parameter=("follow_up.time", "events"),
        )
    dated = [
        name
        for name in (follow_up.time, follow_up.end)
        if _is_date_column(event_table, name) or _is_date_column(table, name)
    ]
    if dated and not mapping.entry and (dates := [name for name in _list_date_columns(table) if name not in dated]):
        message = (
            f"Column '{dated[0]}' holds dates, so follow-up is counted from a date of entry. Which column is that?"
        )
        raise Question(message, ["entry"], create_candidates(dates))
    for source in filter(None, (table, events)):
        check_rule_coding(source, follow_up.death, "death", "a death")
    check_rule_coding(table, follow_up.earlier_stroke, "earlier_stroke", "a stroke before entry")
    if (
        follow_up.death == {}
        and mapping.horizon
        and not is_known_layout
        and not _is_date_column(table, follow_up.death_time)
    ):
        _check_unmarked_deaths(table, mapping, has_events=events is not None)


def list_time_columns(table: RawTable, mapping: Mapping) -> list[str]:
    """Return the columns of `table` that could hold a follow-up time, judged by their names and values."""
    used = (mapping.outcome, mapping.subject, mapping.entry)
    names = [name for name in table.columns if name not in used and not infer_concept(name)]
    return [name for name in names if _is_time_name(name) or _is_date_column(table, name)]


def _check_unmarked_deaths(table: RawTable, mapping: Mapping, has_events: bool) -> None:
    values_by_column = {}
    for name in table.columns:
        if name != mapping.outcome and name not in mapping.include and is_vital_status_name(name):
            values = list_outcome_values(table.get_column(name))
            if 1 < len(values) <= _MAX_STATUS_VALUES:
                values_by_column[name] = sorted(values)
    if not has_events and mapping.positive:
        raw = table.get_column(str(mapping.outcome))
        codes = raw.list_values(raw.is_number & ~raw.match_values(mapping.positive))
        if 1 < len(codes) <= _MAX_STATUS_VALUES and not raw.labels:
            values_by_column[raw.name] = sorted(codes)
    if values_by_column:
        candidates = [
            Candidate(f"{name} = {value}", {name: [value]})
            for name, values in values_by_column.items()
            for value in values
        ]
        raise Question(
            f"{format_quoted(values_by_column)} might mark deaths. An unmarked death counts as censoring, which "
            "overstates the risk. Which value marks a death?",
            ["follow_up", "death"],
            [*candidates, Candidate("No column marks deaths", "")],
        )


def _infer_time(table: RawTable, outcome: str, end_names: list[str], is_event_table: bool) -> str | None:
    if _is_date_column(table, outcome):
        return outcome
    times = _match_names(table, _TIME, _UNRELATED_TIME, outcome)
    dates = [name for name in _list_date_columns(table) if not re.search(r"prior|prev", normalize_words(name))]
    outcome_words = normalize_words(outcome)

    def is_event_name(name: str) -> bool:
        words = normalize_words(name)
        return is_stroke_name(name) or "event" in words or f" {outcome_words} " in f" {words} "

    return _get_only(
        list(filter(is_event_name, times))
        or [name for name in times if name not in end_names and re.fullmatch(_BARE_TIME, normalize_words(name))]
        or list(filter(is_event_name, dates))
        or [name for name in times if name in end_names or re.search(r"\btte\b", normalize_words(name))]
        or [name for name in dates if is_event_table and name not in end_names]
        or [name for name in dates if name in end_names]
        or [name for name in dates if re.search("visit", normalize_words(name))]
    )


def _infer_death_rule(table: RawTable, events: RawTable | None, mapping: Mapping) -> Rule:
    outcome = str(mapping.outcome)
    flags = _match_names(table, rf"^(is |has |all cause )?({DEATH_PATTERN})( event| status| flag)?$", _TIME, outcome)
    rule: Rule = {name: () for name in flags if not _is_date_column(table, name)}
    statuses = [(table, name) for name in table.columns if is_vital_status_name(name) and name != outcome]
    for source, name in [*statuses, (events or table, outcome)]:
        values = list_outcome_values(source.get_column(name))[:50]
        is_flag = name in rule or name == outcome or not re.search(DEATH_PATTERN, normalize_words(name))
        deaths = tuple(value for value in values if _is_death_value(value) and value not in mapping.positive)
        if deaths and is_flag:
            rule[name] = deaths
    # In the data sets of R's survival package, `futime` ends with death where `status` or `fustat` is 1.
    status = table.find_column("status") or table.find_column("fustat")
    if not rule and events and status and table.find_column("futime"):
        return {status: ("1",)} if set(table.get_column(status).keys) == {"0", "1"} else {}
    return rule


def _is_prior_stroke_name(name: str) -> bool:
    is_baseline_stroke = re.fullmatch(r"(baseline|bl) stroke|stroke (at )?(baseline|bl)", normalize_words(name))
    return infer_concept(name) == "prior_stroke" or bool(is_baseline_stroke)


def _is_death_value(value: str) -> bool:
    words = normalize_words(value)
    return bool(re.search(DEATH_PATTERN, words)) and not re.search(r"\b(no|not|non)\b", words)


def _match_names(table: RawTable, pattern: str, exclusion: str, outcome: str) -> list[str]:
    names = ((name, normalize_words(name)) for name in table.columns if name != outcome and not is_relative_name(name))
    return [name for name, words in names if re.search(pattern, words) and not re.search(exclusion, words)]


def _is_time_name(name: str) -> bool:
    return bool(re.search(r"time|day|month|year|\b(yrs|tte|stop|dod)\b", normalize_words(name))) or is_date_name(name)


def _is_date_column(table: RawTable, name: str | None) -> bool:
    return bool((column_name := table.find_column(name)) and has_dates(table.get_column(column_name)))


def _list_date_columns(table: RawTable) -> list[str]:
    names = (name for name in table.columns if not re.search(r"birth|\bdob\b", normalize_words(name)))
    return [
        name for name in names if (is_date_name(name) or table.has_date_sample(name)) and _is_date_column(table, name)
    ]


def _get_only(names: list[str]) -> str | None:
    return names[0] if len(names) == 1 else None
