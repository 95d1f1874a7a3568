"""Binds widgets to the keys of one `Mapping`, which is the only state of the Data page's forms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from stroke_core.cohort.mapping import Mapping
from stroke_core.errors import InputError
from stroke_core.ui.state import display_value, is_edited

type Setter = Callable[[Mapping, Any], Mapping]


@dataclass
class MappingEditor:
    """A widget shows its key's value, or else the inferred one. Only an edit writes to `mapping`."""

    scope: str  # prefixes the widgets' keys
    mapping: Mapping
    revision: int = 0  # counts the changes made outside the column grid, whose pending edits they invalidate
    rejected: dict[str, tuple[Any, InputError]] = field(default_factory=dict)  # invalid input, by widget key
    grid_edits: dict[str, dict[tuple[int, str], Any]] = field(default_factory=dict)  # already applied, by grid key
    read_grid: Callable[[], None] | None = None  # applies the edits of the grid that was drawn last
    _setters: dict[str, Setter] = field(default_factory=dict)

    def read_edits(self) -> None:
        """Apply what the user has changed since the last script run. Call it before any `bind`."""
        if self.read_grid:
            self.read_grid()
        for key, setter in self._setters.items():
            if key not in st.session_state:
                self.rejected.pop(key, None)
            elif is_edited(key):
                value = st.session_state[key]
                display_value(key, value)
                self.rejected.pop(key, None)
                try:
                    self.replace(setter(self.mapping, value))
                except InputError as error:
                    self.rejected[key] = value, error

    def replace(self, mapping: Mapping) -> None:
        """Make `mapping` the current one."""
        self.mapping = mapping
        self.revision += 1

    def bind(self, name: str, value: Any, setter: Setter) -> str:
        """Return the `key` for a widget that shows `value`, and whose edits `setter` applies."""
        key = f"{self.scope}:{name}"
        self._setters[key] = setter
        display_value(key, self.rejected[key][0] if key in self.rejected else value)
        return key

    def bind_option(self, path: str | Sequence[str], value: Any, parse: Callable[[Any], Any] = lambda x: x) -> str:
        """Like `bind`, for the key at `path`, such as "follow_up.time". `parse` converts the widget's value."""
        parts = path.split(".") if isinstance(path, str) else path
        return self.bind(".".join(parts), value, lambda mapping, edited: set_option(mapping, parts, parse(edited)))


def set_option(mapping: Mapping, path: Sequence[str], value: Any) -> Mapping:
    """Return a validated copy of `mapping` with `value` at `path`."""
    values = parent = mapping.model_dump()
    for key in path[:-1]:
        parent = parent.setdefault(key, {})
    parent[path[-1]] = value
    return mapping.copy_with(**values)


def parse_numbers(text: str, count: int, description: str) -> list[float] | None:
    """Return the `count` numbers in `text`, separated by spaces or semicolons, or None if it is blank."""
    if not text.strip():
        return None
    try:
        numbers = [
            float(word.rstrip(",").replace(",", ".").replace("−", "-")) for word in text.replace(";", " ").split()
        ]
    except ValueError:
        numbers = []
    if len(numbers) != count:
        raise InputError(f"Enter {description}; got '{text}'.")
    return numbers
