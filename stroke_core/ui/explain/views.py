"""Components that the Explain pages and the tour share."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from stroke_core.api.explanations import EXPLANATION_JOB, PipelineExplanations
from stroke_core.explain.qlattice import GlobalQLatticeExplanation
from stroke_core.explain.registry import EXPLAINER_LABELS
from stroke_core.reports.explanation_view import ExplanationView
from stroke_core.ui.context import select_pipeline, select_run
from stroke_core.ui.display import escape_markdown, show_chart, show_csv_download, show_table
from stroke_core.ui.state import stop_page


def select_explanations() -> PipelineExplanations:
    """Return those of the run and pipeline selected in the sidebar. End the page until SHAP's are stored."""
    run = select_run()
    explanations = PipelineExplanations(run, select_pipeline(run).id)
    if explanations.read_stored("shap") is None:
        get_explanation_or_show_status(explanations, "shap")
        stop_page()
    return explanations


def get_explanation_or_show_status(explanations: PipelineExplanations, method: str) -> Any | None:
    """Return the global explanation by `method`. If there is none, show the progress or failure and return None."""
    run, pipeline_id = explanations.run, explanations.result.id
    stored = explanations.read_stored(method)
    if stored and not stored.failure:
        return stored.model
    status = run.request_job(EXPLANATION_JOB, pipeline_id)
    if stored is None and status.is_active:
        await_next_method(explanations)
        return None
    reason = stored.failure if stored else status.cause
    st.warning(
        escape_markdown(f"{EXPLAINER_LABELS[method]} could not explain this model. {reason}"), icon=":material/warning:"
    )
    if status.is_active:
        await_next_method(explanations)
    elif st.button("Try again", key=f"retry:{method}"):
        run.retry_job(EXPLANATION_JOB, pipeline_id)
        st.rerun()
    return None


def list_ready_methods(explanations: PipelineExplanations) -> list[str]:
    """Return the methods that have succeeded, and show the progress or failure of the others."""
    stored_by_method = {method: explanations.read_stored(method) for method in EXPLAINER_LABELS}
    for method, stored in stored_by_method.items():
        if stored is None:
            get_explanation_or_show_status(explanations, method)
            break
        if stored.failure:
            st.caption(escape_markdown(f"{EXPLAINER_LABELS[method]} is excluded. {stored.failure}"))
    return [method for method, stored in stored_by_method.items() if stored and not stored.failure]


def await_next_method(explanations: PipelineExplanations) -> None:
    """Show the progress of `explanations`, and rerun the page when it changes."""
    _poll_progress(lambda: _get_progress(explanations), _get_progress(explanations))


def show_view(view: ExplanationView, name: str, *, table: bool = True) -> None:
    """Show `view`, with its values if `table`. `name`, unique on the page, names the chart and the downloads."""
    st.subheader(escape_markdown(view.answer), anchor=False)
    if view.cautions:
        st.warning("  \n".join(map(escape_markdown, view.cautions)), icon=":material/info:")
    show_chart(view.chart(), name)
    st.caption(escape_markdown(view.caption))
    if table and not view.table.empty:
        with st.expander("Table of values"):
            number_format = ".4f" if "SD over shuffles" in view.table else ".2f"
            show_table(view.table, name, dict.fromkeys(view.table.select_dtypes(float), number_format))


def show_rules(view: ExplanationView) -> None:
    """Show the rules of `view` in a static table, whose cells wrap."""
    rules = view.table.assign(Rule=view.table["Rule"].map(escape_markdown))
    st.table(rules.style.format(precision=1), hide_index=True, border="horizontal")
    show_csv_download(view.table, "Anchors", type="tertiary")


def show_formula(explanation: GlobalQLatticeExplanation) -> None:
    st.code(f"risk = 1 / (1 + exp(−L))\nL = {explanation.formula.text}", language=None, wrap_lines=True)
    st.caption("A number in brackets is in its own unit. A statement in brackets is 1 when true, and 0 when false.")


def _get_progress(explanations: PipelineExplanations) -> tuple[int, str]:
    """Return the number of stored methods, and the job's state if it is active."""
    status = explanations.run.get_job_status(EXPLANATION_JOB, explanations.result.id)
    stored_count = sum(explanations.read_stored(method) is not None for method in EXPLAINER_LABELS)
    return stored_count, status.state if status and status.is_active else ""


@st.fragment(run_every=1)
def _poll_progress(read_progress: Callable[[], tuple[int, str]], last_progress: tuple[int, str]) -> None:
    """Rerun the page when another method is stored, or the job starts or ends."""
    stored_count, state = read_progress()
    if (stored_count, state) != last_progress or not state:
        st.rerun()
    current_method = [*EXPLAINER_LABELS.values(), "the explanations"][stored_count]
    label = "Explanations: waiting to start" if state == "queued" else f"Computing {current_method}…"
    st.progress(stored_count / len(EXPLAINER_LABELS), label)
