import streamlit as st

from stroke_core.ui.context import build_cohort_labels, get_workspace
from stroke_core.ui.navigation import show_page_link
from stroke_core.ui.selection import select_item
from stroke_core.ui.train.form import show_study_form
from stroke_core.ui.train.launch import show_launch_panel
from stroke_core.ui.train.runs import show_monitored_run
from stroke_core.ui.workspace.lists import show_run_entry

RECENT_RUN_COUNT = 3

st.title("Train")
workspace = get_workspace()
workspace.start_worker()

with st.container():  # keeps the form's widgets in position when the panel appears
    if monitored_run := show_monitored_run(workspace):
        st.subheader("New run")

cohort_labels = build_cohort_labels(workspace.list_cohorts())
cohort_id = select_item("cohort", cohort_labels, "Cohort", default=monitored_run.cohort_id if monitored_run else None)
if study := show_study_form(workspace, workspace.load_cohort(cohort_id)):
    show_launch_panel(workspace, cohort_id, study)

st.subheader("Recent runs")
runs = workspace.summarize_runs()
for run in runs[:RECENT_RUN_COUNT]:
    show_run_entry(workspace, run, runs)
show_page_link("workspace", "All runs and cohorts")
