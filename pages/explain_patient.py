"""One person's risk, by five methods."""

from typing import cast

import streamlit as st

from stroke_core.errors import InputError
from stroke_core.explain.records import Attribution
from stroke_core.explain.registry import EXPLAINER_LABELS
from stroke_core.plots.explanations_formula import plot_formula_graph
from stroke_core.plots.explanations_shap import plot_force
from stroke_core.reports.explanation_patient import build_patient_view, describe_patient
from stroke_core.reports.explanation_view import build_agreement_view, describe_risk_meaning
from stroke_core.ui.display import escape_markdown, show_chart
from stroke_core.ui.explain.patient import explain_patient_with, preload_explainer, select_patient, show_cards
from stroke_core.ui.explain.views import (
    get_explanation_or_show_status,
    list_ready_methods,
    select_explanations,
    show_formula,
    show_view,
)
from stroke_core.ui.selection import select_option

st.title("Explain one patient")
explanations = select_explanations()
st.caption(describe_risk_meaning(explanations.overview))
patient = select_patient(explanations)
overview = explanations.overview  # in the units of a typed patient
st.markdown(escape_markdown(describe_patient(patient, overview)))
method = select_option("view", EXPLAINER_LABELS | {"five": "All five"})

if method == "five":
    answers = {}
    for each in list_ready_methods(explanations):
        try:
            answers[each] = explanations.explain_patient(each, patient)
        except InputError as error:
            st.caption(escape_markdown(error))
    show_cards(answers, patient, overview)
    st.caption("The numbers are percentage points of risk. Orange raises it, and blue lowers it.")
    show_view(
        build_agreement_view({key: answer.importances for key, answer in answers.items()}, overview), "Their rankings"
    )
elif method != "qlattice":
    explanation = explain_patient_with(explanations, method, patient)
    show_view(build_patient_view(method, explanation, patient, overview), f"{EXPLAINER_LABELS[method]} for one patient")
    if method == "shap":
        st.markdown("#### The same, as forces")
        show_chart(plot_force(cast(Attribution, explanation), overview.describe_patient(patient)), "SHAP force plot")
elif qlattice_explanation := get_explanation_or_show_status(explanations, method):
    explanation = explanations.explain_patient(method, patient)
    show_view(build_patient_view(method, explanation, patient, overview), "QLattice for one patient")
    st.markdown("#### Through the formula")
    result = f"Risk {cast(Attribution, explanation).estimate:.1%}"
    show_chart(
        plot_formula_graph(qlattice_explanation.formula, overview.describe_patient(patient), result), "QLattice graph"
    )
    show_formula(qlattice_explanation)

preload_explainer(explanations)
