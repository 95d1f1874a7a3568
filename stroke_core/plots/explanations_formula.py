"""A QLattice formula as a graph, and how closely it follows the model."""

import textwrap

import numpy as np
import plotly.graph_objects as go

from stroke_core.explain.formula import Formula, Node
from stroke_core.plots.explanations import truncate_label
from stroke_core.plots.theme import (
    BLUE,
    GREY,
    REFERENCE_LINE,
    VERMILION,
    VIOLET,
    add_opacity,
    create_figure,
    escape_chart_text,
)

_OPERATIONS = {"add": "add", "multiply": "multiply", "tanh": "level off", "gaussian": "bell curve"}


def plot_formula_graph(formula: Formula, value_labels: dict[str, str] | None = None, result: str = "Risk") -> go.Figure:
    """Plot `formula` from its inputs to `result`. `value_labels` replaces column names by a patient's values."""
    boxes: list[tuple[float, float, str, str]] = []
    edges: list[tuple[tuple[float, float], tuple[float, float]]] = []

    def lay_out_node(node: Node) -> tuple[float, float]:
        if not node.children:
            name = node.get_input_name(formula.columns)
            text = (value_labels or {}).get(formula.columns[node.column_index].name, name)
            boxes.append((0, sum(box[0] == 0 for box in boxes), text, BLUE))
            return boxes[-1][:2]
        sources = [lay_out_node(child) for child in node.children]
        coordinates = (max(x for x, _ in sources) + 1, float(np.mean([y for _, y in sources])))
        boxes.append((*coordinates, _OPERATIONS[node.operation], VIOLET))
        edges.extend((source, coordinates) for source in sources)
        return coordinates

    last = lay_out_node(formula.log_odds)
    boxes.append((last[0] + 1, last[1], result, VERMILION))
    edges.append((last, boxes[-1][:2]))
    along = np.linspace(0, 1, 24)
    input_count = sum(box[0] == 0 for box in boxes)
    figure = create_figure(
        *(
            go.Scatter(
                x=x0 + (x1 - x0) * along,
                y=y0 + (y1 - y0) * along**2 * (3 - 2 * along),
                mode="lines",
                line={"color": add_opacity(GREY, 0.6), "width": 3},
                hoverinfo="skip",
            )
            for (x0, y0), (x1, y1) in edges
        ),
        xaxis={"visible": False, "range": [-0.42 * (last[0] + 1), 1.14 * (last[0] + 1)]},
        yaxis={"visible": False, "range": [input_count - 0.5, -0.5]},
        showlegend=False,
        height=90 + 70 * input_count,
    )
    for x, y, text, colour in boxes:
        lines = "<br>".join(escape_chart_text(line) for line in textwrap.wrap(truncate_label(text), 27))
        figure.add_annotation(
            x=x,
            y=y,
            text=lines,
            showarrow=False,
            xanchor="right" if x == 0 else "center",
            bgcolor=colour,
            borderpad=8,
            font={"color": "white", "size": 14},
        )
    return figure


def plot_formula_fidelity(risks: np.ndarray) -> go.Figure:
    """Plot the held-out `risks`: the model's in the first column against the formula's in the second."""
    top = 100 * risks.max()
    return create_figure(
        go.Scatter(x=[0, top], y=[0, top], mode="lines", line=REFERENCE_LINE, hoverinfo="skip"),
        go.Scatter(
            x=100 * risks[:, 0],
            y=100 * risks[:, 1],
            mode="markers",
            marker={"color": add_opacity(BLUE, 0.5), "size": 7},
            hovertemplate="Model %{x:.1f}%<br>Formula %{y:.1f}%<extra></extra>",
        ),
        xaxis={"title": "The model’s risk", "ticksuffix": "%"},
        yaxis={"title": "The formula’s risk", "ticksuffix": "%"},
        showlegend=False,
        height=380,
    )
