"""The controls for a report's subgroups and thresholds."""

import streamlit as st

from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.schema import Column
from stroke_core.errors import InputError
from stroke_core.reports.options import parse_thresholds, select_subgroups
from stroke_core.ui.display import escape_markdown
from stroke_core.ui.state import Draft


def select_report_options(cohort: Cohort, draft: Draft) -> tuple[list[Column], list[float] | None]:
    """Return the subgroups of `cohort` and the thresholds in `draft`. The thresholds are None while one is invalid."""
    columns = {column.name: column for column in cohort.predictors}
    default = [column.name for column in select_subgroups(cohort, None)]
    left, right = st.columns(2, gap="large")
    names = left.multiselect(
        "Subgroups in the report",
        list(columns),
        format_func=lambda name: columns[name].title,
        placeholder="None",
        key=draft.bind("subgroups", default, columns),
    )
    text = right.text_input(
        "Thresholds in the report's table, %", placeholder="Such as 5, 7.5, 10", key=draft.bind("thresholds", "")
    )
    thresholds = None
    try:
        thresholds = parse_thresholds([f"{value}%" for value in text.replace("%", " ").replace(",", " ").split()])
    except InputError:
        st.error(escape_markdown(f"Thresholds must be up to 20 percentages from 0 to under 100; got “{text}”."))
    return [columns[name] for name in names], thresholds
