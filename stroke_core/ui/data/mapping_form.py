"""The form that says what an upload's outcome, follow-up and participants are."""

from typing import get_args

import streamlit as st

from stroke_core.cohort.mapping import Mapping, TimeUnit
from stroke_core.ingestion.outcomes import infer_positive_values
from stroke_core.io.raw_table import RawTable
from stroke_core.ui.data.fields import (
    enter_horizon,
    enter_values,
    list_values,
    select_choice,
    select_column,
    select_names,
    select_rule,
)
from stroke_core.ui.data.mapping_editor import MappingEditor

_MEANINGS = {
    "future": "An event after the measurements",
    "past": "An event before the measurements",
    "enriched": "An event, in a sample enriched for it",
    "case_control": "A case, in a case-control sample",
    "unstated": "An event of unstated time",
}
_ORIGINS = {"entry": "Each participant's entry", "common": "The same origin as the entry column"}
_SUBSET = "stroke_against_no_disease"


def show_outcome_fields(editor: MappingEditor, table: RawTable, events: RawTable | None, resolved: Mapping) -> None:
    """Show the outcome and the horizon, and the follow-up if either needs it. `resolved` has the inferred values."""

    def set_outcome(mapping: Mapping, name: str) -> Mapping:
        return mapping.copy_with(outcome=name or None, positive=())

    source = events or table
    first, second, third = st.columns(3)
    with first:
        select_column(
            editor,
            "outcome",
            "Outcome column",
            [source],
            resolved.outcome,
            empty_label="From the file",
            setter=set_outcome,
        )
    if outcome := source.find_column(resolved.outcome):
        positive = resolved.positive or infer_positive_values(source.get_column(outcome))
        values, selected = list_values(source, outcome, positive)
        with second:
            select_names(editor, "positive", "Values that mean an event", values, selected, select_all=False)
    with third:
        enter_horizon(editor)
    if events or editor.mapping.horizon:
        tables, follow_up = [source, table], resolved.follow_up
        time, unit, death, earlier = st.columns(4)
        with time:
            label = "Time or date of event or last contact"
            select_column(editor, "follow_up.time", label, [source], follow_up.time, empty_label="From the file")
        with unit:
            units = {unit: unit for unit in get_args(TimeUnit)}
            select_choice(editor, "follow_up.unit", "Unit of time", units, follow_up.unit)
        with death:
            select_rule(editor, "death", "Death", tables, follow_up.death)
        with earlier:
            select_rule(editor, "earlier_stroke", "Stroke before entry", [table], follow_up.earlier_stroke)


def show_participant_fields(editor: MappingEditor, table: RawTable, resolved: Mapping) -> None:
    left, right = st.columns(2)
    with left:
        select_column(editor, "subject", "Participant's identifier", [table], resolved.subject)
        select_column(editor, "site", "Site", [table], resolved.site)
        select_rule(editor, "baseline", "Baseline visit", [table], resolved.follow_up.baseline)
    with right:
        help_text = "Rows that share its value stay on one side of every split, as one participant's rows do."
        select_column(editor, "group", "Keep rows together by", [table], resolved.group, help=help_text)
        select_column(editor, "entry", "Date or time of entry", [table], resolved.entry)
        key = editor.bind_option("group_copies", editor.mapping.group_copies)
        st.checkbox("Keep identical rows on one side of every split", key=key)


def show_follow_up_fields(editor: MappingEditor, table: RawTable, events: RawTable | None, resolved: Mapping) -> None:
    follow_up, tables = resolved.follow_up, [events, table] if events else [table]
    left, right = st.columns(2)
    with left:
        select_choice(editor, "meaning", "The outcome stands for", _MEANINGS, editor.mapping.meaning)
        select_column(editor, "follow_up.end", "Time or date of last contact", tables, follow_up.end)
        select_column(editor, "follow_up.death_time", "Time or date of death", tables, follow_up.death_time)
        select_choice(editor, "follow_up.origin", "Times count from", _ORIGINS, follow_up.origin)
    with right:
        if events is None and not editor.mapping.subset:
            st.caption("An events table, with one row for each event, has further options. Add it as another file.")
            return
        select_column(editor, "follow_up.fatal", "Marks a fatal event", tables[:1], follow_up.fatal)
        select_rule(editor, "no_event", "Marks a row without an event", tables[:1], follow_up.no_event, can_clear=False)
        key = editor.bind_option("follow_up.history", follow_up.history)
        st.checkbox("Use diagnoses before entry as predictors", key=key)
        key = editor.bind_option("subset", bool(editor.mapping.subset), lambda is_on: _SUBSET if is_on else None)
        st.checkbox(
            "Keep only strokes and participants with no event: a case-control sample, which gives no risk", key=key
        )


def show_predictor_fields(editor: MappingEditor, names: list[str]) -> None:
    mapping = editor.mapping
    st.caption("Choose columns, or type a name with `*` for any text, such as `lab_*`, and press Enter.")
    select_names(editor, "predictors", "Only these predictors", names, mapping.predictors, placeholder="Every column")
    select_names(editor, "exclude", "Exclude", names, mapping.exclude, placeholder="None")
    select_names(editor, "include", "Include despite a finding", names, mapping.include, placeholder="None")


def show_format_fields(editor: MappingEditor) -> None:
    mapping = editor.mapping
    left, right = st.columns(2)
    with left:
        enter_values(editor, "missing_codes", "Missing-value codes of every column", mapping.missing_codes)
        key = editor.bind_option("encoding", mapping.encoding or "", lambda text: text.strip() or None)
        st.text_input("Text encoding", key=key, placeholder="From the file; or such as gbk, shift_jis, cp1251")
        key = editor.bind_option("keep_impossible", not mapping.keep_impossible, lambda is_on: not is_on)
        st.checkbox("Treat impossible values and codes such as 9999 as missing", key=key)
    with right:
        select_choice(
            editor, "decimal", "Decimal mark", {".": "Point: 1,234.5", ",": "Comma: 1.234,5"}, mapping.decimal
        )
        orders = {"dmy": "Day first: 31/12/2020", "mdy": "Month first: 12/31/2020"}
        select_choice(editor, "date_order", "Order in dates", orders, mapping.date_order)
