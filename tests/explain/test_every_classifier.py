import numpy as np
import pytest

from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.explain.background import BackgroundData
from stroke_core.explain.eli5 import explain_eli5_globally
from stroke_core.explain.engines.engine import QLATTICE
from stroke_core.explain.explainer import PatientContext
from stroke_core.explain.held_out import HeldOutFit
from stroke_core.explain.qlattice import explain_qlattice_globally, explain_qlattice_locally
from stroke_core.explain.registry import EXPLAINERS
from stroke_core.ingestion.builtin import builtin_cohort
from stroke_core.methods.registry import REGISTRY
from stroke_core.training.final_model import fit_model
from stroke_core.training.study import PipelineSpec, Study
from tests.explain.models import NAN, make_patient
from tests.training.helpers import add_follow_up

FEW_ROUNDS = {
    key: {setting.name: 10 for setting in method.settings if setting.name in ("n_estimators", "iterations", "epochs")}
    for key, method in REGISTRY["classifiers"].items()
}


def explain_locally(background, patient):
    context = PatientContext(background.model.columns, None)
    return {
        key: explainer(background).explain_patient(patient, context)
        for key, explainer in EXPLAINERS.items()
        if not explainer.uses_global_explanation
    }


def explain_all(cohort, pipeline, patient=None):
    rows = np.arange(len(cohort.y))
    train, test = rows[rows % 4 > 0][:600], rows[::4][:300]
    model = fit_model(cohort, Study(settings={"classifiers": FEW_ROUNDS}), pipeline, train)
    background = BackgroundData(model, BackgroundData.from_cohort(model, cohort).X[:400])
    patient = background.X[0] if patient is None else patient
    explanation = explain_locally(background, patient)
    missing_names = {name for name, value in zip(background.names, patient, strict=True) if np.isnan(value)}
    assert missing_names
    assert explanation["shap"].estimate == pytest.approx(background.predict_risk(patient), abs=1e-6)
    for one in explanation.values():
        assert np.isfinite(list(one.importances.values())).all()
        assert not any(one.importances.get(name) for name in missing_names)
    held_out = HeldOutFit(model, cohort, train, test)
    assert set(explain_eli5_globally(model, held_out).permutation_importances) == set(background.names)
    if QLATTICE.is_installed:
        formula = explain_qlattice_globally(held_out, epochs=1)
        assert np.isfinite([formula.auc, formula.model_auc, formula.correlation]).all()
        assert 0 < explain_qlattice_locally(formula, dict(zip(background.names, patient, strict=True))).estimate < 1
    return background, explanation


@pytest.mark.parametrize("classifier", REGISTRY["classifiers"])
def test_explains_a_patient_with_missing_values(classifier):
    cohort = simulate_cohort(300)
    explain_all(
        add_follow_up(cohort) if REGISTRY["classifiers"][classifier].uses_follow_up else cohort,
        PipelineSpec("none", "hot_deck", "none", classifier),
        make_patient(bmi=NAN, region=NAN),
    )


@pytest.mark.parametrize("imputer", ["mean", "knn", "mice"])
def test_any_imputer_gives_the_same_answer_each_time(imputer):
    patient = make_patient(bmi=NAN, region=NAN)
    background, explanation = explain_all(
        simulate_cohort(300), PipelineSpec("none", imputer, "smote", "logistic"), patient
    )
    assert explanation == explain_locally(background, patient)


def test_explains_the_all_column_cohort():
    cohort = builtin_cohort(all_columns=True)
    explain_all(cohort, PipelineSpec("none", "hot_deck", "none", "logistic"))
