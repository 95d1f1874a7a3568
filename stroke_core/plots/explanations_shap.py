"""SHAP charts, in percentage points of risk."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from stroke_core.cohort.schema import Column
from stroke_core.explain.overview import Overview
from stroke_core.explain.records import Attribution
from stroke_core.explain.shap import GlobalShapExplanation
from stroke_core.plots.explanations import (
    MAX_ROWS,
    build_level_axis,
    build_row_axis,
    choose_decimal_count,
    compute_chart_height,
    format_signed,
    jitter_levels,
    sort_by_magnitude,
    truncate_label,
)
from stroke_core.plots.theme import (
    BLUE,
    GREEN,
    GREY,
    LOW_TO_HIGH,
    LOWERS,
    RAISES,
    REFERENCE_LINE,
    add_opacity,
    create_figure,
    escape_chart_text,
)

RISK_CHANGE_LABEL = "Change in risk, percentage points"


def plot_beeswarm(explanation: GlobalShapExplanation, overview: Overview, max_count: int = MAX_ROWS) -> go.Figure:
    """Plot the contributions in `explanation`, one point for each sample and variable. Missing values are omitted."""
    names = sort_by_magnitude(explanation.importances, max_count)
    lowest, highest = 100 * explanation.contributions.min(), 100 * explanation.contributions.max()
    step = (highest - lowest) / 90 or 1
    traces: list[go.Scatter] = []
    for row, name in enumerate(names):
        column_index = explanation.names.index(name)
        column, is_observed = overview.columns[column_index], ~np.isnan(explanation.values[:, column_index])
        values, contributions = (
            explanation.values[is_observed, column_index],
            explanation.contributions[is_observed, column_index],
        )
        unordered = len(column.levels) > 2
        shade = values if column.levels else pd.Series(values).rank(pct=True).to_numpy()
        colour = {"color": GREEN} if unordered else {"color": shade, "coloraxis": "coloraxis"}
        traces.append(
            go.Scatter(
                x=100 * contributions,
                y=row + _compute_swarm_offsets(np.round(100 * contributions / step)),
                mode="markers",
                marker={"size": 7, "opacity": 0.8, **colour},
                name="Unordered categories",
                showlegend=unordered and not any(trace.showlegend for trace in traces),
                legendgroup="unordered" if unordered else None,
                hovertext=[escape_chart_text(f"{column.label}: {column.format_value(value)}") for value in values],
                hovertemplate="%{hovertext}<br>%{x:+.2f} points<extra></extra>",
            )
        )
        if column.levels and is_observed.any():  # colour alone doesn't identify the rightmost level
            level = escape_chart_text(truncate_label(column.format_value(values[contributions.argmax()]), 24))
            text_layout = {
                "x": [100 * contributions.max()],
                "y": [row],
                "textposition": "middle right",
                "cliponaxis": False,
            }
            traces.append(
                go.Scatter(**text_layout, mode="text", text=[f"\u2003{level}"], hoverinfo="skip", showlegend=False)
            )
    return create_figure(
        *traces,
        xaxis={
            "title": RISK_CHANGE_LABEL,
            "zeroline": True,
            "zerolinewidth": 2,
            "range": [lowest - 3 * step, highest + 10 * step],
        },
        yaxis=build_row_axis([overview.labels[name] for name in names]),
        showlegend=any(trace.showlegend for trace in traces),
        legend={"itemclick": False, "itemdoubleclick": False, "x": 1, "xanchor": "right"},
        coloraxis={
            "colorscale": LOW_TO_HIGH,
            "cmin": 0,
            "cmax": 1,
            "colorbar": {
                "tickvals": [0, 1],
                "ticktext": ["Low", "High"],
                "thickness": 12,
                "len": 0.7,
                "outlinewidth": 0,
            },
        },
        height=compute_chart_height(len(names)) + 6 * len(names),
    )


def plot_dependence(explanation: GlobalShapExplanation, column: Column) -> go.Figure:
    """Plot the contribution of `column` in `explanation` against its value."""
    column_index = explanation.names.index(column.name)
    values = explanation.values[:, column_index]
    return create_figure(
        go.Scatter(
            x=jitter_levels(values) if column.levels else values,
            y=100 * explanation.contributions[:, column_index],
            mode="markers",
            marker={"size": 8, "color": add_opacity(BLUE, 0.6)},
            hovertext=[escape_chart_text(column.format_value(value)) for value in values],
            hovertemplate="%{hovertext}<br>%{y:+.2f} points<extra></extra>",
        ),
        xaxis={"title": escape_chart_text(column.title), **build_level_axis(column.levels)},
        yaxis={"title": RISK_CHANGE_LABEL, "zeroline": True, "zerolinewidth": 2},
        height=400,
    )


def plot_waterfall(
    explanation: Attribution,
    value_labels: Mapping[str, str],
    max_count: int,
    start: str = "Average risk",
    end: str = "This person",
) -> go.Figure:
    """Plot the base value of `explanation`, each variable's contribution, and the resulting estimate."""
    labels, contributions = _select_largest_contributions(explanation, value_labels, max_count)
    base, estimate = 100 * explanation.base, 100 * explanation.estimate
    totals = base + np.concatenate([[0], contributions.cumsum()])
    digits, last = choose_decimal_count(contributions), len(contributions) + 1
    return create_figure(
        go.Bar(
            x=np.concatenate([[base], np.abs(contributions), [estimate]]),
            base=np.concatenate([[0], np.minimum(totals[:-1], totals[1:]), [0]]),
            y=np.arange(last + 1),
            orientation="h",
            marker={
                "color": [add_opacity(GREY, 0.55), *np.where(contributions > 0, RAISES, LOWERS), GREY],
                "cornerradius": 3,
            },
            text=[
                f"{base:.1f}%",
                *(format_signed(contribution, digits) for contribution in contributions),
                f"<b>{estimate:.1f}%</b>",
            ],
            textposition="outside",
            cliponaxis=False,
            hovertext=[escape_chart_text(label) for label in (start, *labels, end)],
            hovertemplate="%{hovertext}<br>%{text}<extra></extra>",
        ),
        go.Scatter(
            x=[x for total in totals for x in (total, total, None)],
            y=[y for row in range(last) for y in (row + 0.35, row + 0.65, None)],
            mode="lines",
            line={"color": GREY, "width": 1},
            hoverinfo="skip",
        ),
        xaxis={"title": "Risk", "ticksuffix": "%", "range": [min(0, totals.min()), 1.12 * totals.max()]},
        yaxis=build_row_axis([start, *labels, end]),
        height=compute_chart_height(last + 1),
        bargap=0.3,
        showlegend=False,
    )


