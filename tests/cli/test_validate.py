import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

from stroke_core.api.workspace import Workspace
from stroke_core.cli import build_cli
from stroke_core.errors import InputError
from stroke_core.evaluation.ranking import leaderboard
from stroke_core.ingestion.loading import load_cohort
from stroke_core.training.study import Study
from tests.training.helpers import train_run_in_process
from tests.ui.headless import run_page


def invoke_cli(*arguments):
    output = CliRunner().invoke(build_cli(), [str(each) for each in arguments], catch_exceptions=False).stdout
    return json.loads(output) if "--json" in arguments else output


def simulate_patients(row_count, seed, intercept):
    random = np.random.default_rng(seed)
    age, glucose = random.uniform(40, 90, row_count).round(1), random.normal(120, 25, row_count).clip(60).round(1)
    ward = random.choice(["North", "South", "East"], row_count)
    stroke = random.random(row_count) < expit(intercept + 0.06 * (age - 65) + 0.02 * (glucose - 120) + (ward == "East"))
    bmi = random.normal(27, 4, row_count).round(1)
    return pd.DataFrame({"age": age, "glucose": glucose, "bmi": bmi, "ward": ward, "stroke": stroke.astype(int)})


TRAINING, EXTERNAL = simulate_patients(700, 0, -2), simulate_patients(2500, 1, -3.2)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("validate"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STROKELAB_HOME", str(workspace.home))
        trained = train_run_in_process(workspace, load_cohort(TRAINING, name="First"), Study())
        trained.model()
        yield trained


@pytest.fixture
def validate(run, tmp_path):
    def validate(frame, *options, model=run.id):
        frame.to_csv(tmp_path / "other.csv", index=False)
        return invoke_cli("validate", model, tmp_path / "other.csv", *options)

    return validate


def test_training_subjects_are_excluded_and_the_rest_scored(run, validate):
    document = validate(pd.concat([TRAINING[:300], EXTERNAL]), "--json")
    risk = run.model().model.risk(EXTERNAL)
    assert (document["shared_people"], document["rows"]) == (300, 2500)
    assert document["auc"] == pytest.approx(roc_auc_score(EXTERNAL["stroke"], risk))
    assert (document["mean_risk"], document["observed_risk"]) == pytest.approx((risk.mean(), EXTERNAL["stroke"].mean()))
    assert "overestimates the risk" in validate(EXTERNAL)


def test_mapped_names_units_and_levels_give_equal_metrics(validate):
    other = pd.DataFrame(
        {
            "months": EXTERNAL["age"] * 12,
            "Glucose (mmol/L)": EXTERNAL["glucose"] / 18.016,
            "Body mass index": EXTERNAL["bmi"],
            "WARD": EXTERNAL["ward"].replace({"East": "Orient", "North": "north"}),
            "stroke": EXTERNAL["stroke"],
        }
    )
    options = ("--column", "age=months", "--unit", f"age={1 / 12}", "--level", "ward:Orient=East", "--json")
    assert validate(other, *options)["brier"] == pytest.approx(validate(EXTERNAL, "--json")["brier"])
    notes = " ".join(validate(other, "--column", "age=months", "--json")["notes"])
    assert "Check the unit" in notes
    assert "no level for Orient" in notes


def test_recalibration_fits_new_cohort_and_preserves_original_model(validate):
    first = validate(EXTERNAL, "--recalibrate", "Local", "--json")
    local = validate(EXTERNAL, "--json", model=first["recalibrated"])
    assert (local["mean_risk"], local["calibration_slope"]) == pytest.approx((local["observed_risk"], 1), rel=0.02)
    assert "recalibrated on other.csv" in local["notes"][0]
    assert validate(EXTERNAL, "--json")["mean_risk"] == first["mean_risk"]


def test_imported_model_reports_unknown_overlap(run, validate, tmp_path):
    invoke_cli("export", run.id, "-o", tmp_path / "model.strokelab", "--no-interval")
    document = validate(TRAINING, "--json", model=tmp_path / "model.strokelab")
    assert document["shared_people"] is None
    assert "can't be checked" in document["notes"][0]


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (TRAINING.sample(frac=0.9, random_state=0), (), "were in the model's training data"),
        (EXTERNAL[["age", "stroke"]], (), "no value for 3 of the model's 4"),
        (EXTERNAL[:60], (), "a validation needs at least 10"),
        (EXTERNAL, ("--column", "height=bmi"), "no input 'height'"),
        (EXTERNAL, ("--column", "age=ward"), "one holds numbers"),
        (EXTERNAL, ("--unit", "glucose=pints"), "mmol/L"),
        (EXTERNAL, ("--level", "ward:East=West"), "no level 'West'"),
        (EXTERNAL, ("--unit", "glucose"), "joined by '='"),
    ],
)
def test_invalid_input_error_names_the_cause(validate, frame, options, message):
    with pytest.raises(InputError, match=message):
        validate(frame, *options)


