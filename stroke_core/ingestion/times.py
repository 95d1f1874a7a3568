"""Parsing dates and durations, and converting them to years since entry."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from typing import get_args

import numpy as np
import pandas as pd

from stroke_core.cohort.mapping import DateOrder, Mapping, TimeOrigin, TimeUnit
from stroke_core.cohort.questions import Candidate, Question, create_candidates
from stroke_core.cohort.target import DAYS_PER_YEAR
from stroke_core.errors import InputError
from stroke_core.formatting import format_quoted
from stroke_core.ingestion.column_names import is_date_name, normalize_words
from stroke_core.io.raw_column import RawColumn
from stroke_core.io.raw_table import RawTable, format_row_numbers

_UNITS_PER_YEAR = {"days": DAYS_PER_YEAR, "months": 12.0, "years": 1.0}
_NUMERIC_DATE = r"^(\d{1,4})[-/.](\d{1,2})[-/.](\d{1,4})(?:[ T].*)?$"
_COMPACT_DATE = r"^(\d{4})(\d\d)(\d\d)$"


@dataclass(frozen=True, eq=False)
class TimeColumn:
    """One value for each row: days since 1970 if `is_date`, otherwise the number as written. NaN is missing."""

    name: str
    values: np.ndarray
    is_date: bool

    @property
    def is_calendar_year(self) -> bool:
        observed = self.values[~np.isnan(self.values)]
        return not self.is_date and bool(len(observed)) and bool(observed.min() >= 1900 and observed.max() <= 2100)

    def to_entry_date(self) -> np.ndarray:
        """Return the values in the type of `Cohort.entry_date`."""
        return self.values.astype("datetime64[D]") if self.is_date else self.values


def has_dates(raw: RawColumn) -> bool:
    """Return whether most values of `raw` are dates, including 20080423 in a column that is named as a date."""
    if raw.counts[raw.is_date].sum() > raw.counts[raw.is_number].sum():
        return True
    numbers = raw.numbers[raw.is_number]
    return bool(is_date_name(raw.name) and len(numbers) and ((numbers > 18_000_000) & (numbers < 22_000_000)).all())


def infer_date_order(columns: Iterable[RawColumn]) -> DateOrder:
    """Return the order of day and month in `columns`. Raise Question if every date is valid in both orders."""
    orders: set[DateOrder] = set()
    example = None
    for raw in filter(has_dates, columns):
        parts = _split_dates(raw).dropna()
        parts = parts[parts[0] < 100]
        orders |= {order for order, index in zip(get_args(DateOrder), (0, 1), strict=True) if (parts[index] > 12).any()}
        if len(ambiguous := parts.index[parts[0] != parts[1]]):
            example = (raw.name, raw.text[int(ambiguous[0])].as_py())
    if len(orders) == 1 or example is None:
        return orders.pop() if orders else "dmy"
    if orders:
        raise InputError("Some dates have the day first, and others the month first. Write them all as YYYY-MM-DD.")
    raise Question(
        f"Column '{example[0]}' has dates such as {example[1]}. Does the day or the month come first?",
        ["date_order"],
        [Candidate("Day first", "dmy"), Candidate("Month first", "mdy")],
    )


def _split_dates(raw: RawColumn) -> pd.DataFrame:
    text = pd.Series(raw.text.to_pylist(), dtype="string").mask(raw.is_missing)
    return text.str.extract(_NUMERIC_DATE if raw.is_date.any() else _COMPACT_DATE).astype(float)


def parse_dates(raw: RawColumn, order: DateOrder) -> np.ndarray:
    """Return days since 1970 for each distinct value, or NaN."""
    first, second, third = _split_dates(raw).to_numpy().T
    is_year_first = first >= 100
    year = np.where(is_year_first, first, third)
    year += np.where(year >= 100, 0, np.where(year <= date.today().year % 100, 2000, 1900))
    month = np.where(is_year_first | (order == "dmy"), second, first)
    day = np.where(is_year_first, third, first if order == "dmy" else second)
    dates = pd.to_datetime(pd.DataFrame({"year": year, "month": month, "day": day}), errors="coerce")
    days = (dates - pd.Timestamp(0)).dt.days.to_numpy(dtype=float, copy=True)
    if (has_month_name := raw.is_date & np.isnan(first)).any():
        named = pd.to_datetime(raw.text.filter(has_month_name).to_pylist(), format="mixed", errors="coerce", utc=True)
        days[has_month_name] = np.where(named.year >= 1800, (named - pd.Timestamp(0, tz="UTC")).days, np.nan)
    return days


@dataclass(frozen=True)
class TimeParser:
    """Reads the time columns that a resolved `mapping` names."""

    mapping: Mapping
    date_order: DateOrder
    origin: TimeOrigin | None

    @staticmethod
    def from_tables(tables: Iterable[RawTable], mapping: Mapping) -> TimeParser:
        """Return a parser whose date order is the mapping's, or else inferred from all time columns of `tables`."""
        follow_up = mapping.follow_up
        names = (mapping.entry, follow_up.time, follow_up.end, follow_up.death_time)
        columns = (
            table.get_column(column_name)
            for table in tables
            for name in names
            if (column_name := table.find_column(name))
        )
        return TimeParser(mapping, mapping.date_order or infer_date_order(columns), follow_up.origin)

    def parse(self, table: RawTable, name: str | None) -> TimeColumn | None:
        """Return the column `name` of `table`, or None if `table` lacks it."""
        if not (column_name := table.find_column(name)):
            return None
        raw = table.get_column(column_name)
        is_date = has_dates(raw)
        values = parse_dates(raw, self.date_order) if is_date else raw.numbers
        if (is_invalid := np.isnan(values) & ~raw.is_missing_if_numeric).any():
            raise InputError(
                f"The time column '{column_name}' has {format_quoted(raw.list_values(is_invalid), 3)} in "
                f"{format_row_numbers(table.row_numbers[is_invalid[raw.codes]])}; expected "
                f"{'a date' if is_date else 'a number of days, months or years'}. "
                "Correct those values, or declare them as missing-value codes.",
                parameter="missing_codes",
            )
        return TimeColumn(column_name, values[raw.codes], is_date)

    def convert_to_years(self, column: TimeColumn, entry: TimeColumn | None) -> np.ndarray:
        """Return the years from `entry` to `column`. `entry` has one value for each of `column`'s rows."""
        if np.isnan(column.values).all():
            return column.values
        if column.is_date:
            if entry is None or not entry.is_date:
                raise InputError(
                    f"Column '{column.name}' holds dates, so the date of entry is needed too.", parameter="entry"
                )
            return (column.values - entry.values) / DAYS_PER_YEAR
        units_per_year = _UNITS_PER_YEAR[self._infer_unit(column)]
        if entry is None or entry.is_date or self.origin != "common":
            return column.values / units_per_year
        return (column.values - self._convert_entry(column, entry)) / units_per_year

    def resolve_origin(self, end: TimeColumn, entry: TimeColumn | None, is_event: np.ndarray) -> TimeParser:
        """Return a parser that knows whether numeric times count from `entry`, or from the same origin as it.

        Without an event, follow-up cannot end before entry. So if `end` is often less than `entry`, it is a
        duration; and if it never is, although their ranges overlap, the two have a common origin.
        """
        if self.origin or entry is None or entry.is_date or end.is_date or not np.nan_to_num(entry.values).any():
            return self
        if entry.is_calendar_year or is_date_name(entry.name):
            return replace(self, origin="common" if end.is_calendar_year or is_date_name(end.name) else "entry")
        starts, ends = self._convert_entry(end, entry), end.values
        is_usable = ~is_event & ~np.isnan(starts + ends)
        starts, ends = starts[is_usable], ends[is_usable]
        observed_count = np.sum(ends < starts)
        expected_count = np.searchsorted(np.sort(ends), starts).sum() / max(len(ends), 1)  # if they were independent
        if observed_count > max(2, 0.02 * len(ends)):
            return replace(self, origin="entry")
        if observed_count == 0 and expected_count >= 5:
            return replace(self, origin="common")
        raise Question(
            f"Is '{end.name}' counted from each participant's entry, or from the same origin as '{entry.name}'?",
            ["follow_up", "origin"],
            [Candidate("From entry", "entry"), Candidate(f"From the same origin as '{entry.name}'", "common")],
        )

    def _convert_entry(self, column: TimeColumn, entry: TimeColumn) -> np.ndarray:
        """Return the values of `entry` in the unit of `column`."""
        entry_unit = self.mapping.follow_up.unit or _parse_unit(entry.name)
        if entry_unit is None:
            return entry.values
        return entry.values * (_UNITS_PER_YEAR[self._infer_unit(column)] / _UNITS_PER_YEAR[entry_unit])

    def _infer_unit(self, column: TimeColumn) -> TimeUnit:
        if unit := self.mapping.follow_up.unit or _parse_unit(column.name):
            return unit
        if column.is_calendar_year:
            return "years"
        if (column.values > 1000).any():
            return "days"
        raise Question(
            f"Is '{column.name}' in days, months or years?",
            ["follow_up", "unit"],
            create_candidates(get_args(TimeUnit)),
        )


def _parse_unit(name: str) -> TimeUnit | None:
    return next((unit for unit in get_args(TimeUnit) if unit[:-1] in normalize_words(name)), None)
