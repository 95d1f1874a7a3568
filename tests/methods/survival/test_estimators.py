import inspect

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from stroke_core.evaluation.curves import compute_decision_curve
from stroke_core.evaluation.incidence import IncidencePredictions
from stroke_core.evaluation.predictions import build_test_set_predictions
from stroke_core.methods.declaration import Context
from stroke_core.methods.registry import REGISTRY
from stroke_core.methods.survival.linear import CauseSpecificCox, FineGray
from stroke_core.survival.censoring import fit_censoring_model
from stroke_core.survival.nonparametric import estimate_cumulative_incidence
from tests.survival.simulation import create_tied_sample, simulate_sample

SAMPLE = simulate_sample(3000)
METHODS = [method for method in REGISTRY["classifiers"].values() if method.uses_follow_up]


def score_risks(event_type, duration, times, risk):
    weights = [fit_censoring_model(np.minimum(duration, t), (event_type == 0) & (duration < t)).weights for t in times]
    rows, zeros = np.arange(len(risk)), np.zeros(len(risk), dtype=int)
    arrays = (event_type, duration, np.column_stack(weights), risk)
    return IncidencePredictions(np.array(times, dtype=float), rows, zeros, zeros, rows, *arrays).metrics


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.key)
def test_estimator_contract(method):
    estimator = method.build(Context(horizon=5), **method.defaults)
    assert set(estimator.get_params()) == set(inspect.signature(type(estimator)).parameters)
    fitted = clone(estimator).fit(SAMPLE.X, pd.DataFrame(SAMPLE.y))
    X = np.vstack([SAMPLE.X[:500], [[1e6, 1, 0], [-1e6, 0, 0]]])
    curves = fitted.predict_cumulative_incidence(X, np.linspace(0, 12, 301))
    assert (curves[:, 0] == 0).all() and (np.diff(curves) >= 0).all() and (curves <= 1).all()
    np.testing.assert_allclose(fitted.predict_proba(X)[:, 1], curves[:, 125])
    assert np.abs(curves[:500, 125] - SAMPLE.compute_true_risk(5)[:500]).mean() < 0.025
    with pytest.raises(ValueError, match="within the follow-up"):
        fitted.predict_cumulative_incidence(X, [13])
    without_deaths = clone(estimator).fit(SAMPLE.X, SAMPLE.y | {"event": SAMPLE.event_type % 2})
    assert without_deaths.predict_proba(X)[:, 1].mean() > curves[:, 125].mean()


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (SAMPLE.event_type, "fields 'event' and 'duration'"),
        (SAMPLE.y | {"event": SAMPLE.event_type + 1}, "0, 1 or 2; got 3"),
        (SAMPLE.y | {"duration": -SAMPLE.duration}, "at least 0"),
        (SAMPLE.y | {"event": 0}, "must contain event 1"),
    ],
)
def test_invalid_target_is_named(y, message):
    with pytest.raises(ValueError, match=message):
        CauseSpecificCox().fit(SAMPLE.X, y)


@pytest.mark.parametrize("estimator", [CauseSpecificCox(), FineGray()])
def test_model_without_predictors_approximates_aalen_johansen_under_heavy_ties(estimator):
    sample = create_tied_sample()
    expected, _, _ = estimate_cumulative_incidence(sample.event_type, sample.duration, [2, 5])
    curve = estimator.fit(np.zeros((400, 1)), sample.y).predict_cumulative_incidence([[0]], [2, 5])[0]
    assert curve == pytest.approx(expected, rel=0.02)


def test_framingham_matches_risk_regression(real_data):
    visits = pd.read_csv(real_data / "framingham" / "frmgham2.csv").query("PERIOD == 1 and PREVSTRK == 0")
    X = visits[["AGE", "SEX", "SYSBP", "CURSMOKE", "DIABETES"]].to_numpy()
    y = {
        "event": np.where(visits["STROKE"], 1, 2 * visits["DEATH"]),
        "duration": visits["TIMESTRK"].to_numpy() / 365.25,
    }
    cox = CauseSpecificCox(penalty=0).fit(X, y)
    assert cox.coef_[0] == pytest.approx([0.0835814, -0.4081572, 0.0224091, 0.4142446, 0.9329160], abs=1e-6)
    assert cox.coef_[1] == pytest.approx([0.0789441, -0.6761420, 0.0133473, 0.3539576, 0.8026979], abs=1e-6)
    fine_gray = FineGray(penalty=0).fit(X, y)
    assert fine_gray.coef_[0] == pytest.approx([0.0626701, -0.1679314, 0.0162479, 0.3251518, 0.5285552], abs=1e-6)
    curve = cox.predict_cumulative_incidence([[60, 1, 150, 1, 0]], [5, 10, 20])[0]
    assert curve == pytest.approx([0.0279939, 0.0691085, 0.161259], abs=1e-4)
    observed, _, _ = estimate_cumulative_incidence(y["event"], y["duration"], [5, 10, 20])
    assert observed == pytest.approx([0.0100013, 0.0252604, 0.0665906], abs=1e-6)


def test_auc_and_brier_score_match_risk_regression(real_data):
    rows = pd.read_csv(real_data / "competing_risks" / "pbc_predictions.csv")
    for model, expected in pd.read_csv(real_data / "competing_risks" / "riskregression_pbc_score.csv").groupby("model"):
        risk = rows[[f"{model}_t{time}" for time in expected["times"]]].to_numpy()
        metrics = score_risks(rows["event"].to_numpy(), rows["time"].to_numpy(), expected["times"].tolist(), risk)
        np.testing.assert_allclose(metrics[["auc", "brier"]], expected[["AUC", "Brier"]], atol=1e-6)


def test_external_validation_matches_the_published_competing_risks_example(real_data):
    development, validation = (
        pd.read_csv(real_data / "competing_risks" / f"{name}.csv").rename(
            columns={"status_num": "event", "time": "duration"}
        )
        for name in ("development", "validation")
    )
    X_train, X_test = (
        pd.get_dummies(rows[["age", "size", "ncat", "hr_status"]], drop_first=True)
        for rows in (development, validation)
    )
    risk = CauseSpecificCox(penalty=0).fit(X_train, development).predict_cumulative_incidence(X_test, [5])
    metrics = score_risks(validation["event"].to_numpy(), validation["duration"].to_numpy(), [5], risk).iloc[0]
    assert metrics[["auc", "brier", "ipa", "observed_expected"]].round(2).tolist() == [0.71, 0.09, 0.06, 0.81]
    assert metrics[["auc", "brier", "ipa"]].tolist() == pytest.approx([0.71491, 0.08730, 0.05683], abs=1e-4)

    event_type, duration = validation["event"].to_numpy(), validation["duration"].to_numpy()
    weights = fit_censoring_model(np.minimum(duration, 5), (event_type == 0) & (duration < 5)).weights
    predictions = build_test_set_predictions(((event_type == 1) & (duration <= 5)).astype(int), risk[:, 0], weights)
    assert compute_decision_curve(predictions, np.array([0.2]), band=False)["y"].round(3).tolist() == [0.014]
