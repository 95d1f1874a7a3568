"""Which column, unit and levels of a cohort or a patient list supply each input of a predictor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from stroke_core.clinic.clinical_rules import SMOKER_BY_STATUS
from stroke_core.clinic.units import convert_unit, list_units
from stroke_core.cohort.schema import Column
from stroke_core.errors import InputError
from stroke_core.io.normalization import build_level_lookup, normalize_value
from stroke_core.io.raw_table import normalize_name

_MAX_LISTED_COUNT = 30
_MAX_FACTOR = 1e12  # spans any change of unit; classifiers compute in 32-bit floats, which overflow


@dataclass(frozen=True)
class SourceColumn:
    """A column of a cohort or of a patient list."""

    name: str
    label: str
    concept: str | None
    unit: str
    values: tuple[str, ...]  # its distinct values, if there are few
    aliases: Mapping[str, str]  # another normalized spelling of a value, such as its value label
    can_supply_numbers: bool = True
    can_supply_levels: bool = True

    def can_supply(self, column: Column) -> bool:
        """Return whether this column's type is compatible with the input `column`."""
        return self.can_supply_levels if column.levels else self.can_supply_numbers


@dataclass(frozen=True)
class ColumnMapping:
    """The conversion of one source column to one input."""

    source: SourceColumn
    unit: str = ""  # of the source's numbers
    factor: float = 1.0  # for a unit without a known conversion
    levels: Mapping[str, str] = field(default_factory=dict)  # the input's level for each recognised source value

    @property
    def unmapped_values(self) -> list[str]:
        return [value for value in self.source.values if value not in self.levels]

    def convert(self, column: Column, values: np.ndarray) -> np.ndarray:
        """Return the source's numbers `values` in the unit of the input `column`."""
        return convert_unit(column, values, self.unit, column.unit) * self.factor


@dataclass(frozen=True)
class MappingOverrides:
    """A user's choices, keyed by the input's name."""

    columns: Mapping[str, str] = field(default_factory=dict)  # the source column; "" for none
    units: Mapping[str, str] = field(default_factory=dict)  # the source's unit, or a factor
    levels: Mapping[str, str] = field(default_factory=dict)  # the level for the key "INPUT:VALUE"; "" for none


type SourceColumns = Mapping[str, SourceColumn]  # by name
type ColumnMappings = dict[str, ColumnMapping | None]  # by the input's name


def find_source_columns(column: Column, sources: SourceColumns) -> list[SourceColumn]:
    """Return the compatible `sources` that match the input `column` best: by name, else by concept or label."""
    name, label = normalize_name(column.name), normalize_name(column.label)
    predicates = (
        lambda source: source.name == column.name,
        lambda source: bool(name) and normalize_name(source.name) == name,
        lambda source: bool(label) and normalize_name(source.label) == label,
        lambda source: column.concept is not None and source.concept == column.concept,
        lambda source: (source.concept, column.concept) == ("smoking", "smoker"),
    )
    compatible = [source for source in sources.values() if source.can_supply(column)]
    return next(filter(None, (list(filter(predicate, compatible)) for predicate in predicates)), [])


def infer_column_mappings(columns: Sequence[Column], sources: SourceColumns) -> ColumnMappings:
    """Return a mapping for each of the inputs `columns` that one of `sources` matches best, and None for the others."""
    matches = ((column, find_source_columns(column, sources)) for column in columns)
    return {
        column.name: build_column_mapping(column, sources[0]) if len(sources) == 1 else None
        for column, sources in matches
    }


def build_column_mapping(column: Column, source: SourceColumn) -> ColumnMapping:
    """Return the mapping of `source` to the input `column`, with the source's own unit and the usual spellings."""
    if not column.levels:
        return ColumnMapping(source, source.unit or column.unit)
    lookup = build_level_lookup(column.levels, column.spellings)
    if column.concept == "smoker":
        statuses = build_level_lookup(SMOKER_BY_STATUS, {})
        lookup = {spelling: SMOKER_BY_STATUS[status] for spelling, status in statuses.items()} | lookup
    levels = {}
    for value in source.values:
        spellings = [normalize_value(value), source.aliases.get(value, "")]
        if spellings[0].isdigit():  # a value label outranks its code, as 1 may denote "no"
            spellings.reverse()
        levels[value] = next((lookup[spelling] for spelling in spellings if spelling in lookup), "")
    return ColumnMapping(source, levels={value: level for value, level in levels.items() if level in column.levels})


