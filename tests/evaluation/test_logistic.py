import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit

from stroke_core.evaluation.logistic import compute_bounded_logit, fit_logistic_line


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_line_matches_statsmodels_on_any_scale(clustered, scale):
    x = scale * compute_bounded_logit(clustered.risk) + 5
    reference = sm.GLM(clustered.y, sm.add_constant(x), sm.families.Binomial(), freq_weights=clustered.weight).fit()
    assert fit_logistic_line(x, clustered.y, clustered.weight) == pytest.approx(reference.params, rel=1e-6)


@pytest.mark.parametrize("logit", [[-3, -2, -1, 1, 2, 3], [-3, -2, 0, 0, 2, 3], [3, 2, 1, -1, -2, -3]])
def test_separated_classes_give_moderate_risks_in_the_right_order(logit):
    intercept, slope = fit_logistic_line(np.array(logit, float), np.array([0, 0, 0, 1, 1, 1]), np.ones(6))
    risk = expit(intercept + slope * np.array(logit))
    assert 0.05 < risk[0] < 0.5 < risk[-1] < 0.95


def test_a_constant_gives_the_weighted_event_rate():
    intercept, slope = fit_logistic_line(np.zeros(5), np.array([1, 1, 0, 0, 0]), np.array([1, 4 / 3, 0, 4 / 3, 4 / 3]))
    assert (expit(intercept), slope) == pytest.approx((0.4667, 0), abs=1e-4)


def test_risks_of_zero_and_one_are_calibrated_to_their_rates():
    risk, y = np.repeat([0.0, 1.0], [1000, 20]), np.r_[np.arange(1000) < 40, np.arange(20) < 5]
    intercept, slope = fit_logistic_line(compute_bounded_logit(risk), y, np.ones(1020))
    assert expit(intercept + slope * compute_bounded_logit(np.array([0, 1]))) == pytest.approx([0.04, 0.25])


def test_bounded_logit_keeps_the_values_that_stored_models_were_calibrated_with():
    actual = compute_bounded_logit(np.array([0, 0.1, 0.5, 1]))
    assert actual == pytest.approx([np.log(1 / 9999), np.log(0.10008 / 0.89992), 0, np.log(9999)], abs=1e-12)
