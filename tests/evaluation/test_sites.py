from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score
from statsmodels.stats.meta_analysis import combine_effects

from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.errors import InputError
from stroke_core.evaluation.meta_analysis import pool_estimates
from stroke_core.evaluation.predictions import build_test_set_predictions
from stroke_core.evaluation.sites import assign_site_folds, evaluate_sites


def add_sites(cohort, event_counts):
    """Give site i `event_counts[i]` events, and the last site the rest."""
    site = np.arange(len(cohort.y)) % (len(event_counts) + 1)
    site[cohort.y == 1] = np.searchsorted(np.cumsum(event_counts), np.arange(cohort.y.sum()), side="right")
    return replace(cohort, site=site, site_names=tuple("ABCDEFG"[: len(event_counts) + 1]))


@pytest.mark.parametrize("spread", [0.0, 0.5])
def test_pooling_matches_statsmodels(spread):
    rng = np.random.default_rng(1)
    errors = rng.uniform(0.1, 0.4, 7)
    values = rng.normal(1, np.hypot(errors / 2, spread))
    expected, actual = combine_effects(values, errors**2, method_re="pm"), pool_estimates(values, errors)
    assert (actual.tau > 0) == (spread > 0)
    assert (actual.value, actual.tau**2) == pytest.approx((expected.mean_effect_re, expected.tau2), abs=1e-5)
    assert (actual.low, actual.high) == pytest.approx(expected.conf_int(use_t=False)[1], abs=1e-5)
    margin = stats.t.ppf(0.975, 5) * np.sqrt(expected.tau2 + expected.sd_eff_w_re**2)
    assert actual.prediction_high - actual.value == pytest.approx(margin, abs=1e-4)


def test_two_defined_estimates_have_no_prediction_interval():
    pooled = pool_estimates(np.array([1.0, 1.2, np.nan]), np.array([0.1, 0.1, 0.1]))
    assert pooled.value == pytest.approx(1.1)
    assert np.isnan(pooled.prediction_low)


@pytest.mark.parametrize(
    ("event_counts", "expected"),
    [
        ([20, 6, 5], ("A", "D", "2 smaller sites")),
        ([20, 3, 0], ("A and 2 smaller sites", "D")),
        ([20, 9], ("A and B", "C")),
    ],
)
def test_sites_with_under_ten_events_are_merged(event_counts, expected):
    cohort = add_sites(simulate_cohort(1000), event_counts)
    folds = assign_site_folds(cohort)
    assert folds.names == expected
    assert np.bincount(folds.fold_index, cohort.y).min() >= 10


def test_one_usable_site_is_refused():
    with pytest.raises(InputError, match="1 of the cohort's 2 sites"):
        assign_site_folds(add_sites(simulate_cohort(1000), [3]))


def test_each_site_is_scored_on_its_own_rows():
    cohort = add_sites(simulate_cohort(1000), [30, 30])
    risk = np.random.default_rng(0).beta(2 + cohort.y, 8)
    table = evaluate_sites(cohort, build_test_set_predictions(cohort.y, risk)).table
    for index, row in table.iterrows():
        y, site_risk = cohort.y[cohort.site == index], risk[cohort.site == index]
        assert (row["subject_count"], row["event_count"]) == (len(y), y.sum())
        assert row["auc"].value == pytest.approx(roc_auc_score(y, site_risk))
        assert row["observed_to_expected"].value == pytest.approx(y.sum() / site_risk.sum())
