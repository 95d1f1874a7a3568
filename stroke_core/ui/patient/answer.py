"""The answer for one patient: the risk, then its drivers, other models' figures, what-if curves and a summary."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from stroke_core.api import saved_models
from stroke_core.clinic.assessment import Assessment, Status, assess_patient
from stroke_core.clinic.form_input import parse_number
from stroke_core.clinic.model_overview import ModelSummary, summarize_model
from stroke_core.clinic.patient_record import PatientRecord
from stroke_core.clinic.predictor import RiskPredictor
from stroke_core.clinic.risk_statement import (
    ASSOCIATION,
    Notice,
    build_notice,
    build_risk_statement,
    describe_counterfactual,
    describe_drivers,
    describe_paradoxical_curves,
)
from stroke_core.clinic.what_if import WhatIfCurve, compute_what_if_curves, find_counterfactual
from stroke_core.cohort.schema import Column
from stroke_core.errors import InputError
from stroke_core.reports import patient_summary
from stroke_core.ui.context import get_workspace
from stroke_core.ui.display import escape_markdown, show_chart
from stroke_core.ui.patient.risk_curve import show_risk_curve
from stroke_core.ui.state import open_draft

_THRESHOLD_COLUMN = Column(name="threshold", label="Threshold", unit="%", limits=(0.1, 99))


def create_answer_layout() -> tuple[DeltaGenerator, DeltaGenerator]:
    """Return the containers of the form and of the answer."""
    st.html(patient_summary.STYLESHEET_PATH)
    st.html(Path(__file__).with_suffix(".css"))
    form, answer = st.container(key="clinic").columns(2, gap="large")
    return form, answer


def assess_record(predictor: RiskPredictor, record: PatientRecord) -> tuple[Assessment, Notice | None]:
    """Return the assessment of `record` by `predictor`, with a notice if no figure may be shown."""
    encoded = record.encode(predictor)
    assessment = assess_patient(predictor, encoded.inputs, units=encoded.units)
    if encoded.invalid_labels:
        return assessment, Notice("Check the form", f"Correct or clear: {', '.join(encoded.invalid_labels)}.")
    return assessment, None if assessment.status == Status.SCORED else build_notice(assessment)


def show_answer(model_key: str, predictor: RiskPredictor, record: PatientRecord, column: DeltaGenerator) -> None:
    """Show what the model `model_key` gives for `record`. Each part reaches the browser before the next is computed."""
    assessment, notice = assess_record(predictor, record)
    # Each run replaces these three at once, so no part of an earlier answer stays beside a new one.
    figure_slot, drivers_slot, sheet_slot = column.empty(), column.empty(), st.empty()
    if notice:
        figure_slot.html(patient_summary.render_notice(*notice))
        column.caption(escape_markdown(predictor.provenance))
        if assessment.status != Status.EMPTY:
            _show_other_models(model_key, record, column)
        return
    statement = build_risk_statement(assessment)
    figure_slot.html(patient_summary.render_answer(statement))
    basis, drivers = describe_drivers(assessment)
    drivers_slot.html(patient_summary.render_drivers(basis, drivers))
    with column.container(horizontal=True, gap="small"):
        st.button("Print summary", key="print-summary", icon=":material/print:")
        with st.popover("Text for a note", icon=":material/content_copy:"):
            st.code(patient_summary.format_note(assessment, statement, basis, drivers), language=None, wrap_lines=True)
    column.caption(escape_markdown(predictor.provenance))
    _show_other_models(model_key, record, column)
    show_risk_curve(model_key, assessment)
    change = _show_what_if(model_key, assessment)
    sheet_slot.html(patient_summary.render_sheet(assessment, statement, basis, drivers, change))


def show_curves(
    curves: Sequence[WhatIfCurve], threshold: float | None = None, units: Mapping[str, str] | None = None
) -> None:
    """Plot `curves` on one risk axis, with a line at `threshold` and in `units` (by column name)."""
    from stroke_core.plots.patient import plot_what_if

    st.html(Path(__file__).with_suffix(".css"))
    max_risk = max((float(curve.risks.max()) for curve in curves), default=None)
    if caution := describe_paradoxical_curves(curves):
        st.caption(escape_markdown(caution))
    with st.container(key="curves"):
        for curve in curves:
            converted = curve.convert((units or {}).get(curve.column.name, curve.column.unit))
            show_chart(plot_what_if(converted, threshold, max_risk), f"What if {curve.column.name} were different")


def _show_other_models(model_key: str, record: PatientRecord, container: DeltaGenerator) -> None:
    workspace, summaries = get_workspace(), []
    for listing in saved_models.list_clinical_models(workspace):
        if listing.key != model_key:
            try:
                summaries.append(summarize_model(saved_models.open_model(workspace, listing.key), record))
            except InputError as error:
                summaries.append(ModelSummary(listing.name, "", str(error)))
    container.html(patient_summary.render_other_models(sorted(summaries, key=lambda summary: not summary.figure)))


def _show_what_if(model_key: str, assessment: Assessment) -> str:
    """Return the counterfactual as a sentence, or "" if there is none."""
    predictor = assessment.predictor
    if not (curves := compute_what_if_curves(predictor, assessment.patient)):
        return ""
    st.subheader("What if")
    threshold, change = None, ""
    if predictor.outcome.meaning == "future":
        sentence, setting = st.columns([5, 2], vertical_alignment="center", gap="medium")
        with setting:
            threshold = _select_threshold(model_key, predictor)
        if threshold:
            if counterfactual := find_counterfactual(predictor, assessment.patient, threshold):
                change = describe_counterfactual(counterfactual, threshold, assessment.units)
            sentence.markdown(escape_markdown(change or _describe_no_change(assessment, threshold)))
    dotted = " The dotted line is the threshold." if threshold else ""
    st.caption(f"Each chart shows people like this who differ in one thing that can change. {ASSOCIATION}{dotted}")
    show_curves(curves, threshold, assessment.units)
    return change


def _select_threshold(model_key: str, predictor: RiskPredictor) -> float | None:
    default = min(max(round(100 * predictor.threshold, 1), 0.1), 99.0)
    key = open_draft("what-if", model_key, private=True).bind("threshold", f"{default:g}")
    help_text = "The cohort's event rate." if predictor.can_impute else "The score sets none, so use your own."
    text = st.text_input("Threshold, %", key=key, help=help_text, width=160, autocomplete="off")
    try:
        return parse_number(_THRESHOLD_COLUMN, text, "%") / 100 if text.strip() else None
    except InputError as error:
        st.error(escape_markdown(error))
        return None


def _describe_no_change(assessment: Assessment, threshold: float) -> str:
    if assessment.risk < threshold:
        return "This person is already under the threshold."
    return "Everything entered that could change is already at a healthy level."
