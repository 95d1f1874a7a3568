"""Charts that compare methods and show what they fitted."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from stroke_core.plots import theme
from stroke_core.plots.performance import build_row_axis, compute_row_height, wrap_label
from stroke_core.plots.theme import create_figure


def plot_metric_grid(table: pd.DataFrame, number_format: str, lower_is_better: bool = False) -> go.Figure:
    """Plot `table` as a grid of numbers, with better values shaded darker."""
    values = table.to_numpy(dtype=float)
    heatmap = go.Heatmap(
        z=values,
        colorscale=[(0, theme.add_opacity(theme.BLUE, 0.05)), (1, theme.add_opacity(theme.BLUE, 0.4))],
        reversescale=lower_is_better,
        showscale=False,
        xgap=3,
        ygap=3,
        hoverinfo="skip",
    )
    # Unlike a heatmap's own text, a scatter's takes the page's colour.
    rows, columns = np.nonzero(~np.isnan(values))
    text = [format(value, number_format) for value in values[rows, columns]]
    names = [wrap_label(name, 13) for name in table.columns]
    return create_figure(
        heatmap,
        go.Scatter(x=columns, y=rows, text=text, mode="text", textfont={"size": 14}, hoverinfo="skip"),
        xaxis={
            "tickvals": list(range(len(names))),
            "ticktext": names,
            "range": [-0.5, len(names) - 0.5],
            "side": "top",
            "tickangle": 0 if len(names) <= 6 else -45,
            "showgrid": False,
            "zeroline": False,
        },
        yaxis=build_row_axis(list(table.index)) | {"showgrid": False},
        height=80 + 34 * len(table),
        showlegend=False,
    )


def plot_grouped_bars(
    labels: Sequence[str], series: Mapping[str, Sequence[float]], title: str, as_percent: bool = False
) -> go.Figure:
    """Plot a row for each of `labels`, with one bar for each of `series`."""
    bars = [
        go.Bar(
            x=list(values),
            y=list(range(len(labels))),
            orientation="h",
            name=name,
            marker_color=theme.get_series_colour(index),
            hovertemplate="%{x:.1%}" if as_percent else "%{x:,.4~r}",
        )
        for index, (name, values) in enumerate(series.items())
    ]
    return create_figure(
        *bars,
        xaxis={"title": title} | ({"tickformat": ".0%", "range": [0, 1]} if as_percent else {}),
        yaxis=build_row_axis(labels) | {"showgrid": False},
        height=120 + max(8 + 16 * len(series), compute_row_height(labels)) * len(labels),
        showlegend=len(series) > 1,
    )


def plot_convergence(histories: Sequence[Sequence[float]]) -> go.Figure:
    """Plot the best loss after each round of a search, for each split's history and on average."""
    round_count = max(map(len, histories))
    losses = np.array([np.pad(history, (0, round_count - len(history)), "edge") for history in histories])
    x = np.arange(1, round_count + 1)
    mode = "lines+markers" if round_count < 30 else "lines"
    splits = go.Scatter(
        x=np.tile(np.append(x, np.nan), len(losses)),
        y=np.column_stack([losses, np.full(len(losses), np.nan)]).ravel(),
        mode=mode,
        marker={"size": 3},
        line={"color": theme.add_opacity(theme.GREY, 0.5), "width": 1},
        name="Each split",
    )
    mean = go.Scatter(x=x, y=losses.mean(axis=0), mode=mode, line={"color": theme.BLUE, "width": 3}, name="Mean")
    return create_figure(
        splits,
        mean,
        xaxis={"title": "Round", "dtick": 1 if round_count < 15 else None},
        yaxis={"title": "Best loss so far"},
        height=360,
    )
