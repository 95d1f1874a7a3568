"""The views of the Results page, in five tabs. The URL parameter `view` names the view, which implies its tab."""

from collections.abc import Callable
from dataclasses import dataclass

import streamlit as st

from stroke_core.reports.run_report import RunReport
from stroke_core.ui.results import added_value, audit, comparison, equation, methods, performance, report, stability
from stroke_core.ui.state import display_value, get_current_page, get_parameter, is_edited, set_parameter

_TAB_KEY, _VIEW_KEY = "results-tab", "results-view"


@dataclass(frozen=True)
class View:
    tab: str
    key: str
    label: str
    show: Callable[[RunReport], None]
    applies: Callable[[RunReport], bool] = lambda _: True


def _get_scheme(run_report: RunReport) -> str:
    return run_report.run.study.validation.scheme


VIEWS = (
    View("Leaderboard", "leaderboard", "Leaderboard", performance.show_leaderboard),
    View("Performance", "curves", "Curves", performance.show_curves),
    View("Performance", "times", "Over time", performance.show_times, lambda run: run.cohort.has_follow_up),
    View("Performance", "threshold", "Threshold", performance.show_threshold),
    View("Performance", "subgroups", "Subgroups", performance.show_subgroups),
    View("Performance", "sites", "By site", performance.show_sites, lambda run: _get_scheme(run) == "by_site"),
    View(
        "Performance",
        "temporal",
        "Later entrants",
        performance.show_later_entrants,
        lambda run: _get_scheme(run) == "temporal",
    ),
    View("Compare", "compare", "Head to head", comparison.show_comparison),
    View("Compare", "added", "Added value", added_value.show_added_value),
    View("Compare", "methods", "Methods", methods.show_methods),
    View("Compare", "audit", "Leakage audit", audit.show_audit),
    View("Model", "equation", "Equation", equation.show_equation),
    View("Model", "stability", "Stability", stability.show_stability),
    View("Model", "publish", "Publish", report.show_publish),
    View("Report", "report", "Report", report.show_report),
)


def select_view(run_report: RunReport) -> View:
    """Show the tabs, and the views within the selected tab that apply to `run_report`. Return the selected view."""
    views, scope = {view.key: view for view in VIEWS if view.applies(run_report)}, get_current_page()
    first_keys = {view.tab: view.key for view in reversed(views.values())}
    if is_edited(_TAB_KEY):
        set_parameter("view", first_keys.get(st.session_state[_TAB_KEY]), scope)
    elif is_edited(_VIEW_KEY):
        set_parameter("view", st.session_state[_VIEW_KEY], scope)
    selected = views.get(get_parameter("view", scope) or "", VIEWS[0])
    siblings = [key for key, view in views.items() if view.tab == selected.tab]
    display_value(_TAB_KEY, selected.tab, resend=True)
    display_value(_VIEW_KEY, selected.key, resend=True)
    st.segmented_control(
        "Tab",
        list(dict.fromkeys(view.tab for view in views.values())),
        key=_TAB_KEY,
        required=True,
        label_visibility="collapsed",
    )
    if len(siblings) > 1:
        st.pills(
            "View",
            siblings,
            format_func=lambda key: views[key].label,
            key=_VIEW_KEY,
            required=True,
            label_visibility="collapsed",
        )
    return selected
