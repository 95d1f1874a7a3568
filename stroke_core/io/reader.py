"""Reading a file of any supported format. Its first bytes decide the format, whatever its name."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

import pandas as pd

from stroke_core.errors import Finding, InputError
from stroke_core.formatting import format_quoted
from stroke_core.io.decoding import check_encoding
from stroke_core.io.delimited import read_text
from stroke_core.io.r_data import R_SIGNATURE, read_r_data
from stroke_core.io.raw_table import MAX_BYTES, RawTable, check_size, convert_frame, normalize_name
from stroke_core.io.subprocess_reader import read_in_subprocess
from stroke_core.io.typed_formats import read_parquet, read_statistical
from stroke_core.io.workbooks import SheetError, check_extent, read_workbook

_TABLE_NAME = re.compile(
    r"(?i).*\.(csv|tsv|txt|tab|dat|xls[xmb]?|ods|arff|sas7bdat|xpt|z?sav|dta|parquet|rda(ta)?|rds)"
)
_MAX_ARCHIVE_TABLES = 200
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_COMPRESSION = ((re.compile(rb"\x1f\x8b"), gzip), (re.compile(rb"BZh\d1AY&SY"), bz2), (re.compile(rb"\xfd7zXZ"), lzma))
_STATISTICAL = {
    "sas7bdat": re.compile(rb"\0{12}\xc2\xea\x81\x60"),
    "xport": re.compile(rb"HEADER RECORD\*{7}LIB"),
    "sav": re.compile(rb"\$FL[23]"),
    "dta": re.compile(rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01"),
}


@dataclass(frozen=True)
class Upload:
    """A file that is held in memory and never written to disk."""

    name: str
    content: bytes = field(repr=False)


type Source = Path | str | Upload | pd.DataFrame | RawTable


def read_file(source: Source, sheet: str | None = None, encoding: str | None = None) -> RawTable:
    """Return one table of `source`: the only one, or the sheet or table named `sheet`."""
    tables = read_tables(source, sheet, encoding)
    if len(tables) == 1:
        if sheet is not None and isinstance(source, Path | str | Upload):
            check_sheet(tables[0], sheet)
        return tables[0]
    if table := find_table(tables, sheet):
        return table
    names = tuple(table.name for table in tables)
    raise SheetError(
        f"'{tables[0].file_name}' holds {len(tables)} tables. Choose one of {format_quoted(names)}.", names
    )


def read_tables(source: Source, sheet: str | None = None, encoding: str | None = None) -> list[RawTable]:
    """Return the tables of `source`. A zip archive or an R data file can hold several; a workbook gives one.

    Args:
        sheet: A workbook's sheet, by name or number. Other formats ignore it.
        encoding: The encoding of text and labels. By default it is detected.
    """
    if isinstance(source, RawTable):
        return [source]
    if isinstance(source, pd.DataFrame):
        return [convert_frame(source)]
    if not isinstance(source, Path | str | Upload):
        raise InputError(f"source must be a path or a data frame; got {type(source).__name__}.", parameter="source")
    check_encoding(encoding)
    upload = source if isinstance(source, Upload) else _read_path(Path(source))
    check_size(byte_count=len(upload.content))
    with _translate_reader_errors(upload.name):
        members = _extract_members(upload)
        is_unsafe = any(_needs_subprocess(member.content) for member in members)
        arguments = (members, sheet, encoding)
        tables = read_in_subprocess(_read_members, *arguments) if is_unsafe else _read_members(*arguments)
    return [
        replace(table, name=table.name if len(tables) > 1 else upload.name, file_name=upload.name) for table in tables
    ]


def find_table(tables: Sequence[RawTable], name: str | None) -> RawTable | None:
    """Return the table called `name`, in any letter case, with or without its extension."""
    keys = {normalize_name(name or "")}
    matches = [table for table in tables if table.name == name] or [
        table for table in tables if keys & {normalize_name(table.name), normalize_name(PurePosixPath(table.name).stem)}
    ]
    return matches[0] if name and matches else None


def check_sheet(table: RawTable, sheet: str) -> None:
    """Raise InputError if `sheet` was requested from a file whose only table is `table`, and is not that table."""
    if not table.sheets and not find_table([table], sheet):
        message = f"'{table.name}' is not a workbook, so it has no sheet '{sheet}'. Leave the sheet unset."
        raise InputError(message, parameter="sheet")


def _read_path(path: Path) -> Upload:
    try:
        check_size(byte_count=path.stat().st_size)
        with path.open("rb") as file:  # a pipe has no size to check beforehand
            return Upload(path.name, file.read() if path.is_file() else file.read(MAX_BYTES + 1))
    except OSError as error:
        cause = (error.strerror or "unknown cause").lower()
        raise InputError(f"Can't open '{path}': {cause}. Check the path.") from None


@contextmanager
def _translate_reader_errors(name: str) -> Iterator[None]:
    """Raise a reader's error as `InputError`. Libraries written in Rust raise errors outside `Exception`."""
    try:
        yield
    except InputError, KeyboardInterrupt, SystemExit:
        raise
    except MemoryError:
        raise InputError(f"'{name}' doesn't fit in memory. Keep only the rows and columns that you need.") from None
    except BaseException as error:
        raise InputError(
            f"'{name}' can't be read: it is damaged, cut off or protected by a password. "
            "Copy it again, or save it as CSV from the program that made it."
        ) from error


