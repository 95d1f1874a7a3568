"""Charts that several explainers share, and those of Anchors and of the agreement view."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from stroke_core.explain.anchors import Anchor, compute_coverage_mask
from stroke_core.explain.example_patients import Patient
from stroke_core.explain.overview import Overview
from stroke_core.formatting import format_threshold
from stroke_core.plots.theme import (
    AMBER,
    BLUE,
    GREY,
    LOWERS,
    RAISES,
    REFERENCE_LINE,
    add_opacity,
    create_figure,
    escape_chart_text,
)

MAX_ROWS = 12
_MAX_LABEL_LENGTH = 52


def build_row_axis(labels: Sequence[str]) -> dict:
    """Return a y axis with `labels` from the top. They may repeat, or look like numbers."""
    return {
        "tickvals": list(range(len(labels))),
        "ticktext": [escape_chart_text(truncate_label(label)) for label in labels],
        "range": [len(labels) - 0.4, -0.6],
        "showgrid": False,
        "zeroline": False,
        "tickfont": {"size": 14},
        "ticklabelstandoff": 8,
    }


def compute_chart_height(count: int) -> int:
    """Return the height in pixels of a chart with `count` rows."""
    return 110 + 34 * max(count, 3)


def truncate_label(label: str, max_length: int = _MAX_LABEL_LENGTH) -> str:
    """Shorten `label` to `max_length` characters, keeping its end, which holds the value."""
    return label if len(label) <= max_length else f"{label[: max_length // 2]}…{label[1 - max_length // 2 :]}"


def format_signed(value: float, digits: int = 1) -> str:
    """Format `value` with its sign and `digits` decimals; a value that rounds to 0 has no sign."""
    return f"{value:+.{digits}f}".replace("-", "−") if round(value, digits) else f"{0:.{digits}f}"


def choose_decimal_count(values: Sequence[float] | np.ndarray) -> int:
    """Return the decimals that give the largest of `values` two or three significant digits."""
    largest = np.abs(values).max(initial=0)
    return 1 if largest >= 2 or largest == 0 else min(5, int(1 - np.floor(np.log10(largest / 2))))


def sort_by_magnitude(values: Mapping[str, float], max_count: int = MAX_ROWS) -> list[str]:
    """Return the keys of the `max_count` largest absolute `values`, largest first."""
    return sorted(values, key=lambda name: -abs(values[name]))[:max_count]


def plot_bars(
    values: Mapping[str, float],
    axis: str,
    *,
    directed: bool = False,
    errors: Mapping[str, float] | None = None,
    max_count: int = MAX_ROWS,
) -> go.Figure:
    """Plot the largest `values` by label. If `directed`, they are coloured by whether they raise the risk."""
    labels = (
        sort_by_magnitude(values, max_count)
        if directed
        else sorted(values, key=lambda label: -values[label])[:max_count]
    )
    sizes = np.array([values[label] for label in labels])
    digits = choose_decimal_count(sizes)
    spread = np.array([errors[label] if errors else 0 for label in labels])
    low, high = (sizes - spread).min(initial=0), (sizes + spread).max(initial=0)
    padding = 0.14 * (high - low) or 1
    return create_figure(
        go.Bar(
            x=sizes,
            y=np.arange(len(labels)),
            orientation="h",
            marker={"color": np.where(sizes > 0, RAISES, LOWERS) if directed else BLUE, "cornerradius": 3},
            error_x={"array": spread, "color": GREY, "thickness": 1.4, "visible": bool(errors)},
            text=[format_signed(size, digits).removeprefix("" if directed else "+") for size in sizes],
            textposition="none" if errors else "outside",
            cliponaxis=False,
            hovertext=[escape_chart_text(label) for label in labels],
            hovertemplate="%{hovertext}: %{text}<extra></extra>",
        ),
        xaxis={"title": axis, "range": [low - padding * (low < 0), high + padding], "zeroline": True},
        yaxis=build_row_axis(labels),
        height=compute_chart_height(len(labels)),
        bargap=0.3,
    )


def jitter_levels(codes: np.ndarray) -> np.ndarray:
    """Return the level indices `codes` with seeded horizontal jitter."""
    return codes + np.random.default_rng(0).uniform(-0.28, 0.28, len(codes))


def build_level_axis(levels: Sequence[str]) -> dict:
    """Return the axis ticks for jittered `levels`; empty for a numeric column, which has none."""
    ticks = {
        "tickvals": list(range(len(levels))),
        "ticktext": [escape_chart_text(truncate_label(level, 28)) for level in levels],
    }
    return ticks | {"zeroline": False} if levels else {}


def plot_anchor_coverage(anchor: Anchor, patient: Patient, overview: Overview) -> go.Figure:
    """Plot risk against the leading variable of `anchor`, highlighting the samples that it covers and `patient`."""
    column_indices = [condition.column_index for condition in anchor.conditions] or [0]
    column_index = next((index for index in column_indices if not overview.columns[index].levels), column_indices[0])
    column, values = overview.columns[column_index], overview.sample[:, column_index]
    x, risks = jitter_levels(values) if column.levels else values, 100 * overview.sample_risks
    is_covered = compute_coverage_mask(anchor.conditions, overview.sample)

    def build_scatter(mask: np.ndarray, name: str, colour: str, size: int) -> go.Scatter:
        return go.Scatter(
            x=x[mask],
            y=risks[mask],
            name=name,
            mode="markers",
            marker={"color": colour, "size": size},
            hovertemplate="Risk %{y:.1f}%<extra></extra>",
        )

    figure = create_figure(
        build_scatter(~is_covered, "Don’t meet the rule", add_opacity(GREY, 0.3), 6),
        build_scatter(is_covered, "Meet the rule", add_opacity(RAISES if anchor.high_risk else LOWERS, 0.75), 8),
        go.Scatter(
            x=[patient.values[column_index]],
            y=[100 * patient.risk],
            name="This person",
            mode="markers",
            marker={"symbol": "star", "size": 24, "color": AMBER, "line": {"color": "#33414D", "width": 1.5}},
            hovertemplate="Risk %{y:.1f}%<extra></extra>",
        ),
        xaxis={"title": escape_chart_text(column.title), **build_level_axis(column.levels)},
        yaxis={"title": "Risk", "type": "log", "ticksuffix": "%", "tickvals": [0.01, 0.1, 0.3, 1, 3, 10, 30, 100]},
        height=440,
    )
    figure.add_shape(
        type="line",
        xref="paper",
        x0=0,
        x1=1,
        y0=100 * overview.threshold,
        y1=100 * overview.threshold,
        line=REFERENCE_LINE | {"width": 2},
        name=f"Threshold, {format_threshold(overview.threshold)}",
        showlegend=True,
    )
    return figure


def plot_agreement(ranks: pd.DataFrame, disputed: Sequence[str], max_count: int = MAX_ROWS) -> go.Figure:
    """Plot each method's `ranks` of the variables. The rows of `disputed` variables are amber."""
    ranks = ranks[(np.arange(len(ranks)) < max_count) | ranks.index.isin(disputed)]
    rows, columns = np.nonzero(ranks.notna().to_numpy())
    rank_values = ranks.to_numpy()[rows, columns]
    colours = [
        add_opacity(AMBER if ranks.index[row] in disputed else BLUE, max(0.1, 0.8 - 0.2 * (rank - 1)))
        for row, rank in zip(rows, rank_values, strict=True)
    ]
    return create_figure(
        go.Scatter(
            x=columns,
            y=rows,
            mode="markers+text",
            text=[f"{rank:.0f}" for rank in rank_values],
            textfont={"size": 15},
            marker={"color": colours, "size": 32, "line": {"width": 0}},
            hoverinfo="skip",
        ),
        xaxis={
            "tickvals": list(range(ranks.shape[1])),
            "ticktext": list(ranks.columns),
            "range": [-0.5, ranks.shape[1] - 0.5],
            "side": "top",
            "zeroline": False,
            "tickfont": {"size": 15},
        },
        yaxis=build_row_axis(list(ranks.index)) | {"showgrid": True},
        height=70 + 40 * max(len(ranks), 3),
    )


def enlarge_figure(figure: go.Figure) -> go.Figure:
    """Restyle `figure` for a projector: large type and markers, and the height of its container."""
    font = {"size": 24}
    for trace in figure.select_traces({"type": "scatter"}):
        trace.marker.size = 1.4 * (trace.marker.size or 6)
        trace.line.width = 1.6 * (trace.line.width or 2)
    figure.update_layout(font=font, legend_font=font, height=None, margin={"l": 30, "r": 30})
    figure.update_xaxes(tickfont=font, title_font=font).update_yaxes(tickfont=font, title_font=font)
    figure.update_annotations(font=font).update_traces(textfont=font)
    figure.update_coloraxes(colorbar={"tickfont": font, "title": {"font": font}})
    return figure
