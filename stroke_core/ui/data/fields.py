"""The kinds of field in the Data page's forms."""

import csv
import io
from collections.abc import Iterable, Sequence
from collections.abc import Mapping as Dictionary
from typing import Any

import streamlit as st

from stroke_core.cohort.mapping import Mapping, OptionalRule, split_values
from stroke_core.ingestion.outcomes import list_outcome_values
from stroke_core.io.raw_table import RawTable
from stroke_core.ui.data.mapping_editor import MappingEditor, parse_numbers, set_option
from stroke_core.ui.display import escape_markdown

_MAX_LISTED_VALUES = 50


def format_values(values: Iterable[str]) -> str:
    """Return the text that `split_values` reads as `values`."""
    lines = io.StringIO()
    csv.writer(lines, lineterminator="\n").writerows([value] for value in values)
    return ", ".join(lines.getvalue().splitlines())


def list_columns(tables: Sequence[RawTable]) -> list[str]:
    return list(dict.fromkeys(name for table in tables for name in table.columns))


def find_column(tables: Sequence[RawTable], name: str | None) -> str:
    """Return `name` as the first of `tables` that has it spells it."""
    return next(filter(None, (table.find_column(name) for table in tables)), name or "")


def select_column(
    editor: MappingEditor, path: str, label: str, tables: Sequence[RawTable], value: str | None, **options: Any
) -> None:
    """Select the column for the key at `path`. "None" clears a proposal."""
    value, labels = find_column(tables, value), {name: text for table in tables for name, text in table.labels.items()}
    empty_label, setter = options.pop("empty_label", "None"), options.pop("setter", None)

    def format_name(name: str) -> str:
        return f"{name}: {labels[name]}" if labels.get(name) else name or empty_label

    key = editor.bind(path, value, setter) if setter else editor.bind_option(path, value)
    st.selectbox(label, dict.fromkeys(["", *list_columns(tables), value]), format_func=format_name, key=key, **options)


def select_choice(
    editor: MappingEditor, path: str | Sequence[str], label: str, choices: Dictionary[str, str], value: str | None
) -> None:
    """Select one of `choices` (value to label) for the key at `path`, or leave it to be inferred."""
    labels = {"": "From the file", **choices}
    key = editor.bind_option(path, value or "", lambda choice: choice or None)
    st.selectbox(label, labels, format_func=labels.__getitem__, key=key)


def select_names(
    editor: MappingEditor, path: str, label: str, names: Iterable[str], value: Sequence[str], **options: Any
) -> None:
    """Select any of `names` for the key at `path`. Other text, such as a wildcard, can be typed in."""
    key = editor.bind_option(path, list(value))
    st.multiselect(label, dict.fromkeys([*names, *value]), key=key, accept_new_options=True, wrap=True, **options)


def enter_values(editor: MappingEditor, path: str | Sequence[str], label: str, values: Iterable[str]) -> None:
    """Enter comma-separated values for the key at `path`."""
    st.text_input(
        label, key=editor.bind_option(path, format_values(values), split_values), placeholder="Such as -9, 999"
    )


def enter_horizon(editor: MappingEditor) -> None:
    """Show the horizon as a text field, because a number field would read 1,5 as 15."""

    def parse_years(text: str) -> float | None:
        numbers = parse_numbers(text, 1, "the horizon as a number of years")
        return numbers[0] if numbers else None

    horizon = editor.mapping.horizon
    st.text_input(
        "Horizon, years",
        key=editor.bind_option("horizon", f"{horizon:g}" if horizon else "", parse_years),
        placeholder="None",
        help="Predict an event within this time of entry. It needs follow-up times or dates. "
        "Without a horizon, the outcome counts as recorded.",
    )


def list_values(table: RawTable, name: str, selected: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return the commonest values of the column `name`, and `selected` in the same spelling."""
    if not (column_name := table.find_column(name)):
        return list(selected), list(selected)
    raw = table.get_column(column_name)
    values = sorted(list_outcome_values(raw)[:_MAX_LISTED_VALUES])
    matched_values = [
        next((value for value in values if (raw.match_values([value]) & raw.match_values([text])).any()), text)
        for text in selected
    ]
    return list(dict.fromkeys([*values, *matched_values])), list(dict.fromkeys(matched_values))


def select_rule(
    editor: MappingEditor,
    key: str,
    label: str,
    tables: Sequence[RawTable],
    rule: OptionalRule,
    *,
    can_clear: bool = True,
) -> None:
    """Select the columns of the follow-up rule `key`, and for each the values that satisfy it."""
    path = ("follow_up", key)
    current = {find_column(tables, name): values for name, values in (rule or {}).items()}
    current = {name: values for name, values in current.items() if name in list_columns(tables)}

    def set_columns(mapping: Mapping, names: list[str]) -> Mapping:
        return set_option(mapping, path, {name: current.get(name, ()) for name in names} or ("" if can_clear else {}))

    columns_key = editor.bind(f"rule:{key}", list(current), set_columns)
    st.multiselect(label, list_columns(tables), key=columns_key, placeholder="None", select_all=False)
    for name, values in current.items():

        def set_values(mapping: Mapping, selected: list[str], name: str = name) -> Mapping:
            return set_option(mapping, path, current | {name: selected})

        choices, selected = list_values(next(table for table in tables if name in table.columns), name, values)
        st.multiselect(
            f"{label}: values of {escape_markdown(name)}",
            choices,
            key=editor.bind(f"rule:{key}:{name}", selected, set_values),
            placeholder="Yes, or 1",
            accept_new_options=True,
            select_all=False,
        )
