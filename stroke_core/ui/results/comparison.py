"""The pipeline in focus against another model, of this run or of another on the same cohort."""

import streamlit as st

from stroke_core.reports.comparison_text import BASELINE_COMPARATORS
from stroke_core.reports.head_to_head import build_pair_section, list_models, pair_models
from stroke_core.reports.run_report import RunReport, build_run_report
from stroke_core.reports.score_section import describe_score
from stroke_core.ui.components import show_blocks
from stroke_core.ui.context import get_workspace
from stroke_core.ui.display import escape_markdown
from stroke_core.ui.results.scores import show_score_options
from stroke_core.ui.selection import select_item


def show_comparison(report: RunReport) -> None:
    """Show a paired test and overlaid curves of the pipeline in focus in `report` and a model that the user selects."""
    headline_container = st.container()
    left, right = st.columns(2, gap="large")
    runs = {run.id: run for run in get_workspace().list_runs(report.run.cohort_id)}
    names = {key: "This run" if key == report.run.id else f"{run.name} ({key[-6:]})" for key, run in runs.items()}
    run_id = select_item(
        "other_run", names, "Run on this cohort", default=report.run.id, scope=report.run.id, container=left
    )
    is_same_run = run_id == report.run.id
    other_report = report if is_same_run else build_run_report(runs[run_id])
    labels = {
        key: result.label + ("" if result.pipeline else " (comparator)")
        for key, (result, _) in list_models(other_report).items()
        if not (is_same_run and key == report.result.id)
    }
    if not labels:
        st.info("That run has no other finished model to compare with.")
        return
    score_ids = [result.id for result, _ in report.comparators if result.id not in BASELINE_COMPARATORS]
    other_id = select_item(
        "other",
        labels,
        "Compare with",
        default=next(iter(score_ids), "age") if is_same_run else None,
        scope=f"{report.run.id}:{report.result.id}:{run_id}",
        pin=False,  # a run that is still training has yet to evaluate its scores
        container=right,
        missing_message="The selected pipeline is the one in focus, or has not finished in that run.",
    )
    pair = pair_models(report, report.result.id, other_report, other_id)
    if assumptions := describe_score(other_report, other_id):
        st.info(escape_markdown(assumptions))
    show_blocks(build_pair_section(pair, report.threshold, report.noun), headline_container)
    show_score_options(report)
