"""Storage faults that the user can fix."""

import errno
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile

from stroke_core.errors import InputError


class NewerFormatError(InputError):
    """A file was written by a later StrokeLab, and must be left unchanged."""


class DamagedFileError(InputError):
    """A stored file is missing, truncated or invalid. The message names the remedy."""


class DiskFullError(InputError):
    """A write failed for lack of space."""


class ReadOnlyError(InputError):
    """A write failed for lack of permission, or on a read-only file system."""


@contextmanager
def translate_write_errors(path: Path) -> Iterator[None]:
    """Raise `DiskFullError` or `ReadOnlyError`, naming `path`, in place of the system's or SQLite's error."""
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        code = getattr(error, "errno", None) or getattr(error, "sqlite_errorname", "")
        if code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, "SQLITE_FULL", "SQLITE_IOERR_WRITE"):
            raise DiskFullError(f"The disk is full, so '{path}' can't be written. Free some space.") from error
        if code in (errno.EACCES, errno.EPERM, errno.EROFS) or str(code).startswith("SQLITE_READONLY"):
            raise ReadOnlyError(
                f"'{path}' is read-only or in use. Make it writable, or choose another location."
            ) from error
        raise


@contextmanager
def translate_read_errors(message: str) -> Iterator[None]:
    """Raise `DamagedFileError(message)` in place of the error that a missing or invalid file causes."""
    try:
        yield
    except NewerFormatError, DamagedFileError:
        raise
    except (OSError, EOFError, ValueError, KeyError, BadZipFile, zlib.error) as error:
        raise DamagedFileError(message) from error
