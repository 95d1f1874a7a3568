from dataclasses import replace

from stroke_core.api.explanations import PipelineExplanations
from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.evaluation.ranking import build_audit_table
from stroke_core.training.study import Study
from tests.training.helpers import train_run_in_process
from tests.ui.headless import run_page


def test_tour_uses_a_later_audit_of_the_same_cohort(workspace, monkeypatch):
    monkeypatch.setattr("stroke_core.jobs.queue.ensure_worker", lambda home: None)
    cohort = replace(simulate_cohort(400), name="Own cohort")
    run = train_run_in_process(workspace, cohort, Study())
    PipelineExplanations(run).compute("shap")
    audit = train_run_in_process(workspace, cohort, Study(audit=True, resamplers=("smote",)))

    page = run_page("present", run=run.id, step="honest")

    html = " ".join(element.proto.body for element in page.get("html"))
    assert "Own cohort" in html
    assert f"reads {build_audit_table(audit).leaky_auc[0]:.3f}" in html
