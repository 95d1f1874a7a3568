"""The workspace's SQLite database: its index of cohorts and runs, and its job queue."""

import os
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

from platformdirs import user_data_path

from stroke_core.errors import InputError
from stroke_core.persistence.errors import (
    DamagedFileError,
    DiskFullError,
    NewerFormatError,
    ReadOnlyError,
    translate_read_errors,
    translate_write_errors,
)
from stroke_core.persistence.files import make_private_directory
from stroke_core.persistence.migrations import FORMAT, read_document, write_document

# Each cohort's and run's directory holds a copy of its row, from which a lost index is rebuilt.
ENTRY_FILE_NAME = "entry.json"
TABLE_COLUMNS = {
    "cohorts": ("id", "owner", "name", "rows", "events", "created"),
    "runs": ("id", "owner", "cohort_id", "name", "created"),
}
_CREATE_TABLES = (
    """CREATE TABLE cohorts (
        id TEXT PRIMARY KEY, owner TEXT NOT NULL, name TEXT NOT NULL, rows INTEGER NOT NULL, events INTEGER NOT NULL,
        created REAL NOT NULL
    )""",
    """CREATE TABLE runs (
        id TEXT PRIMARY KEY, owner TEXT NOT NULL, cohort_id TEXT NOT NULL, name TEXT NOT NULL, created REAL NOT NULL
    )""",
    """CREATE TABLE jobs (
        run_id TEXT NOT NULL, task TEXT NOT NULL, pipeline_id TEXT NOT NULL, owner TEXT NOT NULL, state TEXT NOT NULL,
        progress REAL NOT NULL DEFAULT 0, cause TEXT NOT NULL DEFAULT '', attempts INTEGER NOT NULL DEFAULT 0,
        due REAL NOT NULL, PRIMARY KEY (run_id, task, pipeline_id)
    )""",
)
_BUSY_TIMEOUT_SECONDS = 30


def get_default_workspace_directory() -> Path:
    """Return the directory that STROKELAB_HOME names, or else the platform's directory for user data."""
    return Path(os.environ.get("STROKELAB_HOME") or user_data_path("strokelab", appauthor=False))


def build_sqlite_uri(path: PurePath) -> str:
    """Return a URI that opens the absolute `path` without creating it.

    SQLite refuses a host name in the authority, where `as_uri` puts it, so a network share's host stays in the path.
    """
    posix_path = path.as_posix()
    return f"file://{'' if posix_path.startswith('/') else '/'}{quote(os.fsencode(posix_path), safe='/:')}?mode=rw"


