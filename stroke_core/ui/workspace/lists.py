"""The lists of runs and of cohorts."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from stroke_core.api.workspace import CohortSummary, RunSummary, Workspace
from stroke_core.cohort.outcome_text import describe_outcome
from stroke_core.evaluation.metric_specs import format_metric
from stroke_core.formatting import format_count
from stroke_core.ui.display import escape_markdown
from stroke_core.ui.navigation import navigate_to
from stroke_core.ui.train.runs import format_status_badge
from stroke_core.ui.workspace.dialogs import confirm_cohort_deletion, confirm_run_deletion, show_rename_dialog

if TYPE_CHECKING:
    from stroke_core.cohort.schema import Outcome

_MAX_LISTED_METHODS = 6


def matches_search(summary: RunSummary | CohortSummary, query: str) -> bool:
    """Return whether every word of `query` occurs in what the list shows of `summary`, or in its id."""
    texts = [summary.id, summary.name, _describe_target(summary.outcome)]
    if isinstance(summary, RunSummary):
        texts += [summary.cohort_name, summary.status.label, *summary.methods]
    return all(word in " ".join(texts).casefold() for word in query.casefold().split())


def show_run_entry(workspace: Workspace, run: RunSummary, all_runs: Sequence[RunSummary]) -> None:
    """Show one `run` with its actions. It can be compared with those of `all_runs` that share its cohort."""
    methods = list(run.methods[:_MAX_LISTED_METHODS])
    if hidden_count := len(run.methods) - len(methods):
        methods.append(f"{hidden_count} more")
    actions = _show_entry(
        f"**{escape_markdown(run.name)}** {format_status_badge(run.status)}",
        [run.cohort_name, _describe_target(run.outcome), "" if run.is_demo else _format_time(run.created)],
        f"{format_count(run.pipeline_count, 'pipeline')}: {', '.join(methods)}",
        run.best_auc,
    )
    comparable_ids = [
        other.id
        for other in all_runs
        if run.best_auc and other.best_auc and other.cohort_id == run.cohort_id and other.id != run.id
    ]
    if actions.button("Results", key=f"results:{run.id}", disabled=run.best_auc is None):
        navigate_to("results", run=run.id)
    options = ["Progress and status", "Start from this run"]
    options += ["Compare with another run"] * bool(comparable_ids) + ["Rename", "Delete"] * (not run.is_demo)
    match actions.menu_button("More", options, key=f"more:{run.id}"):
        case "Progress and status":
            navigate_to("train", run=run.id)
        case "Start from this run":
            navigate_to("train", view="run", base_run=run.id, cohort=run.cohort_id, run="")
        case "Compare with another run":
            navigate_to("results", run=run.id, view="compare", other_run=comparable_ids[0])
        case "Rename":
            show_rename_dialog(run.id, run.name, workspace.rename_run)
        case "Delete":
            confirm_run_deletion(workspace, run.id, run.name)


def show_cohort_entry(workspace: Workspace, cohort: CohortSummary, all_runs: Sequence[RunSummary]) -> None:
    """Show one `cohort` with its actions, and the best AUC among those of `all_runs` that were trained on it."""
    runs = [run for run in all_runs if run.cohort_id == cohort.id]
    counts = f"{format_count(cohort.row_count, 'row')}, {format_count(cohort.event_count, 'event')}"
    actions = _show_entry(
        f"**{escape_markdown(cohort.name)}**" + " :gray-badge[Built in]" * cohort.is_builtin,
        [counts, _describe_target(cohort.outcome), _format_time(cohort.created) if cohort.created else ""],
        format_count(len(runs), "run"),
        max((run.best_auc for run in runs if run.best_auc), default=None),
    )
    if actions.button("Train", key=f"train:{cohort.id}"):
        navigate_to("train", cohort=cohort.id, run="")
    options = ["Explore the data"] + ["Rename", "Delete"] * (not cohort.is_builtin)
    match actions.menu_button("More", options, key=f"more:{cohort.id}"):
        case "Explore the data":
            navigate_to("data", cohort=cohort.id)
        case "Rename":
            show_rename_dialog(cohort.id, cohort.name, workspace.rename_cohort)
        case "Delete":
            confirm_cohort_deletion(workspace, cohort.id, cohort.name)


def _show_entry(title: str, metadata: list[str], detail: str, best_auc: float | None) -> DeltaGenerator:
    """Return the container for the entry's buttons. Only `title` is Markdown."""
    with st.container(border=True, horizontal=True, vertical_alignment="center", gap="medium"):
        with st.container(gap="xxsmall"):
            st.markdown(title)
            st.caption(f"{escape_markdown(' · '.join(filter(None, metadata)))}  \n{escape_markdown(detail)}")
        if best_auc is not None:
            st.markdown(f":gray[Best AUC] **{format_metric('auc', best_auc)}**", width="content")
        return st.container(horizontal=True, width="content")


def _describe_target(outcome: Outcome | None) -> str:
    return f"Outcome: {describe_outcome(outcome)}" if outcome else ""


def _format_time(timestamp: float) -> str:
    return f"{datetime.fromtimestamp(timestamp):%d %b %Y, %H:%M}"
