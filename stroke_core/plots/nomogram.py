"""A nomogram: points for each predictor, and the risk for their total."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import plotly.graph_objects as go

from stroke_core.clinic.equation.nomogram import MAX_POINTS, InputScale, Nomogram, PointScales
from stroke_core.cohort.schema import Column
from stroke_core.plots.theme import BLUE, GREY, VERMILION, create_figure, escape_chart_text

_RISK_TICKS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_ROW_PIXELS = 40
_CHARACTER_POINTS = 1.35  # the width of a label's character on the points scale, at the report's width
_MIN_SEGMENT_POINTS = 1.0

type _Ticks = list[tuple[float, str]]


def plot_nomogram(nomogram: Nomogram, columns: Sequence[Column], scale_index: int = 0, noun: str = "risk") -> go.Figure:
    """Plot the scales at `scale_index`. A nomogram with a single linear predictor also gets the axis of `noun`."""
    scales = nomogram.scales[scale_index]
    rows: list[tuple[str, _Ticks, str]] = [("<b>Points</b>", _list_round_ticks(MAX_POINTS, 1.0), GREY)]
    for scale in sorted(scales.inputs, key=lambda each: -each.points.max()):
        column = columns[scale.column_index]
        for number, ticks in enumerate(_list_input_axes(scale, column)):
            rows.append(("" if number else escape_chart_text(column.title), ticks, BLUE))
    scale_factor = MAX_POINTS / max(scales.totals[-1], 1e-9)
    rows.append(("<b>Total points</b>", _list_round_ticks(scales.totals[-1], scale_factor), GREY))
    if len(nomogram.scales) == 1:
        rows.append((f"<b>{noun.capitalize()}</b>", _list_risk_ticks(scales, nomogram.risks, scale_factor), VERMILION))
    return create_figure(
        *(_draw_axis(-index, ticks, colour) for index, (_, ticks, colour) in enumerate(rows)),
        height=_ROW_PIXELS * len(rows) + 40,
        showlegend=False,
        margin={"t": 10},
        xaxis={"visible": False, "range": [-7, MAX_POINTS + 7], "fixedrange": True},
        yaxis={
            "tickvals": [-index for index in range(len(rows))],
            "ticktext": [title for title, *_ in rows],
            "range": [0.3 - len(rows), 0.7],
            "showgrid": False,
            "zeroline": False,
            "showline": False,
            "fixedrange": True,
        },
    )


def plot_risk_contours(nomogram: Nomogram, noun: str) -> go.Figure:
    """Plot the risk against the two totals of a `nomogram` with a competing risk. `noun` names the event."""
    event, death = nomogram.scales
    lines, label_y = [], death.totals[-1]
    for risk in _RISK_TICKS:
        totals = np.array([np.interp(risk, row, event.totals, np.nan, np.nan) for row in nomogram.risks.T])
        if len(drawn := np.flatnonzero(~np.isnan(totals))) < 2:
            continue
        labels = [f"{100 * risk:g}%" if index == drawn[-1] else "" for index in range(len(totals))]
        lines.append(
            go.Scatter(
                x=totals,
                y=death.totals,
                mode="lines+text",
                text=labels,
                textposition="top center",
                line={"color": VERMILION, "width": 1.2},
                hoverinfo="skip",
                cliponaxis=False,
            )
        )
    return create_figure(
        *lines,
        height=380,
        showlegend=False,
        xaxis={"title": f"Total points for {escape_chart_text(noun)}", "range": [0, event.totals[-1]]},
        yaxis={"title": "Total points for death", "range": [0, label_y]},
    )


def _list_input_axes(scale: InputScale, column: Column) -> list[_Ticks]:
    """Return one axis for each monotone segment of `scale`, or for each level where their labels would collide."""
    if column.levels:
        labels = (escape_chart_text(column.levels[int(value)]) for value in scale.values)
        ticks = sorted(zip(scale.points.tolist(), labels, strict=True))
        if len(ticks) > 2 and any(_is_overlapping(*pair) for pair in pairwise(ticks)):
            return [[(0.0, ""), tick] for tick in ticks]
        return [ticks]
    slopes = np.sign(np.diff(scale.points))
    is_sloped = np.flatnonzero(slopes)
    turning_points = is_sloped[1:][np.diff(slopes[is_sloped]) != 0]
    segments = [slice(start, end + 1) for start, end in pairwise([0, *turning_points, len(slopes)])]
    visible = [each for each in segments if np.ptp(scale.points[each]) >= _MIN_SEGMENT_POINTS] or [slice(None)]
    step = _choose_step(np.ptp(scale.values), 12)
    axes = []
    for segment in visible:
        values, points = scale.values[segment], scale.points[segment]
        inner = np.arange(np.ceil(values[0] / step), np.floor(values[-1] / step) + 1) * step
        decimals = max(0, 1 - int(np.floor(np.log10(step))) - (step >= 2))
        ticks = [(points[end], f"{round(values[end], decimals):g}") for end in (0, -1)]
        for value in inner:
            candidate = (float(np.interp(value, values, points)), f"{value + 0.0:g}")
            if not any(_is_overlapping(candidate, tick) for tick in ticks):
                ticks.append(candidate)
        axes.append(sorted(ticks))
    return axes


def _list_round_ticks(maximum: float, scale_factor: float) -> _Ticks:
    values = np.arange(0, maximum + 1e-9, _choose_step(maximum, 12))
    return [*((value * scale_factor, f"{value:g}") for value in values), (maximum * scale_factor, "")]


def _list_risk_ticks(scales: PointScales, risks: np.ndarray, scale_factor: float) -> _Ticks:
    ticks: _Ticks = []
    candidates = [risk for risk in _RISK_TICKS if risks[0] <= risk <= risks[-1]]
    for risk in candidates if len(candidates) > 2 else [risks[0], *candidates, risks[-1]]:
        tick = (float(np.interp(risk, risks, scales.totals)) * scale_factor, f"{100 * risk:.2g}%")
        if not (ticks and _is_overlapping(ticks[-1], tick)):
            ticks.append(tick)
    return ticks


def _draw_axis(y: float, ticks: _Ticks, colour: str) -> go.Scatter:
    """Place each label above the line, or below it after a collision. A single label goes beside its point."""
    sides = ["top center"]
    for previous, tick in pairwise(ticks):
        collides = sides[-1] == "top center" and _is_overlapping(previous, tick)
        sides.append("bottom center" if collides else "top center")
    if len(ticks) == 2 and not ticks[0][1]:
        sides[1] = "middle right" if ticks[1][0] < 0.7 * MAX_POINTS else "top left"
    return go.Scatter(
        x=[position for position, _ in ticks],
        y=[y] * len(ticks),
        mode="lines+markers+text",
        text=[label for _, label in ticks],
        textposition=sides,
        textfont={"size": 10},
        line={"color": colour, "width": 1.5},
        marker={"symbol": "line-ns-open", "size": 6, "color": colour},
        hoverinfo="skip",
        cliponaxis=False,
    )


def _is_overlapping(first: tuple[float, str], second: tuple[float, str]) -> bool:
    return abs(first[0] - second[0]) < _CHARACTER_POINTS * (len(first[1]) + len(second[1]) + 1) / 2


def _choose_step(span: float, max_count: int) -> float:
    magnitude = 10.0 ** np.floor(np.log10(max(span, 1e-12) / max_count))
    return next(factor * magnitude for factor in (1, 2, 5, 10) if factor * magnitude * max_count >= span)
