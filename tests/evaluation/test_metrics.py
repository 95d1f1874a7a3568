from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import ndtr
from sklearn import metrics as reference
from statsmodels.stats.proportion import proportion_confint

from stroke_core.evaluation import metrics
from stroke_core.evaluation.intervals import compute_standard_error
from stroke_core.evaluation.logistic import compute_bounded_logit
from stroke_core.evaluation.predictions import build_test_set_predictions
from stroke_core.evaluation.thresholds import (
    compute_confusion_matrix,
    estimate_threshold_metrics,
    find_threshold_for_sensitivity,
)


def estimate_all_metrics(predictions):
    return metrics.estimate_risk_metrics(predictions) | estimate_threshold_metrics(predictions, 0.25)


@pytest.mark.parametrize("data", ["plain", "clustered"])
def test_values_match_scikit_learn(data, request):
    predictions = request.getfixturevalue(data)
    y, risk, weight = predictions.y, predictions.risk, predictions.weight
    flagged = risk >= 0.25
    expected = {
        "auc": (reference.roc_auc_score, y, risk),
        "average_precision": (reference.average_precision_score, y, risk),
        "brier": (reference.brier_score_loss, y, risk),
        "scaled_brier": (reference.r2_score, y, risk),
        "log_loss": (reference.log_loss, y, risk),
        "mae": (reference.mean_absolute_error, y, risk),
        "rmse": (reference.root_mean_squared_error, y, risk),
        "accuracy": (reference.accuracy_score, y, flagged),
        "balanced_accuracy": (reference.balanced_accuracy_score, y, flagged),
        "sensitivity": (reference.recall_score, y, flagged),
        "specificity": (reference.recall_score, 1 - y, ~flagged),
        "precision": (reference.precision_score, y, flagged),
        "npv": (reference.precision_score, 1 - y, ~flagged),
        "f1": (reference.f1_score, y, flagged),
        "jaccard": (reference.jaccard_score, y, flagged),
        "hamming": (reference.hamming_loss, y, flagged),
        "mcc": (reference.matthews_corrcoef, y, flagged),
        "kappa": (reference.cohen_kappa_score, y, flagged),
    }
    actual = estimate_all_metrics(predictions)
    for key, (score, truth, predicted) in expected.items():
        assert actual[key].value == pytest.approx(score(truth, predicted, sample_weight=weight)), key
    assert actual["observed_to_expected"].value == pytest.approx((weight @ y) / (weight @ risk))


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
def test_calibration_and_its_intervals_match_statsmodels(clustered):
    def fit(terms, offset=None):
        model = sm.GLM(clustered.y, terms, sm.families.Binomial(), offset=offset, var_weights=clustered.weight)
        fitted = model.fit(cov_type="cluster", cov_kwds={"groups": clustered.group, "use_correction": False})
        return (fitted.params[-1], *fitted.conf_int()[-1])

    x = compute_bounded_logit(clustered.risk)
    assert metrics.estimate_calibration_slope(clustered) == pytest.approx(fit(sm.add_constant(x)), abs=1e-6)
    assert metrics.estimate_calibration_intercept(clustered) == pytest.approx(fit(np.ones(len(x)), x), abs=1e-6)


@pytest.mark.parametrize("threshold", [0.0, 0.25, 1.0])
def test_sensitivity_has_wilsons_interval(plain, threshold):
    true_positive_count = np.sum(plain.risk[plain.y == 1] >= threshold)
    expected = proportion_confint(true_positive_count, int(plain.y.sum()), method="wilson")
    assert estimate_threshold_metrics(plain, threshold)["sensitivity"][1:] == pytest.approx(expected)


def test_auc_error_is_delongs(plain):
    wins = (np.sign(plain.risk[plain.y == 1, None] - plain.risk[plain.y == 0]) + 1) / 2
    variance = wins.mean(axis=1).var() / wins.shape[0] + wins.mean(axis=0).var() / wins.shape[1]
    assert compute_standard_error(plain, metrics.compute_auc_influence(plain)) == pytest.approx(np.sqrt(variance))


