"""Naming and saving a cohort."""

from collections.abc import Callable
from typing import NoReturn

import streamlit as st

from stroke_core.api.cohorts import rename_cohort
from stroke_core.cohort.cohort import Cohort
from stroke_core.ui.context import get_workspace
from stroke_core.ui.navigation import navigate_to
from stroke_core.ui.state import set_parameter


def show_save_buttons(name_key: str) -> tuple[str, str | None]:
    """Show the name field and the buttons. Return the name, and the page to open if a button was clicked."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name", key=name_key, max_chars=200, width=300)
        should_train = st.button("Save and train", type="primary", icon=":material/play_arrow:")
        should_save = st.button("Save", icon=":material/save:")
    return name, "train" if should_train else "data" if should_save else None


def save_cohort(cohort: Cohort, name: str, page: str, on_saved: Callable[[], None]) -> NoReturn:
    """Store `cohort` as `name`, call `on_saved` and open it on `page`. A repeated call stores nothing new."""
    cohort = rename_cohort(cohort, name)
    cohort_id = get_workspace().add_cohort(cohort)
    set_parameter("cohort", cohort_id)
    on_saved()
    if page == "train":
        navigate_to("train", cohort=cohort_id)
    st.session_state.data_message = f"Saved {cohort.name}."
    st.rerun()
