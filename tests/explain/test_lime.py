import numpy as np
import pytest

from stroke_core.explain.agreement import rank_variables
from stroke_core.explain.background import BackgroundData
from stroke_core.explain.lime import explain_lime_globally, explain_lime_locally
from tests.explain.models import (
    BMI,
    NAN,
    NOISE,
    PLANTED,
    REGION,
    SMOKER,
    FunctionModel,
    get_cohort,
    get_fitted_background,
    make_function_background,
    make_patient,
)


def test_the_whole_model_names_the_planted_variables():
    assert set(rank_variables(explain_lime_globally(get_fitted_background()).importances)[:3]) == PLANTED


def test_a_weight_is_what_meeting_the_condition_adds():
    explanation = explain_lime_locally(
        make_function_background(lambda x: 0.3 + 0.2 * (x[REGION] == 1) - 0.1 * x[SMOKER]),
        make_patient(region=1, smoker=0),
    )
    assert (explanation.contributions["region"], explanation.contributions["smoker"]) == pytest.approx(
        (0.2, 0.1), abs=1e-3
    )
    assert explanation.r2 > 0.99
    assert explanation.conditions["region"] == "Region: North"
    assert explanation.conditions["age"].startswith("Age over 7") and explanation.conditions["age"].endswith(" years")


def test_synthetic_samples_have_only_real_values_and_a_missing_value_stays_put():
    X, seen = get_cohort().X.copy(), []
    X[:, NOISE] = np.where(X[:, NOISE] > 1.5, 9, 5)  # a band with a single value
    background = BackgroundData(FunctionModel(lambda x: seen.append(x) or x[NOISE] / 10), X)
    explanation = explain_lime_locally(background, make_patient(bmi=NAN, noise=5))
    assert set(seen[-1][NOISE]) == {5, 9}
    assert len(set(seen[-1][BMI])) == 1
    assert "bmi" not in explanation.contributions
