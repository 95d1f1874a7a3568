"""Starting a variant of the run on display."""

from stroke_core.reports.run_report import RunReport
from stroke_core.training.study import Study
from stroke_core.ui.context import get_workspace
from stroke_core.ui.navigation import navigate_to
from stroke_core.ui.state import run_once


def launch_variant(report: RunReport, study: Study, view: str) -> None:
    """Run `study` on the cohort of `report`, reusing its finished fits, and open `view` of the new run."""
    workspace, cohort_id, scheduler = get_workspace(), report.run.cohort_id, report.run.read_record().scheduler
    run = run_once(("variant", cohort_id, study.to_toml()), lambda: workspace.submit_run(cohort_id, study, scheduler))
    navigate_to("results", run=run.id, view=view)
