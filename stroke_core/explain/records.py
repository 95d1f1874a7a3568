"""Explanations are immutable records, which can be stored and read without the model."""

from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

from stroke_core.explain.agreement import rank_variables

Array = Annotated[
    np.ndarray,
    PlainValidator(lambda values: np.asarray(values, dtype=float)),
    PlainSerializer(lambda values: values.tolist()),
]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Explanation(Record):
    """The result of any method, for a model or for one patient."""

    if TYPE_CHECKING:  # a field or a property of each subclass

        @property
        def importances(self) -> dict[str, float]:
            """A non-negative importance for each column name."""

    def to_document(self) -> dict[str, Any]:
        """Return the documented JSON keys of `strokelab explain`, which are the fields' serialization aliases."""
        return self.model_dump(by_alias=True)


class GlobalExplanation(Explanation):
    def to_document(self) -> dict[str, Any]:
        omitted = {"importances", "names", "values", "contributions", "background", "risks", "formula"}
        ranking = {"ranking": rank_variables(self.importances), "importance": self.importances}
        return ranking | self.model_dump(by_alias=True, exclude=omitted)


class Attribution(Explanation):
    """One patient's estimate as a base value plus a contribution for each variable, all as probabilities."""

    base: float
    contributions: dict[str, float]  # by column name

    @property
    def estimate(self) -> float:
        return self.base + sum(self.contributions.values())

    @property
    def importances(self) -> dict[str, float]:
        return {name: abs(contribution) for name, contribution in self.contributions.items()}

    def get_labels(self, value_labels: dict[str, str]) -> dict[str, str]:
        """Return a label for each contribution, given the patient's `value_labels` such as "Age: 67 years"."""
        return {name: value_labels[name] for name in self.contributions}

    def to_document(self) -> dict[str, Any]:
        return super().to_document() | {"estimate": self.estimate}
