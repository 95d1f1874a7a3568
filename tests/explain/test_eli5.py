import subprocess
import sys

import numpy as np
import pytest
from scipy.special import logit
from sklearn.metrics import roc_auc_score

from stroke_core.explain.agreement import rank_variables
from stroke_core.explain.eli5 import Eli5Tables, explain_eli5_globally
from tests.explain.models import NAN, PLANTED, get_cohort, get_fitted_background, get_held_out_fit, make_patient


def test_permuting_held_out_rows_names_the_planted_variables():
    explanation, test = (
        explain_eli5_globally(get_fitted_background().model, get_held_out_fit()),
        get_held_out_fit().test,
    )
    assert set(rank_variables(explanation.importances)[:3]) == PLANTED
    assert explanation.auc == pytest.approx(
        roc_auc_score(get_cohort().y[test], get_held_out_fit().model.predict_encoded_risk(get_cohort().X[test]))
    )


def test_logistic_weights_are_those_of_the_calibrated_risk_in_real_units():
    background = get_fitted_background()
    weights = explain_eli5_globally(background.model, get_held_out_fit()).weights
    for words, one, other in (
        ("Age, for each 10 years", make_patient(age=70), make_patient(age=60)),
        ("Current smoker: Yes, against No", make_patient(smoker=1), make_patient(smoker=0)),
        ("Region: South, against East", make_patient(region=2), make_patient(region=0)),
    ):
        assert weights[words] == pytest.approx(
            logit(background.predict_risk(one)) - logit(background.predict_risk(other)), abs=2e-3
        )


@pytest.mark.parametrize(
    "classifier", ["logistic", "decision_tree", "random_forest", "gradient_boosting", "lightgbm", "xgboost"]
)
def test_a_readable_classifiers_table_adds_up_to_the_risk(classifier):
    background = get_fitted_background(classifier)
    for patient, sign in (
        (make_patient(age=88, bmi=NAN), 1),
        (make_patient(age=42, pressure=110, smoker=0, bmi=NAN), -1),
    ):
        explanation = Eli5Tables(background).explain(patient)
        assert explanation.surrogate_r2 is None
        assert explanation.estimate == pytest.approx(background.predict_risk(patient), abs=1e-6)
        assert np.sign(sum(explanation.contributions[name] for name in PLANTED)) == sign
        assert explanation.contributions["bmi"] == 0


def test_xgboosts_table_agrees_with_xgboosts_own_decision_paths():
    from xgboost import DMatrix

    model = get_fitted_background("xgboost").model
    encoded = DMatrix(model.preprocessor.transform(make_patient()[None]))
    own = model.classifier.get_booster().predict(encoded, pred_contribs=True, approx_contribs=True)[0, :-1]
    parts = np.array(list(Eli5Tables(get_fitted_background("xgboost")).explain(make_patient()).contributions.values()))
    assert parts / parts.sum() == pytest.approx(
        np.bincount(model.preprocessor.source_column_indices, own) / own.sum(), abs=1e-3
    )


def test_any_other_model_is_explained_by_a_surrogate_with_its_r2():
    background = get_fitted_background("naive_bayes")
    explanation = Eli5Tables(background).explain(make_patient())
    assert 0.9 < explanation.surrogate_r2 < 1
    assert set(rank_variables(explanation.importances)[:3]) == PLANTED
    assert explanation.estimate == pytest.approx(background.predict_risk(make_patient()), abs=0.1)


def test_eli5_loads_without_tensorflow():
    script = "import sys; from stroke_core.explain.eli5 import *; load_eli5(); sys.exit('tensorflow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
