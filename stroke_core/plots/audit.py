"""The leakage audit's chart."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from stroke_core.plots import theme
from stroke_core.plots.performance import build_row_axis


def plot_audit(table: pd.DataFrame) -> go.Figure:
    """Plot each row of the audit `table`: its honest AUC, joined to its leaky one."""
    rows = np.arange(len(table))
    separators = np.full(len(table), np.nan)
    connectors = {
        "x": np.column_stack([table["auc"], table["leaky_auc"], separators]).ravel(),
        "y": np.repeat(rows, 3),
        "mode": "lines",
        "line": {"color": theme.add_opacity(theme.GREY, 0.5), "width": 3},
        "hoverinfo": "skip",
        "showlegend": False,
    }
    leaky_is_higher = table["leaky_auc"] >= table["auc"]
    markers = [
        {
            "x": table[key],
            "y": rows,
            "mode": "markers+text",
            "texttemplate": " %{x:.3f} ",
            "textposition": np.where(on_the_right, "middle right", "middle left"),
            "marker": {"color": colour, "size": 13, "symbol": symbol},
            "name": name,
            "hovertemplate": "%{x:.3f}",
            "cliponaxis": False,
        }
        for key, name, colour, symbol, on_the_right in (
            ("auc", "Honest: split first", theme.BLUE, "circle", ~leaky_is_higher),
            ("leaky_auc", "Leaky: preprocessed before the split", theme.VERMILION, "diamond", leaky_is_higher),
        )
    ]
    lowest = min(table["auc"].min(), table["leaky_auc"].min())
    return theme.create_figure(
        connectors,
        *markers,
        xaxis={"title": "AUC", "range": [min(lowest - 0.05, 0.7), 1.03]},
        yaxis=build_row_axis(list(table["label"]), width=48),
        height=150 + 36 * len(table),
    )
