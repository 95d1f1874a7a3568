"""One palette and one template for every chart, legible on light and dark backgrounds."""

import html
from typing import Any

import plotly.graph_objects as go

# After Okabe and Ito's colour-blind-safe set, with mid tones in place of its black and its pale yellow.
BLUE = "#1F83C3"
VERMILION = "#D55E00"
GREEN = "#009E73"
AMBER = "#E69F00"
PINK = "#CC79A7"
SKY = "#56B4E9"
VIOLET = "#7A3FE8"
OLIVE = "#7A5C2E"
GREY = "#7D8A96"  # comparators, reference lines and notes
PALETTE = (BLUE, VERMILION, GREEN, AMBER, PINK, SKY, VIOLET, OLIVE)

RAISES = STROKE = VERMILION
LOWERS = NO_STROKE = BLUE


def add_opacity(colour: str, opacity: float = 0.18) -> str:
    """Return the hexadecimal `colour` as RGBA with `opacity`."""
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return f"rgba({red},{green},{blue},{opacity})"


# Both fade into the background, whichever it is, so text on a cell stays readable.
SEQUENTIAL = [(0.0, add_opacity(BLUE, 0.06)), (1.0, add_opacity(BLUE, 0.85))]
DIVERGING = [(0.0, add_opacity(LOWERS, 0.9)), (0.5, add_opacity(GREY, 0.08)), (1.0, add_opacity(RAISES, 0.9))]
LOW_TO_HIGH = [(0.0, LOWERS), (0.5, "#A9A3B0"), (1.0, RAISES)]  # opaque, for points
REFERENCE_LINE = {"color": GREY, "width": 1.2, "dash": "dot"}

_AXIS = {
    "gridcolor": add_opacity(GREY, 0.2),
    "zerolinecolor": add_opacity(GREY, 0.4),
    "linecolor": add_opacity(GREY, 0.4),
    "automargin": True,
}

# The text colours are for reports. On a page, Streamlit replaces them with those of the viewer's theme.
TEMPLATE = go.layout.Template(
    layout={
        "colorway": PALETTE,
        "colorscale": {"sequential": SEQUENTIAL, "diverging": DIVERGING},
        "font": {"family": "Source Sans, Segoe UI, Helvetica Neue, Arial, sans-serif", "size": 13, "color": "#33414D"},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "margin": {"l": 10, "r": 10, "t": 36, "b": 10},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "hoverlabel": {"namelength": -1},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
)


def create_figure(*traces: Any, **layout: Any) -> go.Figure:
    """Return a figure of `traces` with the shared template. `layout` takes what `update_layout` takes."""
    return go.Figure(list(traces), layout={"template": TEMPLATE, **layout})


def get_series_colour(index: int) -> str:
    """Return the palette's colour for the series at `index`."""
    return PALETTE[index % len(PALETTE)]


def escape_chart_text(text: object) -> str:
    """Escape user `text` for a title, tick, legend or hover label, where Plotly reads HTML, `%{fields}` and TeX."""
    return html.escape(str(text), quote=False).replace("%{", "%&#123;").replace("$", "&#36;")
