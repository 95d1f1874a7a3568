"""Charts of discrimination, calibration and net benefit. `noun` names a model's output: risk or score."""

import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from stroke_core.evaluation.thresholds import ConfusionMatrix
from stroke_core.plots import theme
from stroke_core.plots.theme import add_opacity, create_figure, escape_chart_text

HEIGHT = 360
_LABEL_WIDTH = 34  # characters
_GUIDE_LINE = {"color": add_opacity(theme.GREY, 0.7), "width": 1}  # solid, since comparators are dashed
_PERCENT_AXIS = {"tickformat": ".3~%", "zeroline": False}
_FULL_PERCENT_AXIS = _PERCENT_AXIS | {"range": [-0.01, 1.01]}


class Curve(NamedTuple):
    label: str
    table: pd.DataFrame  # `x` and `y`; with `low` and `high`, a band
    colour: str = theme.BLUE
    dash: str = "solid"


def _to_float32(values: pd.Series | np.ndarray) -> np.ndarray:
    return np.asarray(values, dtype=np.float32)


def build_line_traces(curves: Sequence[Curve]) -> list[dict[str, Any]]:
    """Return the traces of `curves`: the bands before the lines, so that no band covers a line."""
    bands = [
        {
            "x": _to_float32(np.concatenate([table["x"], table["x"][::-1]])),
            "y": _to_float32(np.concatenate([table["high"], table["low"][::-1]])),
            "mode": "none",
            "fill": "toself",
            "fillcolor": add_opacity(colour, 0.16 if index == 0 else 0.09),
            "hoverinfo": "skip",
            "showlegend": False,
            "legendgroup": str(index),
        }
        for index, (_, table, colour, _) in enumerate(curves)
        if "low" in table
    ]
    lines = [
        {
            "x": _to_float32(table["x"]),
            "y": _to_float32(table["y"]),
            "mode": "lines",
            "name": escape_chart_text(label),
            "line": {"color": colour, "dash": dash, "width": 2.6 if index == 0 else 1.7},
            "legendgroup": str(index),
            "legendrank": index,
        }
        for index, (label, table, colour, dash) in enumerate(curves)
    ]
    return bands + lines[::-1]


def _build_reference_line(x0: float, y0: float, x1: float, y1: float, **references: str) -> dict[str, Any]:
    return {"type": "line", "x0": x0, "y0": y0, "x1": x1, "y1": y1, "line": _GUIDE_LINE, **references}


def _build_threshold_line(threshold: float) -> dict[str, Any]:
    label = {"text": "threshold", "textposition": "end", "xanchor": "left", "yanchor": "top", "textangle": 0}
    return _build_reference_line(threshold, 0, threshold, 1, yref="paper") | {
        "label": label | {"font": {"color": theme.GREY}}
    }


def _build_chart(
    traces: list[dict[str, Any]], xaxis: dict[str, Any], yaxis: dict[str, Any], **layout: Any
) -> go.Figure:
    """The legend lies under the plot and adds its own height, so that adjacent charts stay aligned."""
    entries = sum(trace.get("showlegend", True) for trace in traces)
    legend = {
        "orientation": "v",
        "yref": "container",
        "y": 0,
        "yanchor": "bottom",
        "tracegroupgap": 0,
    }
    defaults = {"height": HEIGHT + 20 * entries, "legend": legend, "showlegend": True, "margin": {"t": 12, "r": 22}}
    return create_figure(*traces, xaxis=xaxis, yaxis=yaxis, **(defaults | layout))


def plot_roc_curves(curves: Sequence[Curve], operating_point: tuple[float, float] | None = None) -> go.Figure:
    """Plot ROC `curves`, and mark `operating_point` (1 − specificity, sensitivity) on the first."""
    traces = build_line_traces(curves)
    if operating_point:
        x, y = operating_point
        marker = {"size": 11, "color": curves[0].colour, "line": {"color": "white", "width": 1.5}}
        traces.append({"x": [x], "y": [y], "mode": "markers", "marker": marker, "name": "At the threshold"})
    return _build_chart(
        traces,
        _FULL_PERCENT_AXIS | {"title": "1 − specificity"},
        _FULL_PERCENT_AXIS | {"title": "Sensitivity"},
        shapes=[_build_reference_line(0, 0, 1, 1)],
    )


