"""Choosing the main table and the events table among a delivery's tables, and joining the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from stroke_core.cohort.mapping import Mapping
from stroke_core.cohort.questions import Candidate, Question, create_candidates
from stroke_core.errors import Finding, InputError
from stroke_core.formatting import format_count, format_quoted
from stroke_core.ingestion.column_names import is_history_name, is_stroke_name, is_subject_id_name
from stroke_core.ingestion.follow_up_inference import list_time_columns
from stroke_core.ingestion.joins import compute_overlap, has_unique_values, hash_column, join_table
from stroke_core.ingestion.layouts import detect_layout
from stroke_core.ingestion.outcomes import infer_event_column
from stroke_core.io.raw_table import RawTable
from stroke_core.io.reader import Source, check_sheet, find_table, read_file, read_tables

_MAX_EVENT_TABLE_COLUMNS = 10


@dataclass(frozen=True, eq=False)
class SourceTables:
    table: RawTable  # the main table, with the joined columns
    events: RawTable | None
    mapping: Mapping  # the given one, with the names of other files that were used, so that a study can be repeated
    joined_names: tuple[str, ...] = ()


def assemble_tables(
    source: Source | Sequence[Source], mapping: Mapping, events: Source | None = None, join: Sequence[Source] = ()
) -> SourceTables:
    """Read and join the tables of a cohort. The parameters are those of `load_cohort`."""
    sources = list(source) if isinstance(source, list | tuple) else [source]
    if not sources:
        raise InputError("source must hold at least one file or data frame; got none.", parameter="source")
    sheet = mapping.sheet if len(sources) == 1 else None
    pool = [table for each in sources for table in read_tables(each, sheet, mapping.encoding)]
    if len(pool) == 1 and mapping.sheet is not None and pool[0].file_name:
        check_sheet(pool[0], mapping.sheet)
    directory = Path(sources[0]).parent if isinstance(sources[0], Path | str) else None
    join = [join] if isinstance(join, Path | str) else join
    joined = [table for each in join for table in read_tables(each, None, mapping.encoding)]
    joined += [
        _require_table(pool, name, directory, mapping, "join")
        for name in mapping.join
        if name and not find_table(joined, name)
    ]
    event_table = None if events is None else read_file(events, None, mapping.encoding)
    if event_table is None and mapping.events:
        event_table = _require_table(pool, mapping.events, directory, mapping, "events")

    remaining = [table for table in pool if table not in joined and table is not event_table]
    table = _select_main_table(remaining, mapping)
    remaining.remove(table)
    if not mapping.join:
        joined += [other for other in remaining if _is_joinable(table, other, mapping)]
    main_file_name = table.file_name
    for other in joined:
        table = join_table(table, _require_identifier(table, other, mapping), other, mapping.join_on)
    remaining = [other for other in remaining if other not in joined]
    if event_table is None and mapping.events is None and remaining:
        event_table = _select_event_table(table, remaining, mapping)
    if unused := [other.name for other in remaining if other is not event_table]:
        table = table.add_findings([Finding("unused_table", f"Not used: {format_quoted(unused)}.")])

    if any(other.file_name not in ("", main_file_name) for other in joined):
        mapping = mapping.model_copy(update={"join": tuple(other.name for other in joined if other.file_name)})
    if event_table and event_table.file_name not in ("", main_file_name):
        mapping = mapping.model_copy(update={"events": event_table.name})
    return SourceTables(table, event_table, mapping, tuple(other.name for other in joined))


def _require_table(
    pool: list[RawTable], name: str, directory: Path | None, mapping: Mapping, parameter: str
) -> RawTable:
    """Only a cohort that was read from a path has a `directory`, so an upload never reaches the server's files."""
    if table := find_table(pool, name):
        return table
    if directory is not None and (directory / name).is_file():
        return read_file(directory / name, None, mapping.encoding)
    names = format_quoted(table.name for table in pool)
    raise InputError(f"There is no file or table '{name}' beside {names}. Add that file.", parameter=parameter)


