"""The names that users give to cohorts and runs."""

from stroke_core.errors import InputError

MAX_NAME_LENGTH = 200


def normalize_name(name: str) -> str:
    """Return `name` with its whitespace collapsed."""
    name = " ".join(name.split())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InputError(f"A name must have 1 to {MAX_NAME_LENGTH} characters; got {len(name)}.")
    return name
