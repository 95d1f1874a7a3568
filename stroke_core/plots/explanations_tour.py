"""The tour's opening charts."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.schema import Column
from stroke_core.evaluation.metric_specs import format_metric
from stroke_core.explain.background import select_model_columns
from stroke_core.explain.conditions import QuantileBinner
from stroke_core.plots.explanations import build_row_axis, truncate_label
from stroke_core.plots.theme import BLUE, GREY, STROKE, VERMILION, create_figure, escape_chart_text

_BIN_COUNT = 6


def compute_event_rates_by_bin(cohort: Cohort, column: Column) -> pd.Series:
    """Return the event rate of `cohort` in each bin of `column`, weighted for censoring."""
    X = select_model_columns(cohort, [column])
    is_observed = ~np.isnan(X[:, 0]) & (cohort.weights > 0)
    bands = QuantileBinner((column,), X[is_observed], _BIN_COUNT)
    band, values, rates = bands.transform(X[is_observed])[:, 0], X[is_observed, 0], {}
    for members in (band == each for each in np.unique(band)):
        low, high = values[members].min(), values[members].max()
        name = column.format_value(low) if column.levels else f"{low:.4g}" + f" to {high:.4g}" * bool(high > low)
        rates[name] = np.average(cohort.y[is_observed][members], weights=cohort.weights[is_observed][members])
    return pd.Series(rates)


def plot_event_rates(rates: pd.Series, column: Column, outcome_phrase: str) -> go.Figure:
    """Plot the event `rates` by bin of `column`."""
    return create_figure(
        go.Bar(
            x=[escape_chart_text(truncate_label(band, 24)) for band in rates.index],
            y=rates,
            marker={"color": STROKE, "cornerradius": 6},
            texttemplate="%{y:.1%}",
            textposition="outside",
            cliponaxis=False,
            hoverinfo="skip",
        ),
        xaxis={"title": escape_chart_text(column.title), "type": "category"},
        yaxis={"title": escape_chart_text(f"People with {outcome_phrase}"), "tickformat": ".1~%"},
    )


def plot_leakage_effect(leaky: float, honest: float, age_alone: float | None) -> go.Figure:
    """Plot the `leaky` and `honest` AUCs and that of `age_alone`, as bars from 0.5."""
    aucs = {"Leaky: resample, then split": leaky, "Honest: split, then resample": honest}
    if age_alone is not None:
        aucs["Age alone"] = age_alone
    return create_figure(
        go.Bar(
            x=[auc - 0.5 for auc in aucs.values()],
            base=0.5,
            y=list(range(len(aucs))),
            orientation="h",
            marker={"color": [VERMILION, BLUE, GREY], "cornerradius": 6},
            text=[f"<b>{format_metric('auc', auc)}</b>" for auc in aucs.values()],
            textposition="outside",
            cliponaxis=False,
            hoverinfo="skip",
        ),
        xaxis={"title": "AUC", "range": [min(0.5, *aucs.values()), 1.04], "dtick": 0.1},
        yaxis=build_row_axis(list(aucs)),
        bargap=0.35,
    )
