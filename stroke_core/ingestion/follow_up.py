"""The target and the eligibility criteria, from an outcome column, follow-up times or an events table."""

from dataclasses import replace

import numpy as np

from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.mapping import Mapping
from stroke_core.cohort.target import CENSORED, COMPETING_DEATH, DAYS_PER_YEAR, EVENT, Target
from stroke_core.errors import Finding, InputError
from stroke_core.ingestion.events import build_event_timeline
from stroke_core.ingestion.outcomes import Labels, RecordedOutcome, parse_outcome
from stroke_core.ingestion.rules import evaluate_rule
from stroke_core.ingestion.timeline import Timeline, build_timeline
from stroke_core.ingestion.times import TimeParser
from stroke_core.ingestion.visits import Visits, find_visit_column, infer_baseline_rule, order_visits
from stroke_core.io.raw_table import RawTable

_SAME_DAY_TOLERANCE = 1.5 / DAYS_PER_YEAR
_MAX_SCANNED_COLUMNS = 30


def build_labels(
    table: RawTable, events: RawTable | None, parser: TimeParser, subject_ids: np.ndarray, is_stroke: bool
) -> tuple[Labels, Visits | None]:
    """Return the labels of `table`'s rows, and the visits if each participant's rows were reduced to a baseline row."""
    mapping = parser.mapping
    outcome = None if events else parse_outcome(table, str(mapping.outcome), mapping.positive)
    visits, is_landmark = _find_visits(table, outcome, parser, subject_ids)
    if events:
        timeline = build_event_timeline(table, events, parser, subject_ids, visits)
        labels = _label_timeline(table, timeline, mapping, is_stroke)
    elif outcome and (mapping.horizon or mapping.subset):
        timeline = build_timeline(table, outcome, parser, None if is_landmark else visits)
        labels = _label_timeline(table, timeline, mapping, is_stroke)
    else:
        assert outcome is not None
        labels = _label_recorded_outcome(outcome, visits, has_intervals=_has_intervals(mapping))
    steps = list(labels.steps)
    if visits:
        steps.insert(0, (f"At the {'baseline' if visits.has_earlier_rows else 'first'} visit", visits.is_baseline))
    return replace(labels, steps=tuple(steps)), visits


def report_follow_up(cohort: Cohort) -> list[Finding]:
    """Return the finding that says how deaths and censoring are handled at the cohort's horizon."""
    if cohort.truncated_duration is None:
        return []
    outcome, censored_count = cohort.outcome, cohort.count_subjects(cohort.is_censored)
    deaths = (
        "Death before it is a competing event."
        if cohort.target.has_marked_deaths
        else "No column marks deaths, so they count as censoring, which overstates the risk."
    )
    censoring = (
        f"{censored_count:,} of {cohort.subject_count:,} participants were censored earlier; the others are weighted "
        "by their inverse probability of censoring."
        if censored_count
        else "Nobody was censored earlier."
    )
    return [
        Finding(
            "follow_up", f"The outcome is {outcome.noun} within {outcome.horizon_years:g} years. {deaths} {censoring}"
        )
    ]


def _has_intervals(mapping: Mapping) -> bool:
    follow_up = mapping.follow_up
    return bool(mapping.entry and follow_up.time and follow_up.origin == "common" and not follow_up.baseline)


def _find_visits(
    table: RawTable, outcome: RecordedOutcome | None, parser: TimeParser, subject_ids: np.ndarray
) -> tuple[Visits | None, bool]:
    """Return the visits, or None to keep every row; and whether each row has a follow-up time of its own."""
    mapping = parser.mapping
    rule = mapping.follow_up.baseline
    rule = {name: values for name, values in (rule or {}).items() if table.find_column(name)} if rule else rule
    if rule == "" or (not rule and subject_ids.max() + 1 == len(subject_ids)):
        return None, False
    entry = parser.parse(table, mapping.entry)
    time = parser.parse(table, mapping.follow_up.time) if outcome and (mapping.horizon or entry) else None
    visits, is_landmark = order_visits(table, subject_ids, rule, [entry]), False
    if outcome and time:
        is_outcome_varying = visits.is_varying(np.where(outcome.is_known, outcome.is_event, np.nan))
        is_landmark = not is_outcome_varying and visits.is_varying(np.where(outcome.is_event, time.values, np.nan))
        is_landmark = is_landmark and not time.is_date and not _has_intervals(mapping)
        visits = visits if is_landmark else order_visits(table, subject_ids, rule, [entry, time])
    if rule or _has_intervals(mapping) or outcome is None:
        return visits, is_landmark
    visit_column = find_visit_column(table)
    is_longitudinal = (
        bool(table.find_column("redcap_event_name"))
        or _has_baseline_only_columns(table, outcome, visits)
        or bool(mapping.horizon and time and (visit_column or _has_final_events(outcome, time.values, visits)))
    )
    if is_longitudinal and visit_column:
        rule = infer_baseline_rule(table, visit_column)
        visits = order_visits(table, subject_ids, rule, [entry, None if is_landmark else time])
    return (visits if is_longitudinal else None), is_landmark


