from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stroke_core.clinic.predictor import RiskPredictor
from stroke_core.clinic.scores import SCORES
from stroke_core.clinic.what_if import compute_what_if_curves, find_counterfactual
from stroke_core.cohort.concepts import create_concept_column
from tests.clinic.model_bundles import get_simulated_bundle

FRAMINGHAM = SCORES["framingham-2017"]
# Each factor's direction and floor, written out so that the test doesn't lean on the schema.
HEALTHY = {
    "systolic_bp": (-1, 120),
    "bmi": (-1, 25),
    "glucose": (-1, 100 / 18.016),
    "hdl_cholesterol": (1, 60),
    "smoker": (-1, 0),
    "smoking": (-1, 1),
}
RANGES = {"age": (40, 90), "systolic_bp": (90, 200), "bmi": (16, 45), "glucose": (3, 15), "hdl_cholesterol": (20, 100)}


class AnyModel:
    """Any direction of effect for any variable, as a trained model may have."""

    columns = tuple(
        create_concept_column(key).model_copy(update={"unit": "mmol/L"} if key == "glucose" else {})
        for key in ("age", *HEALTHY, "bp_treated", "anticoagulated", "diabetes", "hypertension")
    )
    input_columns, outcome, find_input_index = columns, FRAMINGHAM.outcome, RiskPredictor.find_input_index

    def __init__(self, random):
        self.lowest, self.highest = np.array([RANGES.get(c.name, (0, len(c.levels) - 1)) for c in self.columns]).T
        self._waves = random.normal(size=(len(self.columns), 3))

    def impute(self, X):
        return np.where(np.isnan(X), self.lowest, X)

    def get_reference_range(self, position):
        return self.lowest[position], self.highest[position]

    def predict_encoded_risk(self, X):
        scaled = (self.impute(X) - self.lowest) / (self.highest - self.lowest)
        return 0.3 + 0.09 * np.sin(2 * scaled @ self._waves).sum(axis=1)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.integers(0, 2**31), st.floats(0.7, 1))
def test_no_suggested_change_is_unhealthy_or_touches_a_treatment_or_diagnosis(seed, share):
    random = np.random.default_rng(seed)
    model = AnyModel(random)
    patient = random.uniform(model.lowest, model.highest)
    patient = np.where([bool(column.levels) for column in model.columns], patient.round(), patient)
    patient[random.random(len(patient)) < 0.1] = np.nan
    risk = model.predict_encoded_risk(patient[None])[0]

    suggestion = find_counterfactual(model, patient, share * risk)
    changed = patient.copy()
    for change in suggestion.changes if suggestion else ():
        direction, floor = HEALTHY[change.column.name]
        assert direction * change.before < direction * change.after <= direction * floor + 1e-9
        assert patient[model.columns.index(change.column)] == change.before
        changed[model.columns.index(change.column)] = change.after
    if suggestion:
        assert suggestion.risk == pytest.approx(model.predict_encoded_risk(changed[None])[0])
        assert suggestion.risk <= risk + 1e-12
        assert suggestion.is_below_threshold == (suggestion.risk < share * risk)


def test_the_change_is_the_smallest_and_leaves_treatment_alone():
    treated = np.array([72, 1, 150, 1, 0, 0, 0, 0.0])
    suggestion = find_counterfactual(FRAMINGHAM, treated, 0.10)
    ((column, _, after),) = [(each.column.name, each.before, each.after) for each in suggestion.changes]
    assert (column, suggestion.is_below_threshold) == ("systolic_bp", True)
    treated[2] = after + 1
    assert FRAMINGHAM.predict_encoded_risk(treated[None])[0] >= 0.10

    out_of_reach = find_counterfactual(FRAMINGHAM, treated, 0.05)  # stopping treatment would get there
    assert not out_of_reach.is_below_threshold
    assert [(each.column.name, each.after) for each in out_of_reach.changes] == [("systolic_bp", 120)]


def test_only_a_model_of_future_stroke_suggests_a_change_and_only_above_the_threshold():
    bundle, patient = get_simulated_bundle(), np.array([70, 0, 160, 1, 30, 0, 0.0])
    past = replace(bundle, model=replace(bundle.model, outcome=bundle.outcome.model_copy(update={"meaning": "past"})))
    assert find_counterfactual(bundle, patient, 0.3).is_below_threshold
    assert find_counterfactual(bundle, patient, 0.9) is None
    assert find_counterfactual(past, patient, 0.3) is None


def test_curves_cover_known_modifiable_factors_and_pass_through_the_patient():
    bundle, patient = get_simulated_bundle(), np.array([70, 0, 161.5, 1, np.nan, 0, 0])
    curves = compute_what_if_curves(bundle, patient)
    assert [curve.column.name for curve in curves] == ["systolic_bp", "smoker"]
    for curve in curves:
        assert (np.diff(curve.risks) > 0).all()
        assert curve.risks[curve.values == curve.current] == pytest.approx(bundle.predict_encoded_risk(patient[None]))
        assert not curve.is_paradoxical
        assert replace(curve, risks=curve.risks[::-1]).is_paradoxical
    assert compute_what_if_curves(SCORES["cha2ds2-vasc"], SCORES["cha2ds2-vasc"].make_example()) == []
