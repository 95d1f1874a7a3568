"""From files and a mapping to a cohort."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from stroke_core.cohort.cohort import Cohort, count_unique
from stroke_core.cohort.mapping import Mapping
from stroke_core.cohort.sample_size import report_sample_size
from stroke_core.cohort.schema import Outcome, decode
from stroke_core.cohort.target import Target
from stroke_core.errors import Finding, InputError, check_type
from stroke_core.formatting import format_count
from stroke_core.ingestion.assembly import assemble_tables
from stroke_core.ingestion.column_selection import check_columns
from stroke_core.ingestion.derived_columns import add_derived_columns
from stroke_core.ingestion.follow_up import build_labels, report_follow_up
from stroke_core.ingestion.follow_up_inference import check_follow_up
from stroke_core.ingestion.grouping import assign_subject_ids, encode_sites, merge_duplicates, merge_groups
from stroke_core.ingestion.joins import hash_column
from stroke_core.ingestion.layouts import Layout
from stroke_core.ingestion.mapping_resolution import configure_table, find_layout, resolve_mapping
from stroke_core.ingestion.outcomes import Labels, create_outcome_question, describe_outcome_column
from stroke_core.ingestion.quality_checks import CheckedColumn, ColumnChecker
from stroke_core.ingestion.timeline import parse_entry
from stroke_core.ingestion.times import TimeParser
from stroke_core.io.raw_table import RawTable
from stroke_core.io.reader import Source

_HORIZON_DEPENDENT_CODES = ("no_horizon", "follow_up", "small_sample", "too_few_strokes")


def load_cohort(
    source: Source | Sequence[Source],
    mapping: Mapping = Mapping(),  # noqa: B008 (frozen)
    events: Source | None = None,
    name: str | None = None,
    join: Sequence[Source] = (),
) -> Cohort:
    """Read and check a cohort.

    Args:
        source: A path or a data frame; or a list of them, among which the main, joined and events tables are inferred.
        mapping: How to read it. What it leaves unset is inferred.
        events: A table with one row for each event.
        name: The cohort's name; by default the file's.
        join: Tables with more columns for the same participants.

    Raises:
        Question: If a guess could change the result. Its `apply` records the answer in a mapping.
        InputError: If the data or the mapping are invalid.
    """
    check_type("mapping", mapping, Mapping, "a Mapping")
    tables = assemble_tables(source, mapping, events, join)
    layout = find_layout(tables.table, tables.events)
    resolved = resolve_mapping(tables.table, mapping, tables.events)
    table = configure_table(tables.table, resolved)
    event_table = tables.events and configure_table(tables.events, resolved)
    _check_outcome(table, event_table, resolved, layout)
    outcome = describe_outcome_column(event_table or table, resolved, layout, is_event_table=event_table is not None)

    hashes = hash_column(table, resolved.subject) if resolved.subject else None
    subject_ids = np.arange(len(table.row_numbers)) if hashes is None else assign_subject_ids(hashes)
    parser = TimeParser.from_tables(list(filter(None, (table, event_table))), resolved)
    labels, visits = build_labels(table, event_table, parser, subject_ids, outcome.is_stroke)
    is_eligible, flow = _apply_eligibility(labels)
    target = labels.target.take(is_eligible)
    _check_target(target, outcome, flow)
    entry = parse_entry(table, parser, visits)
    entry_date = entry.to_entry_date()[is_eligible] if entry and (mapping.entry or entry.is_date) else None

    table, resolved, sources = add_derived_columns(table, resolved, labels.prior_diagnoses)
    for column_name in resolved.columns:
        if not (event_table and event_table.find_column(column_name)):
            table.require_column(column_name, "to describe")
    table = configure_table(table, resolved).filter_rows(is_eligible)
    subject_ids = pd.factorize(subject_ids[is_eligible])[0]
    groups = _assign_groups(table, resolved, subject_ids)
    binary = target.binarize(mapping.horizon)
    is_grouped = bool(mapping.group) or count_unique(groups) < len(groups)
    checker = ColumnChecker(table, binary.y, ~binary.is_censored)
    checked, column_findings = check_columns(checker, resolved, layout, outcome, sources, is_grouped)
    frame = _build_frame(checked)
    site, site_names = encode_sites(table.get_identifiers(resolved.site)) if resolved.site else (None, ())
    cohort = Cohort(
        name=name or table.file_name or table.name,
        frame=frame,
        columns=tuple(entry.column for entry in checked),
        outcome=outcome,
        target=target,
        groups=merge_duplicates(groups, subject_ids, frame) if mapping.group_copies else groups,
        subject_ids=subject_ids,
        subject_id_hashes=None if hashes is None else hashes[is_eligible],
        site=site,
        site_names=site_names,
        entry_date=entry_date,
        mapping=tables.mapping,
        flow=flow,
    )
    findings = (
        *_report_outcome(layout, resolved, outcome),
        *table.findings,
        *labels.findings,
        *report_follow_up(cohort),
        *_report_groups(cohort, resolved, groups),
        *column_findings,
        *report_sample_size(cohort),
    )
    return replace(cohort, findings=findings)


def change_horizon(cohort: Cohort, horizon: float) -> Cohort:
    """Return `cohort` at another `horizon`, in years, from its stored event types and durations."""
    mapping = cohort.mapping.copy_with(horizon=horizon)
    cohort.target.check_horizon(horizon)
    outcome = cohort.outcome.model_copy(
        update={"horizon_years": mapping.horizon, "meaning": mapping.meaning or "future"}
    )
    _check_target(cohort.target, outcome, cohort.flow)
    cohort = replace(cohort, outcome=outcome, mapping=mapping)
    findings = [finding for finding in cohort.findings if finding.code not in _HORIZON_DEPENDENT_CODES]
    return replace(cohort, findings=(*report_follow_up(cohort), *findings, *report_sample_size(cohort)))


def _check_outcome(table: RawTable, events: RawTable | None, mapping: Mapping, layout: Layout) -> None:
    if mapping.outcome is None and layout.needs_events and events is None:
        message = f"'{table.name}' is a {layout.name} baseline file, without outcomes. Add its events file."
        raise InputError(message, parameter="events")
    if mapping.outcome is None:
        raise create_outcome_question(events or table)
    if mapping.horizon and layout.meaning == "past" and mapping.outcome == table.find_column(layout.outcome):
        message = f"'{mapping.outcome}' records past strokes, so it has no horizon. Leave that unset."
        raise InputError(message, parameter="horizon")
    if events or mapping.horizon or mapping.subset:
        check_follow_up(table, events, mapping, is_known_layout=bool(layout.follow_up.time))


def _apply_eligibility(labels: Labels) -> tuple[np.ndarray, tuple[tuple[str, int], ...]]:
    """Return which rows are eligible, and the participant flow: each criterion that excluded rows, with those left."""
    is_eligible = np.ones(len(labels.target.event_type), dtype=bool)
    flow = [("Rows in the file", len(is_eligible))]
    for step, is_met in labels.steps:
        is_eligible &= is_met
        if is_eligible.sum() < flow[-1][1]:
            flow.append((step, int(is_eligible.sum())))
    return is_eligible, tuple(flow)


def _check_target(target: Target, outcome: Outcome, flow: tuple[tuple[str, int], ...]) -> None:
    horizon = outcome.horizon_years
    if horizon and target.duration is not None:
        target.check_horizon(horizon)
    binary = target.binarize(horizon)
    y = binary.y[~binary.is_censored]
    if not len(y):
        steps = "; ".join(f"{step.lower()}: {count:,}" for step, count in flow)
        raise InputError(f"No row is left with a known outcome ({steps}). Check the outcome and follow-up columns.")
    if y.min() == y.max():
        within = f" within {horizon:g} years" if horizon else ""
        raise InputError(
            f"The outcome '{outcome.column}' has only one class: {'everybody' if y[0] else 'nobody'} of "
            f"{format_count(len(y), 'row')} has it{within}. A model needs participants with and without it. "
            "Use the whole cohort, or check the outcome column and its positive values.",
            parameter=("outcome", "positive"),
        )


def _assign_groups(table: RawTable, mapping: Mapping, subject_ids: np.ndarray) -> np.ndarray:
    """Return the groups of the group column, merged so that no participant is in two."""
    if not mapping.group:
        return np.arange(len(subject_ids))
    if mapping.group == mapping.subject:
        return subject_ids
    return merge_groups(subject_ids, assign_subject_ids(hash_column(table, mapping.group)))


def _build_frame(checked: list[CheckedColumn]) -> pd.DataFrame:
    predictors = [entry for entry in checked if entry.values is not None]
    if not predictors:
        reasons = " ".join(
            f"'{entry.column.name}': {entry.column.reason}" for entry in checked[:6] if entry.column.reason
        )
        raise InputError(
            f"No column is left to predict from. Add columns such as age and blood pressure. {reasons}".strip()
        )
    return decode(np.array([entry.values for entry in predictors]).T, [entry.column for entry in predictors])


def _report_outcome(layout: Layout, mapping: Mapping, outcome: Outcome) -> list[Finding]:
    messages = {}
    if layout.name:
        messages["known_layout"] = f"The columns follow the {layout.name} layout. {layout.note}".strip()
    if layout.teaching or mapping.builtin:
        messages["teaching_data"] = "Models of this cohort are for research and teaching, not patient care."
    if mapping.builtin == "simulated-chs":
        messages["teaching_data"] = "This cohort is simulated: its participants and results are not real."
    if outcome.meaning == "case_control":
        messages["case_control"] = (
            "This is a case-control sample: selection sets its event rate, so a model gives no risk."
        )
    if mapping.follow_up.time and not mapping.horizon and not mapping.subset:
        messages["no_horizon"] = "An event at any time counts, however long the follow-up. For a risk, set a horizon."
    return [Finding(code, message) for code, message in messages.items()]


def _report_groups(cohort: Cohort, mapping: Mapping, declared_groups: np.ndarray) -> list[Finding]:
    """`declared_groups` are the cohort's groups before duplicate rows were merged."""
    findings, row_count, y = [], len(cohort.y), cohort.y
    if cohort.subject_count < row_count:
        splits = "stay on one side of every split" if mapping.group else "can be on both sides of a split"
        message = (
            f"The {row_count:,} rows belong to {cohort.subject_count:,} participants by '{mapping.subject}', "
            f"{cohort.count_subjects(y == 1):,} of them with the outcome. A participant's rows {splits}."
        )
        findings.append(Finding("repeated_people", message, mapping.subject))
    if (group_count := count_unique(declared_groups)) < cohort.subject_count:
        message = (
            f"The {cohort.subject_count:,} participants form {format_count(group_count, 'group')} by "
            f"'{mapping.group}'. Each group stays on one side of every split."
        )
        findings.append(Finding("grouped_rows", message, mapping.group))
    if duplicate_count := count_unique(declared_groups * 2 + y) - count_unique(cohort.groups * 2 + y):
        message = (
            f"{format_count(duplicate_count, 'row')} repeat{'s' if duplicate_count == 1 else ''} another row in every "
            "predictor, as a copy or by chance. They are kept, and identical rows stay on one side of every split."
        )
        findings.append(Finding("copied_rows", message))
    return findings
