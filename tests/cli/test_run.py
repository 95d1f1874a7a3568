import json
import subprocess
import sys

import numpy as np
import pytest

import stroke_core as strokelab
from stroke_core.cohort.simulation import simulate_cohort

RESULT_KEYS = {
    *("id", "selector", "imputer", "resampler", "classifier", "auc", "auc_low", "auc_high", "calibration_slope"),
    *("mean_risk", "brier", "threshold", "accuracy", "sensitivity", "specificity"),
}


def run_command(*arguments):
    program = [sys.executable, "-c", "from stroke_core.cli import main; main()"]
    return subprocess.run([*program, *map(str, arguments)], capture_output=True, text=True, check=False)


@pytest.fixture
def cohort_file(tmp_path):
    cohort = simulate_cohort(400)
    cohort.frame.assign(stroke=cohort.y).to_csv(tmp_path / "cohort.csv", index=False)
    return tmp_path / "cohort.csv"


def test_methods_lists_every_family():
    listing = json.loads(run_command("methods", "--json").stdout)
    assert set(listing) == {"selectors", "imputers", "resamplers", "classifiers", "tuners", "presets", "scores"}
    assert all({"key", "label"} <= set(entry) for entries in listing.values() for entry in entries)


def test_command_and_python_give_equal_predictions(workspace, cohort_file, tmp_path):
    options = ["--classifiers", "logistic,decision_tree", "--resamplers", "smote", "--seed", 7, "--audit", "--json"]
    document = json.loads(run_command("run", "--data", cohort_file, *options).stdout)
    assert all(
        set(result) >= RESULT_KEYS and {"auc", "accuracy"} <= set(result["leaky"]) for result in document["results"]
    )
    assert document["fits"] > 0
    by_command = workspace.run(document["run"])

    study = strokelab.Study(classifiers=("logistic", "decision_tree"), resamplers=("smote",), seed=7)
    by_python = strokelab.run_study(strokelab.load_cohort(cohort_file), study, strokelab.Workspace(tmp_path / "other"))

    assert list(strokelab.leaderboard(by_python)["auc"]) == [result["auc"] for result in document["results"]]
    np.testing.assert_array_equal(by_python.best().predictions.risk, by_command.best().predictions.risk)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--classifiers", "magic"], "magic"),
        (["--folds", "1"], "folds"),
        (["--data", "absent.csv"], "absent.csv"),
        (["absent.toml"], "neither a study file nor a preset"),
    ],
)
def test_bad_input_exits_2_with_a_message(workspace, arguments, message):
    process = run_command("run", *arguments)
    assert (process.returncode, process.stdout) == (2, "")
    assert message in process.stderr
    assert "Traceback" not in process.stderr


def test_kaggle_needs_no_option(workspace, real_data):
    process = run_command("run", "--data", real_data / "kaggle/healthcare-dataset-stroke-data.csv", "--json")
    document = json.loads(process.stdout)
    best = document["results"][0]
    assert 0.825 <= best["auc"] <= 0.85
    assert best["mean_risk"] == pytest.approx(0.049, abs=0.005)
    assert best["sensitivity"] > 0.7
    assert "id" not in workspace.run(document["run"]).load_cohort().frame


def test_spinner_goes_to_stderr_and_result_to_stdout(cohort_file, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    process = run_command("inspect", cohort_file, "--json")
    assert "Reading" in process.stderr
    assert json.loads(process.stdout)["rows"] == 400
