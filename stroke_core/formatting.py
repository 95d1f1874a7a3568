"""Number and list formats that messages, pages, reports and commands share."""

from collections.abc import Iterable
from math import isnan
from typing import Protocol

MISSING_TEXT = "–"


class IntervalEstimate(Protocol):
    """A point estimate with the bounds of its 95% CI."""

    @property
    def value(self) -> float: ...
    @property
    def low(self) -> float: ...
    @property
    def high(self) -> float: ...


def format_number(value: float, number_format: str) -> str:
    """Format `value` by the format specification `number_format`, with a true minus sign and no negative zero."""
    if isnan(value):
        return MISSING_TEXT
    return format(value, ("z" + number_format).replace("z+", "+z")).replace("-", "−")


def format_percent(fraction: float) -> str:
    """Format `fraction` as a percentage with at most one decimal, or two significant digits below 1%."""
    return f"{100 * fraction:.1f}%".replace(".0%", "%") if fraction >= 0.01 else f"{100 * fraction:.2g}%"


def format_threshold(threshold: float) -> str:
    """Format `threshold` as a percentage with three significant digits, such as "3.03%" or "5%"."""
    return f"{100 * threshold:.3g}%"


def format_interval(estimate: IntervalEstimate, number_format: str) -> str:
    """Format the bounds of `estimate`, such as "0.75 to 0.84"."""
    if isnan(estimate.low) and isnan(estimate.high):
        return MISSING_TEXT
    return f"{format_number(estimate.low, number_format)} to {format_number(estimate.high, number_format)}"


def format_estimate(estimate: IntervalEstimate, number_format: str, interval_label: str = "") -> str:
    """Format `estimate` with its bounds, such as "0.80 (0.75 to 0.84)". `interval_label` precedes the bounds."""
    if isnan(estimate.value):
        return MISSING_TEXT
    bounds = f"{interval_label} {format_interval(estimate, number_format)}".lstrip()
    return f"{format_number(estimate.value, number_format)} ({bounds})"


def format_p_value(p_value: float) -> str:
    """Format `p_value` for a table cell, such as "0.031" or "<0.001"."""
    return "<0.001" if p_value < 0.001 else format_number(p_value, ".3f" if p_value < 0.1 else ".2f")


def format_p_statement(p_value: float) -> str:
    """Format `p_value` for a sentence, such as "p = 0.031" or "p < 0.001"."""
    return "p < 0.001" if p_value < 0.001 else f"p = {format_p_value(p_value)}"


def format_list(words: Iterable[str], conjunction: str = "and") -> str:
    """Join `words` as "a, b and c". Without any, return "none"."""
    *rest, last = list(words) or ["none"]
    return f"{', '.join(rest)} {conjunction} {last}" if rest else last


def format_quoted(names: Iterable[str], max_count: int = 8) -> str:
    """Quote the first `max_count` of `names` for a message, truncating long ones."""
    names = list(names)
    quoted = ", ".join(f"'{name if len(name) <= 40 else name[:39] + '…'}'" for name in names[:max_count])
    return quoted if len(names) <= max_count else f"{quoted} and {len(names) - max_count:,} more"


def format_count(count: int, noun: str, plural: str = "") -> str:
    """Return `count` and `noun`, such as "1,200 rows". `plural` is for a noun that does not take an s."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
