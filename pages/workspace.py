"""The user's runs and cohorts, to search, rename, compare or delete."""

import streamlit as st

from stroke_core.api.workspace import RunSummary
from stroke_core.ui.context import get_workspace
from stroke_core.ui.navigation import show_page_link
from stroke_core.ui.selection import select_option
from stroke_core.ui.state import open_draft
from stroke_core.ui.workspace.lists import matches_search, show_cohort_entry, show_run_entry

PAGE_SIZE = 20

st.title("Runs and cohorts")
workspace, draft = get_workspace(), open_draft("search")
with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
    view = select_option("view", {"runs": "Runs", "cohorts": "Cohorts"})
    query = st.text_input(
        "Search",
        placeholder="Search by name, cohort, outcome, method or status",
        icon=":material/search:",
        label_visibility="collapsed",
        live=True,
        key=draft.bind("query", ""),
    )

runs = workspace.summarize_runs()
summaries = runs if view == "runs" else workspace.list_cohorts()
matches = [summary for summary in summaries if matches_search(summary, query)]
for summary in matches if draft.values.get("show_all") else matches[:PAGE_SIZE]:
    if isinstance(summary, RunSummary):
        show_run_entry(workspace, summary, runs)
    else:
        show_cohort_entry(workspace, summary, runs)
if len(matches) > PAGE_SIZE:
    st.toggle(f"Show all {len(matches):,}", key=draft.bind("show_all", False))
if not summaries:
    show_page_link("train", "Train the first model")
elif not matches:
    st.caption(f"None of the {len(summaries):,} {view} matches the search.")
