"""Windows behaviour, simulated."""

import sqlite3
from contextlib import closing
from pathlib import Path, PureWindowsPath

import pytest

from stroke_core.api.workspace import Workspace
from stroke_core.persistence.database import build_sqlite_uri
from stroke_core.persistence.files import write_atomically


def test_replacing_a_file_waits_until_its_reader_closes_it(tmp_path, monkeypatch):
    sharing_violation = PermissionError(13, "Access is denied")
    sharing_violation.winerror = 5
    errors, replace = [sharing_violation] * 2, Path.replace

    def replace_when_closed(source, target):
        if errors:
            raise errors.pop()
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_when_closed)
    write_atomically(tmp_path / "record.json", b"new")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("record.json", b"new")]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (r"\\server\share\a b\w.sqlite", "file:////server/share/a%20b/w.sqlite?mode=rw"),
        (r"C:\Users\a#1\w.sqlite", "file:///C:/Users/a%231/w.sqlite?mode=rw"),
    ],
)
def test_sqlite_uri_has_no_authority(path, expected):
    assert build_sqlite_uri(PureWindowsPath(path)) == expected


def test_sqlite_opens_a_path_in_the_form_of_a_network_share(tmp_path):
    path = Workspace(tmp_path / "100% é?#").database.path
    share = PureWindowsPath(f"/{path.as_posix()}") if path.drive == "" else path
    with closing(sqlite3.connect(build_sqlite_uri(share), uri=True)) as connection:
        assert connection.execute("SELECT count(*) FROM runs").fetchone() == (0,)
