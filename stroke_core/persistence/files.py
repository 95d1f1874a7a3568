"""Atomic writes: a file or directory is either complete or unchanged."""

import os
import secrets
import shutil
import time
from collections.abc import Buffer, Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

from stroke_core.persistence.errors import translate_write_errors

# On Windows, a file can't be replaced or deleted while it is open, nor opened while it is being replaced.
_WINDOWS_SHARING_ERRORS = (5, 32)
_RETRY_DELAYS_SECONDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2)

FileVersion = tuple[int, int, int]


def make_private_directory(path: Path) -> Path:
    """Create `path` for its owner only. Its parent must exist, so that a late write can't restore a deleted run."""
    if not path.is_dir():
        with translate_write_errors(path):
            path.mkdir(mode=0o700, exist_ok=True)
    return path


def get_file_version(path: Path) -> FileVersion | None:
    """Return a cache key that changes when `path` is rewritten, or None if there is no such file."""
    try:
        status = path.stat()
    except FileNotFoundError, NotADirectoryError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


def read_file(path: Path) -> bytes:
    """Read `path` in one call, so that it is open only briefly."""
    return _retry_while_shared(path.read_bytes)


def remove_file(path: Path) -> None:
    """Delete `path` if it exists."""
    with translate_write_errors(path):
        _retry_while_shared(lambda: path.unlink(missing_ok=True))


def remove_directory(path: Path) -> None:
    """Delete `path` and its contents, if it exists."""
    with translate_write_errors(path), suppress(FileNotFoundError):
        _retry_while_shared(lambda: shutil.rmtree(path))


def write_atomically(path: Path, content: Buffer) -> None:
    """Write a workspace file that only its owner can read."""
    make_private_directory(path.parent)
    temporary = path.with_name(f"{secrets.token_hex(8)}.partial")
    with translate_write_errors(path):
        try:
            with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            _retry_while_shared(lambda: temporary.replace(path))
        except BaseException:
            with suppress(OSError):
                temporary.unlink()
            raise


@contextmanager
def create_directory_atomically(path: Path) -> Iterator[Path]:
    """Yield an empty directory that then becomes `path`, unless another process has created `path` first."""
    with translate_write_errors(path):
        temporary = Path(mkdtemp(dir=make_private_directory(path.parent), suffix=".partial"))
        try:
            yield temporary
            try:
                _retry_while_shared(lambda: path.is_dir() or temporary.rename(path))
            except OSError:
                if not path.is_dir():
                    raise
        finally:
            shutil.rmtree(temporary, ignore_errors=True)


def _retry_while_shared[Result](operation: Callable[[], Result]) -> Result:
    for delay in _RETRY_DELAYS_SECONDS:
        try:
            return operation()
        except PermissionError as error:
            # `open` reports a sharing violation without its Windows code.
            if os.name != "nt" and getattr(error, "winerror", None) not in _WINDOWS_SHARING_ERRORS:
                raise
        time.sleep(delay)
    return operation()
