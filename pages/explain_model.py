"""What drives a model, by five methods."""

import streamlit as st

from stroke_core.explain.agreement import rank_variables
from stroke_core.explain.registry import EXPLAINER_LABELS
from stroke_core.plots.explanations import plot_bars
from stroke_core.plots.explanations_formula import plot_formula_fidelity
from stroke_core.plots.explanations_shap import plot_dependence
from stroke_core.reports.explanation_model import build_model_view
from stroke_core.reports.explanation_view import build_agreement_view, describe_risk_meaning, relabel_columns
from stroke_core.ui.display import show_chart
from stroke_core.ui.explain.views import (
    get_explanation_or_show_status,
    list_ready_methods,
    select_explanations,
    show_formula,
    show_rules,
    show_view,
)
from stroke_core.ui.navigation import show_page_link
from stroke_core.ui.selection import select_option
from stroke_core.ui.state import stop_page

st.title("What drives the model")
explanations = select_explanations()
overview = explanations.overview
st.caption(describe_risk_meaning(overview))
with st.container(horizontal=True, horizontal_alignment="distribute"):
    method = select_option("view", EXPLAINER_LABELS | {"agreement": "Do they agree?"})
    show_page_link("present", "Present this model", run=explanations.run.id, pipeline=explanations.result.id)

if method == "agreement":
    importances = {each: explanations.explain_model(each).importances for each in list_ready_methods(explanations)}
    show_view(build_agreement_view(importances, overview), "Each method’s ranking")
    stop_page()

explanation = get_explanation_or_show_status(explanations, method)
if explanation is None:
    stop_page()
view = build_model_view(method, explanation, overview)

if method == "shap":
    show_view(view, "SHAP beeswarm")
    left, right = st.columns(2, gap="large")
    with left:
        st.markdown("#### Importance")
        show_chart(
            plot_bars(relabel_columns(explanation.importances, overview, 100), "Mean effect, percentage points"),
            "SHAP importance",
        )
    with right:
        st.markdown("#### One variable’s effect")
        columns = {column.name: column for column in overview.columns}
        names = rank_variables(explanation.importances) or list(columns)
        # The URL holds the column's index, so that no name from the user's file enters it.
        labels = {str(list(columns).index(name)): overview.labels[name] for name in names}
        index = select_option(
            "variable", labels, "Variable", scope=explanations.run.id, widget=st.selectbox, label_visibility="collapsed"
        )
        show_chart(plot_dependence(explanation, overview.columns[int(index)]), "SHAP dependence")
elif method == "anchors":
    show_view(view, "Variables in the rules", table=False)
    st.markdown("#### Rules for participants with and without the outcome")
    show_rules(view)
elif method == "qlattice":
    show_view(view, "QLattice graph")
    st.markdown("#### The formula")
    show_formula(explanation)
    st.markdown("#### How closely it follows the model")
    show_chart(plot_formula_fidelity(explanation.risks), "The formula against the model")
else:
    show_view(view, f"{EXPLAINER_LABELS[method]} importance")

if method == "eli5":
    st.markdown("#### The classifier’s weights")
    if explanation.weight_type == "none":
        st.caption(
            "eli5 can’t read weights from this kind of classifier. Permutation importance, above, works for every kind."
        )
    elif explanation.weight_type == "shares":
        importance_percentages = {label: 100 * weight for label, weight in explanation.weights.items()}
        show_chart(plot_bars(importance_percentages, "Fraction of the trees’ importance, %"), "ELI5 weights")
        st.caption(
            "Measured on training rows, these favour variables with many values. Permutation importance is more "
            "reliable."
        )
    else:
        show_chart(plot_bars(explanation.weights, "Change in the log-odds of the risk", directed=True), "ELI5 weights")