class Database:
    """Opens a connection for each statement, so it can be shared between threads and sent to other processes."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory.expanduser().resolve()
        self.path = self.directory / "workspace.sqlite"
        # Set if the file needs creating or upgrading and can't be written. Reads then use an upgraded copy in memory.
        self._write_error: InputError | None = None
        try:
            if self._read_format() < FORMAT:
                self._upgrade_file()
        except (ReadOnlyError, DiskFullError) as error:
            self._write_error = error
        except OSError as error:
            raise InputError(f"The workspace can't be opened ({error}). Check STROKELAB_HOME.") from None

    def query(self, statement: str, *values: Any) -> list[sqlite3.Row]:
        """Execute `statement` with `values` in its own transaction, and return its rows."""
        if self._write_error and not statement.startswith("SELECT"):
            raise self._write_error
        return self._execute(lambda connection: connection.execute(statement, values).fetchall())

    def _execute[Result](self, operation: Callable[[sqlite3.Connection], Result]) -> Result:
        try:
            with translate_write_errors(self.directory), closing(self._connect()) as connection, connection:
                return operation(connection)
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorname", "")
            if code in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
                raise DamagedFileError(
                    f"The workspace's index is damaged. Delete '{self.path}', and it is rebuilt from the stored "
                    "cohorts and runs."
                ) from error
            if code.startswith(("SQLITE_CANTOPEN", "SQLITE_IOERR", "SQLITE_BUSY")):
                raise InputError(f"'{self.path}' can't be used ({error}). Check the disk, then try again.") from error
            raise

    def _read_format(self) -> int:
        version = self.query("SELECT * FROM pragma_user_version")[0][0] if self.path.exists() else 0
        if version > FORMAT:
            raise NewerFormatError(
                f"The workspace has format {version}, and this StrokeLab reads up to format {FORMAT}. "
                "Upgrade StrokeLab, or set STROKELAB_HOME to another directory."
            )
        return version

    def _connect(self) -> sqlite3.Connection:
        if not self._write_error:
            return _connect_to_file(self.path)
        copy = sqlite3.connect(":memory:")
        copy.row_factory = sqlite3.Row
        if self.path.exists():
            with closing(_connect_to_file(self.path)) as original:
                original.backup(copy)
        _upgrade_tables(copy, self.directory)
        return copy

    def _upgrade_file(self) -> None:
        with translate_write_errors(self.directory):
            self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            for name in ("cohorts", "runs", "locks"):
                make_private_directory(self.directory / name)
            self.path.touch(mode=0o600)

        def upgrade(connection: sqlite3.Connection) -> None:
            _upgrade_tables(connection, self.directory)
            _write_missing_entries(connection, self.directory)

        self._execute(upgrade)


def _connect_to_file(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(build_sqlite_uri(path), uri=True, timeout=_BUSY_TIMEOUT_SECONDS)
    connection.row_factory = sqlite3.Row
    connection.execute("PRAGMA secure_delete = ON")
    return connection


def _upgrade_tables(connection: sqlite3.Connection, directory: Path) -> None:
    connection.execute("BEGIN IMMEDIATE")
    version = connection.execute("PRAGMA user_version").fetchone()[0]  # another process may have upgraded it
    if version == 0:
        for statement in _CREATE_TABLES:
            connection.execute(statement)
        _rebuild_index(connection, directory)
    else:
        for step in range(version, FORMAT):
            _MIGRATIONS[step](connection, directory)
    connection.execute(f"PRAGMA user_version = {FORMAT}")


def _rebuild_index(connection: sqlite3.Connection, directory: Path) -> None:
    for run_directory in directory.glob("runs/*/"):
        if not run_directory.suffix and not (run_directory / ENTRY_FILE_NAME).exists():
            raise DamagedFileError(
                f"The workspace's index is missing or empty, and '{run_directory}' does not record its owner. Restore "
                "workspace.sqlite from a backup, or move that directory out of the workspace."
            )
    for table, columns in TABLE_COLUMNS.items():
        for path in directory.glob(f"{table}/*/{ENTRY_FILE_NAME}"):
            if not path.parent.suffix:
                with translate_read_errors(
                    f"The workspace's index is missing or empty, and '{path}' is damaged. Restore workspace.sqlite "
                    "from a backup, or move that file's directory out of the workspace."
                ):
                    entry = read_document("entry", path)
                    values = [entry[column] for column in columns]
                connection.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))})", values)
    # A finished run that lacks a result is shown as incomplete, and can be resumed.
    connection.execute("INSERT INTO jobs SELECT id, 'train', '', owner, 'finished', 1, '', 0, created FROM runs")


def _write_missing_entries(connection: sqlite3.Connection, directory: Path) -> None:
    for table in TABLE_COLUMNS:
        for row in connection.execute(f"SELECT * FROM {table}").fetchall():
            path = directory / table / row["id"] / ENTRY_FILE_NAME
            if path.parent.is_dir() and not path.exists():
                write_document(path, dict(row))


def _upgrade_from_1(connection: sqlite3.Connection, directory: Path) -> None:
    """Format 1 marked a run as finished when its time budget ended, and said so only in a note."""
    for path in directory.glob("runs/*/record.json"):
        with suppress(OSError):
            if b"The time budget ended the run" in path.read_bytes():
                connection.execute(
                    "UPDATE jobs SET state = 'timed_out' WHERE run_id = ? AND task = 'train' AND state = 'finished'",
                    (path.parent.name,),
                )


_MIGRATIONS = {1: _upgrade_from_1}
