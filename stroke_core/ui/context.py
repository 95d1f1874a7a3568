"""The workspace, run and pipeline that a page shows, and the progress of their jobs."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import TYPE_CHECKING, NoReturn

import streamlit as st

from stroke_core.server.login import get_current_owner
from stroke_core.ui.display import escape_markdown
from stroke_core.ui.navigation import show_page_link
from stroke_core.ui.selection import select_item
from stroke_core.ui.state import peek_parameter, stop_page

if TYPE_CHECKING:
    from stroke_core.api.run import JobStatus, Run
    from stroke_core.api.workspace import CohortSummary, Workspace
    from stroke_core.training.results import PipelineResult


def get_workspace() -> Workspace:
    """Return the signed-in user's workspace. Look an id up in it before using that id as a cache key."""
    from stroke_core.api.workspace import Workspace

    return Workspace(owner=get_current_owner())


def build_run_labels(workspace: Workspace) -> dict[str, str]:
    """Return a select box label for each run of `workspace`, by id."""
    cohort_names = {cohort.id: cohort.name for cohort in workspace.list_cohorts()}
    return {
        run.id: f"{run.name} · {cohort_names[run.cohort_id]}"
        + ("" if run.is_demo else f" · {datetime.fromtimestamp(run.created):%d %b, %H:%M}")
        for run in workspace.list_runs()
    }


def build_cohort_labels(cohorts: Iterable[CohortSummary]) -> dict[str, str]:
    """Return a select box label for each of `cohorts`, by id."""
    return {
        cohort.id: f"{cohort.name} · {cohort.row_count:,} rows, {cohort.event_count:,} events" for cohort in cohorts
    }


def show_empty_state(message: str, path: str, label: str, **query: str) -> NoReturn:
    """End the page with the Markdown `message` and a link `label` to the page `path` with the parameters `query`."""
    with st.container(border=True):
        st.markdown(message)
        show_page_link(path, label, **query)
    stop_page()


def select_run(*, partial: bool = False) -> Run:
    """Return the run selected in the sidebar. If it has no finished pipeline, end the page with the reason.

    A run that is still training shows its progress, and is returned only if `partial`.
    """
    workspace = get_workspace()
    runs = {run.id: run for run in workspace.list_runs()}
    if not runs:
        show_empty_state("There is no trained model yet.", "train", "Train one")
    run = runs[select_item("run", build_run_labels(workspace), "Run", container=st.sidebar)]

    status = run.get_status()
    if status.is_active:
        label = "Training the demo" if run.is_demo else f"Training {escape_markdown(run.name)}"
        if not (partial and _list_finished_results(run)):
            show_progress(run.get_status, label, should_stop=lambda: partial and bool(_list_finished_results(run)))
            st.caption("This page updates by itself. Training continues if you leave or close it.")
            stop_page()
        show_progress(run.get_status, label)
    elif not _list_finished_results(run):
        cause = status.cause or next((result.failure for result in run.results()), "")
        show_empty_state(
            f"This run has no finished pipeline. {escape_markdown(cause)}", "train", "Open the run", run=run.id
        )
    elif status.state != "finished" or len(run.results()) < len(run.study.pipelines):
        st.warning(f"This run stopped early, so some pipelines are missing. {escape_markdown(status.cause)}")
    return run


def select_pipeline(run: Run) -> PipelineResult:
    """Return the finished pipeline of `run` that is selected in the sidebar; by default the best."""
    best = run.best()
    results = {result.id: result for result in (best, *_list_finished_results(run))}
    labels = {key: f"{result.label} (best)" if key == best.id else result.label for key, result in results.items()}
    pipeline_id = select_item(
        "pipeline",
        labels,
        "Pipeline",
        scope=run.id,
        pin=not run.get_status().is_active,  # until training ends, the default follows the best pipeline
        container=st.sidebar,
        missing_message="The selected pipeline has not finished in this run.",
    )
    return results[pipeline_id]


def await_job(run: Run, job_type: str, pipeline_id: str, label: str) -> None:
    """Return if the job `job_type` of `pipeline_id` has finished; else queue it, show `label` and end the page."""
    status = run.request_job(job_type, pipeline_id)
    if status.state == "finished":
        return
    if status.is_active:
        show_progress(lambda: run.request_job(job_type, pipeline_id), label)
    else:
        st.error(f"{label} did not finish. {escape_markdown(status.cause)}", icon=":material/error:")
        if st.button("Try again", key=f"retry:{job_type}"):
            run.retry_job(job_type, pipeline_id)
            st.rerun()
    stop_page()


@st.fragment(run_every=1)
def show_progress(
    read_status: Callable[[], JobStatus], label: str, should_stop: Callable[[], bool] = lambda: False
) -> None:
    """Poll `read_status` in a progress bar, and rerun the page when the job ends or `should_stop` returns true."""
    status = read_status()
    if not status.is_active or should_stop():
        st.rerun()
    suffixes = {
        "queued": ": waiting to start",
        "interrupted": f": paused, and about to resume. {escape_markdown(status.cause)}",
    }
    st.progress(status.progress, label + suffixes.get(status.state, "…"))


def get_last_run_id() -> str | None:
    """Return the id of the run in focus in this session. The run may have been deleted, or belong to another user."""
    return peek_parameter("run")


def _list_finished_results(run: Run) -> list[PipelineResult]:
    return [result for result in run.results() if result.predictions is not None]
