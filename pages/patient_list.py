"""A file of patients, returned with each one's risk or problems."""

import streamlit as st

from stroke_core.ui.display import escape_markdown
from stroke_core.ui.patient.model_selection import select_model
from stroke_core.ui.patient.patient_list import select_table, show_column_guide, show_scored_list

st.title("Patient list")
model_key, predictor = select_model()
if selection := select_table():
    show_scored_list(model_key, predictor, *selection)
else:
    show_column_guide(predictor)
st.caption(escape_markdown(predictor.provenance))
