import numpy as np
import pandas as pd
import patsy
import pytest
import statsmodels.api as sm
from sklearn import metrics as reference

from stroke_core.cohort.schema import Column
from stroke_core.evaluation import curves, metrics
from stroke_core.evaluation.logistic import compute_bounded_logit
from stroke_core.evaluation.predictions import build_test_set_predictions
from stroke_core.evaluation.subgroups import SampleSize, assign_subgroups, compute_subgroup_metrics
from stroke_core.evaluation.thresholds import estimate_threshold_metrics


def test_roc_and_precision_recall_match_scikit_learn(plain):
    x, y, _ = reference.roc_curve(plain.y, plain.risk, drop_intermediate=False)
    assert curves.compute_roc_with_band(plain)[["x", "y"]].to_numpy() == pytest.approx(np.column_stack([x, y]))
    curve = curves.compute_precision_recall_curve(plain)
    assert np.diff(curve["x"], prepend=0) @ curve["y"] == pytest.approx(
        reference.average_precision_score(plain.y, plain.risk)
    )


@pytest.mark.parametrize("derive", [curves.compute_roc_with_band, curves.compute_mean_roc])
def test_a_thinned_roc_curve_keeps_its_area_inside_its_band(clustered, derive):
    curve = derive(clustered)
    low, area, high = (np.trapezoid(curve[name], curve["x"]) for name in ("low", "y", "high"))
    assert low < area < high
    assert area == pytest.approx(metrics.compute_auc(clustered), abs=0.004)


def test_decision_curve_matches_values_from_dcurves(plain):
    expected = np.array(
        [[0.1502924, 0.15087719], [0.10395913, 0.07279693], [0.04851852, -0.07555556], [0.01757576, -0.46666667]]
    )  # dcurves 1.1.7
    actual = curves.compute_decision_curve(plain, np.array([0.05, 0.13, 0.25, 0.45]))
    assert actual[["y", "everyone"]].to_numpy() == pytest.approx(expected, abs=1e-7)


def test_bootstrap_band_matches_interval_when_subjects_are_grouped():
    random = np.random.default_rng(0)
    risk = random.beta(1, 6, 20_000)
    predictions = build_test_set_predictions(random.random(20_000) < risk, risk)
    band = curves.compute_decision_curve(predictions, np.array([0.1, 0.2])).iloc[1]
    _, low, high = estimate_threshold_metrics(predictions, 0.2)["net_benefit"]
    assert band["high"] - band["low"] == pytest.approx(high - low, rel=0.15)


def test_calibration_curve_matches_a_natural_spline_in_statsmodels(plain):
    curve, knots = curves.compute_calibration_curve(plain), curves.select_calibration_knots(plain)
    x = compute_bounded_logit(np.r_[plain.risk, curve["x"]])
    basis = np.asarray(patsy.cr(x, knots=knots[1:-1], lower_bound=knots[0], upper_bound=knots[-1]))
    fitted = sm.GLM(plain.y, basis[: len(plain.y)], sm.families.Binomial()).fit(cov_type="HC0")
    expected = fitted.get_prediction(basis[len(plain.y) :]).summary_frame()[["mean", "mean_ci_lower", "mean_ci_upper"]]
    assert curve[["y", "low", "high"]].to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-5)


def test_risk_distribution_sums_to_one(clustered):
    assert curves.compute_risk_distribution(clustered)[["cases", "controls"]].sum().tolist() == pytest.approx([1, 1])


def test_subgroups_are_scored_separately_and_small_ones_are_undefined(plain):
    age = pd.Series(np.r_[np.linspace(65, 74.9, 800), np.full(88, 75.0), np.full(12, np.nan)])
    table = compute_subgroup_metrics(
        plain, assign_subgroups(age, Column(name="a", label="Age", concept="age")), 0.2, plain.row
    )
    assert table[["group", "subject_count", "size"]].to_numpy().tolist() == [
        ["Under 75", 800, SampleSize.ADEQUATE],
        ["75 and over", 88, SampleSize.IMPRECISE],
        ["Not recorded", 12, SampleSize.TOO_SMALL],
    ]
    assert table["auc"][0].value == pytest.approx(reference.roc_auc_score(plain.y[:800], plain.risk[:800]))
    assert np.isnan(table["auc"][2].value)


def test_rare_levels_are_pooled_without_dropping_rows():
    levels = tuple(f"Site {number}" for number in range(30))
    values = pd.Series(pd.Categorical([*levels, None], levels))
    counts = assign_subgroups(values, Column(name="s", label="Site", kind="category", levels=levels)).value_counts()
    assert (counts["All other levels"], counts["Not recorded"], counts.sum()) == (19, 1, 31)
