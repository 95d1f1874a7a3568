from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit, ndtr
from sklearn.metrics import brier_score_loss, roc_auc_score
from statsmodels.stats.multitest import multipletests

from stroke_core.evaluation import paired_tests
from stroke_core.evaluation.bootstrap import draw_bootstrap_samples
from stroke_core.evaluation.metrics import compute_auc
from stroke_core.evaluation.optimism import compute_corrected_best_auc
from stroke_core.evaluation.predictions import build_test_set_predictions
from stroke_core.evaluation.thresholds import estimate_threshold_metrics


def add_noise(predictions, seed=0, scale=0.8):
    return replace(predictions, risk=expit(np.random.default_rng(seed).normal(logit(predictions.risk), scale)).round(2))


def compute_delong_variance(wins):
    return wins.mean(axis=1).var() / wins.shape[0] + wins.mean(axis=0).var() / wins.shape[1]


def test_auc_test_is_delongs_with_the_weaker_models_training_allowance(plain):
    weaker = add_noise(plain)
    wins = [(np.sign(each.risk[each.y == 1, None] - each.risk[each.y == 0]) + 1) / 2 for each in (plain, weaker)]
    z_squared = (wins[1].mean() - 0.5) ** 2 / compute_delong_variance(wins[1])
    error = np.sqrt(compute_delong_variance(wins[0] - wins[1]) * (1 + 30 / (30 + z_squared)))
    actual = paired_tests.compare_aucs(plain, weaker)
    assert actual.value == pytest.approx(roc_auc_score(plain.y, plain.risk) - roc_auc_score(plain.y, weaker.risk))
    assert actual.p_value == pytest.approx(2 * ndtr(-actual.value / error))
    assert actual.high - actual.low == pytest.approx(2 * 1.959964 * error)


def test_pairing_is_by_subject_whatever_the_order_of_entries(clustered):
    other = add_noise(clustered)
    shuffled = other.take(np.random.default_rng(0).permutation(len(other.y)))
    assert paired_tests.compare_aucs(clustered, shuffled) == pytest.approx(paired_tests.compare_aucs(clustered, other))


@pytest.mark.parametrize("optimism", [0.005, 0.03, 0.5])
def test_optimism_weakens_the_test_but_keeps_the_difference(plain, optimism):
    weaker = add_noise(plain)
    uncorrected, corrected = (paired_tests.compare_aucs(plain, weaker, value) for value in (0, optimism))
    assert (corrected.value, corrected.high) == (uncorrected.value, uncorrected.high)
    assert corrected.p_value > uncorrected.p_value
    assert (corrected.low > 0) == (corrected.p_value < 0.05)
    reverse = paired_tests.compare_aucs(weaker, plain, optimism)
    assert (-reverse.high, reverse.p_value) == pytest.approx((corrected.low, corrected.p_value))


def test_equally_weak_cross_validated_models_rarely_differ():
    random, y, fold = np.random.default_rng(0), np.arange(500) < 60, np.arange(500) % 5

    def cross_validate():
        X = random.normal(0.1 * y[:, None], size=(500, 8))
        directions = np.array([X[y & (fold != k)].mean(axis=0) - X[~y & (fold != k)].mean(axis=0) for k in range(5)])
        return replace(build_test_set_predictions(y, ndtr(np.sum(X * directions[fold], axis=1))), split=fold)

    p_values = [paired_tests.compare_aucs(cross_validate(), cross_validate()).p_value for _ in range(400)]
    assert 0.02 <= np.mean(np.less(p_values, 0.05)) <= 0.075


def test_brier_and_net_benefit_differences_match_a_subject_bootstrap(plain):
    other = add_noise(plain)
    brier = paired_tests.compare_brier_scores(plain, other)
    assert brier.value == pytest.approx(brier_score_loss(plain.y, plain.risk) - brier_score_loss(plain.y, other.risk))
    losses = (plain.risk - plain.y) ** 2 - (other.risk - plain.y) ** 2
    width = 2 * 1.96 * losses[np.random.default_rng(0).integers(900, size=(1000, 900))].mean(axis=1).std()
    assert width <= brier.high - brier.low <= 1.25 * width  # the training allowance widens it
    benefits = [estimate_threshold_metrics(each, 0.2)["net_benefit"].value for each in (plain, other)]
    assert paired_tests.compare_net_benefits(plain, other, 0.2).value == pytest.approx(benefits[0] - benefits[1])


def test_calibration_within_splits_does_not_make_another_model(clustered):
    calibrated = replace(clustered, risk=expit((1 + clustered.split / 10) * logit(clustered.risk)))
    assert paired_tests.is_same_model(clustered, calibrated)
    assert not paired_tests.is_same_model(clustered, add_noise(clustered, scale=0.1))


def test_holm_matches_statsmodels():
    p_values = [0.04, 0.001, 0.5, 0.012, 0.011]
    assert paired_tests.adjust_holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


def test_best_of_fifty_noise_pipelines_is_corrected_to_chance():
    random, y, selected, corrected = np.random.default_rng(0), np.arange(600) < 60, [], []
    for _ in range(12):
        candidates = [build_test_set_predictions(y, random.random(600)) for _ in range(50)]
        selected.append(max(map(compute_auc, candidates)))
        corrected.append(compute_corrected_best_auc(candidates))
    assert np.mean(selected) > 0.57
    assert np.mean(corrected) == pytest.approx(0.5, abs=0.02)


def test_correction_matches_the_published_procedure(clustered):
    candidates = [add_noise(clustered, seed, 2.0) for seed in range(4)]
    samples, aucs = draw_bootstrap_samples(clustered), []
    for counts in samples.counts[samples.unit_index].T[:150]:
        winner = max(candidates, key=lambda each: compute_auc(replace(each, weight=each.weight * counts)))
        aucs.append(compute_auc(winner.take(counts == 0)))
    assert compute_corrected_best_auc(candidates) == pytest.approx(np.mean(aucs), abs=0.004)


def test_clear_winner_needs_no_correction(plain):
    assert compute_corrected_best_auc([add_noise(plain, scale=9), plain]) == compute_auc(plain)
