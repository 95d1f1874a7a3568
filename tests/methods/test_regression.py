import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from stroke_core.methods.regression import (
    CoefficientEstimate,
    compute_pooled_wald_p_value,
    fit_logistic_regression,
    pool_contrasts,
)

RNG = np.random.default_rng(0)
X = RNG.normal(size=(600, 3)) * [1, 10, 0.1]
Y = (RNG.random(600) < expit(X[:, 0] - 1.5)).astype(int)
ONES, ROW_IDS = np.ones(600), np.arange(600)


def test_unpenalised_fit_matches_statsmodels():
    expected = sm.Logit(Y, sm.add_constant(X)).fit(disp=False)
    estimate = fit_logistic_regression(X, Y, ONES, ROW_IDS)
    contrasts = pool_contrasts([estimate], np.eye(4))
    assert contrasts.estimates == pytest.approx(expected.params, rel=1e-6)
    assert np.column_stack([contrasts.lower, contrasts.upper]) == pytest.approx(expected.conf_int(), rel=1e-5)
    wald_test = expected.wald_test(np.eye(4)[2:], scalar=True)
    assert compute_pooled_wald_p_value([estimate], [2, 3]) == pytest.approx(wald_test.pvalue, rel=1e-5)


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
def test_weighted_grouped_fit_matches_statsmodels_sandwich():
    weights, groups = np.linspace(0.5, 2, 600), ROW_IDS // 3
    model = sm.GLM(Y, sm.add_constant(X), sm.families.Binomial(), var_weights=weights)
    expected = model.fit(cov_type="cluster", cov_kwds={"groups": groups, "use_correction": False})
    assert fit_logistic_regression(X, Y, weights, groups).covariance == pytest.approx(expected.cov_params(), rel=1e-4)


def test_penalised_fit_matches_scikit_learn():
    expected = LogisticRegression(C=0.2, solver="newton-cholesky", tol=1e-10).fit(X, Y)
    assert fit_logistic_regression(X, Y, ONES, ROW_IDS, 5.0).coefficients[1:] == pytest.approx(expected.coef_[0])


def test_pooling_follows_rubins_rules():
    estimates = [CoefficientEstimate(np.array([value]), np.array([[0.5]])) for value in (1.0, 2.0, 3.0)]
    total, dof = 0.5 + 4 / 3, 2 * (1 + 0.5 / (4 / 3)) ** 2
    pooled = pool_contrasts(estimates, np.eye(1))
    assert (pooled.estimates[0], pooled.upper[0]) == pytest.approx((2, 2 + stats.t.ppf(0.975, dof) * total**0.5))
    assert compute_pooled_wald_p_value(estimates, [0]) == pytest.approx(2 * stats.t.sf(2 / total**0.5, dof))