def plot_force(explanation: Attribution, value_labels: Mapping[str, str]) -> go.Figure:
    """Plot the positive contributions of `explanation` left of the risk, and the negative ones right of it."""
    labels, contributions = _select_largest_contributions(explanation, value_labels, MAX_ROWS)
    risk, base = 100 * explanation.estimate, 100 * explanation.base
    ends = risk - np.where(
        contributions > 0, np.maximum(contributions, 0).cumsum(), np.minimum(contributions, 0).cumsum()
    )
    figure = create_figure(
        go.Bar(
            x=contributions,
            base=ends,
            y=np.zeros(len(contributions)),
            orientation="h",
            marker={"color": np.where(contributions > 0, RAISES, LOWERS), "line": {"color": "white", "width": 1.5}},
            text=[
                f"{escape_chart_text(truncate_label(label, 30))}<br>"
                f"{format_signed(contribution, choose_decimal_count(contributions))}"
                for label, contribution in zip(labels, contributions, strict=True)
            ],
            textposition="inside",
            insidetextanchor="middle",
            textangle=0,
            textfont={"color": "white", "size": 13},
            hovertemplate="%{text}<extra></extra>",
        ),
        xaxis={"title": "Risk", "ticksuffix": "%"},
        yaxis={"visible": False, "range": [-0.75, 0.75]},
        barmode="overlay",
        uniformtext={"minsize": 11, "mode": "hide"},
        height=230,
    )
    figure.add_shape(type="line", x0=base, x1=base, y0=-0.5, y1=-0.4, line=REFERENCE_LINE | {"dash": "solid"})
    figure.add_annotation(x=base, y=-0.62, text=f"Average {base:.1f}%", showarrow=False)
    figure.add_annotation(x=risk, y=0.6, text=f"<b>{risk:.1f}%</b>", showarrow=False, font={"size": 18})
    return figure


def _select_largest_contributions(
    explanation: Attribution, value_labels: Mapping[str, str], max_count: int
) -> tuple[list[str], np.ndarray]:
    """Return labels and percentage points, with the smallest contributions summed so that the total is kept."""
    names = [
        name
        for name in sort_by_magnitude(explanation.contributions, len(explanation.contributions))
        if explanation.contributions[name]
    ]
    shown, others = (names, []) if len(names) <= max_count else (names[: max_count - 1], names[max_count - 1 :])
    labels, contributions = [value_labels[name] for name in shown], [explanation.contributions[name] for name in shown]
    if others:
        labels.append(f"{len(others)} other variables")
        contributions.append(sum(explanation.contributions[name] for name in others))
    return labels, 100 * np.array(contributions)


def _compute_swarm_offsets(bins: np.ndarray) -> np.ndarray:
    """Return vertical offsets that stack the points of one bin outwards from the row's centre."""
    stack_index = pd.Series(bins).sample(frac=1, random_state=0).groupby(lambda dot: bins[dot]).cumcount().sort_index()
    layers = (stack_index.to_numpy() + 1) // 2
    return np.where(stack_index % 2, 1, -1) * layers * min(0.06, 0.38 / layers.max(initial=1))
