"""The column schema, and the encoded matrix that methods and explainers work on.

An encoded matrix is float64 with one column for each variable: a number in its own unit, or the index of a level.
NaN is a missing value.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from stroke_core.cohort.mapping import Kind, Meaning

Role = Literal["predictor", "outcome", "group", "excluded"]


class Column(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    role: Role = "predictor"
    kind: Kind = "number"
    label: str
    unit: str = ""
    levels: tuple[str, ...] = ()  # as displayed; a yes/no column has ("No", "Yes")
    spellings: dict[str, str] = {}  # a file's case-folded value to its level, such as {"1": "Male"}
    missing_codes: tuple[str, ...] = ()
    limits: tuple[float, float] | None = None  # what is physically possible
    concept: str | None = None  # what it measures in any cohort, such as "age" or "systolic_bp"
    bands: tuple[float, float, float] | None = None  # (top, factor, offset): values up to top are codes of bands
    reason: str = ""  # why it is excluded
    missing: int = 0  # the count of missing values among the cohort's rows

    @property
    def title(self) -> str:
        return f"{self.label}, {self.unit}" if self.unit else self.label

    def format_value(self, value: float) -> str:
        """Return the encoded `value` as text, with its unit."""
        if np.isnan(value):
            return "unknown"
        if self.levels:
            return self.levels[int(value)]
        return f"{value:.5g} {self.unit}".strip()


class Outcome(BaseModel):
    """The definition of the event whose probability a model predicts."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    column: str
    label: str = "Stroke"
    meaning: Meaning = "unstated"
    horizon_years: float | None = None
    is_net_risk: bool = False  # deaths are not marked, so they count as censoring

    @property
    def is_stroke(self) -> bool:
        return "stroke" in self.label.casefold()

    @property
    def noun(self) -> str:
        """The label as it is written within a sentence, such as "stroke", "heart attack" or "MI"."""
        return self.label[:1].lower() + self.label[1:] if self.label[1:2].islower() else self.label


def encode(frame: pd.DataFrame, columns: Sequence[Column]) -> np.ndarray:
    """Return the encoded matrix of the parsed `frame`. A level that `columns` lack becomes NaN."""
    X = np.empty((len(frame), len(columns)))
    for index, column in enumerate(columns):
        values = frame[column.name]
        if column.levels:
            codes = pd.Index(column.levels).get_indexer(values)
            X[:, index] = np.where(codes < 0, np.nan, codes)
        else:
            X[:, index] = values.to_numpy(dtype=float, na_value=np.nan)
    return X


def decode(X: np.ndarray, columns: Sequence[Column]) -> pd.DataFrame:
    """Return the parsed frame of the encoded matrix `X`, whose schema is `columns`."""
    return pd.DataFrame(
        {
            column.name: pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(int), list(column.levels))
            if column.levels
            else values
            for column, values in zip(columns, X.T, strict=True)
        }
    )