def _decompress(content: bytes, byte_count: int = 0) -> bytes:
    """Decompress gzip, bzip2 or xz. `byte_count` is how much of the size limit other files have used."""
    for signature, codec in _COMPRESSION:
        if signature.match(content):
            with codec.open(io.BytesIO(content)) as stream:
                check_size(byte_count=byte_count + stream.seek(MAX_BYTES + 1))  # counts the bytes without storing them
            return codec.decompress(content)
    return content


def _extract_members(upload: Upload) -> list[Upload]:
    """Return the decompressed data files of a zip archive, or else `upload` itself, decompressed."""
    content = _decompress(upload.content)
    if not content.startswith(_ZIP) or _is_workbook(archive := _open_zip(content)):
        return [Upload(upload.name, content)]
    files = [
        name
        for name in archive.namelist()
        if not name.endswith("/") and not any(part.startswith((".", "__MACOSX")) for part in PurePosixPath(name).parts)
    ]
    paths = [name for name in files if _TABLE_NAME.fullmatch(name)] if len(files) > 1 else files
    paths = [name for name in paths if not name.lower().endswith(".txt")] or paths
    if not 0 < len(paths) <= _MAX_ARCHIVE_TABLES:
        raise InputError(
            f"The file is an archive that holds {len(paths):,} tables; expected 1 to {_MAX_ARCHIVE_TABLES}. "
            "Unpack it and choose a CSV, Excel or other data file."
        )
    names = [PurePosixPath(path).name for path in paths]
    members: list[Upload] = []
    for path, name in zip(paths, names if len(set(names)) == len(names) else paths, strict=True):
        with archive.open(path) as member:
            byte_count = sum(len(earlier.content) for earlier in members)
            members.append(Upload(name, _decompress(member.read(archive.getinfo(path).file_size), byte_count)))
    return members


def _open_zip(content: bytes) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(content))
    check_size(byte_count=sum(member.file_size for member in archive.infolist()))
    return archive


def _is_workbook(archive: zipfile.ZipFile) -> bool:
    return any(name.startswith("xl/") or name == "content.xml" for name in archive.namelist())


def _needs_subprocess(content: bytes) -> bool:
    if content.startswith(_ZIP):
        return "xl/workbook.xml" not in _open_zip(content).namelist()
    return content.startswith(_OLD_EXCEL) or any(
        pattern.match(content) for pattern in (*_STATISTICAL.values(), R_SIGNATURE)
    )


def _read_members(members: list[Upload], sheet: str | None, encoding: str | None) -> list[RawTable]:
    """Among several `members`, one that is no table, such as a codebook, is reported and skipped."""
    tables, errors = [], {}
    for member in members:
        try:
            with _translate_reader_errors(member.name):
                tables += _read_member(member, sheet if len(members) == 1 else None, encoding)
        except InputError as error:
            errors[member.name] = error
        check_size(cell_count=sum(len(table.row_numbers) * len(table.columns) for table in tables))
    if not tables:
        raise next(iter(errors.values()))
    findings = [Finding("unused_table", f"'{name}' is not used. {error}") for name, error in errors.items()]
    return [table.add_findings(findings) for table in tables]


def _read_member(member: Upload, sheet: str | None, encoding: str | None) -> list[RawTable]:
    if R_SIGNATURE.match(member.content):
        tables = [replace(table, name=table.name or member.name) for table in read_r_data(member.content, encoding)]
    else:
        tables = [replace(_read_table(member.content, sheet, encoding), name=member.name)]
    if not (tables := [table for table in tables if len(table.row_numbers) and table.columns]):
        raise InputError(f"'{member.name}' has no rows. It needs one row for each participant.")
    return tables


def _read_table(content: bytes, sheet: str | None, encoding: str | None) -> RawTable:
    if content.startswith(_ZIP):
        if not _is_workbook(archive := _open_zip(content)):
            raise InputError("The file is an archive inside an archive. Unpack it and choose the data file.")
        check_extent(archive)
    if content.startswith((*_ZIP, _OLD_EXCEL)):
        return read_workbook(content, sheet)
    if content.startswith(b"PAR1") and b"\0" in content[:1000]:
        return read_parquet(content)
    for extension, signature in _STATISTICAL.items():
        if signature.match(content):
            return read_statistical(content, extension, encoding)
    return read_text(content, encoding)
