import numpy as np
import pytest

from stroke_core.clinic.assessment import Status, assess_patient
from stroke_core.clinic.equation.predictor import EquationPredictor
from stroke_core.clinic.equation.schema import Equation
from stroke_core.clinic.form_input import compute_bmi, parse_number
from stroke_core.clinic.risk_statement import build_notice, build_risk_statement, describe_drivers, format_risk
from stroke_core.clinic.scores import SCORES
from stroke_core.clinic.synthetic import generate_synthetic_samples
from stroke_core.cohort.concepts import create_concept_column
from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.errors import InputError
from stroke_core.ingestion.loading import load_cohort
from tests.clinic.model_bundles import encode_inputs, fit_bundle, get_simulated_bundle
from tests.clinic.worked_examples import complete_values

PATIENT = {"age": 75, "sex": 0, "systolic_bp": 160, "smoker": 1, "bmi": 27, "region": 0, "noise": 0, "prior_stroke": 0}


def assess_variant(bundle, **changes):
    asked = {column.name for column in bundle.input_columns}
    return assess_patient(
        bundle, encode_inputs(bundle, **{name: value for name, value in (PATIENT | changes).items() if name in asked})
    )


def test_a_missing_value_is_assumed_and_its_range_holds_what_known_values_give():
    bundle = get_simulated_bundle()
    blank = assess_variant(bundle, systolic_bp=np.nan, smoker=np.nan)
    assert [column.name for column, _ in blank.imputed_values] == ["systolic_bp", "smoker"]
    assert blank.risk == assess_variant(bundle, **{column.name: value for column, value in blank.imputed_values}).risk
    for pressure, smoker in ((105, 0), (135, 1), (165, 1)):
        assert (
            blank.risk_range[0]
            <= assess_variant(bundle, systolic_bp=pressure, smoker=smoker).risk
            <= blank.risk_range[1]
        )
    assert assess_variant(bundle).risk_range is None
    assert "Current smoker: No" in build_risk_statement(blank).cautions[0]


def test_a_missing_value_is_never_a_driver():
    _, known = describe_drivers(assess_variant(get_simulated_bundle()))
    _, blank = describe_drivers(assess_variant(get_simulated_bundle(), systolic_bp=np.nan))
    assert {each.subject for each in known[:3]} == {
        "Age: 75 years",
        "Systolic blood pressure: 160 mmHg",
        "Current smoker: Yes",
    }
    assert not any(each.subject.startswith("Systolic") for each in blank)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"age": 25}, "40 to 90 years"), ({"systolic_bp": 260}, "Systolic"), ({"prior_stroke": 1}, "first stroke")],
)
def test_a_patient_outside_the_population_gets_no_number(changes, cause):
    assessment = assess_variant(get_simulated_bundle(), **changes)
    assert cause in assessment.reason
    assert np.isnan(assessment.risk)


def test_everyone_in_the_cohort_and_the_example_are_inside_it():
    bundle = get_simulated_bundle()
    assert set(bundle.get_exclusion_reasons(np.vstack([simulate_cohort(1000).X, bundle.make_example()]))) == {""}


def test_the_answer_says_what_it_is_the_risk_of():
    future, past, enriched = (
        build_risk_statement(assess_variant(get_simulated_bundle(kind))) for kind in ("future", "past", "enriched")
    )
    risk = assess_variant(get_simulated_bundle()).risk
    assert (future.figure, future.meaning) == (format_risk(risk), "risk of stroke within 10 years")
    assert future.in_hundred == round(100 * risk)
    assert "women aged 70 to 79" in future.details[0]
    assert past.meaning == "of similar people in Simulated cohort have already had a stroke"
    above = np.mean(get_simulated_bundle().predict_encoded_risk(simulate_cohort(1000).X) >= risk)
    assert enriched.figure == f"Top {np.ceil(100 * above):.0f}%"
    assert f"{format_risk(risk)}, true of that sample only" in enriched.details[0]


def test_cha2ds2_vasc_leads_with_its_points():
    score = SCORES["cha2ds2-vasc"]
    answer = build_risk_statement(assess_patient(score, score.make_example_inputs()))
    assert answer.figure == "5 points"
    assert "7.2% risk of ischaemic stroke within a year, without anticoagulation" in answer.meaning


