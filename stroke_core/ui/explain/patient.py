"""Selection of the patient to explain, and the five methods' explanations side by side."""

from collections.abc import Mapping
from contextlib import suppress
from threading import Thread

import streamlit as st
from jinja2 import Template

from stroke_core.api.explanations import PipelineExplanations
from stroke_core.errors import InputError
from stroke_core.explain.alibi import explain_with_alibi
from stroke_core.explain.engines.engine import ALIBI
from stroke_core.explain.example_patients import EXAMPLE_KINDS, Patient
from stroke_core.explain.overview import Overview
from stroke_core.explain.records import Explanation
from stroke_core.explain.registry import EXPLAINER_LABELS, EXPLAINERS
from stroke_core.paths import ASSETS_DIRECTORY
from stroke_core.reports import patient_summary
from stroke_core.reports.explanation_cards import build_method_card
from stroke_core.ui.patient.answer import assess_record
from stroke_core.ui.patient.form import show_patient_form
from stroke_core.ui.selection import select_option
from stroke_core.ui.state import bind_parameter, stop_page


def select_patient(explanations: PipelineExplanations) -> Patient:
    """Return the patient to explain, or end the page if there is none yet. No patient value enters the URL."""
    overview = explanations.overview
    kinds = {kind: EXAMPLE_KINDS[kind] for kind in overview.examples} | {"row": "Any row", "typed": "Type one in"}
    kind = select_option("who", kinds, "Whom to explain", widget=st.pills, required=True, label_visibility="collapsed")
    if kind in overview.examples:
        return overview.examples[kind]
    if kind == "row":
        key = bind_parameter(
            "row", 0, lambda text: range(overview.row_count).index(int(text)), scope=explanations.run.cohort_id
        )
        return explanations.get_cohort_patient(
            st.number_input("Row, counted from 0", 0, overview.row_count - 1, key=key, width=220)
        )

    predictor = explanations.run.model(explanations.result.id)
    with st.container(border=True):
        record = show_patient_form(predictor)
    assessment, notice = assess_record(predictor, record)
    if notice:
        st.html(patient_summary.STYLESHEET_PATH)
        st.html(patient_summary.render_notice(*notice))
        preload_explainer(explanations)
        stop_page()
    explanations.set_display_columns(assessment.display_columns[: len(predictor.columns)])
    return explanations.make_patient(assessment.patient)


def explain_patient_with(explanations: PipelineExplanations, method: str, patient: Patient) -> Explanation:
    """Explain `patient` with `method`. For Anchors, show an engine selector if alibi is installed."""
    engines = {"built-in": "Built in", "alibi": "alibi"}
    if method == "anchors" and ALIBI.is_installed and select_option("engine", engines, "Engine") == "alibi":
        with st.spinner("alibi is searching. Its first answer takes a while."):
            return explain_with_alibi(explanations.background, patient.values).reformat_rule(
                explanations.overview.columns
            )
    return explanations.explain_patient(method, patient)


def preload_explainer(explanations: PipelineExplanations) -> None:
    """Load the model in a background thread, to shorten the latency of the first explanation."""

    def explain_example() -> None:
        with suppress(InputError):  # the page reports the error when it loads the model itself
            example = next(iter(explanations.overview.examples.values()))
            for method, explainer in EXPLAINERS.items():
                if not explainer.uses_global_explanation:
                    explanations.explain_patient(method, explanations.make_patient(example.values))

    key = f"warm:{explanations.run.id}:{explanations.result.id}"
    if key not in st.session_state:
        st.session_state[key] = True
        Thread(target=explain_example, daemon=True).start()


def show_cards(explanations_by_method: Mapping[str, Explanation], patient: Patient, overview: Overview) -> None:
    cards = [
        build_method_card(method, explanations_by_method[method], patient, overview)
        for method in EXPLAINER_LABELS
        if method in explanations_by_method
    ]
    st.html(ASSETS_DIRECTORY / "explain" / "cards.css")
    st.html(
        Template((ASSETS_DIRECTORY / "explain" / "cards.html").read_text("utf-8"), autoescape=True).render(cards=cards)
    )
