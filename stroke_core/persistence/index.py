"""The rows of the workspace's index."""

from dataclasses import astuple, dataclass
from pathlib import Path
from typing import ClassVar

from stroke_core.persistence.database import ENTRY_FILE_NAME, TABLE_COLUMNS, Database
from stroke_core.persistence.files import remove_directory
from stroke_core.persistence.migrations import write_document


@dataclass(frozen=True)
class CohortEntry:
    """The fields are in the order of the table's columns."""

    table: ClassVar[str] = "cohorts"

    id: str
    owner: str
    name: str
    row_count: int
    event_count: int
    created: float


@dataclass(frozen=True)
class RunEntry:
    """The fields are in the order of the table's columns."""

    table: ClassVar[str] = "runs"

    id: str
    owner: str
    cohort_id: str
    name: str
    created: float


type Entry = CohortEntry | RunEntry


def get_entry_directory(database: Database, entry_type: type[Entry], entry_id: str) -> Path:
    """Return the directory that holds the files of a cohort or run."""
    return database.directory / entry_type.table / entry_id


def list_entries[Row: Entry](database: Database, entry_type: type[Row], owner: str) -> list[Row]:
    """Return `owner`'s entries, newest first."""
    rows = database.query(f"SELECT * FROM {entry_type.table} WHERE owner = ? ORDER BY created DESC", owner)
    return [entry_type(*row) for row in rows]


def find_entry[Row: Entry](database: Database, entry_type: type[Row], entry_id: str) -> Row | None:
    """Return the entry with `entry_id`, whoever owns it."""
    rows = database.query(f"SELECT * FROM {entry_type.table} WHERE id = ?", entry_id)
    return entry_type(*rows[0]) if rows else None


def write_entry_file(directory: Path, entry: Entry) -> None:
    """Write the copy of `entry` from which a lost index is rebuilt."""
    write_document(directory / ENTRY_FILE_NAME, dict(zip(TABLE_COLUMNS[entry.table], astuple(entry), strict=True)))


def save_entry(database: Database, entry: Entry) -> None:
    """Insert or replace `entry`, whose directory exists."""
    write_entry_file(get_entry_directory(database, type(entry), entry.id), entry)
    values = astuple(entry)
    database.query(f"INSERT OR REPLACE INTO {entry.table} VALUES ({', '.join('?' * len(values))})", *values)


def delete_entry(database: Database, entry: Entry) -> None:
    """Delete `entry`'s directory and then its row, so that a deletion that fails can be repeated."""
    remove_directory(get_entry_directory(database, type(entry), entry.id))
    database.query(f"DELETE FROM {entry.table} WHERE id = ?", entry.id)
