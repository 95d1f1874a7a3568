"""Errors and findings about the user's input."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from types import UnionType


class InputError(ValueError):
    """Invalid input that the user can correct.

    Args:
        message: The cause and the remedy. It names no command-line flag or widget.
        parameter: The study key or Python argument that resolves the error, or several alternatives. A nested key is
            dotted, as in "follow_up.time". Each front end presents it as its own flag or widget.
    """

    def __init__(self, message: str, *, parameter: str | Sequence[str] | None = None) -> None:
        super().__init__(message)
        self.parameters: tuple[str, ...] = (parameter,) if isinstance(parameter, str) else tuple(parameter or ())
        if self.parameters:  # shown by a Python traceback, but not part of str(error)
            self.add_note(f"Parameter: {', '.join(self.parameters)}")

    @property
    def parameter(self) -> str | None:
        """The first of `parameters`, if there is one."""
        return self.parameters[0] if self.parameters else None


@contextmanager
def convert_validation_error(subject: str) -> Iterator[None]:
    """Re-raise pydantic's `ValidationError` as an `InputError` for its first invalid field.

    Args:
        subject: What a field is called in the message, such as "Study setting".
    """
    from pydantic import ValidationError

    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        path = [str(part) for part in first["loc"]]
        cause = first.get("ctx", {}).get("error")
        if isinstance(cause, InputError):
            raise cause from None
        key = ".".join(path)
        if first["type"] == "extra_forbidden":
            raise InputError(f"{subject} '{key}' does not exist.") from None
        requirement = str(cause) if cause else first["msg"][0].lower() + first["msg"][1:]
        raise InputError(f"{subject} '{key}': {requirement}; got {first['input']!r}.", parameter=key) from None


@dataclass(frozen=True)
class Finding:
    """A non-fatal observation about a cohort, identified by `code`."""

    code: str
    message: str
    column: str | None = None


def check_choice(parameter: str, value: object, choices: Collection[str]) -> None:
    """Raise `InputError` unless `value`, the argument of `parameter`, is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"'{parameter}' must be one of {', '.join(choices)}; got {value!r}.", parameter=parameter)


def check_type(parameter: str, value: object, expected: type | UnionType, description: str) -> None:
    """Raise `InputError` unless `value` is an instance of `expected`, which the message calls `description`."""
    if not isinstance(value, expected):
        raise InputError(f"'{parameter}' must be {description}; got {type(value).__name__}.", parameter=parameter)