def override_column_mappings(
    mappings: ColumnMappings, columns: Sequence[Column], sources: SourceColumns, overrides: MappingOverrides
) -> ColumnMappings:
    """Return `mappings` of the inputs `columns` with `overrides` applied, or raise `InputError` for an invalid one."""
    columns_by_name, mappings = {column.name: column for column in columns}, dict(mappings)

    def get_input(name: str, parameter: str) -> Column:
        _check_choice(name, list(columns_by_name), "The model has no input", parameter)
        return columns_by_name[name]

    def get_mapping(name: str) -> ColumnMapping:
        if (mapping := mappings[name]) is None:
            raise InputError(f"No column supplies '{name}'. Name the one that does.", parameter="columns")
        return mapping

    for name, source_name in overrides.columns.items():
        column, mappings[name] = get_input(name, "columns"), None
        if source_name:
            _check_choice(source_name, list(sources), "The data has no column", "columns")
            if not sources[source_name].can_supply(column):
                message = f"'{source_name}' cannot supply '{name}': one holds numbers and the other categories."
                raise InputError(message, parameter="columns")
            mappings[name] = build_column_mapping(column, sources[source_name])
    for name, unit in overrides.units.items():
        mappings[name] = _override_unit(get_input(name, "units"), get_mapping(name), unit)
    for key, level in overrides.levels.items():
        name = max((name for name in columns_by_name if key.startswith(f"{name}:")), key=len, default=key.split(":")[0])
        column, mapping = get_input(name, "levels"), get_mapping(name)
        mappings[name] = _override_level(column, mapping, key.removeprefix(f"{name}:"), level)
    return mappings


def describe_column_mapping(column: Column, mapping: ColumnMapping | None) -> str:
    """Return the source's name with each conversion that `mapping` applies for the input `column`."""
    if mapping is None:
        return "absent"
    changes = [f"{value} as {level}" for value, level in mapping.levels.items() if value != level]
    if mapping.factor != 1:
        changes.append(f"times {mapping.factor:g}")
    elif not column.levels and mapping.unit != column.unit and mapping.unit in list_units(column):
        changes.append(f"converted from {mapping.unit}")
    return mapping.source.name + (f" ({', '.join(changes)})" if changes else "")


def check_unit(column: Column, mapping: ColumnMapping) -> None:
    """Raise `InputError` if the unit of `mapping` has no known conversion to that of the input `column`."""
    if not column.levels and column.unit and mapping.unit not in list_units(column):
        raise InputError(
            f"The model takes {column.name} in {column.unit}, and '{mapping.source.name}' is in {mapping.unit}. Give "
            "the factor that converts it.",
            parameter="units",
        )


def _check_choice(value: str, allowed: Sequence[str], problem: str, parameter: str) -> None:
    if value not in allowed:
        more = ", …" if len(allowed) > _MAX_LISTED_COUNT else "."
        raise InputError(
            f"{problem} '{value}'. It has: {', '.join(allowed[:_MAX_LISTED_COUNT])}{more}", parameter=parameter
        )


def _override_unit(column: Column, mapping: ColumnMapping, unit: str) -> ColumnMapping:
    units = list_units(column)
    requested = unit.casefold().replace("umol", "µmol".casefold())
    if known := next((each for each in units if each.casefold() == requested), None):
        return ColumnMapping(mapping.source, known)
    try:
        factor = float(unit)
    except ValueError:
        factor = np.nan
    if column.levels or not 1 / _MAX_FACTOR <= factor <= _MAX_FACTOR:
        choices = "".join(f"{each}, " for each in units if each)
        factors = f"a factor from {1 / _MAX_FACTOR:g} to {_MAX_FACTOR:g}"
        message = f"'{unit}' is no unit of '{column.name}'. Give {choices}{factors} to multiply by."
        raise InputError(message, parameter="units")
    return ColumnMapping(mapping.source, column.unit, factor)


def _override_level(column: Column, mapping: ColumnMapping, value: str, level: str) -> ColumnMapping:
    if level:
        level = next((each for each in column.levels if each.casefold() == level.casefold()), level)
        _check_choice(level, column.levels, f"'{column.name}' has no level", "levels")
    # A value that this file lacks is no error, so that one command serves every list of the same layout.
    matching = [each for each in mapping.source.values if normalize_value(each) == normalize_value(value)]
    levels = dict(mapping.levels) | dict.fromkeys(matching, level)
    return replace(mapping, levels={key: mapped for key, mapped in levels.items() if mapped})
