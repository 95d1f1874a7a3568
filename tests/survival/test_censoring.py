import numpy as np
import pytest

from stroke_core.survival.censoring import find_follow_up_limit, fit_censoring_model
from stroke_core.survival.covariates import Covariates
from tests.survival.simulation import simulate_sample

HORIZON = 5


def fit_at_horizon(sample, covariates=None, site=None):
    is_censored = (sample.event_type == 0) & (sample.duration < HORIZON)
    return fit_censoring_model(np.minimum(sample.duration, HORIZON), is_censored, covariates, site)


def compute_group_ratios(sample, weights):
    y, truth = (sample.event_type == 1) & (sample.duration <= HORIZON), sample.compute_true_risk(HORIZON)
    groups = (sample.X[:, 2] == 0, sample.X[:, 2] == 1, sample.X[:, 0] < 0, sample.X[:, 0] > 1)
    return np.array([np.average(y[group], weights=weights[group]) / truth[group].mean() for group in groups])


def test_kaplan_meier_weights_match_hand_calculation():
    fit = fit_censoring_model(np.array([1.0, 2, 3, 5, 5]), np.array([False, True, False, False, False]))
    assert fit.weights == pytest.approx([1, 0, 4 / 3, 4 / 3, 4 / 3])


@pytest.mark.parametrize(
    ("censoring", "is_site_declared", "noise_count"), [("site", True, 0), ("site", False, 0), ("age", False, 30)]
)
def test_modelled_weights_recover_group_risks_that_kaplan_meier_misses(censoring, is_site_declared, noise_count):
    sample = simulate_sample(40_000, censoring)
    X = np.column_stack([sample.X, np.random.default_rng(1).normal(size=(40_000, noise_count))])
    X[::50, 1] = np.nan
    fit = fit_at_horizon(sample, Covariates(X, [0, 2, 2] + [0] * noise_count), X[:, 2] if is_site_declared else None)
    assert compute_group_ratios(sample, fit.weights) == pytest.approx(1, abs=0.1)
    assert np.abs(compute_group_ratios(sample, fit_at_horizon(sample).weights) - 1).max() > 0.15


def test_independent_censoring_rarely_replaces_kaplan_meier_weights():
    samples = [simulate_sample(600, seed=seed) for seed in range(100)]
    fits = [fit_at_horizon(sample, Covariates(sample.X[:, :2], [0, 2]), sample.X[:, 2]) for sample in samples]
    assert sum(not fit.is_kaplan_meier for fit in fits) <= 9
    np.testing.assert_array_equal(fits[0].weights, fit_at_horizon(samples[0]).weights)


def test_small_sites_without_complete_follow_up_do_not_inflate_the_risk():
    sample = simulate_sample(30_000)
    site = np.arange(30_000) % 40
    site_end = np.where(site < 20, 3, 12)
    event_type, duration = (
        np.where(sample.duration > site_end, 0, sample.event_type),
        np.minimum(sample.duration, site_end),
    )
    weights = fit_censoring_model(np.minimum(duration, 5), (event_type == 0) & (duration < 5), site=site).weights
    risk = np.average((event_type == 1) & (duration <= 5), weights=weights)
    assert risk == pytest.approx(sample.compute_true_risk(5).mean(), rel=0.06)


def test_follow_up_limit_is_where_censoring_survival_falls_below_five_percent():
    assert find_follow_up_limit(np.arange(1.0, 31), np.ones(30, dtype=bool)) == 29
    assert find_follow_up_limit(np.arange(1.0, 31), np.arange(30) < 5) == np.inf
