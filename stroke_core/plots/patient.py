"""What-if curves for one patient."""

import plotly.graph_objects as go

from stroke_core.clinic.what_if import WhatIfCurve
from stroke_core.plots.theme import BLUE, REFERENCE_LINE, VERMILION, add_opacity, create_figure, escape_chart_text

_HOVER = "%{x}: %{y:.1%}<extra></extra>"


def plot_what_if(curve: WhatIfCurve, threshold: float | None = None, max_risk: float | None = None) -> go.Figure:
    """Plot `curve`, with `threshold` marked. Curves that are shown together share the axis limit `max_risk`."""
    column = curve.column
    max_risk = 1.2 * max(max_risk or curve.risks.max(), 1e-3)
    if column.levels:
        traces = [
            go.Bar(
                x=[escape_chart_text(column.format_value(value)) for value in curve.values],
                y=curve.risks,
                marker_color=[
                    VERMILION if value == curve.current else add_opacity(BLUE, 0.75) for value in curve.values
                ],
                text=["This patient" if value == curve.current else "" for value in curve.values],
                textposition="outside",
                width=0.5,
                hovertemplate=_HOVER,
            )
        ]
    else:
        side = "right" if curve.current < curve.values.mean() else "left"
        adjacent_risks = curve.risks[curve.values > curve.current if side == "right" else curve.values < curve.current]
        vertical_anchor = (
            "bottom" if len(adjacent_risks) and adjacent_risks.mean() > curve.current_risk > max_risk / 6 else "top"
        )
        traces = [
            go.Scatter(
                x=curve.values, y=curve.risks, mode="lines", line={"color": BLUE, "width": 3}, hovertemplate=_HOVER
            ),
            go.Scatter(
                x=[curve.current],
                y=[curve.current_risk],
                mode="markers+text",
                marker={"color": VERMILION, "size": 13},
                text=["This patient"],
                textposition=f"{vertical_anchor} {side}",
                cliponaxis=False,
                hovertemplate=_HOVER,
            ),
        ]
    figure = create_figure(
        *traces,
        height=250,
        showlegend=False,
        dragmode=False,  # so that a touch drag scrolls the page
        margin={"t": 12},
        xaxis={"title": {"text": escape_chart_text(column.title)}, "hoverformat": ".3~r", "fixedrange": True},
        yaxis={"range": [0, max_risk], "tickformat": ".1~%", "fixedrange": True},
    )
    if threshold is not None and threshold < max_risk:
        figure.add_shape(type="line", xref="paper", x0=0, x1=1, y0=threshold, y1=threshold, line=REFERENCE_LINE)
    return figure
