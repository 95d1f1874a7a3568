"""Reference values are from R: survival's `coxph` and `cox.zph`, and cmprsk's `crr`."""

import numpy as np
import pytest

from stroke_core.survival.covariates import Covariates
from stroke_core.survival.cox import fit_cox
from stroke_core.survival.partial_likelihood import PartialLikelihood
from stroke_core.survival.proportional_hazards import check_proportional_hazards
from tests.survival.simulation import create_tied_sample

SAMPLE = create_tied_sample()
IS_EVENT = SAMPLE.event_type == 1
CENTRED = SAMPLE.X - SAMPLE.X.mean(axis=0)


def test_efron_fit_matches_coxph():
    fit = fit_cox(CENTRED, PartialLikelihood(SAMPLE.duration, IS_EVENT))
    assert fit.coefficients == pytest.approx([0.58630183, 0.52439689, -0.11041074], abs=1e-6)
    assert np.sqrt(np.diag(fit.covariance)) == pytest.approx([0.14430180, 0.26243354, 0.25785244], abs=1e-4)
    assert fit.state.log_likelihood == pytest.approx(-312.79368, abs=1e-4)


def test_weighted_stratified_fit_matches_coxph():
    likelihood = PartialLikelihood(SAMPLE.duration, IS_EVENT, 1.0 + np.arange(400) % 3, strata=SAMPLE.X[:, 2])
    assert fit_cox(CENTRED[:, :2], likelihood).coefficients == pytest.approx([0.57088601, 0.58298641], abs=1e-6)


@pytest.mark.parametrize(
    ("censoring_group", "expected"),
    [(np.zeros(400), [0.52635039, 0.54144043, -0.15511981]), (SAMPLE.X[:, 2], [0.52589000, 0.54157494, -0.15440031])],
)
def test_fine_gray_fit_matches_crr(censoring_group, expected):
    likelihood = PartialLikelihood(SAMPLE.duration, IS_EVENT, efron_ties=False)
    likelihood.retain_competing_rows(SAMPLE.duration, SAMPLE.event_type == 2, SAMPLE.event_type == 0, censoring_group)
    assert fit_cox(CENTRED, likelihood).coefficients == pytest.approx(expected, abs=1e-3)


def test_collinear_and_constant_columns_leave_the_linear_predictor_unchanged():
    likelihood = PartialLikelihood(SAMPLE.duration, IS_EVENT)
    redundant = np.column_stack([CENTRED, -CENTRED[:, 1], np.zeros(400)])
    expected = CENTRED @ fit_cox(CENTRED, likelihood).coefficients
    np.testing.assert_allclose(redundant @ fit_cox(redundant, likelihood).coefficients, expected, atol=1e-6)


def test_perfect_separation_gives_finite_coefficients():
    X = np.column_stack([IS_EVENT - IS_EVENT.mean(), SAMPLE.duration - SAMPLE.duration.mean()])
    fit = fit_cox(X, PartialLikelihood(SAMPLE.duration, IS_EVENT))
    assert np.isfinite(fit.coefficients).all()
    assert fit.coefficients[0] > 5


def test_proportional_hazards_statistics_match_cox_zph():
    tests = check_proportional_hazards(Covariates(SAMPLE.X, [0, 2, 2]), SAMPLE.duration, IS_EVENT)
    assert [test.chi_squared for test in tests] == pytest.approx([0.813425, 1.159341, 0.020524, 2.023880], abs=1e-4)
    assert (tests[-1].column_index, tests[-1].p_value) == (None, pytest.approx(0.567465, abs=1e-4))
