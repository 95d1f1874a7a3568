"""Ambiguities that only the user can resolve."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from stroke_core.cohort.mapping import Mapping
from stroke_core.errors import InputError


@dataclass(frozen=True)
class Candidate:
    """One possible answer: `label` is for display, and `value` is assigned to the question's parameter."""

    label: str
    value: Any


class Question(InputError):
    """Raised where a guess could change the result. `apply` records the answer in a mapping.

    `path` locates the key within `Mapping`, such as `("follow_up", "death")`. If `allows_multiple`, the key holds a
    list of the selected candidates' values.
    """

    def __init__(
        self,
        message: str,
        path: Sequence[str] = (),
        candidates: Iterable[Candidate] = (),
        allows_multiple: bool = False,
    ) -> None:
        self.path = tuple(path)
        self.candidates = tuple(candidates)
        self.allows_multiple = allows_multiple
        super().__init__(message, parameter=".".join(self.path))

    def apply(self, mapping: Mapping, selected: Sequence[Candidate]) -> Mapping:
        """Return `mapping` with the `selected` candidates as the value of this question's parameter."""
        if not selected or (len(selected) > 1 and not self.allows_multiple):
            allowed = "at least one candidate" if self.allows_multiple else "exactly one candidate"
            raise InputError(f"Select {allowed}; got {len(selected)}.", parameter=self.parameter)
        values = parent = mapping.model_dump()
        for key in self.path[:-1]:
            parent = parent.setdefault(key, {})
        answers = [candidate.value for candidate in selected]
        parent[self.path[-1]] = answers if self.allows_multiple else answers[0]
        return mapping.copy_with(**values)


def create_candidates(values: Iterable[str]) -> list[Candidate]:
    """Return one candidate for each of `values`, labelled by the value itself."""
    return [Candidate(value, value) for value in values]
