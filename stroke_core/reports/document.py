"""Rendering blocks as one self-contained, printable HTML file."""

from functools import cache
from itertools import count

import plotly.graph_objects as go
from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from plotly.offline import get_plotlyjs

from stroke_core.paths import ASSETS_DIRECTORY
from stroke_core.reports.blocks import Section

# In pixels, for the text width that A4 and US Letter share.
_FULL_WIDTH, _HALF_WIDTH = 680, 330
_MAX_UNWRAPPED_LENGTH = 26  # characters: an estimate with its CI stays on one line


def render_document(title: str, subtitle: str, blocks: Section) -> str:
    """Return the HTML document with `title`, `subtitle` and `blocks`. Tables and figures are numbered in order."""
    charts: dict[str, str] = {}

    def register_chart(figure: go.Figure, is_half_width: bool) -> int:
        charts[f"figure-{len(charts) + 1}"] = _serialize_for_print(figure, is_half_width)
        return len(charts)

    return _load_template().render(
        title=title,
        subtitle=subtitle,
        blocks=[(type(block).__name__, block) for block in blocks],
        charts=charts,
        register_chart=register_chart,
        next_table_number=count(1).__next__,
        max_unwrapped_length=_MAX_UNWRAPPED_LENGTH,
        plotly=get_plotlyjs(),
        chart_export=(ASSETS_DIRECTORY / "chart_export.js").read_text(encoding="utf-8"),
    )


@cache
def _load_template() -> Template:
    loader = PackageLoader("stroke_core.reports", ".")
    environment = Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=StrictUndefined
    )
    return environment.get_template("document.html")


def _serialize_for_print(figure: go.Figure, is_half_width: bool) -> str:
    width, scale = (_HALF_WIDTH, 0.76) if is_half_width else (_FULL_WIDTH, 0.85)
    return figure.update_layout(width=width, height=round(scale * figure.layout.height), font_size=10).to_json()
