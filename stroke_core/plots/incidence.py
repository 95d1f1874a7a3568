"""Charts of cumulative incidence and of performance over time."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from stroke_core.plots import theme
from stroke_core.plots.performance import HEIGHT, Curve, build_line_traces
from stroke_core.plots.theme import create_figure, escape_chart_text

_TIME_AXIS = {"title": "Years", "rangemode": "tozero", "zeroline": False}
_PERCENT_AXIS = {"tickformat": ".3~%", "rangemode": "tozero", "zeroline": False}


def plot_incidence_curves(curves: Sequence[Curve], axis_title: str, horizon: float | None = None) -> go.Figure:
    """Plot `curves` of cumulative incidence against years, and mark `horizon`."""
    figure = create_figure(
        *build_line_traces(curves),
        height=HEIGHT,
        xaxis=_TIME_AXIS | {"hoverformat": ".3~g"},
        yaxis=_PERCENT_AXIS | {"title": escape_chart_text(axis_title), "hoverformat": ".1%"},
        showlegend=len(curves) > 1,
        hovermode="x unified",
    )
    if horizon is not None:
        figure.add_vline(horizon, line=theme.REFERENCE_LINE)
    return figure


def plot_metric_over_time(metrics: pd.DataFrame, key: str, axis_title: str, reference: float) -> go.Figure:
    """Plot the column `key` of `metrics` with its interval against `years`, above a line at `reference`."""
    figure = create_figure(
        _build_interval_trace(metrics, key, theme.BLUE) | {"mode": "lines+markers", "name": axis_title},
        height=HEIGHT,
        xaxis=_TIME_AXIS,
        yaxis={"title": axis_title, "hoverformat": ".3f", "zeroline": False},
        showlegend=False,
    )
    return figure.add_hline(reference, line=theme.REFERENCE_LINE)


def plot_risk_groups(groups: pd.DataFrame) -> go.Figure:
    """Plot the predicted (lines) and observed (markers) incidence in `IncidencePredictions.compare_risk_groups`."""
    traces = []
    for index, (risk_group, table) in enumerate(groups.groupby("risk_group")):
        colour, name = theme.get_series_colour(index), f"Quartile {risk_group}"
        predicted = {"x": [0, *table["years"]], "y": [0, *table["predicted"]], "line": {"color": colour}}
        traces += [
            predicted | {"mode": "lines", "name": name, "legendgroup": name},
            _build_interval_trace(table, "observed", colour)
            | {"name": f"{name}, observed", "legendgroup": name, "showlegend": False},
        ]
    y_axis = _PERCENT_AXIS | {"title": "Cumulative incidence", "hoverformat": ".1%"}
    return create_figure(*traces, height=HEIGHT, xaxis=_TIME_AXIS, yaxis=y_axis)


def _build_interval_trace(table: pd.DataFrame, key: str, colour: str) -> dict[str, Any]:
    above, below = table[f"{key}_high"] - table[key], table[key] - table[f"{key}_low"]
    return {
        "x": table["years"].tolist(),
        "y": table[key].tolist(),
        "mode": "markers",
        "marker": {"color": colour, "size": 8},
        "error_y": {"array": above.tolist(), "arrayminus": below.tolist(), "color": colour, "thickness": 1.2},
    }
