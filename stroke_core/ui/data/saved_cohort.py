"""A saved cohort on the Data page."""

import streamlit as st

from stroke_core.api.workspace import CohortSummary
from stroke_core.cohort.cohort import Cohort
from stroke_core.formatting import format_count
from stroke_core.ui.context import get_workspace
from stroke_core.ui.data.column_editor import build_column_table, compute_table_height, search_columns
from stroke_core.ui.data.views import show_summary, show_views
from stroke_core.ui.display import escape_markdown, show_table
from stroke_core.ui.navigation import navigate_to
from stroke_core.ui.selection import select_item
from stroke_core.ui.state import open_draft
from stroke_core.ui.workspace.dialogs import confirm_cohort_deletion, show_rename_dialog


def show_saved_cohort() -> None:
    workspace = get_workspace()
    summaries = {summary.id: summary for summary in workspace.list_cohorts()}
    if message := st.session_state.pop("data_message", None):
        st.toast(escape_markdown(message), icon=":material/check:")
    labels = {cohort_id: _format_label(summary) for cohort_id, summary in summaries.items()}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        summary = summaries[select_item("cohort", labels, "Or explore a saved cohort")]
        draft = open_draft("edits", summary.id)
        is_editing = "mapping" in draft.values
        if st.button("Train on it", type="primary", icon=":material/play_arrow:", disabled=is_editing):
            navigate_to("train", cohort=summary.id)
        if st.button("Edit", icon=":material/edit:", disabled=is_editing):
            draft.set("mapping", workspace.load_cohort(summary.id).mapping.model_dump_json())
            st.rerun()
        if not summary.is_builtin:
            if st.button("Rename", icon=":material/label:"):
                show_rename_dialog(summary.id, summary.name, workspace.rename_cohort)
            if st.button("Delete", icon=":material/delete:"):
                confirm_cohort_deletion(workspace, summary.id, summary.name)
    cohort = workspace.load_cohort(summary.id)
    if is_editing:
        from stroke_core.ui.data.cohort_editor import show_cohort_editor

        show_cohort_editor(draft, summary.id, cohort, [each.name for each in summaries.values()])
        return
    show_summary(cohort)
    show_views(cohort, lambda: _show_columns(cohort))


def _format_label(summary: CohortSummary) -> str:
    years = summary.outcome and summary.outcome.horizon_years
    size = "built in" if summary.is_builtin else format_count(summary.row_count, "row")
    return f"{summary.name} · {size}" + (f" · {years:g}-year horizon" if years else "")


def _show_columns(cohort: Cohort) -> None:
    from stroke_core.ui.data.files import show_study_download

    _, columns = search_columns(cohort.columns)
    show_table(build_column_table(columns), "Columns", height=compute_table_height(len(columns)))
    show_study_download(cohort.mapping)
