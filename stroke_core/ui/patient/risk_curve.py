"""One patient's risk over time, from a time-to-event model."""

import numpy as np
import streamlit as st

from stroke_core.clinic.assessment import Assessment
from stroke_core.clinic.form_input import parse_number
from stroke_core.clinic.risk_statement import format_risk
from stroke_core.cohort.schema import Column
from stroke_core.errors import InputError
from stroke_core.ui.display import escape_markdown, show_chart
from stroke_core.ui.state import open_draft

_POINT_COUNT = 121


def show_risk_curve(model_key: str, assessment: Assessment) -> None:
    """Show the risk of `assessment` up to the longest horizon of the model `model_key`, if it predicts over time."""
    predictor = assessment.predictor
    if (limit := predictor.max_horizon_years) is None:
        return
    import pandas as pd

    from stroke_core.plots import theme
    from stroke_core.plots.incidence import plot_incidence_curves
    from stroke_core.plots.performance import Curve

    st.subheader("Risk over time")
    sentence_column, input_column = st.columns([5, 2], vertical_alignment="center", gap="medium")
    with input_column:
        years = _select_years(model_key, limit)
    times = np.union1d(np.linspace(0, limit, _POINT_COUNT), [years or limit])
    risks = predictor.predict_encoded_incidence(assessment.patient[None], times)[0]
    if years:
        figure = format_risk(risks[np.searchsorted(times, years)])
        sentence_column.markdown(
            f"Within {years:g} year{'' if years == 1 else 's'}, the risk is **{escape_markdown(figure)}**."
        )
    curves = [Curve("This person", pd.DataFrame({"x": times, "y": risks}), theme.RAISES)]
    show_chart(plot_incidence_curves(curves, "Risk", years), "Risk over time")
    st.caption(f"The curve ends at {limit:g} years, the longest time that the cohort's follow-up supports.")


def _select_years(model_key: str, limit: float) -> float | None:
    key = open_draft("risk-curve", model_key, private=True).bind("years", f"{limit:g}")
    text = st.text_input("Horizon, years", key=key, help=f"Up to {limit:g}.", width=160, autocomplete="off")
    try:
        column = Column(name="horizon", label="Horizon", unit="years", limits=(0, limit))
        return parse_number(column, text, "years") if text.strip() else None
    except InputError as error:
        st.error(escape_markdown(error))
        return None
