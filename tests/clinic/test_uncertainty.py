from functools import partial

import numpy as np
import pytest
from scipy.special import logit
from scipy.stats import t

from stroke_core.clinic.uncertainty import estimate_uncertainty, summarize_refits
from stroke_core.cohort.schema import Column
from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.errors import InputError
from stroke_core.training.final_model import fit_model
from stroke_core.training.study import PipelineSpec, Study
from tests.clinic.model_bundles import compute_true_risk

LOGISTIC = PipelineSpec("none", "hot_deck", "none", "logistic")
SAMPLES = np.nan_to_num(simulate_cohort(200, seed=999).X, nan=27)


@pytest.mark.slow
def test_the_interval_covers_the_true_risk_about_as_often_as_it_claims_even_from_few_refits():
    covered = []
    for seed in range(40):
        cohort = simulate_cohort(800, seed)
        refit = partial(fit_model, cohort, Study(calibrate=False), LOGISTIC)
        model = refit()
        uncertainty = estimate_uncertainty(model, cohort, refit, seed, max_refit_count=8)
        low, high = uncertainty.predict_interval(model, SAMPLES, model.predict_encoded_risk(SAMPLES))
        covered.append((low <= compute_true_risk(SAMPLES)) & (compute_true_risk(SAMPLES) <= high))
    assert 0.92 < np.mean(covered) < 0.98


@pytest.mark.parametrize(("classifier", "tolerance"), [("logistic", 0.02), ("catboost", 0.25)])
def test_the_summary_gives_the_spread_that_the_refitted_models_do(classifier, tolerance):
    cohort, fitted = simulate_cohort(600), []
    study = Study(calibrate=False, settings={"classifiers": {"catboost": {"iterations": 80}}})

    def refit(rows=None):
        fitted.append(fit_model(cohort, study, PipelineSpec("none", "hot_deck", "none", classifier), rows))
        return fitted[-1]

    model = refit()
    uncertainty = estimate_uncertainty(model, cohort, refit, max_refit_count=20)
    low, high = uncertainty.predict_interval(model, SAMPLES, model.predict_encoded_risk(SAMPLES))
    direct = np.std([logit(each.predict_encoded_risk(SAMPLES)) for each in fitted[1:]], axis=0, ddof=1)
    ratios = (logit(high) - logit(low)) / (2 * t.ppf(0.975, 19) * direct)
    assert np.quantile(np.abs(ratios - 1), 0.9) < tolerance


def test_exhausted_budget_gives_minimum_refits_and_failing_samples_are_reported():
    cohort = simulate_cohort()
    refit = partial(fit_model, cohort, Study(calibrate=False), LOGISTIC)
    assert estimate_uncertainty(refit(), cohort, refit, seconds=1e-9).refit_count == 4

    def failing(rows):
        raise InputError("Too few strokes.")

    with pytest.raises(InputError, match=r"no interval\. Too few strokes"):
        estimate_uncertainty(refit(), cohort, failing)


def test_wide_model_gets_a_smaller_regression_that_reproduces_linear_refits():
    rng, columns = np.random.default_rng(0), [Column(name=f"x{index}", label="x") for index in range(300)]
    X, coefficients = rng.normal(size=(2000, 300)), rng.normal(size=(300, 6))
    samples = np.column_stack([X, 10 * X[:, 7] + X @ coefficients[:, 0] / 10])
    uncertainty = summarize_refits(samples, columns, X @ coefficients)
    is_piecewise = ~np.isnan(uncertainty.knots[0])
    assert (is_piecewise.sum(), is_piecewise[7], is_piecewise[-1]) == (101, True, True)
    assert uncertainty.refit_coefficients.shape == (6, 1 + 301 + 3 * 101)
    assert uncertainty.max_residual_variance < 1e-6
