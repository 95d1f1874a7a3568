"""A regression model's ratios as a forest plot, and its effect curves."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from stroke_core.cohort.schema import Column
from stroke_core.plots.theme import BLUE, REFERENCE_LINE, add_opacity, create_figure, escape_chart_text
from stroke_core.training.effects import Contrast

_RATIO_LIMITS = (0.02, 50.0)  # a level without events has an interval that would flatten every other


def plot_ratios(ratios: pd.DataFrame, ratio_name: str) -> go.Figure:
    """Plot the `ratio`, `low` and `high` of each `label` in `ratios`."""
    ratio, low, high = (ratios[name].astype(float).clip(*_RATIO_LIMITS) for name in ("ratio", "low", "high"))
    rows = list(range(len(ratios)))
    figure = create_figure(
        go.Scatter(
            x=ratio,
            y=rows,
            mode="markers",
            marker={"color": BLUE, "size": 8},
            error_x={"array": high - ratio, "arrayminus": ratio - low, "color": BLUE, "width": 0, "thickness": 1.5},
            customdata=ratios[["ratio", "low", "high"]],
            hovertemplate="%{customdata[0]:.2f} (%{customdata[1]:.2f} to %{customdata[2]:.2f})<extra></extra>",
        ),
        height=90 + 24 * len(ratios),
        margin={"t": 10},
        xaxis=_build_ratio_axis(np.r_[ratio, low, high], f"{ratio_name.capitalize()} (95% CI)"),
        yaxis={
            "tickvals": rows,
            "ticktext": [escape_chart_text(label) for label in ratios["label"]],
            "range": [len(rows) - 0.5, -0.5],
            "zeroline": False,
        },
    )
    return figure.add_vline(1, line=REFERENCE_LINE)


def plot_effect_curve(curve: Contrast, column: Column) -> go.Figure:
    """Plot the ratio over the values of `column` in `curve`, with its pointwise 95% confidence band."""
    ratio, low, high = (
        np.exp(np.clip(values, *np.log(_RATIO_LIMITS))) for values in (curve.log_ratios, curve.lower, curve.upper)
    )
    band = go.Scatter(
        x=[*curve.values, *curve.values[::-1]][: 2 * len(low)],
        y=[*low, *high[::-1]],
        mode="none",
        fill="toself",
        fillcolor=add_opacity(BLUE),
        hoverinfo="skip",
    )
    line = go.Scatter(
        x=curve.values, y=ratio, mode="lines", line={"color": BLUE}, hovertemplate="%{x:.4g}: %{y:.2f}<extra></extra>"
    )
    figure = create_figure(
        band,
        line,
        height=240,
        showlegend=False,
        margin={"t": 10},
        xaxis={"title": escape_chart_text(column.title), "zeroline": False},
        yaxis=_build_ratio_axis(np.r_[ratio, low, high], f"Ratio vs {curve.reference:.4g}"),
    )
    return figure.add_hline(1, line=REFERENCE_LINE)


def _build_ratio_axis(values: np.ndarray, title: str) -> dict[str, object]:
    spread = np.nanmax(np.r_[values, 1]) / np.nanmin(np.r_[values, 1])
    ticks = (0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50) if spread > 6 else (0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5)
    return {"title": title, "type": "log"} | (
        {"tickvals": ticks} if spread > 2.5 else {"tickformat": ".2f", "nticks": 6}
    )
