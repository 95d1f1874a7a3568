"""Display of text, charts and tables."""

import re
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import streamlit as st

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Addresses, emoji codes and icons are recognised after escapes are read, so an invisible word joiner breaks them up.
_AUTOLINK_BOUNDARY = re.compile(r"(?<=[:@])(?=\S)|(?<=www)(?=\.)", re.IGNORECASE)


def escape_markdown(text: object) -> str:
    """Escape `text` for whatever Streamlit renders as Markdown: labels, help, messages, radio and pill options."""
    return _PUNCTUATION.sub(r"\\\g<0>", _AUTOLINK_BOUNDARY.sub("\u2060", " ".join(str(text).split())))


def make_file_stem(name: str) -> str:
    """Return a safe file name, without a suffix, for any `name`."""
    return "-".join(re.findall(r"\w+", name.lower()))[:80] or "strokelab"


def show_chart(figure: go.Figure, name: str, **options: Any) -> Any:
    """`name`, unique on the page, describes the chart to screen readers and names its PNG and SVG downloads."""
    config = {
        "modeBarButtonsToRemove": ["zoom2d", "pan2d", "zoomIn2d", "zoomOut2d", "autoScale2d"],
        "toImageButtonOptions": {"filename": make_file_stem(name)},
    }
    return st.plotly_chart(figure, config=config, **{"key": f"chart:{name}", "alt": name, **options})


def show_table(frame: pd.DataFrame, name: str, formats: Mapping[str, str] | None = None, **options: Any) -> Any:
    """Show `frame` without its index, and a CSV download that `name`, unique on the page, names.

    `formats` gives number formats by column. The grid sorts on the numbers, and the download keeps all their digits.
    `options` go to `st.dataframe`.
    """
    from stroke_core.formatting import format_number

    # The grid's own number formats truncate, so the text comes from the function that formats every other number.
    formatters = {column: partial(format_number, number_format=spec) for column, spec in (formats or {}).items()}
    data = frame.style.format(formatters) if formatters else frame
    element = st.dataframe(data, **{"hide_index": True, "placeholder": "–", "alt": name, **options})
    show_csv_download(frame, name, type="tertiary")
    return element


def show_csv_download(frame: pd.DataFrame, name: str, label: str = "Download CSV", **options: Any) -> None:
    from stroke_core.reports.spreadsheet import to_csv

    st.download_button(
        label,
        lambda: to_csv(frame).encode("utf-8-sig"),  # the byte order mark makes Excel read UTF-8
        file_name=f"{make_file_stem(name)}.csv",
        mime="text/csv",
        key=f"csv:{name}",
        on_click="ignore",
        icon=":material/download:",
        **options,
    )