def test_treatment_and_anticoagulation_have_caveats():
    def assess_man(**values):
        values = complete_values("framingham-2017", age=70, sex=1, systolic_bp=130, **values)
        return assess_patient(score, encode_inputs(score, **values))

    score = SCORES["framingham-2017"]
    treated = assess_man(bp_treated=1, atrial_fibrillation=1, anticoagulated=1)
    assert "not a reason to stop" in describe_drivers(treated)[0]
    assert "no anticoagulant" in build_risk_statement(treated).cautions[-1]
    for fibrillation in (0, 1):
        assumed = assess_man(atrial_fibrillation=fibrillation).imputed_values
        assert ("anticoagulated" in [column.name for column, _ in assumed]) == fibrillation


def test_trained_model_requires_age():
    assessment = assess_variant(get_simulated_bundle(), age=np.nan)
    assert (assessment.status, np.isnan(assessment.risk)) == (Status.INCOMPLETE, True)
    assert build_notice(assessment).text.startswith("Fill in: Age. Until then")
    for age in (40, 90):
        assert (
            assessment.risk_range[0] <= assess_variant(get_simulated_bundle(), age=age).risk <= assessment.risk_range[1]
        )


@pytest.mark.parametrize(
    ("values", "is_contradictory"),
    [
        ({"systolic_bp": 100, "diastolic_bp": 120}, True),
        ({"systolic_bp": 120, "diastolic_bp": 100}, False),
        ({"systolic_bp": 100, "diastolic_bp": np.nan}, False),
        ({"total_cholesterol": 50, "hdl_cholesterol": 200}, True),
        ({"smoker": 0, "cigarettes_per_day": 20}, True),
    ],
)
def test_contradictory_values_are_queried(values, is_contradictory):
    inputs = {name: {"imputed": "No" if name == "smoker" else 100} for name in values}
    predictor = EquationPredictor(Equation(name="Test", link="logistic", inputs=inputs))
    assessment = assess_patient(predictor, encode_inputs(predictor, **values))
    assert (assessment.status == Status.CONTRADICTORY, np.isnan(assessment.risk)) == (is_contradictory,) * 2


@pytest.mark.parametrize(
    ("risk", "text"), [(0.0004, "<0.1%"), (0.0174, "1.7%"), (0.0996, "10%"), (0.344, "34%"), (0.999, ">99%")]
)
def test_percentages_claim_no_false_precision(risk, text):
    assert format_risk(risk) == text


@pytest.mark.parametrize(("text", "expected"), [("1,1", 1.1), (" 1.1 ", 1.1), (",9", 0.9), ("0,125", 0.125), ("2", 2)])
def test_typed_number_may_have_decimal_comma(text, expected):
    assert parse_number(create_concept_column("creatinine"), text, "mg/dL") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [("5.5", r"20 to 1500 mg/dL\. Did you mean mmol/L"), ("1,200", "either"), ("120/80", "one number"), ("nan", "one")],
)
def test_impossible_or_ambiguous_number_is_rejected(text, message):
    with pytest.raises(InputError, match=message):
        parse_number(create_concept_column("glucose"), text, "mg/dL")


def test_bmi_is_computed_and_checked():
    bmi = create_concept_column("bmi")
    assert compute_bmi(bmi, 180, 81) == pytest.approx(25)
    with pytest.raises(InputError, match="not possible"):
        compute_bmi(bmi, 60, 200)


def test_synthetic_samples_resemble_the_cohort_and_are_none_of_it():
    cohort = simulate_cohort(2000)
    coded = cohort.X.copy()
    coded[:, 3] = np.where(coded[:, 0] > 70, 0, coded[:, 3])  # nobody old smokes
    people = generate_synthetic_samples(coded, cohort.predictors, 4000)
    assert not np.isnan(people).any()
    assert not set(map(tuple, people)) & set(map(tuple, coded))
    assert (np.abs(people.mean(axis=0) - np.nanmean(coded, axis=0)) < 0.1 * np.nanstd(coded, axis=0)).all()
    assert not people[people[:, 0] > 76, 3].any()


@pytest.mark.parametrize("classifier", ["logistic", "auto"])
def test_on_kaggle_neither_a_missing_value_nor_the_median_bmi_stands_out(real_data, classifier):
    cohort = load_cohort(real_data / "kaggle" / "healthcare-dataset-stroke-data.csv")
    bundle = fit_bundle(cohort, classifier)
    index, people = bundle.find_input_index("bmi"), cohort.X[cohort.frame["age"] > 50]

    def mean_risk(bmi):
        return bundle.predict_encoded_risk(np.where(np.arange(people.shape[1]) == index, bmi, people)).mean()

    around = np.mean([mean_risk(bmi) for bmi in (26.5, 27, 27.5, 28.7, 29.2, 29.7)])
    assert mean_risk(np.nan) == mean_risk(28.1)
    assert 0.87 < mean_risk(28.1) / around < 1.15
