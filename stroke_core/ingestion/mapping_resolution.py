"""Completing a mapping. The user's options take precedence over a known layout's, and those over inferred ones."""

from dataclasses import replace

from stroke_core.cohort.mapping import ColumnOptions, FollowUp, Mapping
from stroke_core.errors import InputError
from stroke_core.ingestion.column_names import infer_concept, is_cluster_name, is_identifier_name, is_subject_id_name
from stroke_core.ingestion.follow_up_inference import infer_follow_up, list_time_columns
from stroke_core.ingestion.grouping import assign_subject_ids, hash_identifiers, is_cluster_column
from stroke_core.ingestion.joins import hash_column
from stroke_core.ingestion.layouts import Layout, detect_layout
from stroke_core.ingestion.outcomes import infer_event_column, infer_outcome, list_stroke_values
from stroke_core.ingestion.visits import find_named_interval, infer_interval_columns
from stroke_core.io.raw_table import RawTable, normalize_name

_MAX_ROWS_PER_SUBJECT = 50
_MAX_SCANNED_SUBJECT_COLUMNS = 3


def find_layout(table: RawTable, events: RawTable | None = None) -> Layout:
    """Return the known layout of `table` and `events` together, or an empty one."""
    return detect_layout([*table.columns, *(events.columns if events else ())])


def configure_table(table: RawTable, mapping: Mapping) -> RawTable:
    """Return `table` with the decimal mark and the missing-value codes that `mapping` declares."""
    codes = {table.find_column(name) or name: options.missing_codes for name, options in mapping.columns.items()}
    decimal = mapping.decimal or table.decimal
    return replace(table, decimal=decimal, missing_codes=mapping.missing_codes, column_missing_codes=codes)


def resolve_mapping(table: RawTable, mapping: Mapping, events: RawTable | None = None) -> Mapping:
    """Return `mapping` with what it leaves unset inferred, and its columns spelled as in the tables.

    What is ambiguous stays unset; this raises no Question. The column lists keep their wildcards.
    """
    layout = find_layout(table, events)
    mapping = mapping.model_copy(update={"columns": _resolve_column_options(table, events, mapping, layout)})
    table, events = configure_table(table, mapping), events and configure_table(events, mapping)
    outcomes = events or table
    layout_outcome = outcomes.find_column(layout.outcome)
    outcome = outcomes.require_column(mapping.outcome, "to use as the outcome", "outcome") if mapping.outcome else None
    if outcome is None and (layout_outcome or not layout.needs_events):
        outcome = layout_outcome or (events and infer_event_column(events)) or infer_outcome(outcomes)
    is_layout_outcome = outcome is not None and outcome == layout_outcome
    positive = mapping.positive or (layout.positive if is_layout_outcome else ())
    if events and outcome and not positive:
        positive = list_stroke_values(events.get_column(outcome))
    subject, group = _resolve_subject_and_group(table, events, mapping, layout)
    if outcome is not None and outcome in (subject, group):
        raise InputError(f"'{outcome}' can't be both the outcome and the column that groups rows.", parameter="group")
    _check_follow_up_columns(table, events, mapping.follow_up)
    resolved = mapping.model_copy(
        update={
            "outcome": outcome,
            "positive": positive,
            "subject": subject,
            "group": group,
            "site": mapping.site and table.require_column(mapping.site, "to use as the site", "site"),
            "entry": mapping.entry and table.require_column(mapping.entry, "to use as the entry", "entry"),
        }
    )
    uses_follow_up = bool(events or mapping.horizon or mapping.subset)
    if is_layout_outcome and layout.follow_up.time:
        defaults = layout.follow_up if uses_follow_up else layout.follow_up.model_copy(update={"baseline": ""})
        # A layout's entry column is 0 at the first visit, so it is needed only for another baseline.
        needs_entry = mapping.entry is None and mapping.follow_up.baseline
        entry = table.find_column(layout.entry) if needs_entry else resolved.entry
        return resolved.model_copy(update={"follow_up": _merge_options(mapping.follow_up, defaults), "entry": entry})
    if not events and not layout.name:
        resolved = _infer_intervals(table, resolved, may_infer_subject=mapping.subject is None)
    return infer_follow_up(table, events, resolved) if outcome and uses_follow_up else resolved


