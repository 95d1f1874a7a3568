import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from stroke_core import predict_risk
from stroke_core.cli import build_cli
from stroke_core.clinic.assessment import assess_patient
from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.errors import InputError
from stroke_core.jobs.model_job import ensure_model_bundle
from stroke_core.methods.registry import REGISTRY
from stroke_core.training.study import Study
from tests.training.helpers import add_follow_up, train_run_in_process

COHORT = simulate_cohort(300)
SMALL_BUDGETS = {"n_estimators": 10, "iterations": 10, "epochs": 2}
# Scores exported files where nothing has been fitted, and notes any object that pickle is asked to rebuild.
SUBPROCESS_SCRIPT = """
import json, sys
import catboost, lightgbm, skops.io, xgboost  # importing these unpickles objects of their own
from pathlib import Path
from stroke_core import predict_risk
from stroke_core.persistence.model_files import read_model
unpickled = []
sys.addaudithook(lambda event, details: event == "pickle.find_class" and unpickled.append(details))
models = {path.stem: read_model(path) for path in Path(sys.argv[1]).iterdir()}
risks = {key: predict_risk(model, sys.argv[2])["risk"].tolist() for key, model in models.items()}
print(json.dumps({"risks": risks, "unpickled": unpickled, "tensorflow": "tensorflow" in sys.modules}))
"""


def invoke_cli(*arguments):
    return CliRunner().invoke(build_cli(), list(map(str, arguments)), catch_exceptions=False)


def run_predict(*arguments):
    return pd.read_csv(io.StringIO(invoke_cli("predict", *arguments).stdout))


@pytest.fixture
def patients(tmp_path):
    COHORT.frame.head(25).to_csv(tmp_path / "patients.csv", index=False)
    return tmp_path / "patients.csv"


@pytest.fixture
def run(workspace):
    return train_run_in_process(workspace, COHORT, Study())


def standardize_values(values):
    return (values - values.mean()) / values.std()


def contains_training_rows(path):
    """Whether any array in a model file has a column that lines up with a measurement of the cohort's people."""
    inner = zipfile.ZipFile(io.BytesIO(zipfile.ZipFile(path).read("fitted.skops")))
    noise, is_censored = COHORT.frame["noise"].to_numpy(), add_follow_up(COHORT).is_censored
    for name in (name for name in inner.namelist() if name.endswith(".npy")):
        array = np.load(io.BytesIO(inner.read(name)))
        if array.ndim == 2 and array.dtype.kind == "f" and len(array) > 20:
            for training_values in (noise, standardize_values(noise), standardize_values(noise[~is_censored])):
                if (np.abs(array[:, -1, None] - training_values).min(axis=1) < 1e-5).mean() > 0.5:
                    return True
    return False


def test_form_list_command_and_exported_file_agree_for_every_classifier(workspace, patients, tmp_path):
    classifiers = REGISTRY["classifiers"]
    settings = {
        key: {name: SMALL_BUDGETS[name] for name in SMALL_BUDGETS.keys() & method.defaults}
        for key, method in classifiers.items()
    }
    study = Study(classifiers=tuple(classifiers), settings={"classifiers": settings}, device="cpu")
    run = train_run_in_process(
        workspace, add_follow_up(COHORT), study.changed(validation={"scheme": "hold_out", "inner_folds": 2})
    )
    (exports := tmp_path / "exports").mkdir()
    expected = {}
    for key, pipeline in zip(classifiers, study.pipelines, strict=True):
        bundle = ensure_model_bundle(run, pipeline.id)
        expected[key] = [assess_patient(bundle, np.append(row, 0)).risk for row in COHORT.X[:25]]
        np.testing.assert_allclose(predict_risk(bundle, patients)["risk"], expected[key], atol=1e-6, err_msg=key)
        from_command = run_predict(run.id, patients, "--pipeline", pipeline.id)["risk"]
        np.testing.assert_allclose(from_command, expected[key], atol=1e-6, err_msg=key)

        export = ("export", run.id, "--pipeline", pipeline.id, "--no-interval", "-o", exports / f"{key}.strokelab")
        if bundle.card.keeps_rows:
            with pytest.raises(InputError, match="real patients' data"):
                invoke_cli(*export)
            assert not export[-1].exists()
        invoke_cli(*export, *["--with-patient-rows"] * bundle.card.keeps_rows)
        assert contains_training_rows(export[-1]) == bundle.card.keeps_rows, key

    fresh = subprocess.run(
        [sys.executable, "-c", SUBPROCESS_SCRIPT, exports, patients], capture_output=True, check=True
    )
    report = json.loads(fresh.stdout)
    for key in classifiers:
        np.testing.assert_allclose(report["risks"][key], expected[key], atol=1e-6, err_msg=key)
    assert (report["unpickled"], report["tensorflow"]) == ([], False)


def test_only_knn_imputer_stores_training_rows(workspace):
    run = train_run_in_process(workspace, COHORT, Study(imputers=tuple(REGISTRY["imputers"])))
    bundles = [ensure_model_bundle(run, result.id) for result in run.results()]
    assert [bundle.model.pipeline.imputer for bundle in bundles if bundle.card.keeps_rows] == ["knn"]


def test_predict_skips_interval_and_export_adds_it(run, patients, tmp_path, monkeypatch):
    monkeypatch.setattr("stroke_core.api.models._INTERVAL_SECONDS", 0.05)
    before = run_predict(run.id, patients)
    assert "risk_low" not in before
    invoke_cli("export", run.id, "-o", tmp_path / "model.strokelab", "--name", "Ward model")
    after = run_predict(tmp_path / "model.strokelab", patients)
    assert after["risk"].equals(before["risk"])
    assert ((after["risk_low"] < after["risk"]) & (after["risk"] < after["risk_high"])).all()


def test_predict_reports_invalid_rows_and_escapes_formulas(workspace, tmp_path):
    header = "name,age,sex,atrial_fibrillation,heart_failure,hypertension,diabetes,vascular_disease,prior_stroke"
    (tmp_path / "list.csv").write_text(f"{header}\n=1+1,78,F,1,0,1,1,0,0\nB,78,F,0,0,1,1,0,0\n")
    result = invoke_cli("predict", "cha2ds2-vasc", tmp_path / "list.csv")
    table = pd.read_csv(io.StringIO(result.stdout))
    assert (result.exit_code, table["name"][0], table["points"][0]) == (0, "'=1+1", 5)
    assert table["risk"].tolist() == pytest.approx([0.072, np.nan], nan_ok=True)
    assert "1 of 2 rows" in result.stderr


def test_invalid_model_or_path_error_names_the_cause(workspace, patients, tmp_path):
    for arguments, cause in (
        (("predict", "framingham", patients), "framingham-2017"),
        (("predict", patients, patients), "not a whole StrokeLab model"),
        (("predict", "chs-2002", patients, "--pipeline", "x"), "Only a run has pipelines"),
        (("export", "demo", "-o", tmp_path / "absent" / "model"), "directory that exists"),
    ):
        with pytest.raises(InputError, match=cause):
            invoke_cli(*arguments)
