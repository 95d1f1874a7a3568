"""The units in which an input can be given."""

from collections.abc import Mapping

import numpy as np

from stroke_core.cohort.concepts import CONCEPTS
from stroke_core.cohort.schema import Column


def list_units(column: Column) -> tuple[str, ...]:
    """Return the units that convert to that of `column`, beginning with its own."""
    concept = CONCEPTS.get(column.concept or "")
    if concept is None or column.unit not in concept.units:
        return (column.unit,)
    return (column.unit, *(unit for unit in concept.units if unit != column.unit))


def convert_unit[T: (float, np.ndarray)](column: Column, value: T, source: str, target: str) -> T:
    """Convert `value` of `column` from the unit `source` to `target`. It is unchanged if either is not convertible."""
    if source == target or not {source, target} <= set(list_units(column)):
        return value
    return CONCEPTS[str(column.concept)].convert(value, source, target)  # type: ignore[arg-type,return-value]


def express_in_unit(column: Column, unit: str) -> Column:
    """Return `column` with the unit `unit`, one of `list_units(column)`, and with its limits in that unit."""
    if unit == column.unit:
        return column
    limits = column.limits and tuple(float(f"{convert_unit(column, x, column.unit, unit):.3g}") for x in column.limits)
    return column.model_copy(update={"unit": unit, "limits": limits})


def is_within_limits(column: Column, value: float) -> bool:
    """Return whether `value`, in the unit of `column`, is physically possible. NaN is."""
    return column.limits is None or not (value < column.limits[0] or value > column.limits[1])


def suggest_unit(column: Column, value: float) -> str | None:
    """Return another unit in which `value` is physically possible, if it is impossible in that of `column`."""
    if is_within_limits(column, value):
        return None
    return next((unit for unit in list_units(column) if is_within_limits(express_in_unit(column, unit), value)), None)


class _DisplayColumn(Column):
    display_unit: str

    def format_value(self, value: float) -> str:
        converted = float(f"{convert_unit(self, value, self.unit, self.display_unit):.4g}")
        return Column.format_value(express_in_unit(self, self.display_unit), converted)


def apply_display_unit(column: Column, units: Mapping[str, str]) -> Column:
    """Return `column`, whose `format_value` converts to its entry in `units` (by column name) if it has one."""
    unit = units.get(column.name, column.unit)
    return column if unit == column.unit else _DisplayColumn(**dict(column), display_unit=unit)
