"""The progress and outcome of one run."""

import streamlit as st

from stroke_core.api.run import JobStatus, Run
from stroke_core.api.workspace import Workspace
from stroke_core.evaluation.metric_specs import format_metric
from stroke_core.evaluation.ranking import leaderboard
from stroke_core.formatting import format_count
from stroke_core.ui.display import escape_markdown
from stroke_core.ui.navigation import show_page_link
from stroke_core.ui.state import get_parameter, set_parameter

_SCOPE = "train"
_SCROLL_TO_TOP = "<script>/* {run_id} */ document.querySelector('.stMain').scrollTo(0, 0)</script>"
_REFRESH_SECONDS = 1
_MAX_LISTED_PIPELINES = 10
_BADGE_COLORS = {
    "running": "blue",
    "finished": "green",
    "interrupted": "orange",
    "timed_out": "orange",
    "failed": "red",
}


def monitor_run(run_id: str) -> None:
    """Show the run `run_id` at the top of the Train page, and put it in focus on the other pages."""
    set_parameter("run", run_id)
    set_parameter("run", run_id, _SCOPE)


def show_monitored_run(workspace: Workspace) -> Run | None:
    """Show and return the run that was last launched or opened here, or else an active one. `run=` shows none."""
    runs = {run.id: run for run in workspace.list_runs()}
    run_id = get_parameter("run", _SCOPE)
    if run_id is None:
        run_id = next((run.id for run in runs.values() if not run.is_demo and run.get_status().is_active), None)
        set_parameter("run", run_id, _SCOPE)
    # The script changes with the run, so it runs again after a launch, whose button is far below the panel.
    with st.container(key="script-scroll"):
        st.html(_SCROLL_TO_TOP.format(run_id=run_id if run_id in runs else ""), unsafe_allow_javascript=True)
    if not run_id:
        return None
    if run_id not in runs:
        st.warning("The selected run is not in your workspace. It may have been deleted.", icon=":material/search_off:")
        return None
    is_active = runs[run_id].get_status().is_active
    with st.container(border=True):
        st.fragment(_show_run_state, run_every=_REFRESH_SECONDS if is_active else None)(workspace, run_id, is_active)
    return runs[run_id]


def format_status_badge(status: JobStatus) -> str:
    """Return the Markdown badge for `status`."""
    return f":{_BADGE_COLORS.get(status.state, 'gray')}-badge[{status.label}]"


def _show_run_state(workspace: Workspace, run_id: str, was_active: bool) -> None:
    run = workspace.find_run(run_id)
    if run is None or (status := run.get_status()).is_active != was_active:
        st.rerun()
    results, record = run.results(), run.read_record()
    with st.container(horizontal=True, vertical_alignment="center"):
        cohort_name = escape_markdown(workspace.get_cohort_name(run.cohort_id))
        st.markdown(f"**{escape_markdown(run.name)}** on {cohort_name} {format_status_badge(status)}", width="stretch")
        if any(result.predictions for result in results):
            show_page_link("results", "See the results", run=run.id)
        if status.is_active and not run.is_demo:
            st.button("Cancel", on_click=run.cancel)
        elif not status.is_active and status.state != "finished":
            st.button("Resume", on_click=run.resume, type="primary")

    done = f"{len(results)} of {len(run.study.pipelines)} pipelines"
    if status.is_active:
        st.progress(status.progress, f"{done}. Training continues if you leave or close this page.")
    else:
        st.caption(
            f"{done}: {record.fit_count:,} fits in {format_duration(record.seconds)} on the {record.device.upper()}."
        )
    if status.state == "failed":
        st.error(escape_markdown(status.cause))
    elif status.cause:
        st.warning(f"{escape_markdown(status.cause)} {'It resumes where it stopped.' if status.is_active else ''}")
    for note in record.notes:
        st.caption(escape_markdown(note))
    _show_live_leaderboard(run)
    if failed := [
        {"Pipeline": result.label, "Cause of failure": result.failure} for result in results if result.failure
    ]:
        st.dataframe(failed, hide_index=True)


def _show_live_leaderboard(run: Run) -> None:
    """Use a static table, which the browser redraws much faster than a data grid."""
    table = leaderboard(run)
    rows = [
        {
            "Pipeline, best first": escape_markdown(row.label),
            "AUC": format_metric("auc", row.auc),
            "95% CI": f"{format_metric('auc', row.auc_low)} to {format_metric('auc', row.auc_high)}",
            "Calibration slope": format_metric("calibration_slope", row.calibration_slope),
        }
        for row in table.head(_MAX_LISTED_PIPELINES).itertuples()
    ]
    if rows:
        st.table(rows, border="horizontal", hide_index=True)
    if len(table) > len(rows):
        st.caption(f"The best {len(rows)} of {format_count(len(table), 'pipeline')} are shown. Results lists them all.")


def format_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} hours"
