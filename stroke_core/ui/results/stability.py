"""The instability plot, from the bootstrap refits that also give a patient's interval."""

import streamlit as st

from stroke_core.reports.run_report import RunReport
from stroke_core.ui.components import show_blocks
from stroke_core.ui.context import get_workspace, show_progress
from stroke_core.ui.display import escape_markdown
from stroke_core.ui.results.publish import load_bundle_or_show_status


def show_stability(report: RunReport) -> None:
    from stroke_core.reports.stability import build_stability_section

    run, pipeline_id = get_workspace().run(report.run.id), report.result.id
    status = run.request_job("uncertainty", pipeline_id)  # first, since it may finish while the model is read
    if (bundle := load_bundle_or_show_status(run, pipeline_id)) is None:
        return
    if bundle.uncertainty:
        show_blocks(build_stability_section(report, bundle))
        st.caption("The report includes this plot from now on.")
    elif status.is_active:
        show_progress(lambda: run.request_job("uncertainty", pipeline_id), "Refitting on bootstrap samples")
    else:
        st.warning(escape_markdown(f"The model could not be refitted on bootstrap samples. {status.cause}"))