def _select_main_table(tables: list[RawTable], mapping: Mapping) -> RawTable:
    if not tables:
        raise InputError("No table is left for the cohort: each is joined, or holds the events.", parameter="join")
    if table := tables[0] if len(tables) == 1 else find_table(tables, mapping.sheet):
        return table
    if mapping.sheet and tables[0].sheet == mapping.sheet:
        return tables[0]
    # Tables with repeated identifiers hold events or repeated measurements, if another has one row for each.
    candidates = [
        table
        for table in tables
        if (_find_unique_identifier(table, mapping) or not _list_identifiers(table, mapping))
        and not _is_event_table(table)
    ]
    largest = max(candidates or tables, key=lambda table: len(table.row_numbers))
    if (
        candidates
        and not mapping.sheet
        and all(_is_joinable(largest, other, mapping) for other in candidates if other is not largest)
    ):
        return largest
    unknown = f"There is no table '{mapping.sheet}'. " if mapping.sheet else ""
    raise Question(
        f"{unknown}The data hold {len(tables)} tables: {format_quoted(table.name for table in tables)}. "
        "Which is the main table of participants?",
        ["sheet"],
        [Candidate(f"{table.name} ({format_count(len(table.row_numbers), 'row')})", table.name) for table in tables],
    )


def _select_event_table(table: RawTable, others: list[RawTable], mapping: Mapping) -> RawTable | None:
    if mapping.outcome:
        candidates = [
            other for other in others if other.find_column(mapping.outcome) and not table.find_column(mapping.outcome)
        ]
    else:
        layout_outcome = table.find_column(detect_layout(table.columns).outcome)
        has_outcome = layout_outcome or any(
            is_stroke_name(name) and not is_history_name(name) for name in table.columns
        )
        candidates = [other for other in others if not has_outcome and _is_event_table(other)]
    if len(candidates) > 1:
        names = [other.name for other in candidates]
        raise Question("Which table has one row for each event?", ["events"], create_candidates(names))
    return next(iter(candidates), None)


def _is_event_table(table: RawTable) -> bool:
    layout = detect_layout(table.columns)
    if layout.needs_events:
        return bool(table.find_column(layout.outcome))
    is_narrow = len(table.columns) <= _MAX_EVENT_TABLE_COLUMNS
    return bool(is_narrow and infer_event_column(table) and list_time_columns(table, Mapping()))


def _list_identifiers(table: RawTable, mapping: Mapping) -> list[str]:
    declared = [column_name for name in (mapping.subject, *mapping.join_on) if (column_name := table.find_column(name))]
    return declared or list(filter(is_subject_id_name, table.columns))


def _find_unique_identifier(table: RawTable, mapping: Mapping) -> str | None:
    return next(
        (name for name in _list_identifiers(table, mapping) if has_unique_values(hash_column(table, name))), None
    )


def _is_joinable(table: RawTable, other: RawTable, mapping: Mapping) -> bool:
    """Return whether `other` has other columns for the same participants, unlike a second sample or an events table."""
    key, names = _find_unique_identifier(other, mapping), _list_identifiers(table, mapping)
    shared_count = sum(bool(table.find_column(name)) for name in other.columns if name != key)
    if not key or shared_count > 0.5 * (len(other.columns) - 1) or _is_event_table(other):
        return False
    hashes = hash_column(other, key)
    own_hashes = (hash_column(table, name) for name in names)
    return any(max(compute_overlap(own, hashes), compute_overlap(hashes, own)) >= 0.5 for own in own_hashes)


def _require_identifier(table: RawTable, other: RawTable, mapping: Mapping) -> str:
    names = _list_identifiers(table, mapping) or [
        column_name for name in [mapping.group] if (column_name := table.find_column(name))
    ]
    names = [name for name in names if other.find_column(name)] or names
    if len(names) == 1 or (names and all(map(other.find_column, names))):
        return next((name for name in names if has_unique_values(hash_column(table, name))), names[0])
    candidates = names or [name for name in table.columns if other.find_column(name)] or list(table.columns)[:50]
    message = f"Which column of '{table.name}' identifies a participant, to join '{other.name}' on?"
    raise Question(message, ["subject"], create_candidates(candidates))
