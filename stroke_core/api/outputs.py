"""Writing the files that a user asks for."""

import os
import secrets
from pathlib import Path

from stroke_core.errors import InputError, check_type


def check_output_path(path: str | Path, parameter: str = "path") -> Path:
    """Return `path` if a file can be created there. Call it before the slow work that produces the content."""
    check_type(parameter, path, str | Path, "a path")
    path = Path(path).expanduser()
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"'{path}' can't be written. Name a file in a directory that exists.", parameter=parameter)
    return path


def write_output(path: Path, content: bytes, *, is_private: bool = False) -> None:
    """Write `content` to `path`, whose earlier content survives a failure. Only its owner can read a private file."""
    try:
        if path.exists() and not path.is_file():  # a pipe or a device, such as /dev/stdout
            path.write_bytes(content)
        else:
            _replace_file(path.resolve(), content, 0o600 if is_private else 0o666)
    except OSError as error:
        raise InputError(f"'{path}' can't be written: {error.strerror}.") from None


def _replace_file(path: Path, content: bytes, mode: int) -> None:
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        partial.touch(mode=mode & path.stat().st_mode if path.exists() else mode, exist_ok=False)
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
