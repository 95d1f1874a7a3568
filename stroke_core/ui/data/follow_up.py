"""The follow-up view of the Data page."""

import streamlit as st

from stroke_core.cohort.cohort import Cohort
from stroke_core.reports.follow_up_section import build_follow_up_section
from stroke_core.ui.components import show_blocks
from stroke_core.ui.selection import select_option

_ALL_PARTICIPANTS = "all"


def show_follow_up(cohort: Cohort) -> None:
    """Show the follow-up of `cohort`, and its cumulative incidence by a predictor that the user selects."""
    headline_container = st.container()
    # Indices stand for the columns, so that no name from the user's file enters the URL.
    columns = {str(index): column for index, column in enumerate(cohort.predictors)}
    selected_key = select_option(
        "by",
        {_ALL_PARTICIPANTS: "All participants"} | {key: column.title for key, column in columns.items()},
        "Cumulative incidence by",
        scope=cohort.fingerprint,
        widget=st.selectbox,
        width=360,
    )
    show_blocks(build_follow_up_section(cohort, columns.get(selected_key)), headline_container)
