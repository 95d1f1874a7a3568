"""The order of a form's fields, and the parsing of what is typed into them."""

import re

import numpy as np

from stroke_core.clinic.units import express_in_unit, is_within_limits, suggest_unit
from stroke_core.cohort.concepts import CONCEPTS, SECTIONS
from stroke_core.cohort.schema import Column
from stroke_core.errors import InputError

_NUMBER_PATTERN = re.compile(r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)", re.ASCII)
_THOUSANDS_PATTERN = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def get_form_order(column: Column) -> tuple[int, int]:
    """Return the sort key of the field for `column`."""
    if column.concept not in CONCEPTS:
        return len(SECTIONS), 0
    return SECTIONS.index(CONCEPTS[column.concept].section), list(CONCEPTS).index(column.concept)


def parse_number(column: Column, text: str, unit: str) -> float:
    """Return the number typed as `text` in `unit`, or NaN for no text. A decimal comma is accepted.

    Raises `InputError` for text that is not a number, is ambiguous, or is physically impossible for `column`.
    """
    text = text.strip().replace("−", "-")
    if not text:
        return np.nan
    if not _NUMBER_PATTERN.fullmatch(text) or len(text) > 30:
        raise InputError("Enter one number, such as 72 or 1.1.")
    if _THOUSANDS_PATTERN.fullmatch(text):
        raise InputError(f"Enter {text.replace(',', '.')} or {text.replace(',', '')}: the comma could mean either.")
    value, in_unit = float(text.replace(",", ".")), express_in_unit(column, unit)
    if in_unit.limits and not is_within_limits(in_unit, value):
        low, high = in_unit.limits
        hint = f" Did you mean {other}?" if (other := suggest_unit(in_unit, value)) else ""
        raise InputError(f"Not possible: enter {low:g} to {f'{high:g} {unit}'.strip()}.{hint}")
    return value


def compute_bmi(column: Column, height_cm: float, weight_kg: float) -> float:
    """Return the body mass index, or raise `InputError` if it is outside the limits of `column`."""
    value = weight_kg / (height_cm / 100) ** 2
    if not is_within_limits(column, value):
        raise InputError(f"That makes a body mass index of {value:.0f}, which is not possible.")
    return value
