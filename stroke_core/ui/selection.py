"""Widgets whose choice is a URL parameter."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import streamlit as st

from stroke_core.ui.state import (
    bind_parameter,
    display_value,
    get_current_page,
    get_parameter,
    is_edited,
    set_parameter,
    stop_page,
)


def select_option(
    parameter: str,
    options: Mapping[str, str],
    label: str = "View",
    *,
    default: str | None = None,
    scope: str | None = None,
    widget: Callable[..., Any] | None = None,
    **widget_options: Any,
) -> str:
    """Return one key of `options` (URL value to label): a view or a setting. For stored items use `select_item`.

    An unknown value gives `default`, or the first option. The choice is kept for each `scope`, which by default is
    the page. `widget` replaces the row of buttons, whose labels are Markdown.
    """
    scope = get_current_page() if scope is None else scope
    key = f"url:{parameter}:{scope}"
    if is_edited(key):
        set_parameter(parameter, st.session_state[key], scope)
    value = next(
        value
        for value in (get_parameter(parameter, scope), default, *options)
        if value is not None and value in options
    )
    display_value(key, value, resend=True)
    if widget is None:
        widget = st.segmented_control
        widget_options = {"required": True, "label_visibility": "collapsed", **widget_options}
    widget(label, list(options), format_func=options.__getitem__, key=key, **widget_options)
    return value


def select_options(
    parameter: str, options: Mapping[str, str], label: str, *, default: Sequence[str], scope: str, **widget_options: Any
) -> list[str]:
    """Return any number of keys of `options` (URL value to label), kept for each `scope`. Keys contain no comma."""

    def parse(text: str) -> list[str]:
        return [value for value in dict.fromkeys(text.split(",")) if value in options][:max_count]

    max_count = widget_options.get("max_selections")
    key = bind_parameter(parameter, list(default), parse, ",".join, scope)
    return st.multiselect(label, list(options), format_func=options.__getitem__, key=key, **widget_options)


def select_item(
    parameter: str,
    items: Mapping[str, str],
    label: str,
    *,
    default: str | None = None,
    scope: str = "",
    pin: bool = True,
    container: Any = st,
    missing_message: str | None = None,
    **widget_options: Any,
) -> str:
    """Return the id of one of `items` (id to label): a cohort, run, pipeline or model. It is shared between pages.

    The first selection is `default`, or else the first item. It goes into the URL at once, so that a changed list
    cannot change it, unless `pin` is false. If the selected item no longer exists, this says so, or shows
    `missing_message`, and ends the page until the user selects another. The select box is drawn in `container`.
    """
    key = f"url:{parameter}:{scope}"
    if is_edited(key) and st.session_state[key] is not None:
        set_parameter(parameter, st.session_state[key], scope)
    item_id = get_parameter(parameter, scope)
    if not item_id:
        item_id = default if default in items else next(iter(items), "")
        if pin and item_id:
            set_parameter(parameter, item_id, scope)
    display_value(key, item_id if item_id in items else None, resend=True)
    labels = deduplicate_labels(items)
    widget_options = {"placeholder": "Choose one", **widget_options}
    container.selectbox(label, list(labels), format_func=labels.__getitem__, key=key, **widget_options)
    if item_id is None or item_id not in items:
        noun = parameter.rpartition("_")[2]
        message = missing_message or f"The selected {noun} is not in your workspace. It may have been deleted."
        st.warning(f"{message} Choose another under “{label}”.", icon=":material/search_off:")
        stop_page()
    return item_id


def deduplicate_labels(labels: Mapping[str, str]) -> dict[str, str]:
    """Append the end of the id to each repeated label: a select box identifies its options by label."""
    counts = Counter(labels.values())
    return {key: f"{label} ({key[-6:]})" if counts[label] > 1 else label for key, label in labels.items()}
