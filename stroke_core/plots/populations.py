"""The case mix of a development and a validation cohort."""

import pandas as pd
import plotly.graph_objects as go

from stroke_core.external_validation.case_mix import NOTABLE_DIFFERENCE
from stroke_core.plots import theme
from stroke_core.plots.performance import build_row_axis, compute_row_height

_MAX_ROWS = 20


def plot_standardized_differences(populations: pd.DataFrame) -> go.Figure:
    """Plot the largest standardised differences in `populations`, over a band of negligible ones."""
    shown = populations.loc[populations["difference"].abs().nlargest(_MAX_ROWS).index]
    sizes = shown["difference"].abs()
    axis_limit = max(1.1 * sizes.max(), 2 * NOTABLE_DIFFERENCE)
    bars = go.Bar(
        x=shown["difference"],
        y=list(range(len(shown))),
        orientation="h",
        marker_color=[theme.AMBER if size > NOTABLE_DIFFERENCE else theme.BLUE for size in sizes],
        hovertemplate="%{x:+.2f} SD<extra></extra>",
    )
    band = {"type": "rect", "x0": -NOTABLE_DIFFERENCE, "x1": NOTABLE_DIFFERENCE, "y0": 0, "y1": 1, "yref": "paper"}
    return theme.create_figure(
        bars,
        xaxis={"title": "Validation minus development, in standard deviations", "range": [-axis_limit, axis_limit]},
        yaxis=build_row_axis(list(shown["label"])) | {"showgrid": False},
        shapes=[band | {"fillcolor": theme.add_opacity(theme.GREY, 0.12), "line": {"width": 0}, "layer": "below"}],
        height=110 + compute_row_height(list(shown["label"])) * len(shown),
        showlegend=False,
    )
