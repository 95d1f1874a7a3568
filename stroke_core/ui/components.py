"""Layout components that the Results and Validate pages share."""

import pandas as pd
import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from stroke_core.evaluation.intervals import Estimate
from stroke_core.evaluation.metric_specs import METRICS, get_metric_label
from stroke_core.formatting import format_interval, format_number
from stroke_core.reports.blocks import Chart, ChartPair, Code, FormattedTable, Heading, Paragraph, Section, Table
from stroke_core.ui.display import escape_markdown, show_chart, show_table

_MAX_UNSCROLLED_ROWS = 15
_CHARACTER_WIDTH, _CELL_PADDING, _MAX_LABEL_WIDTH = 7, 24, 440  # pixels


def show_blocks(blocks: Section, headline_container: DeltaGenerator | None = None) -> None:
    """Show a section of results. Its headline goes in `headline_container`, if controls come between the two."""
    for block in blocks:
        match block:
            case Heading(text):
                st.subheader(escape_markdown(text))
            case Paragraph(text, is_headline=True):
                with headline_container or st.container():
                    show_headline(text)
            case Paragraph(text, label):
                st.markdown((f"**{escape_markdown(label)}.** " if label else "") + escape_markdown(text))
            case Table(title, content, caption):
                st.subheader(escape_markdown(title))
                if caption:
                    st.caption(escape_markdown(caption))
                show_result_table(content, title)
            case Chart(title, figure, caption):
                show_figure(title, caption, figure)
            case ChartPair(left, right):
                for column, chart in zip(st.columns(2, gap="large"), (left, right), strict=True):
                    with column:
                        show_figure(chart.title, chart.caption, chart.figure)
            case Code(text):
                st.code(text, language=None, wrap_lines=True)


def show_headline(sentence: str) -> None:
    """Show `sentence`, the page's main finding, in large type."""
    st.markdown(f"##### {escape_markdown(sentence)}")


def show_metric(key: str, estimate: Estimate, noun: str) -> None:
    metric = METRICS[key]
    st.metric(
        get_metric_label(key, noun),
        format_number(estimate.value, metric.format),
        format_interval(estimate, metric.format),
        delta_color="off",
        delta_arrow="off",
        help=f"{metric.meaning.format(noun=noun)}. Below it is the 95% CI.",
    )


def show_figure(title: str, caption: str, figure: go.Figure) -> None:
    st.subheader(escape_markdown(title))
    show_chart(figure, title)
    st.caption(escape_markdown(caption))


def show_result_table(table: FormattedTable | pd.DataFrame, name: str) -> None:
    """Show `table` with its first column pinned. `name`, unique on the page, names its CSV download."""
    frame, formats = table if isinstance(table, FormattedTable) else (table, {})
    config = {frame.columns[0]: st.column_config.Column(pinned=True, width=_estimate_width(frame.iloc[:, 0]))}
    height = "content" if len(frame) <= _MAX_UNSCROLLED_ROWS else 35 * (_MAX_UNSCROLLED_ROWS + 1) + 20
    width = "stretch" if frame.shape[1] > 3 else "content"
    show_table(frame, name, formats, column_config=config, height=height, width=width)


def _estimate_width(labels: pd.Series) -> int:
    """Return a width in pixels that fits `labels`. Streamlit's own estimate clips a pinned column."""
    max_length = max(len(str(label)) for label in (labels.name, *labels))
    return min(_CELL_PADDING + _CHARACTER_WIDTH * max_length, _MAX_LABEL_WIDTH)
