import ast
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import plotly.graph_objects as go
import pytest
from sklearn.metrics import roc_auc_score

import stroke_core as strokelab
from stroke_core.api.outputs import write_output
from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.errors import InputError
from tests.training.helpers import InProcessExecutor, train_run_in_process

COHORT = simulate_cohort(400)
LOGISTIC = "none.pmm.none.logistic"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """In a workspace other than the default one."""
    workspace = strokelab.Workspace(tmp_path_factory.mktemp("api"))
    return train_run_in_process(workspace, COHORT, strokelab.Study(classifiers=("logistic", "decision_tree")))


def test_editors_see_every_public_name():
    tree = ast.parse(Path(strokelab.__file__).read_text("utf-8"))
    declared = {node.asname for node in ast.walk(tree) if isinstance(node, ast.alias) and node.asname}
    assert declared == set(dir(strokelab)) == {getattr(strokelab, name).__name__ for name in strokelab.__all__}


def test_help_imports_no_numerical_library():
    script = "import sys; from stroke_core.cli import build_cli; build_cli(); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert {"numpy", "pandas", "sklearn", "streamlit"}.isdisjoint(modules)


def test_progress_callback_rises_to_one(workspace, monkeypatch):
    monkeypatch.setattr(InProcessExecutor, "close", lambda self: None, raising=False)
    monkeypatch.setattr("stroke_core.api.training.open_executor", lambda *arguments, **options: InProcessExecutor())
    fractions = []
    strokelab.run_study(COHORT, strokelab.Study(), progress=fractions.append)
    assert fractions == sorted(fractions)
    assert fractions[0] < fractions[-1] == 1


def test_tables_agree_with_the_predictions(run):
    predictions, board = strokelab.get_predictions(run), strokelab.leaderboard(run)
    aucs = [roc_auc_score(COHORT.y[predictions["row"]], predictions[pipeline_id]) for pipeline_id in board["id"]]
    comparison = strokelab.compare_pipelines(run).set_index("against")
    assert list(board["auc"]) == pytest.approx(aucs)
    assert strokelab.get_metrics(run).loc["auc", "value"] == pytest.approx(aucs[0])
    assert comparison.loc[board["id"][1], "difference"] == pytest.approx(aucs[0] - aucs[1], abs=0.01)
    assert (comparison["low"] <= comparison["high"]).all()
    assert "age" in comparison.index


@pytest.mark.parametrize(
    "kind", ["roc", "calibration", "net_benefit", "precision_recall", "distribution", "thresholds", "ranking"]
)
def test_every_plot_is_a_plotly_figure(run, kind):
    figure = strokelab.plot_performance(run, kind)
    assert isinstance(figure, go.Figure)
    assert figure.data


def test_predict_risk_keeps_the_index_and_dtypes(run):
    patients = COHORT.frame.iloc[[7, 3, 5]]
    scored = strokelab.predict_risk(run, patients)
    assert scored[patients.columns].equals(patients)
    np.testing.assert_allclose(scored["risk"], run.model().risk(patients), atol=1e-6)


def test_exported_imported_and_published_models_give_equal_risks(run, workspace, tmp_path):
    patients = COHORT.frame.head()
    strokelab.export_model(run, tmp_path / "model.strokelab", name="Ward", interval=False)
    imported = strokelab.load_model(strokelab.import_model(tmp_path / "model.strokelab"))
    published_key = strokelab.publish_model(run, "Everyone's")
    published = strokelab.load_model(published_key, workspace=strokelab.Workspace(run.database.directory))
    assert (imported.label, published.label) == ("Ward", "Everyone's")
    for model in (imported, published):
        assert strokelab.predict_risk(model, patients)["risk"].equals(strokelab.predict_risk(run, patients)["risk"])


def test_validation_finds_the_training_cohort_in_the_runs_workspace(run):
    with pytest.raises(InputError, match="training data"):
        strokelab.validate_model(run, COHORT)
    external = simulate_cohort(500, seed=1)
    report = strokelab.validate_model(run, external)
    expected = roc_auc_score(external.y, run.model().predict_encoded_risk(external.X))
    assert report.metrics.loc["auc", "value"] == pytest.approx(expected)
    assert report.plot("roc").data


def test_reprs_are_short_and_hold_no_rows(run):
    objects = [
        COHORT,
        run,
        run.study,
        run.best(),
        run.model(),
        strokelab.Mapping(outcome="stroke"),
        strokelab.Workspace(),
        strokelab.load_model(run),
        strokelab.load_model("framingham-2017"),
        strokelab.explain_model(run, "eli5", row=0, pipeline_id=LOGISTIC),
        strokelab.validate_model(run, simulate_cohort(500, seed=1)),
    ]
    texts = {type(each).__name__: repr(each) for each in objects}
    assert [name for name, text in texts.items() if len(text) > 200 or " at 0x" in text] == []


@pytest.mark.parametrize(
    ("call", "parameter"),
    [
        (lambda run: strokelab.Study(seed=-1), "seed"),
        (lambda run: strokelab.Study(validation={"folds": 1}), "validation.folds"),
        (lambda run: strokelab.Mapping(horizon=0), "horizon"),
        (lambda run: strokelab.run_study(COHORT.frame), "cohort"),
        (lambda run: strokelab.run_study(COHORT, {"seed": 1}), "study"),
        (lambda run: strokelab.run_study(COHORT, "quick", "directory"), "workspace"),
        (lambda run: strokelab.leaderboard(run.id), "run"),
        (lambda run: strokelab.leaderboard(run, 5), "threshold"),
        (lambda run: strokelab.get_metrics(run, threshold="5%"), "threshold"),
        (lambda run: strokelab.plot_performance(run, "pie"), "kind"),
        (lambda run: strokelab.explain_model(run, "magic"), "method"),
        (lambda run: strokelab.explain_model(run, row=0.5), "row"),
        (lambda run: strokelab.load_model(3), "model"),
        (lambda run: strokelab.predict_risk(run, [[70, 1]]), "patients"),
        (lambda run: strokelab.validate_model(run, "other.csv"), "cohort"),
        (lambda run: strokelab.write_report(run, "absent/report.html"), "path"),
        (lambda run: strokelab.import_model("absent.strokelab"), "path"),
    ],
)
def test_invalid_argument_error_names_the_parameter(run, call, parameter, monkeypatch):
    monkeypatch.setattr(InProcessExecutor, "close", lambda self: None, raising=False)
    monkeypatch.setattr("stroke_core.api.training.open_executor", lambda *arguments, **options: InProcessExecutor())
    with pytest.raises(InputError) as raised:
        call(run)
    assert raised.value.parameter == parameter


def test_failed_write_preserves_the_earlier_file(tmp_path, monkeypatch):
    def fail_with_full_disk(descriptor):
        raise OSError(28, "No space left on device")

    write_output(tmp_path / "model", b"first")
    monkeypatch.setattr(os, "fsync", fail_with_full_disk)
    with pytest.raises(InputError, match="No space left"):
        write_output(tmp_path / "model", b"second")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"first"]
