"""From the built-in simulated cohort to metrics over time, other horizons, external validation and the pages."""

import numpy as np
import pytest

import stroke_core as strokelab
from stroke_core.ingestion.chs_simulator import simulate_chs
from tests.training.helpers import train_run_in_process
from tests.ui.headless import run_page


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    workspace = strokelab.Workspace(tmp_path_factory.mktemp("follow-up"))
    study = strokelab.Study(classifiers=["cox"], times=[2, 5, 10], validation={"folds": 2, "inner_folds": 2})
    yield train_run_in_process(workspace, workspace.load_cohort("simulated-chs"), study)
    workspace.database.path.unlink(missing_ok=True)


def load_external_cohort(horizon):
    tables = simulate_chs(4000, column_count=15, loss_rate=0.05, seed=1)
    baseline, events = (table.assign(IDNO=table["IDNO"] + 1) for table in (tables.baseline, tables.events))
    return strokelab.load_cohort(baseline, strokelab.Mapping(horizon=horizon), events)


def test_stored_metrics_over_time_match_the_leaderboard_and_the_simulated_truth(run):
    metrics, truth = strokelab.get_metrics_over_time(run), simulate_chs(column_count=15, loss_rate=0.05)
    assert metrics["auc"][1] == pytest.approx(strokelab.leaderboard(run)["auc"][0], abs=1e-9)
    assert metrics["mean_risk"].tolist() == pytest.approx([truth.compute_true_risk(t) for t in (2, 5, 10)], rel=0.1)


def test_exported_model_predicts_supported_horizons_only(run, tmp_path):
    strokelab.export_model(run, tmp_path / "cox.strokelab", interval=False)
    model, patients = strokelab.load_model(tmp_path / "cox.strokelab"), run.load_cohort().frame.head(5)
    curves = model.predict_cumulative_incidence(patients, [1, 5, 11.5])
    assert (np.diff(curves) > 0).all()
    np.testing.assert_allclose(curves[:, 1], run.model().risk(patients))
    np.testing.assert_allclose(strokelab.predict_risk(model, patients, horizon=11.5)["risk"], curves[:, 2], atol=1e-5)
    assert "Simulated CHS" in model.provenance
    for horizon in (0, 12.5, np.nan):
        with pytest.raises(strokelab.InputError, match="up to 12 years"):
            strokelab.predict_risk(model, patients, horizon=horizon)


def test_external_validation_and_recalibration_use_the_cohorts_horizon(run):
    report = strokelab.validate_model(run, load_external_cohort(8))
    assert report.details.predictor.outcome.horizon_years == 8
    assert report.details.incidence.metrics["observed_expected"].tolist() == pytest.approx([1] * 3, abs=0.15)
    recalibrated = strokelab.load_model(report.recalibrate("Local").key, workspace=report.workspace)
    metrics = strokelab.validate_model(recalibrated, load_external_cohort(8)).metrics
    assert metrics["value"]["observed_to_expected"] == pytest.approx(1, abs=1e-3)


def test_report_and_pages_show_follow_up_and_performance_over_time(run, tmp_path, monkeypatch):
    strokelab.write_report(run, tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    for expected in ("Numbers at risk", "Performance over time", "Proportional hazards", "evaluated at 2, 5 and 10"):
        assert expected in text
    monkeypatch.setenv("STROKELAB_HOME", str(run.database.directory))
    results, data = (
        run_page("results", run=run.id, view="times"),
        run_page("data", cohort="simulated-chs", view="follow_up"),
    )
    assert "Performance over time" in [heading.value for heading in results.subheader]
    assert "Numbers at risk" in [heading.value for heading in data.subheader]
