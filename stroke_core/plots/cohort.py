"""Charts of a cohort."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from stroke_core.plots.theme import (
    BLUE,
    DIVERGING,
    GREY,
    NO_STROKE,
    SEQUENTIAL,
    STROKE,
    add_opacity,
    create_figure,
    escape_chart_text,
)

_COLOURS = (NO_STROKE, STROKE)


def _build_ticks(labels: Sequence[str]) -> dict[str, object]:
    """Return numeric ticks, so that equal `labels` stay apart."""
    shortened = [label if len(label) <= 44 else f"{label[:34]}…{label[-8:]}" for label in map(str, labels)]
    return {
        "tickvals": list(range(len(labels))),
        "ticktext": [escape_chart_text(label) for label in shortened],
        "showgrid": False,
        "zeroline": False,
    }


def plot_participant_flow(flow: Sequence[tuple[str, int]], outcome_counts: dict[str, int]) -> go.Figure:
    """Plot the row counts of each step in `flow`, then the `outcome_counts`."""
    bottom = len(flow)
    figure = create_figure(
        height=40 + 100 * (bottom + 1),
        xaxis={"visible": False, "range": [0, 1], "fixedrange": True},
        yaxis={"visible": False, "range": [bottom + 0.4, -0.4], "fixedrange": True},
        margin={"t": 10},
    )

    def add_box(x: float, y: float, text: str, count: int, colour: str, width: float) -> None:
        figure.add_shape(
            type="rect",
            x0=x - width,
            x1=x + width,
            y0=y - 0.28,
            y1=y + 0.28,
            line_color=colour,
            fillcolor=add_opacity(colour, 0.12),
        )
        figure.add_annotation(
            x=x, y=y, text=f"<b>{count:,}</b><br>{escape_chart_text(text)}", showarrow=False, font_size=14
        )

    def add_line(x0: float, y0: float, x1: float, y1: float) -> None:
        figure.add_shape(type="line", x0=x0, y0=y0, x1=x1, y1=y1, line={"color": GREY, "width": 1.2})

    for index, (step, row_count) in enumerate(flow):
        add_box(0.5, index, step, row_count, GREY, 0.17)
        if index:
            add_line(0.5, index - 0.72, 0.5, index - 0.28)
            exclusion_label = f"{flow[index - 1][1] - row_count:,} excluded"
            figure.add_annotation(x=0.51, y=index - 0.5, text=exclusion_label, xanchor="left", showarrow=False)
    x_coordinates = 0.5 + 0.27 * (np.arange(len(outcome_counts)) - (len(outcome_counts) - 1) / 2)
    add_line(0.5, bottom - 0.72, 0.5, bottom - 0.5)
    add_line(x_coordinates[0], bottom - 0.5, x_coordinates[-1], bottom - 0.5)
    for x, (outcome, row_count), colour in zip(x_coordinates, outcome_counts.items(), (*_COLOURS, GREY), strict=False):
        add_line(x, bottom - 0.5, x, bottom - 0.28)
        add_box(x, bottom, outcome, row_count, colour, 0.115)
    return figure


def plot_violins(values: dict[str, np.ndarray], title: str) -> go.Figure:
    """Plot the distribution of `values` for each outcome."""
    violins = [
        go.Violin(
            x=numbers,
            name=escape_chart_text(name),
            orientation="h",
            line={"color": colour, "width": 1.5},
            fillcolor=add_opacity(colour, 0.3),
            box_visible=True,
            points=False,
            spanmode="hard",
            hoverinfo="skip",
        )
        for (name, numbers), colour in zip(values.items(), _COLOURS, strict=True)
    ]
    return create_figure(
        *violins, height=270, showlegend=False, xaxis_title=escape_chart_text(title), yaxis_autorange="reversed"
    )


def plot_level_fractions(fractions: pd.DataFrame, title: str) -> go.Figure:
    """Plot `fractions`, which has a row for each outcome and level."""
    levels = list(fractions["level"].unique())
    bars = [
        go.Bar(
            x=part["share"],
            y=list(range(len(levels))),
            orientation="h",
            name=escape_chart_text(name),
            marker_color=colour,
            customdata=part["count"],
            texttemplate="%{x:.0%}",
            textposition="outside",
            cliponaxis=False,
            hovertemplate="%{customdata:,} participants, %{x:.1%}",
        )
        for (name, part), colour in zip(fractions.groupby("outcome", sort=False), _COLOURS, strict=True)
    ]
    return create_figure(
        *bars,
        height=max(270, 100 + 34 * len(levels)),
        xaxis={
            "title": f"{escape_chart_text(title)}: proportion of each group",
            "tickformat": ".0%",
            "range": [0, fractions["share"].max() * 1.12],
        },
        yaxis={**_build_ticks(levels), "autorange": "reversed"},
    )


def plot_missingness(fractions: pd.DataFrame) -> go.Figure:
    """Plot `fractions`, which has a row for each cohort column and a column for each block of cohort rows."""
    heatmap = go.Heatmap(
        z=fractions.to_numpy().round(3),
        x=list(fractions.columns),
        colorscale=[SEQUENTIAL[0], (0.2, add_opacity(BLUE, 0.45)), (1.0, BLUE)],
        zmin=0,
        zmax=1,
        ygap=2,
        colorbar={
            "title": "Missing",
            "tickformat": ".0%",
            "thickness": 12,
            "lenmode": "pixels",
            "len": 140,
            "y": 1,
            "yanchor": "top",
            "tickvals": [0, 0.5, 1],
        },
        hovertemplate="From row %{x:,}: %{z:.0%} missing<extra></extra>",
    )
    return create_figure(
        heatmap,
        height=max(230, 100 + 22 * len(fractions)),
        xaxis={"title": "Rows of the cohort, in the file's order", "showgrid": False, "tickformat": ","},
        yaxis={**_build_ticks(list(fractions.index)), "autorange": "reversed"},
    )


def plot_correlations(correlations: pd.DataFrame) -> go.Figure:
    """Plot the lower triangle of `correlations`."""
    lower = np.where(np.tri(len(correlations), k=-1, dtype=bool), correlations.round(2) + 0.0, np.nan)[1:, :-1]
    rows, columns = list(correlations.index[1:]), list(correlations.columns[:-1])
    heatmap = go.Heatmap(
        z=lower,
        hovertext=[[f"{escape_chart_text(row)} and {escape_chart_text(column)}" for column in columns] for row in rows],
        colorscale=DIVERGING,
        zmin=-1,
        zmax=1,
        xgap=2,
        ygap=2,
        hoverongaps=False,
        colorbar={"title": "Spearman", "thickness": 12, "len": 0.6},
        hovertemplate="%{hovertext}: %{z:.2f}<extra></extra>",
    )
    # A trace of its own takes the page's text colour, which a heatmap's labels don't.
    y, x = np.nonzero(~np.isnan(lower) & (len(rows) <= 16))
    labels = go.Scatter(x=x, y=y, text=[f"{value:.2f}" for value in lower[y, x]], mode="text", hoverinfo="skip")
    return create_figure(
        heatmap,
        labels,
        height=min(900, 220 + 32 * len(rows)),
        xaxis={**_build_ticks(columns), "tickangle": -35, "range": [-0.5, len(rows) - 0.5]},
        yaxis={**_build_ticks(rows), "range": [len(rows) - 0.5, -0.5]},
    )