def plot_precision_recall_curves(curves: Sequence[Curve], event_rate: float) -> go.Figure:
    """Plot precision–recall `curves`, with `event_rate` as the reference."""
    return _build_chart(
        build_line_traces(curves),
        _FULL_PERCENT_AXIS | {"title": "Recall (sensitivity)"},
        _PERCENT_AXIS | {"title": "Precision (PPV)", "rangemode": "tozero"},
        shapes=[_build_reference_line(0, event_rate, 1, event_rate)],
    )


def plot_calibration_curves(curves: Sequence[Curve], deciles: pd.DataFrame, noun: str) -> go.Figure:
    """Plot calibration `curves`, with the `deciles` of the first."""
    max_value = pd.concat([deciles["x"], deciles["high"], curves[0].table["x"], curves[0].table["y"]]).max()
    top = min(1.06 * max_value, 1.01)
    groups = {
        "x": deciles["x"],
        "y": deciles["y"],
        "error_y": _build_error_bars(deciles["y"], deciles["low"], deciles["high"], curves[0].colour, 1),
        "mode": "markers",
        "marker": {"color": curves[0].colour, "size": 7},
        "name": "Deciles",
    }
    return _build_chart(
        [*build_line_traces(curves), groups],
        _PERCENT_AXIS | {"title": f"Predicted {noun}", "range": [-0.01 * top, top]},
        _PERCENT_AXIS | {"title": "Observed proportion", "range": [-0.01 * top, top]},
        shapes=[_build_reference_line(0, 0, 1, 1)],
    )


def plot_decision_curves(curves: Sequence[Curve], threshold: float) -> go.Figure:
    """Plot net benefit `curves` and that of treating all, and mark `threshold`."""
    first = curves[0].table
    treat_all = Curve("Treat all", pd.DataFrame({"x": first["x"], "y": first["everyone"]}), theme.AMBER, "dot")
    top = 1.1 * max(first["everyone"].max(), first["y"].max())
    return _build_chart(
        build_line_traces([*curves, treat_all]),
        _PERCENT_AXIS | {"title": "Threshold", "range": [0, first["x"].max()]},
        {"title": "Net benefit (treat none is 0)", "range": [-0.15 * top, top], "hoverformat": ".4f"},
        shapes=[_build_threshold_line(threshold)],
    )


def plot_distribution(table: pd.DataFrame, threshold: float, noun: str) -> go.Figure:
    """Plot the histogram `table` of predictions by outcome, and mark `threshold`."""
    edges = np.append(0, table["x"] + table["x"].min())
    outlines = [
        {
            "x": edges,
            "y": np.append(table[key], table[key].iloc[-1]),
            "name": name,
            "mode": "lines",
            "line": {"color": colour, "shape": "hv", "width": 2},
            "fill": "tozeroy",
            "fillcolor": add_opacity(colour, 0.2),
        }
        for key, name, colour in (("controls", "No event", theme.NO_STROKE), ("cases", "Event", theme.STROKE))
    ]
    return _build_chart(
        outlines,
        _PERCENT_AXIS | {"title": f"Predicted {noun}", "range": [0, edges[-1]]},
        _PERCENT_AXIS | {"title": "Proportion of each group"},
        shapes=[_build_threshold_line(threshold)],
    )


def plot_threshold_curves(table: pd.DataFrame, threshold: float) -> go.Figure:
    """Plot the sensitivity, specificity and precision in `table`, and mark `threshold`."""
    curves = [
        Curve(label, pd.DataFrame({"x": table["x"], "y": table[key]}), colour)
        for key, label, colour in (
            ("sensitivity", "Sensitivity", theme.STROKE),
            ("specificity", "Specificity", theme.NO_STROKE),
            ("precision", "Precision", theme.GREEN),
        )
    ]
    return _build_chart(
        build_line_traces(curves),
        _PERCENT_AXIS | {"title": "Threshold"},
        _FULL_PERCENT_AXIS,
        shapes=[_build_threshold_line(threshold)],
        hovermode="x unified",
        height=HEIGHT,
        legend={},
        margin={},
    )


