import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from stroke_core import InputError, Study, Workspace, explain_model, export_model, load_model, run_study, write_report
from stroke_core.api import training
from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.methods import user_estimators
from stroke_core.training.study import parse_study
from stroke_core.workspace import model_store
from tests.training.helpers import InProcessExecutor

STUDY = Study(validation={"folds": 2, "inner_folds": 2})
COHORT = simulate_cohort(400)


class WrappedLogistic(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.model_ = LogisticRegression(max_iter=2_000).fit(X, y)
        return self

    def predict_proba(self, X):
        return self.model_.predict_proba(X)


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("estimators"))


@pytest.fixture(scope="module", autouse=True)
def in_process_executor():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "open_executor", lambda *arguments, **options: InProcessExecutor())
        patch.setattr(InProcessExecutor, "close", lambda self: None, raising=False)
        yield


@pytest.fixture(scope="module")
def run(workspace):
    estimators = {"wrapped": WrappedLogistic(), "Extra trees": ExtraTreesClassifier(5, min_samples_leaf=20)}
    return run_study(COHORT, STUDY, workspace, estimators=estimators)


@pytest.fixture
def other_process(monkeypatch):
    """Forget what this process registered and fitted."""
    monkeypatch.setattr(user_estimators, "_loaders_by_token", {})
    monkeypatch.setattr(model_store, "_user_bundles", {})


def test_user_estimator_is_validated_and_calibrated_like_a_built_in(run):
    built_in, wrapped = (run.get_result(f"none.pmm.none.{key}") for key in ("logistic", "wrapped"))
    np.testing.assert_array_equal(wrapped.predictions.risk, built_in.predictions.risk)
    assert run.model(wrapped.id).calibration == run.model(built_in.id).calibration


def test_user_estimator_is_explained_and_reported(run, tmp_path):
    wrapped, built_in = (explain_model(run, pipeline_id=f"none.pmm.none.{key}") for key in ("wrapped", "logistic"))
    assert wrapped.table.iloc[0, 0] == built_in.table.iloc[0, 0]
    report = write_report(run, tmp_path / "report.html", pipeline_id="none.pmm.none.wrapped").read_text("utf-8")
    assert "WrappedLogistic()" in report


def test_model_file_opens_only_with_its_class_trusted(run, tmp_path):
    path = tmp_path / "model.strokelab"
    model = export_model(run, path, pipeline_id="none.pmm.none.wrapped", interval=False, with_patient_rows=True)
    with pytest.raises(InputError, match=r"untrusted type \(.*WrappedLogistic"):
        load_model(path)
    np.testing.assert_array_equal(
        load_model(path, trusted_types=[WrappedLogistic]).risk(COHORT.frame), model.risk(COHORT.frame)
    )


def test_study_file_needs_the_estimator_again(run, workspace, other_process):
    study = parse_study(run.study.to_toml())
    with pytest.raises(InputError, match="a study file holds no code"):
        run_study(COHORT, study, workspace)
    study = study.changed(classifiers=["wrapped"])
    assert run_study(COHORT, study, workspace, estimators={"wrapped": WrappedLogistic()}).best().label == "wrapped"


def test_other_process_fits_only_trusted_estimators(run, workspace, other_process):
    reopened = workspace.run(run.id)
    assert len(reopened.model("none.pmm.none.Extra trees").model.classifier.estimators_) == 5
    with pytest.raises(InputError, match="only the Python session"):
        load_model(reopened, "none.pmm.none.wrapped", refit=True)


@pytest.mark.parametrize(
    ("estimators", "message"),
    [
        ({"svm": LinearSVC()}, "must have fit and predict_proba"),
        ({"class": LogisticRegression}, "must be a scikit-learn classifier"),
        ({"logistic": LogisticRegression()}, "differs from every built-in"),
        ({"v1.2/final": LogisticRegression()}, "letters, digits"),
        ([LogisticRegression()], "a dictionary"),
    ],
)
def test_invalid_estimators_are_refused(workspace, estimators, message):
    with pytest.raises(InputError, match=message):
        run_study(COHORT, STUDY, workspace, estimators=estimators)
