"""The added value of named predictors, and the form that starts such a run."""

import streamlit as st

from stroke_core.reports.added_value import build_added_value_section, find_added_value
from stroke_core.reports.methods_text import list_candidates
from stroke_core.reports.run_report import RunReport
from stroke_core.ui.components import show_blocks, show_headline
from stroke_core.ui.display import escape_markdown
from stroke_core.ui.results.launch import launch_variant
from stroke_core.ui.state import open_draft


def show_added_value(report: RunReport) -> None:
    study = report.run.study
    if added_value := find_added_value(report):
        show_blocks(build_added_value_section(report, added_value))
    elif not study.added:
        show_headline("Does a marker improve on the other predictors?")
    elif (reduced := report.run.find_reduced_result(report.result.id)) and reduced.failure:
        st.warning(escape_markdown(f"The pipeline without the added predictors failed: {reduced.failure}"))
    else:
        st.info("The pipeline without the added predictors has not finished yet.")
    titles = {column.name: column.title for column in list_candidates(report)}
    key = open_draft("added", report.run.id).bind("columns", [], titles)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        names = st.multiselect("Predictors to test", list(titles), format_func=titles.__getitem__, key=key, width=520)
        is_clicked = st.button("Run with and without them", type="primary")
    st.caption("This starts a new run, which reuses this one's fits where they apply.")
    if is_clicked and not names:
        st.warning("Select at least one predictor.")
    elif is_clicked:
        launch_variant(report, study.changed(added=names, name=f"{study.name[:170]}, added value"), "added")
