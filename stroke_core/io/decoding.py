"""Turning bytes into text."""

from bs4.dammit import UnicodeDammit

from stroke_core.errors import InputError

_DEFAULT_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]  # for content without a byte-order mark


def check_encoding(encoding: str | None) -> None:
    """Raise InputError unless `encoding` is None or the name of a text encoding."""
    try:
        "a".encode(encoding or "utf-8")
    except LookupError, ValueError:
        message = f"encoding must name a text encoding, such as 'utf-8', 'gbk' or 'cp1250'; got {encoding!r}."
        raise InputError(message, parameter="encoding") from None


def decode_text(content: bytes, encoding: str | None = None) -> str:
    """Return `content` decoded as `encoding`, or without one by its byte-order mark, as UTF-8 or as Windows-1252."""
    if encoding is None:
        return UnicodeDammit(content, user_encodings=_DEFAULT_ENCODINGS).unicode_markup or ""
    try:
        return content.decode(encoding)
    except UnicodeError:
        raise InputError(f"The file's text is not valid {encoding}. Name its encoding.", parameter="encoding") from None
