"""The options that say how a file becomes a cohort."""

import csv
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from stroke_core.errors import convert_validation_error

Kind = Literal["number", "binary", "category"]
Meaning = Literal["future", "past", "enriched", "case_control", "unstated"]
TimeUnit = Literal["days", "months", "years"]
TimeOrigin = Literal["entry", "common"]
DateOrder = Literal["dmy", "mdy"]
Rule = dict[str, tuple[str, ...]]  # true for a row where any of these columns has one of its values; () means yes
OptionalRule = Rule | Literal[""]  # {} is inferred from the file; "" turns the rule off


class OptionsModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class ColumnOptions(OptionsModel):
    """Overrides of one column's inferred schema."""

    kind: Kind | None = None
    label: str | None = None
    unit: str | None = None
    concept: str | None = None  # "" says that it measures none of the known concepts
    missing_codes: tuple[str, ...] = ()
    values: dict[str, str] = {}  # a file's value to its level, in the order of the levels
    bands: tuple[float, float, float] | None = None  # as in Column
    limits: tuple[float, float] | None = None  # values outside them are missing
    keep_impossible: bool = False  # as in Mapping, for this column only


class FollowUp(OptionsModel):
    """The columns of durations or dates. With an events table, `time` and the outcome are columns of that table."""

    time: str | None = None  # the event, or the last contact for participants without one
    unit: TimeUnit | None = None
    origin: TimeOrigin | None = None  # whether numeric times count from entry, or from the same origin as it
    end: str | None = None  # the last contact, where that has a column of its own
    death: OptionalRule = {}
    death_time: str | None = None
    fatal: str | None = None  # marks the events that ended in death
    no_event: Rule = {}  # the row of an events table for a participant without events
    earlier_stroke: OptionalRule = {}
    baseline: OptionalRule = {}  # the visit that gives the predictors; "" keeps every row
    history: bool = True  # whether an events table's diagnoses before entry become predictors


class Mapping(OptionsModel):
    """How to read a cohort: saved with it, and the `[data]` table of a study file.

    What is unset is inferred from the file; "" in place of a column says that there is none. Invalid values raise
    `InputError`. docs/data.md describes every key.
    """

    outcome: str | None = None
    positive: tuple[str, ...] = ()
    subject: str | None = None  # identifies a participant
    group: str | None = None  # rows that share its value stay on one side of every split; by default the subject
    site: str | None = None
    entry: str | None = None  # the date or time of entry
    predictors: tuple[str, ...] = ()  # only these columns; here and in the next two, * is a wildcard
    exclude: tuple[str, ...] = ()
    include: tuple[str, ...] = ()  # columns to use although a finding excluded them
    horizon: float | None = Field(None, gt=0, le=100)
    subset: Literal["stroke_against_no_disease"] | None = None
    meaning: Meaning | None = None
    sheet: str | None = None  # a workbook's sheet, or the main table among several
    join: tuple[str, ...] = ()  # names of tables with more columns for the same participants
    join_on: tuple[str, ...] = ()  # the identifier's names, where they differ between tables
    events: str | None = None  # the name of the table with one row for each event
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    date_order: DateOrder | None = None
    missing_codes: tuple[str, ...] = ()  # in every column but the identifiers and the site
    group_copies: bool = True
    keep_impossible: bool = False
    builtin: Literal["routine", "all", "simulated-chs"] | None = None  # the cohort to use when no file is given
    follow_up: FollowUp = FollowUp()
    columns: dict[str, ColumnOptions] = {}

    def __init__(self, **values: Any) -> None:
        with convert_validation_error("Data option"):
            super().__init__(**values)

    def __repr_args__(self) -> Any:
        return self.model_dump(exclude_defaults=True).items()

    def copy_with(self, **changes: Any) -> Mapping:
        """Return a validated copy with the keys in `changes` replaced."""
        return Mapping(**self.model_dump() | changes)


def split_values(*texts: str) -> list[str]:
    """Split `texts` at commas, except within quotation marks."""
    rows = csv.reader((" ".join(text.splitlines()) for text in texts), skipinitialspace=True)
    return [value.strip() for row in rows for value in row if value.strip()]
