import re
import tomllib

import numpy as np
import pytest
import tomli_w
from scipy.integrate import quad

from stroke_core.clinic.assessment import Status, assess_patient, assess_patients
from stroke_core.clinic.equation.files import format_equation, parse_equation
from stroke_core.clinic.equation.predictor import EquationPredictor
from stroke_core.clinic.risk_statement import build_risk_statement, describe_drivers
from stroke_core.clinic.scores import SCORES
from stroke_core.errors import InputError
from stroke_core.paths import APP_DIRECTORY

DOCUMENTED = re.search(r"```toml\n(.*?)```", (APP_DIRECTORY / "docs" / "equations.md").read_text("utf-8"), re.S)[1]
SMOKER = np.array([[70, 1, 150, 1.0]])


def load_variant(**changes):
    """Return the documented equation with top-level keys replaced, or removed where they are None."""
    document = {key: value for key, value in (tomllib.loads(DOCUMENTED) | changes).items() if value is not None}
    return EquationPredictor(parse_equation(tomli_w.dumps(document).encode(), "variant.toml"))


def test_documented_equation_gives_documented_risk_at_each_horizon():
    predictor = EquationPredictor(parse_equation(DOCUMENTED.replace("\n", "\r\n").encode("utf-8-sig"), "example.toml"))
    assert predictor.predict_encoded_risk(SMOKER) == pytest.approx(1 - 0.95 ** np.exp(1.3))
    assert predictor.select_horizon(5).predict_encoded_risk(SMOKER) == pytest.approx(1 - 0.98 ** np.exp(1.3))
    with pytest.raises(InputError, match="5 or 10 years; got 7"):
        predictor.select_horizon(7)
    assessment = assess_patient(predictor, np.append(SMOKER, 0))
    assert build_risk_statement(assessment).figure == "17%"
    assert {driver.subject for driver in describe_drivers(assessment)[1]} == {
        "Current smoker: Yes",
        "Systolic blood pressure: 150 mmHg",
    }


@pytest.mark.parametrize("key", SCORES)
def test_written_file_reads_back_equal(key):
    equation = SCORES[key].equation
    assert parse_equation(format_equation(equation).encode(), key) == equation


def test_cause_specific_risk_matches_numerical_integration():
    competing = {"survival": [0.9, 0.7], "terms": [{"factors": ["decades"], "coefficient": 0.9}]}
    predictor = load_variant(link="cause_specific", competing=competing)
    event, death = -np.log([1, 0.98, 0.95]) * np.exp(1.3), -np.log([1, 0.9, 0.7]) * np.exp(0.9)

    def compute_density(years):
        return np.diff(event)[int(years > 5)] / 5 * np.exp(-np.interp(years, [0, 5, 10], event + death))

    assert predictor.predict_encoded_risk(SMOKER) == pytest.approx(quad(compute_density, 0, 10, points=[5])[0])


def test_range_contains_risks_of_curved_equation():
    factors = [{"input": "systolic_bp", "center": 140, "scale": 40, "power": 2}, "smoker"]
    predictor = load_variant(terms=[{"factors": factors, "coefficient": -0.5}])
    inputs = np.tile([70, 1, np.nan, 1, 0], (252, 1))
    inputs[1:, 2] = np.arange(50, 301)
    batch = assess_patients(predictor, inputs)
    assert batch.risk_range[0] == pytest.approx([batch.risk[1:].min(), batch.risk[1:].max()], abs=1e-4)


def test_undefined_value_gets_reason_instead_of_risk():
    predictor = load_variant(terms=[{"factors": [{"input": "age", "shift": -70, "log": True}], "coefficient": 1}])
    assessment = assess_patient(predictor, np.append(SMOKER, 0))
    assert (assessment.status, "undefined" in assessment.reason) == (Status.EXCLUDED, True)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"link": None}, "'link' is missing"),
        ({"formula": "age * 2"}, "'formula' does not exist"),
        ({"format": 2}, "Upgrade StrokeLab"),
        ({"link": "logistic"}, "'baseline'.*does not take"),
        ({"by": None}, "requires the key by"),
        ({"by": "age"}, "'by': expected an input with levels"),
        ({"excludes": ["age"]}, "'excludes'.*got 'age'"),
        ({"outcome": {"horizon_years": 7}}, "horizon_years.*got 7"),
        ({"baseline": {"years": [5, 10], "survival": [0.9]}}, "expected 2 values; got 1"),
        ({"baseline": {"years": [5, 10], "survival": [0.9, 0.95]}}, "must not increase"),
        ({"baseline": {"years": [5, 10], "survival": [99, 95]}}, r"baseline\.survival.*99"),
        ({"terms": [{"factors": ["weight"], "coefficient": 1}]}, "number 1.*got 'weight'"),
        ({"terms": [{"factors": ["sex"], "coefficient": 1}]}, "'sex' takes a level of"),
        ({"terms": [{"factors": ["age"], "coefficient": "1,5"}]}, r"terms\.number 1\.coefficient.*'1,5'"),
        ({"terms": [{"factors": ["age"], "coefficient": {"Male": 1}}]}, "a value for each of"),
        ({"terms": [{"factors": [{"input": "age", "centre": 1}], "coefficient": 1}]}, "centre' does not exist"),
        ({"inputs": {"age": {}, "sex": {}, "marker": {}}}, r"inputs\.marker.*give valid"),
        ({"inputs": {"age": {"unit": "yrs", "valid": [1, 99]}}}, r"inputs\.age.*unit"),
        ({"inputs": {"age": {"levels": ["Young", "Old"]}}}, r"inputs\.age.*levels"),
    ],
)
def test_invalid_file_error_names_the_key(changes, message):
    with pytest.raises(InputError, match=message):
        load_variant(**changes)
