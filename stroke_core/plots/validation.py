"""Charts of how a model generalises: across sites, and across bootstrap samples."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from stroke_core.evaluation.meta_analysis import PooledEstimate
from stroke_core.plots import theme
from stroke_core.plots.performance import build_ratio_axis, build_row_axis, compute_row_height

_LABEL_WIDTH = 26  # characters
_PANEL_GAP = 0.045


class ForestPanel(NamedTuple):
    key: str  # of the table's column and of the pooled estimate
    title: str
    reference: float | None = None  # by default the pooled value
    is_ratio: bool = False


def plot_site_forest(
    table: pd.DataFrame, pooled: Mapping[str, PooledEstimate], panels: Sequence[ForestPanel]
) -> go.Figure:
    """Plot a panel for each of `panels`: each site's `Estimate` in `table`, then the `pooled` one and its range."""
    labels, site_count = [*table["site"], "Pooled", "New site (95% prediction)"], len(table)
    figure = theme.create_figure(
        yaxis=build_row_axis(labels, _LABEL_WIDTH),
        height=110 + compute_row_height(labels, _LABEL_WIDTH) * len(labels),
        showlegend=False,
        margin={"t": 10},
    )
    for index, panel in enumerate(panels):
        axis, summary = f"x{index + 1}", pooled[panel.key]
        for estimates, first_row, colour, symbol in (
            (table[panel.key].tolist(), 0, theme.BLUE, "square"),
            ([summary[:3]], site_count, theme.VERMILION, "diamond"),
            (
                [(summary.value, summary.prediction_low, summary.prediction_high)],
                site_count + 1,
                theme.AMBER,
                "line-ns",
            ),
        ):
            value, low, high = np.array(estimates).T
            figure.add_scatter(
                x=value,
                y=first_row + np.arange(len(value)),
                xaxis=axis,
                mode="markers",
                marker={"color": colour, "symbol": symbol, "size": 12 if symbol == "diamond" else 7},
                error_x={"array": high - value, "arrayminus": value - low, "color": colour, "width": 0},
                customdata=np.column_stack([low, high]),
                hovertemplate="%{x:.2f} (%{customdata[0]:.2f} to %{customdata[1]:.2f})<extra></extra>",
            )
        width = (1 + _PANEL_GAP) / len(panels)
        layout = {
            "title": panel.title,
            "domain": [index * width, min((index + 1) * width - _PANEL_GAP, 1)],
            "zeroline": False,
        }
        figure.update_layout(
            {
                f"xaxis{index + 1}": layout
                | (build_ratio_axis(np.append(table[panel.key].tolist(), summary[:-1])) if panel.is_ratio else {})
            }
        )
        if np.isfinite(reference := summary.value if panel.reference is None else panel.reference):
            figure.add_shape(
                type="line", xref=axis, yref="paper", x0=reference, x1=reference, y0=0, y1=1, line=theme.REFERENCE_LINE
            )
    return figure


def plot_instability(risk: np.ndarray, refit_risks: np.ndarray, bands: pd.DataFrame, noun: str) -> go.Figure:
    """Plot `refit_risks` (one row for each of `risk`) against the model's, with the `low` and `high` of `bands`."""
    top = 1.05 * float(max(bands["high"].max(), risk.max()))
    axis = {"tickformat": ".3~%", "range": [0, top], "zeroline": False}
    limit_line = {"color": theme.VERMILION, "width": 2, "dash": "dash"}
    return theme.create_figure(
        go.Scatter(
            x=np.repeat(risk, refit_risks.shape[1]).astype(np.float32),
            y=refit_risks.ravel().astype(np.float32),
            mode="markers",
            marker={"color": theme.add_opacity(theme.BLUE, 0.25), "size": 3},
            name="One participant in one refit",
            hoverinfo="skip",
        ),
        go.Scatter(x=bands["x"], y=bands["high"], mode="lines", line=limit_line, name="Central 95%"),
        go.Scatter(x=bands["x"], y=bands["low"], mode="lines", line=limit_line, name="Central 95%", showlegend=False),
        go.Scatter(x=[0, top], y=[0, top], mode="lines", line=theme.REFERENCE_LINE, showlegend=False, hoverinfo="skip"),
        xaxis=axis | {"title": f"{noun.capitalize()} from the final model", "range": [0, 1.05 * float(risk.max())]},
        yaxis=axis | {"title": f"{noun.capitalize()} from a bootstrap refit"},
        height=420,
    )
