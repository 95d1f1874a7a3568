from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stroke_core.explain.agreement import rank_variables
from stroke_core.explain.shap import explain_shap_globally, explain_shap_locally, explain_with_shap_library
from stroke_core.explain.shapley import compute_shapley_values
from tests.explain.models import (
    NAN,
    PLANTED,
    compute_interaction_risk,
    get_fitted_background,
    make_function_background,
    make_patient,
)


def compute_by_brute_force(function, patient, background):
    orders, total = list(permutations(range(len(patient)))), np.zeros(len(patient))
    for order in orders:
        mixed = background.copy()
        for variable in order:
            before = function(mixed).mean()
            mixed[:, variable] = patient[variable]
            total[variable] += function(mixed).mean() - before
    return total / len(orders)


def test_agrees_with_brute_force():
    def function(x):
        return np.sin(x[:, 0] * x[:, 1] * x[:, 2]) + np.maximum(x[:, 3], x[:, 4] * x[:, 0])

    background = np.random.default_rng(0).integers(3, size=(30, 5)).astype(float)
    found = compute_shapley_values(function, background[0], background)
    assert found.exact
    assert found.contributions == pytest.approx(compute_by_brute_force(function, background[0], background), abs=1e-12)


def test_agrees_with_the_shap_package():
    actual, expected = (
        explain(make_function_background(compute_interaction_risk), make_patient(bmi=NAN))
        for explain in (explain_shap_locally, explain_with_shap_library)
    )
    assert actual.base == pytest.approx(expected.base, abs=1e-9)
    assert actual.contributions == pytest.approx(expected.contributions, abs=1e-9)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(1, 40), st.integers(1, 30), st.sampled_from([1, 300, 5000]), st.integers(0, 99))
def test_parts_add_up_and_spare_an_unused_variable_at_any_budget(width, people, budget, seed):
    random = np.random.default_rng(seed)
    weights = np.append(random.normal(size=width - 1), 0)
    rows = random.integers(3, size=(people + 1, width)).astype(float)
    found = compute_shapley_values(lambda x: np.tanh(x @ weights), rows[0], rows[1:], budget)
    assert found.base + found.contributions.sum() == pytest.approx(np.tanh(rows[0] @ weights), abs=1e-9)
    assert found.contributions[-1] == pytest.approx(0, abs=1e-12)


def test_a_wide_model_stays_within_its_budget_and_is_right_about_pairs():
    random = np.random.default_rng(0)
    background, patient, scored = random.normal(size=(100, 150)), random.normal(size=150), []

    def function(x):
        scored.append(len(x))
        return x.sum(axis=1) + x[:, 0] * x[:, 1]

    found = compute_shapley_values(function, patient, background, 40_000)
    expected = patient - background.mean(axis=0)
    expected[:2] += compute_by_brute_force(lambda x: x[:, 0] * x[:, 1], patient[:2], background[:, :2])
    assert not found.exact
    assert sum(scored) <= 40_000
    assert found.contributions == pytest.approx(expected, abs=1e-9)


def test_a_blank_is_no_evidence():
    reference, patient = get_fitted_background(), make_patient(age=NAN, region=NAN)
    found = explain_shap_locally(reference, patient)
    assert found.contributions["age"] == found.contributions["region"] == 0
    assert found.estimate == pytest.approx(reference.predict_risk(patient), abs=1e-6)


def test_the_whole_model_names_the_planted_variables():
    assert set(rank_variables(explain_shap_globally(get_fitted_background()).importances)[:3]) == PLANTED
