import streamlit as st

from stroke_core.ui.state import open_draft
from stroke_core.ui.validate.selection import select_column_mappings, select_model_and_cohort

st.title("Validate on another cohort")
predictor, cohort, scope = select_model_and_cohort()
draft = open_draft("mapping", scope)
summary_container = st.container()
overrides = select_column_mappings(predictor, cohort, draft)

from stroke_core.ui.validate.results import show_validation  # noqa: E402 (slow, and an empty state does not need it)

show_validation(predictor, cohort, overrides, draft, summary_container)