def _resolve_column_options(
    table: RawTable, events: RawTable | None, mapping: Mapping, layout: Layout
) -> dict[str, ColumnOptions]:
    """A name that neither table has is kept, since it can refer to a derived column."""
    columns = {
        column_name: options
        for name, options in layout.column_options.items()
        if (column_name := table.find_column(name))
    }
    for name, options in mapping.columns.items():
        column_name = table.find_column(name) or (events and events.find_column(name)) or name
        columns[column_name] = _merge_options(options, columns.get(column_name, ColumnOptions()))
    return columns


def _merge_options[Options: (ColumnOptions, FollowUp)](options: Options, defaults: Options) -> Options:
    return defaults.model_copy(update=options.model_dump(exclude_defaults=True))


def _check_follow_up_columns(table: RawTable, events: RawTable | None, follow_up: FollowUp) -> None:
    for key in ("time", "end", "death_time", "fatal", "death", "earlier_stroke", "baseline", "no_event"):
        value = getattr(follow_up, key)
        for name in filter(None, value if isinstance(value, dict) else [value]):
            if not (events and events.find_column(name)):
                table.require_column(name, "for the follow-up", f"follow_up.{key}")


def _resolve_subject_and_group(
    table: RawTable, events: RawTable | None, mapping: Mapping, layout: Layout
) -> tuple[str | None, str | None]:
    group = table.require_column(mapping.group, "to group rows by", "group") if mapping.group else None
    if mapping.subject is not None:
        subject = (
            table.require_column(mapping.subject, "to identify participants", "subject") if mapping.subject else None
        )
        return subject, subject if mapping.group is None else group
    names = (*mapping.join_on, layout.subject)
    declared = next(filter(None, map(table.find_column, names)), None)
    identifiers = [declared] if declared else _list_subject_columns(table, events)
    # Beside another identifier, "case id" names a matched set, which is a group but not a participant.
    subject = min(identifiers, key=lambda name: normalize_name(name) == "caseid", default=None)
    if group and not (subject and is_cluster_name(group)):
        is_join_key = bool(events and events.find_column(group))
        is_cluster = is_cluster_column(group, assign_subject_ids(hash_column(table, group)))
        subject = group if is_join_key or is_subject_id_name(group) or not (subject or is_cluster) else subject
    return subject, next(iter(identifiers), None) if mapping.group is None else group


def _list_subject_columns(table: RawTable, events: RawTable | None) -> list[str]:
    """Return the identifier columns by ascending number of values, so that a patient's precedes a visit's."""
    counts = {}
    for name in filter(is_identifier_name, table.columns):
        raw = table.get_identifiers(name)
        counts[name] = (~raw.is_missing).sum() + raw.counts[raw.is_missing].sum()
    min_count = max(1, len(table.row_numbers) / _MAX_ROWS_PER_SUBJECT)
    shared = [name for name in counts if events and events.find_column(name)]
    names = [name for name, count in counts.items() if is_subject_id_name(name) and count > min_count]
    return sorted([name for name in shared if name in names] or names or shared, key=counts.__getitem__)


def _infer_intervals(table: RawTable, mapping: Mapping, may_infer_subject: bool) -> Mapping:
    """Set the entry, the time and their common origin, if the rows are start/stop intervals."""
    if mapping.entry == "" or mapping.follow_up.baseline == "":
        return mapping
    named = find_named_interval(table)
    subjects = [mapping.subject] if mapping.subject else []
    if not subjects and may_infer_subject and (named or len(list_time_columns(table, mapping)) >= 2):
        # Consecutive intervals identify the participant's column, whatever its name.
        subjects = [name for name in list(table.columns)[:_MAX_SCANNED_SUBJECT_COLUMNS] if not infer_concept(name)]
    interval = named if mapping.horizon else None
    for subject in subjects:
        raw = table.get_identifiers(subject)
        counts = raw.counts[~raw.is_missing]
        if len(counts) < counts.sum() < len(counts) * _MAX_ROWS_PER_SUBJECT:
            chained = infer_interval_columns(table, assign_subject_ids(hash_identifiers(raw)))
            if chained and not mapping.subject:
                mapping = mapping.model_copy(update={"subject": subject, "group": mapping.group or subject})
            if mapping.subject:
                interval = chained or named
                break
    if not interval or table.find_column(mapping.follow_up.time) not in (None, interval[1]):
        return mapping
    start, stop = interval
    origin = mapping.follow_up.origin or ("common" if mapping.entry in (None, start) else None)
    follow_up = mapping.follow_up.model_copy(update={"time": stop, "origin": origin})
    return mapping.model_copy(update={"entry": mapping.entry or start, "follow_up": follow_up})