def _has_baseline_only_columns(table: RawTable, outcome: RecordedOutcome, visits: Visits) -> bool:
    """Return whether the outcome is recorded only after each participant's first row, or a column only in it."""
    is_first = visits.is_baseline & (visits.reduce(np.fmax, visits.is_later) == 1)
    if is_first.sum() < 0.2 * visits.is_baseline.sum():
        return False
    if outcome.is_known[is_first].mean() < 0.05:
        return True
    for name in list(table.columns)[:_MAX_SCANNED_COLUMNS]:
        raw = table.get_column(name)
        is_missing = raw.is_missing[raw.codes]
        if is_missing[is_first].mean() < 0.1 and is_missing[visits.is_later].mean() > 0.95:
            return True
    return False


def _has_final_events(outcome: RecordedOutcome, time: np.ndarray, visits: Visits) -> bool:
    """Return whether events follow event-free rows and never precede them, as in one participant's visits."""
    first_event = visits.reduce(np.fmin, np.where(outcome.is_event, time, np.nan))
    is_event_free = outcome.is_known & ~outcome.is_event
    return bool(np.sum(is_event_free & (time < first_event)) > 5 * (1 + np.sum(is_event_free & (time > first_event))))


def _label_recorded_outcome(outcome: RecordedOutcome, visits: Visits | None, has_intervals: bool) -> Labels:
    is_event, is_known, steps = outcome.is_event, outcome.is_known, []
    if visits:
        is_counted = np.ones(len(is_event), dtype=bool)
        if has_intervals or visits.is_varying(np.where(is_known, is_event, np.nan)):
            is_counted = visits.is_later | (visits.is_baseline & has_intervals)
            steps.append(("Without the outcome at baseline", visits.reduce(np.fmax, is_event & ~is_counted) != 1))
        is_event, is_known = (visits.reduce(np.fmax, rows & is_counted) == 1 for rows in (is_event, is_known))
    return Labels(Target(is_event.astype(np.int64)), (*steps, ("With a known outcome", is_known)), outcome.findings)


def _label_timeline(table: RawTable, timeline: Timeline, mapping: Mapping, is_stroke: bool) -> Labels:
    follow_up = mapping.follow_up
    is_event, is_prior = ~np.isnan(timeline.event), timeline.event < 0
    is_death = ~is_event & (timeline.death <= timeline.end + _SAME_DAY_TOLERANCE)
    duration = np.select([is_event, is_death], [timeline.event, np.fmin(timeline.death, timeline.end)], timeline.end)
    event_type = np.select([is_event, is_death], [EVENT, COMPETING_DEATH], CENSORED)
    target = Target(event_type, duration, has_marked_deaths=bool(follow_up.death) or bool(is_death.any()))
    steps = [
        ("Without an earlier stroke", ~evaluate_rule(table, follow_up.earlier_stroke) & ~(is_prior & is_stroke)),
        ("Without the outcome before entry", ~is_prior),
        ("With follow-up", (timeline.end >= 0) & (duration >= 0)),
    ]
    if mapping.subset:
        if timeline.is_event_free is None:
            raise InputError("The subset 'stroke_against_no_disease' needs an events file.", parameter="events")
        target = Target(target.binarize(mapping.horizon).y)
        steps.append(("With a stroke, or no disease event", (target.event_type == EVENT) | timeline.is_event_free))
    return Labels(target, tuple(steps), timeline.findings, timeline.prior_diagnoses)
