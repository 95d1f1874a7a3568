from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.cohort.target import Target
from stroke_core.errors import InputError
from stroke_core.methods.pooling import AveragedClassifier
from stroke_core.persistence.estimator_files import deserialize_estimators, serialize_estimators
from stroke_core.training import fitting, steps
from stroke_core.training.cross_validation import check_study
from stroke_core.training.final_model import fit_model
from stroke_core.training.study import Study
from tests.training.helpers import validate_pipelines
from tests.training.test_leakage import create_noise_cohort

SETTINGS = {"imputers": {"pmm": {"imputations": 3}}, "classifiers": {"xgboost": {"n_estimators": 4}}}


@pytest.fixture(scope="module")
def cohort():
    cohort, rng = simulate_cohort(500), np.random.default_rng(0)
    event_type = np.where(cohort.y == 1, 1, 2 * (rng.random(500) < 0.2))
    return replace(
        cohort,
        frame=cohort.frame.assign(age=cohort.frame["age"].mask(rng.random(500) < 0.3)),
        outcome=cohort.outcome.model_copy(update={"horizon_years": 10}),
        target=Target(event_type, np.where(event_type, rng.uniform(0, 10, 500), 12)),
    )


def fit_with_members(monkeypatch, cohort, **changes):
    """Return the final model, and its classifier's fit to each imputation."""
    members, combine_estimators = [], fitting.combine_estimators

    def record_members(method, estimators):
        members[:] = estimators
        return combine_estimators(method, estimators)

    monkeypatch.setattr(fitting, "combine_estimators", record_members)
    study = Study(settings=SETTINGS, calibrate=False, **changes)
    return fit_model(cohort, study, study.pipelines[0]), members


def compute_linear_predictor(classifier, X):
    if hasattr(classifier, "times_"):
        return classifier._predict_log_hazards(X) - classifier._predict_log_hazards(X[:1])
    probability = classifier.predict_proba(X).astype(float)
    return np.log(probability[:, 1] / probability[:, 0])


@pytest.mark.parametrize("key", ["logistic", "spline_logistic", "cox", "spline_cox", "fine_gray"])
def test_regression_predicts_from_pooled_coefficients(monkeypatch, cohort, key):
    model, members = fit_with_members(monkeypatch, cohort, classifiers=[key])
    X = model.preprocessor.transform(cohort.X)
    predictors = [compute_linear_predictor(member, X) for member in members]
    assert len(members) == 3
    assert not np.allclose(predictors[0], predictors[1], atol=1e-2)
    assert type(model.classifier) is type(members[0])
    assert compute_linear_predictor(model.classifier, X) == pytest.approx(np.mean(predictors, axis=0), abs=1e-4)


def test_other_classifiers_average_predictions_and_survive_serialization(monkeypatch, cohort):
    model, members = fit_with_members(monkeypatch, cohort, classifiers=["xgboost"], resamplers=["smote"])
    X = model.preprocessor.transform(cohort.X)
    _, classifier = deserialize_estimators(serialize_estimators((model.preprocessor, model.classifier)), "model")
    assert isinstance(classifier, AveragedClassifier)
    assert classifier.predict_proba(X) == pytest.approx(np.mean([each.predict_proba(X) for each in members], axis=0))


def test_multiple_imputation_supports_tuning_and_audit(cohort):
    study = Study(
        classifiers=["xgboost"],
        tuner="grid",
        grids={"xgboost": {"n_estimators": [2, 4]}},
        settings=SETTINGS,
        audit=True,
        validation={"folds": 2, "inner_folds": 2},
    )
    (result,) = validate_pipelines(cohort, study).values()
    assert (result.failure, result.leaky_failure) == ("", "")
    assert roc_auc_score(result.predictions.y, result.predictions.risk) > 0.55


def test_too_many_imputations_for_memory_are_refused(monkeypatch, cohort):
    monkeypatch.setattr(steps, "_MAX_IMPUTED_CELLS", 100)
    with pytest.raises(InputError, match="3 imputations of 500 rows"):
        fit_with_members(monkeypatch, cohort)


def test_noise_with_heavy_missingness_has_chance_auc():
    cohort = create_noise_cohort(2_000, 12, seed=0)
    cohort = replace(cohort, frame=cohort.frame.mask(np.random.default_rng(1).random(cohort.frame.shape) < 0.6))
    for result in validate_pipelines(cohort, Study(classifiers=["logistic", "naive_bayes"])).values():
        assert roc_auc_score(result.predictions.y, result.predictions.risk) == pytest.approx(0.5, abs=0.05)


def test_forced_predictors_survive_selection_and_the_missing_value_limit(cohort):
    study = Study(
        selectors=["pearson"],
        force=["AGE", "region"],
        screening={"most_missing": 0.2},
        settings={"selectors": {"pearson": {"top": 1}}},
    )
    (result,) = validate_pipelines(cohort, study).values()
    assert all({"age", "region"} <= set(split.kept) and len(split.kept) <= 3 for split in result.splits)
    (unforced,) = validate_pipelines(cohort, study.changed(force=[])).values()
    assert not any({"age", "region"} & set(split.kept) for split in unforced.splits)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"force": ["height"]}, "'height' is not a predictor"),
        ({"force": ["age"], "screening": {"drop": ["age"]}}, "both"),
    ],
)
def test_invalid_forced_predictor_is_refused(cohort, changes, message):
    with pytest.raises(InputError, match=message):
        check_study(cohort, Study(**changes))
