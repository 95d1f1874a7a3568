"""The form for one patient. Its values stay in the visitor's session, and are shared by every model and page."""

from itertools import groupby
from pathlib import Path

import numpy as np
import streamlit as st

from stroke_core.clinic.clinical_rules import derive_inputs
from stroke_core.clinic.form_input import get_form_order
from stroke_core.clinic.patient_record import (
    BMI_FROM_MEASUREMENTS,
    HEIGHT,
    WEIGHT,
    PatientRecord,
    RecordField,
    can_derive_bmi,
    list_record_fields,
)
from stroke_core.clinic.predictor import ANTICOAGULATED, RiskPredictor
from stroke_core.clinic.units import list_units
from stroke_core.cohort.concepts import BLOOD_TESTS, CONCEPTS, HISTORY, LIFESTYLE, MEASUREMENTS
from stroke_core.cohort.schema import Column
from stroke_core.errors import InputError
from stroke_core.ui.display import escape_markdown
from stroke_core.ui.state import Draft, open_draft

_OTHER_SECTION = "Other details"
_MERGED_SECTIONS = {BLOOD_TESTS: MEASUREMENTS, HISTORY: "History and lifestyle", LIFESTYLE: "History and lifestyle"}
_MAX_BUTTON_ROW_LENGTH = 24  # characters; longer levels go in a select box


def show_patient_form(predictor: RiskPredictor) -> PatientRecord:
    """Show a field for each input of `predictor`, and return the session's patient record."""
    st.html(Path(__file__).with_suffix(".css"))
    draft = open_draft("patient", private=True)
    record, fields = PatientRecord(draft.values), list_record_fields(predictor.input_columns)
    with st.container(horizontal=True, gap="small"):
        if st.button("Example patient", "patient-example", icon=":material/person:"):
            record.fill_example(predictor)
        if st.button("Clear", "patient-clear", icon=":material/backspace:"):
            record.clear()

    inputs = record.encode(predictor).inputs
    derived = np.where(np.isnan(inputs), derive_inputs(predictor, inputs[None])[0], np.nan)
    indices = sorted(range(len(fields)), key=lambda index: get_form_order(fields[index].column))
    for section, section_indices in groupby(indices, lambda index: _get_section(fields[index].column)):
        st.html(f'<p class="sl-section">{section}</p>')
        with st.container(key=f"fields-{section}"):
            for index in section_indices:
                field = fields[index]
                if field.column.levels:
                    if not _is_irrelevant(predictor, inputs, index):
                        _show_level_input(field, draft)
                elif can_derive_bmi(field, fields):
                    _show_bmi_input(field, draft, record)
                else:
                    hint = "" if np.isnan(derived[index]) else f"{derived[index]:.0f}, from creatinine"
                    _show_number_input(field, draft, record, hint)
    return record


def _is_irrelevant(predictor: RiskPredictor, inputs: np.ndarray, index: int) -> bool:
    """Return whether `index` is an unanswered anticoagulation question for a patient without atrial fibrillation."""
    if index < len(predictor.columns) or predictor.input_columns[index].concept != ANTICOAGULATED:
        return False
    fibrillation_index = predictor.find_input_index("atrial_fibrillation")
    return np.isnan(inputs[index]) and fibrillation_index is not None and inputs[fibrillation_index] != 1


def _show_level_input(field: RecordField, draft: Draft) -> None:
    label, levels = escape_markdown(field.column.label), field.column.levels
    key = draft.bind(field.value_name, None, levels)
    if sum(len(level) + 2 for level in levels) <= _MAX_BUTTON_ROW_LENGTH:
        st.segmented_control(label, levels, format_func=escape_markdown, key=key, width="stretch", wrap=False)
    else:
        st.selectbox(label, levels, index=None, key=key, placeholder="Unknown")


def _show_number_input(field: RecordField, draft: Draft, record: PatientRecord, placeholder: str = "") -> None:
    """Show `field` as a text input, because Streamlit's number input drops a decimal comma."""
    column, units = field.column, list_units(field.column)
    with st.container(gap="xxsmall"):
        label = escape_markdown(column.label if len(units) > 1 else column.title)
        st.text_input(label, key=draft.bind(field.value_name, ""), autocomplete="off", placeholder=placeholder)
        if len(units) > 1:
            record.get_unit(field)
            st.radio(
                f"Unit of {label}",
                CONCEPTS[str(column.concept)].units,
                format_func=escape_markdown,
                key=draft.bind(field.unit_name, None),
                horizontal=True,
                label_visibility="collapsed",
            )
        try:
            record.read_value(field)
        except InputError as error:
            st.error(escape_markdown(error))


def _show_bmi_input(field: RecordField, draft: Draft, record: PatientRecord) -> None:
    with st.container(gap="xxsmall"):
        cell = st.container(gap="xxsmall")
        is_derived = st.toggle("From height and weight", key=draft.bind(BMI_FROM_MEASUREMENTS, False))
    if not is_derived:
        with cell:
            return _show_number_input(field, draft, record)
    for measurement in (HEIGHT, WEIGHT):
        _show_number_input(measurement, draft, record)
    try:
        value = record.derive_bmi(field)
    except InputError as error:
        cell.error(escape_markdown(error))
    else:
        cell.text_input(escape_markdown(field.column.title), "" if np.isnan(value) else f"{value:.1f}", disabled=True)


def _get_section(column: Column) -> str:
    section = CONCEPTS[column.concept].section if column.concept in CONCEPTS else _OTHER_SECTION
    return _MERGED_SECTIONS.get(section, section)
