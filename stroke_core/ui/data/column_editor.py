"""Editing columns: a searchable grid, and a form with every option of one column."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
import streamlit as st

from stroke_core.cohort.concepts import CONCEPTS
from stroke_core.cohort.mapping import ColumnOptions, Mapping, split_values
from stroke_core.cohort.schema import Column
from stroke_core.errors import InputError
from stroke_core.ingestion.column_names import matches_wildcard
from stroke_core.io.raw_table import normalize_name
from stroke_core.ui.data.fields import enter_values, format_values, select_choice
from stroke_core.ui.data.mapping_editor import MappingEditor, parse_numbers, set_option
from stroke_core.ui.display import escape_markdown
from stroke_core.ui.state import open_draft

ROLES = {"predictor": "Predictor", "excluded": "Excluded", "outcome": "Outcome", "group": "Groups rows"}
KINDS = {"number": "Number", "binary": "Binary", "category": "Categories"}
_CODES = "Missing-value codes"
_MIN_SEARCHABLE_COUNT = 15


def build_column_table(columns: Sequence[Column]) -> pd.DataFrame:
    headings = ["Column", "Role", "Kind", "Label", "Unit", _CODES, "Missing", "Levels, or why it is excluded"]
    rows = [
        (
            *(column.name, ROLES[column.role], KINDS[column.kind], column.label, column.unit),
            *(format_values(column.missing_codes), column.missing, column.reason or ", ".join(column.levels)),
        )
        for column in columns
    ]
    return pd.DataFrame(rows, columns=headings)


def compute_table_height(row_count: int) -> int:
    return 38 + 35 * min(row_count, 18)


def search_columns(columns: Sequence[Column]) -> tuple[str, list[Column]]:
    """Show a search field if there are many `columns`, and return its text and the columns that match."""
    if len(columns) < _MIN_SEARCHABLE_COUNT:
        return "", list(columns)
    key = open_draft("column_search", private=True).bind("query", "")
    query = normalize_name(
        st.text_input("Find a column", key=key, type="search", live=True, placeholder="Name or label")
    )
    return query, [column for column in columns if query in normalize_name(f"{column.name} {column.label}")]


def show_column_grid(editor: MappingEditor, columns: Sequence[Column], check: Callable[[Mapping], object]) -> None:
    """Show the grid of `columns`. An edit for which `check` raises `InputError` is reverted."""
    query, shown = search_columns([column for column in columns if column.role != "outcome"])
    with st.container():  # always present, so that the grid below keeps its position and its scroll offset
        st.caption(
            "Double-click a role, kind, label, unit or missing-value code to change it. Separate codes with commas."
        )
        if message := st.session_state.pop("rejected_column_edit", None):
            st.warning(f"That change was not made. {escape_markdown(message)}")
    table = build_column_table(shown).replace({"Role": {ROLES["group"]: ROLES["excluded"]}})
    applied = editor.grid_edits.get(_make_grid_key(editor, query), {})
    if any(table.loc[cell] != value for cell, value in applied.items() if cell[1] in ("Role", "Kind")):
        editor.revision += 1  # the grid would keep showing an edit that a finding has overruled
    key = _make_grid_key(editor, query)
    if key not in st.session_state:
        editor.grid_edits = {}
    st.data_editor(
        table,
        key=key,
        hide_index=True,
        height=compute_table_height(len(table)),
        disabled=[table.columns[0], *table.columns[-2:]],
        column_config={
            "Role": st.column_config.SelectboxColumn(options=[ROLES["predictor"], ROLES["excluded"]], required=True),
            "Kind": st.column_config.SelectboxColumn(options=list(KINDS.values()), required=True),
        },
        alt="Columns",
    )
    editor.read_grid = lambda: _apply_grid_edits(editor, key, shown, [column.name for column in columns], check)


def _make_grid_key(editor: MappingEditor, query: str) -> str:
    return f"grid:{editor.scope}:{editor.revision}:{query}"


def _apply_grid_edits(
    editor: MappingEditor, key: str, shown: list[Column], names: list[str], check: Callable[[Mapping], object]
) -> None:
    if key not in st.session_state:
        return
    # The grid reports all its edits every time.
    rows, applied = st.session_state[key]["edited_rows"], editor.grid_edits.get(key, {})
    cells = {(int(row), heading): value for row, changes in rows.items() for heading, value in changes.items()}
    mapping = editor.mapping
    try:
        for (row, heading), value in cells.items() - applied.items():
            mapping = apply_column_edit(mapping, shown[row], heading, value, names)
        if mapping != editor.mapping:
            check(mapping)
        editor.mapping = mapping
    except InputError as error:
        st.session_state.rejected_column_edit = str(error)
        editor.revision += 1
    editor.grid_edits = {key: cells}


def apply_column_edit(mapping: Mapping, column: Column, heading: str, value: Any, names: Sequence[str]) -> Mapping:
    """Return `mapping` after the grid's cell `heading` of `column` is set to `value`. `names` has every column."""
    name = column.name
    if heading == "Role":
        return _include_column(mapping, name, names) if value == ROLES["predictor"] else _exclude_column(mapping, name)
    if heading == "Kind":
        return set_option(mapping, ("columns", name, "kind"), next(kind for kind in KINDS if KINDS[kind] == value))
    if heading == _CODES:
        codes, declared = split_values(value or ""), mapping.columns.get(name, ColumnOptions()).missing_codes
        inferred = set(column.missing_codes) - {*declared, *mapping.missing_codes}
        if inferred - set(codes):
            mapping, inferred = set_option(mapping, ("columns", name, "keep_impossible"), True), set()
        own_codes = [code for code in codes if code not in inferred and code not in mapping.missing_codes]
        return set_option(mapping, ("columns", name, "missing_codes"), own_codes)
    return set_option(mapping, ("columns", name, heading.lower()), (value or "").strip())