def test_score_requires_inputs_and_excludes_ineligible_rows(validate):
    frame = EXTERNAL.assign(sex=np.resize(["F", "M"], 2500))
    with pytest.raises(InputError, match="systolic_bp"):
        validate(frame, model="framingham-2017")
    document = validate(frame, "--allow-absent", "--json", model="framingham-2017")
    assert document["rows"] == frame["age"].between(55, 85, "left").sum()
    assert "its calibration cannot" in " ".join(document["notes"])
    assert "calibration cannot be assessed" in document["summary"]


def test_page_validates_remaps_and_recalibrates(run):
    cohort_id = Workspace().add_cohort(load_cohort(pd.concat([TRAINING[:40], EXTERNAL]), name="Second"))
    page = run_page("validate", model=run.id, cohort=cohort_id)
    assert page.info[0].value.startswith("40 participants")
    page.button[-1].click().run()
    assert "Recalibrated to Second" in page.success[0].value
    next(box for box in page.selectbox if box.value == "bmi").select_index(0).run()
    assert "no value for 1 of the model" in page.warning[0].value


def test_exported_study_file_reproduces_results_in_new_workspace(run, tmp_path, monkeypatch):
    TRAINING.to_csv(tmp_path / "cohort.csv", index=False)
    settings = (
        "--classifiers",
        "decision_tree",
        "--resamplers",
        "smote",
        "--folds",
        3,
        "--seed",
        7,
        "--exclude",
        "bmi",
    )
    monkeypatch.setenv("STROKELAB_HOME", str(tmp_path / "first"))
    first = invoke_cli("run", "--data", tmp_path / "cohort.csv", *settings, "--json")
    invoke_cli("report", first["run"], "-o", tmp_path / "report.html", "--study", tmp_path / "study.toml")
    assert f"{leaderboard(Workspace().run(first['run']))['auc'][0]:.3f}" in (tmp_path / "report.html").read_text(
        "utf-8"
    )
    monkeypatch.setenv("STROKELAB_HOME", str(tmp_path / "second"))
    second = invoke_cli("run", tmp_path / "study.toml", "--data", tmp_path / "cohort.csv", "--json")
    assert second["fits"] == first["fits"] > 0
    assert (second["results"], second["yardsticks"]) == (first["results"], first["yardsticks"])


def test_kaggle_file_is_detected_as_subset_of_train_2v(real_data, workspace):
    cohort = load_cohort(real_data / "kaggle" / "healthcare-dataset-stroke-data.csv")
    run = train_run_in_process(workspace, cohort, Study())
    document = invoke_cli("validate", run.id, real_data / "kaggle" / "train_2v.csv", "--json")
    assert (document["shared_people"], document["rows"], document["events"]) == (5110, 38290, 534)
    assert document["mean_risk"] > 2.5 * document["observed_risk"]


def test_later_visits_are_excluded_for_any_identifier_dtype(workspace, tmp_path):
    first = TRAINING.assign(patient_id=[f"{number:06}" for number in range(700)])
    later = TRAINING[:300].assign(age=TRAINING["age"] + 3, bmi=TRAINING["bmi"] + 0.5, glucose=EXTERNAL["glucose"])
    pd.concat([later, EXTERNAL]).assign(patient_id=np.r_[0:300, 1000:3500] * 1.0).to_parquet(tmp_path / "b.parquet")
    EXTERNAL.assign(patient_id=range(2500)).to_csv(tmp_path / "strangers.csv", index=False)
    run = train_run_in_process(workspace, load_cohort(first), Study())
    assert invoke_cli("validate", run.id, tmp_path / "b.parquet", "--json")["shared_people"] == 300
    assert invoke_cli("validate", run.id, tmp_path / "strangers.csv", "--json")["shared_people"] == 0


def test_page_links_to_upload_without_second_cohort(workspace):
    page = run_page("validate")
    assert not page.exception
    assert "Upload that second cohort first" in page.markdown[-1].value
