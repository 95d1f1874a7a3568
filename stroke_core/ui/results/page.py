"""The Results page: the comparison of models, the pipeline in focus at its threshold, and one view at a time."""

from typing import TYPE_CHECKING

import streamlit as st

from stroke_core.cohort.outcome_text import describe_outcome, describe_outcome_caveat
from stroke_core.formatting import format_count, format_threshold
from stroke_core.reports.comparison_text import describe_comparison
from stroke_core.reports.design_text import describe_validation
from stroke_core.reports.run_report import RunReport, build_run_report
from stroke_core.ui.components import show_headline, show_metric
from stroke_core.ui.display import escape_markdown
from stroke_core.ui.results.threshold import get_threshold, show_threshold_control
from stroke_core.ui.results.views import select_view

if TYPE_CHECKING:
    from stroke_core.api.run import Run


def show_results(run: Run, pipeline_id: str) -> None:
    """Show the results of `run`, with the pipeline `pipeline_id` in focus."""
    report = build_run_report(run, pipeline_id, get_threshold(run.id))
    with st.spinner("Comparing the pipelines…"):
        comparison = report.comparison
    show_headline(describe_comparison(comparison))
    st.caption(escape_markdown(_describe_data(report)))
    if report.failed:
        failed = format_count(len(report.failed), "pipeline")
        st.warning(f"{failed} failed. The reasons are under the leaderboard.", icon=":material/warning:")
    _show_focus(report)
    view = select_view(report)
    with st.container(key=f"results-{view.key}"):
        view.show(report)


def _describe_data(report: RunReport) -> str:
    cohort, study = report.cohort, report.run.study
    return (
        f"{cohort.name}: {format_count(cohort.subject_count, 'participant')}, {cohort.count_subjects(cohort.y == 1):,} "
        f"with {describe_outcome(cohort.outcome)}; {describe_validation(study.validation)}. "
        f"{'' if study.calibrate else 'Calibration was turned off. '}{describe_outcome_caveat(cohort.outcome)}"
    )


def _show_focus(report: RunReport) -> None:
    with st.container(border=True):
        metrics_column, threshold_column = st.columns([5, 3], gap="large")
        with metrics_column:
            threshold = format_threshold(report.threshold)
            st.markdown(f"**{escape_markdown(report.result.label)}** :gray[at a threshold of {threshold}]")
            keys = ("auc", "calibration_slope", "sensitivity", "specificity")
            for column, key in zip(st.columns(len(keys)), keys, strict=True):
                with column:
                    show_metric(key, report.metrics[key], report.noun)
        with threshold_column:
            show_threshold_control(report)
