"""The tour's full-screen layout: one takeaway, one chart and the navigation controls."""

from collections.abc import Mapping
from html import escape
from typing import Literal

import plotly.graph_objects as go
import streamlit as st

from stroke_core.paths import ASSETS_DIRECTORY
from stroke_core.plots.explanations import enlarge_figure
from stroke_core.ui.display import show_chart
from stroke_core.ui.navigation import show_page_link
from stroke_core.ui.state import get_parameter, peek_parameter, set_parameter

_MAX_SHORT_TAKEAWAY_LENGTH = 150
_SCOPE = "present"


def enable_full_screen() -> None:
    st.html(ASSETS_DIRECTORY / "explain" / "tour.css")


def select_step(steps: Mapping[str, str], run_id: str) -> str:
    """Draw the controls for the tour of `run_id`, and return the current key of `steps` (key to title)."""
    keys = list(steps)
    step = get_parameter("step", _SCOPE)
    current_index = keys.index(step) if step in keys else 0

    def move_by(offset: int) -> None:
        """Start from the stored step, so that two quick presses move two steps."""
        stored = peek_parameter("step", _SCOPE)
        index = (keys.index(stored) if stored in keys else 0) + offset
        set_parameter("step", keys[min(max(index, 0), len(keys) - 1)], _SCOPE)

    with st.container(
        key="tour-controls", horizontal=True, horizontal_alignment="distribute", vertical_alignment="center"
    ):
        show_page_link("explain-model", "Leave the tour", run=run_id)
        with st.container(key="tour-steps", horizontal=True, gap="xsmall", width="content"):
            for index, (key, title) in enumerate(steps.items()):
                button_type: Literal["primary", "tertiary"] = "primary" if index == current_index else "tertiary"
                st.button(
                    str(index + 1), help=title, type=button_type, on_click=set_parameter, args=("step", key, _SCOPE)
                )
        with st.container(horizontal=True, width="content"):
            is_first, is_last = current_index == 0, current_index == len(keys) - 1
            st.button("Back", "tour-back", on_click=move_by, args=(-1,), disabled=is_first, shortcut="Left")
            st.button(
                "Next", "tour-next", on_click=move_by, args=(1,), disabled=is_last, shortcut="Right", type="primary"
            )
    return keys[current_index]


def show_takeaway(topic: str, takeaway: str) -> None:
    size = "long" if len(takeaway) > _MAX_SHORT_TAKEAWAY_LENGTH else "short"
    st.html(f'<p class="tour-topic">{escape(topic)}</p><h1 class="tour-takeaway {size}">{escape(takeaway)}</h1>')


def show_tour_chart(figure: go.Figure, name: str) -> None:
    with st.container(key=f"tour-picture-{name}"):
        show_chart(enlarge_figure(figure), name, height="stretch")


def show_key_numbers(numbers: Mapping[str, str]) -> None:
    """Show `numbers` (label to formatted number) in large type."""
    items = "".join(f"<div><b>{escape(number)}</b>{escape(label)}</div>" for label, number in numbers.items())
    st.html(f'<div class="tour-figures">{items}</div>')


def show_note(note: str) -> None:
    st.html(f'<p class="tour-note">{escape(note)}</p>')