def plot_confusion_matrix(matrix: ConfusionMatrix) -> go.Figure:
    """Plot `matrix`, shading each cell by its fraction of its row."""
    counts = np.array(
        [[matrix.true_positives, matrix.false_negatives], [matrix.false_positives, matrix.true_negatives]]
    )
    fractions = counts / counts.sum(axis=1, keepdims=True)
    names = ("True positives", "False negatives", "False positives", "True negatives")
    text = [
        f"<b>{count:,.0f}</b><br><span style='font-size:13px'>{name}<br>{fraction:.0%}</span>"
        for name, count, fraction in zip(names, counts.ravel(), fractions.ravel(), strict=True)
    ]
    boxes, labels = [], []
    for index, (cell_text, fraction) in enumerate(zip(text, fractions.ravel(), strict=True)):
        y, x = divmod(index, 2)
        shade = add_opacity(theme.BLUE if x == y else theme.VERMILION, 0.08 + 0.3 * fraction)
        corners = {"x0": x - 0.49, "x1": x + 0.49, "y0": y - 0.485, "y1": y + 0.485}
        boxes.append({"type": "rect", "fillcolor": shade, "line": {"width": 0}, "layer": "below"} | corners)
        labels.append({"x": x, "y": y, "text": cell_text, "showarrow": False, "font": {"size": 24}})
    axis = {"tickvals": [0, 1], "showgrid": False, "zeroline": False, "tickfont": {"size": 14}, "fixedrange": True}
    return create_figure(
        xaxis=axis | {"ticktext": ["Positive", "Negative"], "range": [-0.5, 1.5], "side": "top"},
        yaxis=axis | {"ticktext": ["Event", "No event"], "range": [1.5, -0.5]},
        shapes=boxes,
        annotations=labels,
        height=HEIGHT,
    )


def _build_error_bars(
    value: pd.Series, low: pd.Series, high: pd.Series, colour: str, thickness: float
) -> dict[str, Any]:
    return {"array": high - value, "arrayminus": value - low, "color": colour, "thickness": thickness, "width": 0}


def wrap_label(label: str, width: int) -> str:
    """Wrap `label` to at most two lines of `width` characters. A pipeline's label breaks before its steps."""
    name, bracket, steps = label.partition(" (")
    if len(label) > width and bracket and len(name) <= width:
        lines = [name, textwrap.shorten(f"({steps}", round(1.4 * width), placeholder="…")]
    else:
        lines = textwrap.wrap(label, width, max_lines=2, placeholder="…")
    return "<br>".join(map(escape_chart_text, lines))


def compute_row_height(labels: Sequence[str], width: int = _LABEL_WIDTH) -> int:
    """Return the pixels that each row needs for `labels` wrapped at `width`."""
    return 36 if any(len(label) > width for label in labels) else 26


def build_row_axis(labels: Sequence[str], width: int = _LABEL_WIDTH) -> dict[str, Any]:
    """Return a y axis with `labels` from the top. Numeric ticks, unlike categories, keep equal labels apart."""
    return {
        "tickvals": list(range(len(labels))),
        "ticktext": [wrap_label(label, width) for label in labels],
        "range": [len(labels) - 0.4, -0.6],
        "zeroline": False,
    }


def build_ratio_axis(bounds: np.ndarray) -> dict[str, Any]:
    """Return a logarithmic axis with ticks that suit the range of the ratios `bounds`."""
    is_narrow = not ((bounds < 0.6) | (bounds > 1.7)).any()
    ticks = [0.67, 0.8, 0.9, 1, 1.1, 1.25, 1.5] if is_narrow else [0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 4, 10]
    return {"type": "log", "tickvals": ticks}


def plot_intervals(
    table: pd.DataFrame, title: str, colours: dict[str, str], reference: float | None = None, log: bool = False
) -> go.Figure:
    """Plot a forest of `table`: a row for each `label`, with its `value`, `low` and `high`, coloured by `kind`."""
    table = table.reset_index(drop=True)
    traces = [
        {
            "x": part["value"],
            "y": part.index,
            "error_x": _build_error_bars(part["value"], part["low"], part["high"], colour, 2),
            "mode": "markers",
            "marker": {"color": colour, "size": 10},
            "name": kind,
            "text": [escape_chart_text(label) for label in part["label"]],
            "hovertemplate": "%{text}: %{x:.3f}<extra></extra>",
        }
        for kind, colour in colours.items()
        if len(part := table[table["kind"] == kind])
    ]
    ticks = build_ratio_axis(pd.concat([table["low"], table["high"]]).to_numpy()) if log else {}
    return create_figure(
        *traces,
        xaxis={"title": title, "zeroline": False} | ticks,
        yaxis=build_row_axis(list(table["label"])),
        shapes=[] if reference is None else [_build_reference_line(reference, 0, reference, 1, yref="paper")],
        height=130 + max(len(table) * compute_row_height(list(table["label"])), min(len(table) * 44, 310)),
        showlegend=True,
    )
