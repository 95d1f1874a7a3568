import streamlit as st

from stroke_core.ui.context import select_pipeline, select_run

st.title("Results")
run = select_run(partial=True)
result = select_pipeline(run)

from stroke_core.ui.results.page import show_results  # noqa: E402 (the title and any empty state need none of it)

show_results(run, result.id)
