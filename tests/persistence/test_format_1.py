"""What users stored in format 1 opens in every later version.

Release 0.1.0 wrote the fixtures and their expected values from simulated cohorts. They are never regenerated.
"""

import io
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

from stroke_core.api.saved_models import find_model, list_models, open_model, read_model_choice
from stroke_core.api.workspace import Workspace
from stroke_core.evaluation.ranking import build_audit_table, leaderboard
from stroke_core.jobs.explanation_job import PipelineExplanations
from stroke_core.jobs.training_job import train_in_process
from stroke_core.persistence.model_files import deserialize_model, read_model, serialize_model
from stroke_core.reports.run_report import build_run_report
from stroke_core.reports.study_report import render_study_report
from stroke_core.training.study import load_study
from tests.training.helpers import InProcessExecutor

FIXTURES = Path(__file__).parents[1] / "fixtures"
MODELS = FIXTURES / "format-1-models"
EXPECTED = json.loads((FIXTURES / "format-1-full-workspace.json").read_text())
ROWS = np.array([[70, 0, 160, 1, 30, 0, 0], [50, 1, 120, 0, np.nan, 2, 1], [np.nan, 1, np.nan, 1, 24, np.nan, -1]])


def list_type_ids(content):
    with zipfile.ZipFile(io.BytesIO(content)) as outer, zipfile.ZipFile(outer.open("fitted.skops")) as inner:
        nodes = []
        json.loads(inner.read("schema.json"), object_hook=nodes.append)
    return {
        f"{node['__module__']}.{node['__class__']}" for node in nodes if "stroke_core" in node.get("__module__", "")
    }


@pytest.fixture
def full_workspace(tmp_path):
    shutil.unpack_archive(FIXTURES / "format-1-full-workspace.zip", tmp_path)
    return Workspace(tmp_path)


@pytest.fixture
def workspace(tmp_path):
    shutil.unpack_archive(FIXTURES / "format-1-workspace.zip", tmp_path)
    return Workspace(tmp_path)


def test_format_1_workspace_keeps_results_report_and_models(workspace):
    (run,) = workspace.list_runs()
    cohort = run.load_cohort()
    assert (run.name, run.get_status().state, len(cohort.y), cohort.y.sum()) == ("Format 1", "finished", 200, 34)
    assert list(leaderboard(run)["auc"]) == pytest.approx([0.76665485, 0.73352232])
    assert len(build_audit_table(run)) == len(run.yardsticks()) == 2
    assert run.model().risk(cohort.frame.head(3)) == pytest.approx([0.21322658, 0.03966148, 0.04191622], abs=1e-6)
    assert "Format 1" in render_study_report(build_run_report(run))
    published = next(listing for listing in list_models(workspace) if listing.kind == "published")
    assert open_model(workspace, published.key).label == "Synthetic model"


def test_a_format_1_study_file_opens(workspace):
    study = load_study(FIXTURES / "format-1-study.toml")
    stored = workspace.list_runs()[0].study
    assert study.changed(censoring="kaplan_meier", comparator_imputer="hot_deck", settings=stored.settings) == stored
    assert stored.get_settings("selectors", "pearson") == {"top": 4}
    assert stored.get_settings("classifiers", "catboost")["leaf_estimation_iterations"] == 10
    assert stored.get_settings("classifiers", "random_forest")["max_inner_trees"] == 0
    assert (study.validation.folds, study.screening.log, study.grids) == (3, ("bmi",), {"logistic": {"C": (0.1, 1.0)}})
    assert study.get_settings("selectors", "pearson") == {"top": 4}


@pytest.mark.parametrize(("name", "expected_risks"), json.loads((MODELS / "expected.json").read_text()).items())
def test_model_file_gives_its_recorded_risks_before_and_after_a_round_trip(name, expected_risks):
    bundle = read_model(MODELS / name)
    assert bundle.predict_encoded_risk(ROWS) == pytest.approx(expected_risks, abs=1e-6)
    rewritten = deserialize_model(serialize_model(bundle), name)
    assert rewritten.predict_encoded_risk(ROWS) == pytest.approx(expected_risks, abs=1e-6)


def test_rewritten_model_file_names_classes_by_the_same_type_ids():
    path = MODELS / "hot_deck.auto.strokelab"
    expected_ids = list_type_ids(path.read_bytes())
    assert "stroke_core.methods.classifiers.blend.Blend" in expected_ids
    assert list_type_ids(serialize_model(read_model(path))) == expected_ids


def test_full_workspace_keeps_its_cohort_results_and_splits(full_workspace):
    run = full_workspace.run(EXPECTED["run_id"])
    cohort = run.load_cohort()
    assert (cohort.y.sum(), cohort.is_censored.sum()) == (EXPECTED["event_count"], EXPECTED["censored_count"])
    assert cohort.event_rate == pytest.approx(EXPECTED["event_rate"])
    assert len(set(cohort.subject_id_hashes)) == 200
    assert leaderboard(run)["auc"][0] == pytest.approx(EXPECTED["auc"])
    assert list(run.load_splits()[0].test[:10]) == EXPECTED["first_test_rows"]
    assert [summary.status.state for summary in full_workspace.summarize_runs()] == ["interrupted", "finished"]


def test_full_workspace_keeps_its_models(full_workspace):
    rows, bundle = ROWS[:, :6], open_model(full_workspace, EXPECTED["run_id"])
    risks = bundle.predict_encoded_risk(rows)
    assert risks == pytest.approx(EXPECTED["run_risks"])
    # Release 0.1.0 clipped the logit at 1e-6 when it centred an interval, where it is now shrunk by 1e-4.
    np.testing.assert_allclose(bundle.predict_interval(rows, risks), EXPECTED["run_interval"], atol=5e-4)
    for name, expected_risks in EXPECTED["saved_model_risks"].items():
        assert find_model(full_workspace, name).predict_encoded_risk(rows) == pytest.approx(expected_risks)
    assert open_model(full_workspace, read_model_choice(full_workspace)).label == "Published model"


def test_full_workspace_keeps_its_explanations(full_workspace):
    explanations = PipelineExplanations(full_workspace.run(EXPECTED["run_id"]))
    for method in ("shap", "lime", "anchors", "eli5", "qlattice"):
        stored = explanations.read_stored(method)
        assert stored.model is not None
        assert stored.patients.keys() == explanations.overview.examples.keys()
    expected_importances = {name: abs(value) for name, value in EXPECTED["shap_high_risk_contributions"].items()}
    assert explanations.read_stored("shap").patients["high"].importances == expected_importances


def test_interrupted_run_resumes_to_the_results_that_format_1_gave(full_workspace):
    run = full_workspace.run(EXPECTED["interrupted_run_id"])
    train_in_process(run, InProcessExecutor())
    assert run.get_status().state == "finished"
    assert leaderboard(run).set_index("id")["auc"].to_dict() == pytest.approx(EXPECTED["resumed_auc"])
