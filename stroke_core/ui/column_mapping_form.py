"""The form that maps the columns, levels and units of a cohort or a patient list to a model's inputs."""

from collections.abc import Collection

import streamlit as st

from stroke_core.clinic.column_mapping import (
    ColumnMapping,
    ColumnMappings,
    MappingOverrides,
    SourceColumns,
    build_column_mapping,
)
from stroke_core.clinic.predictor import RiskPredictor
from stroke_core.clinic.units import list_units
from stroke_core.cohort.schema import Column
from stroke_core.ui.display import escape_markdown
from stroke_core.ui.state import Draft

_MAX_LISTED_ITEMS = 30
_NO_SOURCE = " "  # no column has this name, and an empty string would show the placeholder


def select_mapping_overrides(
    predictor: RiskPredictor,
    sources: SourceColumns,
    inferred: ColumnMappings,
    draft: Draft,
    undecided: Collection[str] = (),
) -> MappingOverrides:
    """Show the mapping of `sources` to the inputs of `predictor`, and return the user's changes to `inferred`.

    The changes are kept in `draft`. The inputs named in `undecided` start without a selection.
    """
    columns = predictor.input_columns
    if len(columns) > _MAX_LISTED_ITEMS:
        by_name = {column.name: column for column in columns}
        key = draft.bind("manual", [name for name in by_name if name in undecided][:_MAX_LISTED_ITEMS])
        columns = tuple(by_name[name] for name in st.multiselect("Inputs to map manually", list(by_name), key=key))
    selected: dict[str, str] = {}
    units: dict[str, str] = {}
    levels: dict[str, str] = {}
    for column in columns:
        mapping = inferred[column.name]
        default = mapping.source.name if mapping else None if column.name in undecided else _NO_SOURCE
        options = [_NO_SOURCE, *(name for name, source in sources.items() if source.can_supply(column))]
        left, right = st.columns([1, 2], gap="large")
        name = left.selectbox(
            escape_markdown(column.title + ("" if column in predictor.columns else " (optional)")),
            options,
            index=None,
            format_func=lambda name: "No column" if name == _NO_SOURCE else name,
            placeholder="Select a column",
            key=draft.bind(f"source:{column.name}", default, options),
        )
        name = _NO_SOURCE if name is None and default is not None else name  # the box was cleared
        if name is not None and name != default:
            selected[column.name] = name.strip()
            mapping = build_column_mapping(column, sources[name]) if name != _NO_SOURCE else None
        if mapping:
            with right.container(horizontal=True):
                if column.levels:
                    levels |= _select_levels(column, mapping, draft)
                elif unit := _select_unit(column, mapping, draft):
                    units[column.name] = unit
    return MappingOverrides(selected, units, levels)


def _select_levels(column: Column, mapping: ColumnMapping, draft: Draft) -> dict[str, str]:
    overrides = {}
    for value in sorted(mapping.source.values[:_MAX_LISTED_ITEMS]):
        default = mapping.levels.get(value)
        key = draft.bind(f"level:{column.name}:{mapping.source.name}:{value}", default)
        label = f"“{escape_markdown(value[:40])}” is"
        level = st.selectbox(label, column.levels, index=None, placeholder="No level", key=key, width=160)
        if level != default:
            overrides[f"{column.name}:{value}"] = level or ""
    return overrides


def _select_unit(column: Column, mapping: ColumnMapping, draft: Draft) -> str:
    """Return a unit or a factor, or "" to keep that of `mapping`."""
    units, prefix = list_units(column), f"{column.name}:{mapping.source.name}"
    if len(units) > 1 and mapping.unit in units:
        unit = st.selectbox("Unit", units, key=draft.bind(f"unit:{prefix}", mapping.unit), width=160)
        return "" if unit == mapping.unit else unit
    key = draft.bind(f"factor:{prefix}", "")
    placeholder = "1" if mapping.unit in units or not column.unit else f"{mapping.unit} to {column.unit}"
    return st.text_input("Multiply by", key=key, placeholder=placeholder, width=160).strip().replace(",", ".")
