"""The classification threshold of the Results page."""

import streamlit as st

from stroke_core.evaluation.thresholds import find_threshold_for_sensitivity
from stroke_core.formatting import format_threshold
from stroke_core.reports.run_report import RunReport
from stroke_core.ui.state import get_parameter, set_parameter

_MAX_THRESHOLD = 0.999999  # the odds of a threshold must be finite


def get_threshold(run_id: str) -> float | None:
    """Return the threshold selected for the run `run_id`, or None for the default."""
    try:
        threshold = float(get_parameter("threshold", run_id) or "")
    except ValueError:
        return None
    return threshold if 0 <= threshold <= _MAX_THRESHOLD else None


def show_threshold_control(report: RunReport) -> None:
    def on_slider_change() -> None:
        set_parameter("threshold", f"{st.session_state.threshold_percent / 100:.6g}", report.run.id)

    def on_sensitivity_change() -> None:
        if (target_sensitivity := st.session_state.target_sensitivity) is not None:
            threshold = find_threshold_for_sensitivity(report.predictions, target_sensitivity / 100)
            set_parameter("threshold", repr(min(threshold, _MAX_THRESHOLD)), report.run.id)
            st.session_state.target_sensitivity = None

    event_rate = report.cohort.event_rate
    max_percent = 50.0 if report.run.study.calibrate and event_rate < 0.15 and report.threshold <= 0.5 else 99.0
    st.session_state.threshold_percent = min(max(float(f"{100 * report.threshold:.3g}"), 0.1), max_percent)
    st.slider(
        "Threshold",
        0.1,
        max_percent,
        step=0.1,
        format="%.3g%%",
        key="threshold_percent",
        on_change=on_slider_change,
        help=f"A {report.noun} at or above this counts as positive. The default is the cohort's event rate.",
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        st.number_input(
            "Target sensitivity, %",
            1.0,
            100.0,
            value=None,
            step=5.0,
            format="%g",
            placeholder="Or type a sensitivity, %",
            label_visibility="collapsed",
            key="target_sensitivity",
            on_change=on_sensitivity_change,
        )
        st.button(
            "Reset",
            type="tertiary",
            on_click=set_parameter,
            args=("threshold", None, report.run.id),
            disabled=report.threshold == event_rate,
            help=f"Back to {format_threshold(event_rate)}",
        )