def test_every_interval_matches_a_subject_bootstrap(clustered):
    random = np.random.default_rng(0)
    draws = [
        estimate_all_metrics(clustered.take((3 * random.integers(700, size=(700, 1)) + [0, 1, 2]).ravel()))
        for _ in range(300)
    ]
    for key, estimate in estimate_all_metrics(replace(clustered, split=0 * clustered.split)).items():
        width = 2 * 1.96 * np.std([draw[key].value for draw in draws])
        assert estimate.high - estimate.low == pytest.approx(width, rel=0.13), key


def test_repeats_change_neither_intervals_nor_counts(plain):
    repeated = replace(plain.take(np.tile(plain.row, 4)), repeat=np.repeat(np.arange(4), len(plain.y)))
    once = estimate_all_metrics(plain)
    for key, estimate in estimate_all_metrics(repeated).items():
        assert estimate == pytest.approx(once[key], abs=1e-6), key
    assert compute_confusion_matrix(repeated, 0.25) == tuple(
        reference.confusion_matrix(plain.y, plain.risk >= 0.25).ravel()
    )


@pytest.mark.parametrize(("strokes", "shift"), [(15, 1.4), (60, 0.0), (60, 2.2)])
def test_auc_interval_covers_the_truth(strokes, shift):
    random, y, truth = np.random.default_rng(1), np.arange(600) < strokes, ndtr(shift / np.sqrt(2))
    estimates = [
        metrics.estimate_auc(build_test_set_predictions(y, ndtr(random.normal(y * shift)))) for _ in range(600)
    ]
    assert 0.92 <= np.mean([low <= truth <= high for _, low, high in estimates]) <= 0.98


def test_auc_interval_covers_a_half_when_noise_is_cross_validated():
    random, y, fold, covered = np.random.default_rng(2), np.arange(400) < 50, np.arange(400) % 5, []
    for x in random.normal(size=(400, 400, 8)):
        directions = np.array([x[y & (fold != k)].mean(axis=0) - x[~y & (fold != k)].mean(axis=0) for k in range(5)])
        risk = ndtr(np.sum(x * directions[fold], axis=1))
        _, low, high = metrics.estimate_auc(replace(build_test_set_predictions(y, risk), split=fold))
        covered.append(low <= 0.5 <= high)
    assert 0.92 <= np.mean(covered) <= 0.98


@pytest.mark.parametrize("target", [0.01, 0.5, 0.9, 1.0])
def test_threshold_is_the_highest_that_reaches_a_sensitivity(clustered, target):
    threshold = find_threshold_for_sensitivity(clustered, target)
    assert estimate_threshold_metrics(clustered, threshold)["sensitivity"].value >= target - 1e-12
    assert estimate_threshold_metrics(clustered, np.nextafter(threshold, 1))["sensitivity"].value < target


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("risk", [[0.1] * 6, [0.0] * 6, [0, 0, 0, 1, 1, 1]])
def test_degenerate_risks_have_no_slope_and_claim_no_certain_success(risk):
    actual = estimate_all_metrics(build_test_set_predictions(np.array([0, 0, 0, 1, 1, 1]), np.array(risk, float)))
    assert np.isnan(actual["calibration_slope"].value)
    assert actual["auc"].low <= 0.5


def test_relative_errors_compare_with_predicting_the_event_rate(clustered):
    y, risk, weight = clustered.y, clustered.risk, clustered.weight
    rate, estimates = np.full(len(y), np.average(y, weights=weight)), metrics.estimate_risk_metrics(clustered)
    for key, compute_error in (("rae", reference.mean_absolute_error), ("rrse", reference.root_mean_squared_error)):
        expected = compute_error(y, risk, sample_weight=weight) / compute_error(y, rate, sample_weight=weight)
        assert estimates[key].value == pytest.approx(expected)
        assert estimates[key].low < expected < estimates[key].high