def _exclude_column(mapping: Mapping, name: str) -> Mapping:
    return mapping.copy_with(exclude=[*mapping.exclude, name])


def _include_column(mapping: Mapping, name: str, names: Sequence[str]) -> Mapping:
    patterns = [pattern for pattern in mapping.exclude if matches_wildcard(name, pattern)]
    if patterns:
        others = [
            other for other in names if other != name and any(matches_wildcard(other, pattern) for pattern in patterns)
        ]
        return mapping.copy_with(
            exclude=[*(pattern for pattern in mapping.exclude if pattern not in patterns), *others]
        )
    if mapping.predictors and not any(matches_wildcard(name, pattern) for pattern in mapping.predictors):
        return mapping.copy_with(predictors=[*mapping.predictors, name])
    return mapping.copy_with(include=[*mapping.include, name])


def show_column_fields(editor: MappingEditor, names: Sequence[str], inferred: dict[str, ColumnOptions]) -> None:
    """Show every option of the column that the user selects from `names`. `inferred` has a known layout's options."""
    key = open_draft("column_options", private=True).bind("name", "", ["", *names])
    name = st.selectbox("Column", ["", *names], format_func=lambda name: name or "Choose a column", key=key)
    if not name:
        return
    options = inferred.get(name) or editor.mapping.columns.get(name, ColumnOptions())

    def bind(option: str, value: Any, parse: Callable[[Any], Any] = lambda text: text.strip() or None) -> str:
        return editor.bind_option(("columns", name, option), value, parse)

    concepts = {"?": "From the file", "": "None of these"} | {key: concept.label for key, concept in CONCEPTS.items()}
    first, second, third = st.columns(3)
    with first:
        st.text_input("Label", key=bind("label", options.label or ""), placeholder="From the file")
        st.text_input("Unit", key=bind("unit", options.unit or ""), placeholder="From the file")
        select_choice(editor, ("columns", name, "kind"), "Kind", KINDS, options.kind)
    with second:
        key = bind(
            "concept", "?" if options.concept is None else options.concept, lambda key: None if key == "?" else key
        )
        st.selectbox("It measures", concepts, format_func=concepts.__getitem__, key=key)
        enter_values(editor, ("columns", name, "missing_codes"), _CODES, options.missing_codes)
        key = bind(
            "values", format_values(f"{value}={level}" for value, level in options.values.items()), _parse_levels
        )
        st.text_input("Levels of its values", key=key, placeholder="Such as 1=Male, 2=Female")
    with third:
        key = bind("limits", _format_numbers(options.limits), lambda text: parse_numbers(text, 2, "two limits"))
        st.text_input("Lowest and highest possible value", key=key, placeholder="Such as 50 300")
        key = bind("bands", _format_numbers(options.bands), lambda text: parse_numbers(text, 3, "three numbers"))
        help_text = "Values up to the highest code stand for bands, and become code × factor + offset."
        st.text_input("Bands: highest code, factor, offset", key=key, placeholder="Such as 13 2 63.5", help=help_text)
        st.checkbox(
            "Keep impossible values and inferred codes", key=bind("keep_impossible", options.keep_impossible, bool)
        )


def _format_numbers(numbers: Sequence[float] | None) -> str:
    return " ".join(f"{number:g}" for number in numbers or ())


def _parse_levels(text: str) -> dict[str, str]:
    pairs = [pair.rpartition("=") for pair in split_values(text)]
    if not all(value.strip() and level.strip() for value, _, level in pairs):
        raise InputError(f"Enter levels as VALUE=LEVEL, separated by commas; got '{text}'.")
    return {value.strip(): level.strip() for value, _, level in pairs}
