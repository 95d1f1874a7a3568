"""A study's estimated cost, and the button that starts it."""

import os

import streamlit as st

from stroke_core.api.workspace import Workspace
from stroke_core.errors import InputError
from stroke_core.execution.executors import count_available_cores
from stroke_core.training.placement import check_device
from stroke_core.training.study import Study
from stroke_core.ui.display import escape_markdown
from stroke_core.ui.state import bind_parameter, run_once
from stroke_core.ui.train.runs import format_duration, monitor_run


def show_launch_panel(workspace: Workspace, cohort_id: str, study: Study) -> None:
    # Only the server's environment sets the scheduler address, because patient rows are sent to that cluster.
    cluster = os.environ.get("STROKELAB_SCHEDULER")
    cluster_key = bind_parameter("cluster", True, lambda text: text != "False")
    with st.container(border=True):
        scheduler = (
            cluster
            if cluster and st.toggle(f"Send the rows and the work to {escape_markdown(cluster)}", key=cluster_key)
            else None
        )
        try:
            estimate = workspace.estimate_run(cohort_id, study)
            if not scheduler:
                check_device(study)
        except InputError as error:
            st.error(escape_markdown(error))
            return
        containers = st.columns([2, 2, 3, 3, 2], vertical_alignment="center")
        containers[0].metric("Pipelines", len(study.pipelines))
        containers[1].metric(
            "Fits", f"{estimate.fit_count:,}", help="Fits that earlier runs on this cohort made are reused."
        )
        containers[2].metric(
            "Estimated time without the cluster" if scheduler else "Estimated time", format_duration(estimate.seconds)
        )
        local_device = f"{'GPU and' if estimate.placement.gpu_labels else 'CPU,'} {count_available_cores()} cores"
        containers[3].metric("Device", "Cluster" if scheduler else local_device)
        if estimate.placement.description and not scheduler:
            st.caption(estimate.placement.description)
        if containers[4].button("Train", type="primary", icon=":material/play_arrow:", width="stretch"):
            run = run_once(
                ("train", cohort_id, study.to_toml()), lambda: workspace.submit_run(cohort_id, study, scheduler)
            )
            monitor_run(run.id)
            st.rerun()
