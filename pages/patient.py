"""One patient's risk, its uncertainty and its drivers."""

import streamlit as st

from stroke_core.ui.patient.answer import create_answer_layout, show_answer
from stroke_core.ui.patient.form import show_patient_form
from stroke_core.ui.patient.model_selection import select_model

st.title("Patient")
model_key, predictor = select_model()
form_column, answer_column = create_answer_layout()
with form_column:
    record = show_patient_form(predictor)
show_answer(model_key, predictor, record, answer_column)
