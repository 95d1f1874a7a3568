"""Dialogs that rename or delete a run or a cohort."""

from collections.abc import Callable

import streamlit as st

from stroke_core.api.workspace import Workspace
from stroke_core.errors import InputError
from stroke_core.formatting import format_count
from stroke_core.ui.display import escape_markdown
from stroke_core.ui.state import forget_item, run_once


@st.dialog("Rename")
def show_rename_dialog(item_id: str, name: str, rename: Callable[[str, str], None]) -> None:
    """Ask for a replacement for `name`, and call `rename` with `item_id` and the new name."""
    with st.form("rename", border=False):
        new_name = st.text_input("Name", name)
        if st.form_submit_button("Save the name", type="primary"):
            try:
                rename(item_id, new_name)
            except InputError as error:
                st.error(escape_markdown(error))
            else:
                st.rerun()


@st.dialog("Delete this run?")
def confirm_run_deletion(workspace: Workspace, run_id: str, name: str) -> None:
    """Say what is deleted with the run `run_id`, called `name`, and delete it if the user confirms."""
    from stroke_core.api.saved_models import list_run_models

    st.markdown(f"**{escape_markdown(name)}** will be deleted, with its results, models and explanations.")
    if models := list_run_models(workspace, run_id):
        names = escape_markdown(", ".join(model.name for model in models))
        st.warning(f"These saved or published models will be deleted too: {names}")
    st.caption("This cannot be undone. The cohort is kept.")
    _show_deletion_buttons([run_id], workspace.delete_run)


@st.dialog("Delete this cohort?")
def confirm_cohort_deletion(workspace: Workspace, cohort_id: str, name: str) -> None:
    """Say what is deleted with the cohort `cohort_id`, called `name`, and delete it if the user confirms."""
    st.markdown(f"**{escape_markdown(name)}** will be deleted from this workspace.")
    if runs := workspace.list_runs(cohort_id):
        st.markdown(
            f"So will {format_count(len(runs), 'run')} trained on it, with all results and models, even "
            f"published ones:\n"
            + "\n".join(f"- {escape_markdown(run.name)} ({run.get_status().label.lower()})" for run in runs)
        )
    else:
        st.markdown("No run depends on it.")
    st.caption("This cannot be undone. Your own file is not changed.")
    _show_deletion_buttons([cohort_id, *(run.id for run in runs)], workspace.delete_cohort)


def _show_deletion_buttons(item_ids: list[str], delete: Callable[[str], None]) -> None:
    """`delete` is called with the first of `item_ids`; the others are deleted with it."""

    def delete_items() -> None:
        run_once(("delete", item_ids[0]), lambda: delete(item_ids[0]))
        for item_id in item_ids:
            forget_item(item_id)

    with st.container(horizontal=True):
        if st.button("Keep it") | st.button("Delete permanently", type="primary", on_click=delete_items):
            st.rerun()
