import numpy as np
import pandas as pd
import pytest

from stroke_core.clinic.assessment import assess_patient
from stroke_core.clinic.column_mapping import MappingOverrides
from stroke_core.clinic.equation.predictor import EquationPredictor
from stroke_core.clinic.equation.schema import Equation
from stroke_core.clinic.list_mapping import map_patient_list
from stroke_core.clinic.patient_list import build_list_template, score_patients
from stroke_core.clinic.scores import SCORES
from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.errors import InputError
from stroke_core.ingestion.loading import load_cohort
from stroke_core.io.reader import Upload, read_file
from stroke_core.reports.spreadsheet import to_csv
from tests.clinic.model_bundles import fit_bundle, get_simulated_bundle

FRAMINGHAM, PREVENT, CHS, VASC = SCORES.values()
HEADER = "id,age,sex,systolic_bp,bp_treated,smoker,diabetes,cardiovascular_disease,atrial_fibrillation"
VASC_HEADER = "Age,Sex,CHF,HTN,Diabetes,Vascular disease,AF"


def score_source(predictor, source, **overrides):
    table = read_file(source)
    return score_patients(table, map_patient_list(predictor, table, MappingOverrides(**overrides)))


def score_csv(*rows, header=HEADER, predictor=FRAMINGHAM, **overrides):
    return score_source(predictor, Upload("list.csv", "\n".join([header, *rows]).encode()), **overrides)


def test_invalid_row_affects_no_other():
    table = score_csv(
        "007,57,Male,135,0,0,0,0,0",
        "008,570,Male,135,0,0,0,0,0",
        "009,57,Male,high,0,0,0,0,0",
        "010,40,Male,135,0,0,0,0,0",
        "011,,,,,,,,",
        "012,57,f,135,no,N,false,0,0",
        "013,57,x,135,0,2,0,0,0",
    )
    assert table["id"].tolist() == ["007", "008", "009", "010", "011", "012", "013"]
    assert table["risk"].notna().tolist() == [True, False, False, False, False, True, False]
    assert table["risk"][[0, 5]].tolist() == pytest.approx([0.0174, 0.0099], abs=5e-5)
    for problem, cause in zip(table["problems"][1:5], ("0–120", "not a number", "55 to 84", "None of"), strict=True):
        assert cause in problem
    assert table["assumed"][0] == "Earlier stroke: No."
    assert set(table["horizon_years"]) == {10}


@pytest.mark.parametrize("cell", ["", "#DIV/0!", "unknown"])
def test_unknown_pressure_gives_range_and_reason_but_no_risk(cell):
    known, unknown = score_csv("1,76,F,149,1,0,0,0,1", f"2,76,F,{cell},1,0,0,0,1").itertuples()
    assert np.isnan(unknown.risk)
    assert unknown.problems == "Unknown: Systolic blood pressure."
    assert unknown.risk_min < known.risk < unknown.risk_max
    assert np.isnan(known.risk_min)


def test_eligibility_columns_are_used_where_given():
    rows = "1,70,M,135,0,0,0,0,1,yes,no", "2,70,M,135,0,0,0,0,1,no,yes", "3,70,M,135,0,0,0,0,1,no,"
    table = score_csv(*rows, header=f"{HEADER},prior_stroke,anticoagulated")
    assert "already had one" in table["problems"][0]
    assert "overstates" in table["assumed"][1]
    assert table["assumed"][2] == "On an anticoagulant: No."


@pytest.mark.parametrize("name", ["Stroke/TIA", "stroke", "Hx of CVA", "Previous stroke or TIA", "TIA/Stroke (Y/N)"])
def test_stroke_history_is_matched_under_its_usual_names(name):
    table = score_csv("76,F,0,1,0,0,1,1", "76,F,0,1,0,0,1,0", header=f"{VASC_HEADER},{name}", predictor=VASC)
    assert table[["points", "risk"]].to_numpy().tolist() == [[6, 0.097], [4, 0.048]]
    assert "already had one" in score_csv("1,76,F,149,1,0,0,0,1,Yes", header=f"{HEADER},{name}")["problems"][0]


def test_any_of_several_history_or_drug_columns_counts():
    header = f"{VASC_HEADER},Stroke,TIA,Warfarin,Apixaban"
    rows = ("76,F,0,1,0,0,1," + cells for cells in ("N,Y,N,N", "N,N,N,Y", "N,,Y,N", ",Y,N,N"))
    table = score_csv(*rows, header=header, predictor=VASC)
    np.testing.assert_array_equal(table["points"], [6, 4, np.nan, 6])
    assert table["assumed"].str.contains("overstates").tolist() == [False, True, False, False]


def test_cha2ds2_vasc_requires_stroke_history():
    with pytest.raises(InputError, match="lacks: prior_stroke"):
        score_csv("76,F,0,1,0,0,1", header=VASC_HEADER, predictor=VASC)
    table = score_csv("76,F,0,1,0,0,1", header=VASC_HEADER, predictor=VASC, columns={"prior_stroke": ""})
    assert (np.isnan(table["risk"][0]), table["risk_min"][0], table["risk_max"][0]) == (True, 0.048, 0.097)


def test_column_that_may_hold_an_input_is_asked_about():
    arguments = {"header": f"{HEADER},Stroke clinic,Family history of stroke"}
    row = "1,76,F,149,1,0,0,0,0,Yes,Yes"
    with pytest.raises(InputError, match="'Stroke clinic' hold prior_stroke") as raised:
        score_csv(row, **arguments)
    assert raised.value.parameter == "columns"
    assert score_csv(row, **arguments, columns={"prior_stroke": ""})["risk"].notna().all()
    assert score_csv(row, **arguments, columns={"prior_stroke": "Stroke clinic"})["risk"].isna().all()


def test_two_columns_of_one_concept_are_asked_about():
    header = HEADER.replace("systolic_bp", "SBP,Systolic")
    with pytest.raises(InputError, match=r"lacks: systolic_bp.*'SBP', 'Systolic'"):
        score_csv("1,57,M,135,180,0,0,0,0,0", header=header)


def test_numeric_codes_are_asked_about_until_they_are_settled():
    rows = "1,57,1,135,0,0,0,0,0", "2,57,2,135,0,0,0,0,0"
    for levels in ({}, {"sex:1": "Male"}):
        with pytest.raises(InputError, match="codes '1', '2'") as raised:
            score_csv(*rows, levels=levels)
        assert raised.value.parameter == "levels"
    table = score_csv(*rows, levels={"sex:1": "Male", "sex:2": "female"})
    assert table["risk"].tolist() == pytest.approx([0.0174, 0.0099], abs=5e-5)


def test_one_is_not_taken_as_yes_beside_two():
    rows = "1,57,M,135,0,1,0,0,0", "2,57,M,135,0,2,0,0,0"
    for levels in ({}, {"smoker:2": "Yes"}):
        with pytest.raises(InputError, match="codes '1', '2'"):
            score_csv(*rows, levels=levels)
    assert score_csv(*rows, levels={"smoker:1": "No", "smoker:2": "Yes"})["risk"][0] == pytest.approx(0.0174, abs=5e-5)


def test_codes_that_contradict_those_of_the_training_file_are_asked_about():
    inputs = {"smoker": {"spellings": {"1": "No", "2": "Yes"}}}
    predictor = EquationPredictor(Equation(name="Test", link="logistic", inputs=inputs))
    assert score_csv("a,1", "b,2", header="id,smoker", predictor=predictor)["risk"].notna().all()
    with pytest.raises(InputError, match="codes '0', '1'"):
        score_csv("a,0", "b,1", header="id,smoker", predictor=predictor)


def test_pressure_pair_is_split_and_reversed_pair_is_queried():
    rows = (f"1,57,M,{pressure},0,0,0,0,0" for pressure in [*(f"135/{low}" for low in range(80, 85)), "100/120"])
    table = score_csv(*rows, header=HEADER.replace("systolic_bp", "BP"))
    assert table["risk"][:5].tolist() == pytest.approx([0.0174] * 5, abs=5e-5)
    assert table["problems"][5] == "Systolic blood pressure must be higher than diastolic blood pressure."


def test_inconvertible_unit_is_asked_about():
    frame = build_list_template(CHS).rename(columns={"creatinine": "Creatinine (g/L)"})
    with pytest.raises(InputError, match="is in g/L") as raised:
        score_source(CHS, frame)
    assert raised.value.parameter == "units"


def test_smoking_status_supplies_current_smoker():
    rows = (f"1,57,M,135,0,{status},0,0,0" for status in ("never", "Ex-smoker", "Current"))
    risks = score_csv(*rows, header=HEADER.replace("smoker", "Smoking status"))["risk"]
    assert risks[0] == risks[1] < risks[2]


def test_scored_file_can_be_scored_again_without_stale_outputs():
    first = score_source(CHS, build_list_template(CHS).assign(bp_treated="No", smoker="No"))
    second = score_source(FRAMINGHAM, Upload("scored.csv", to_csv(first).encode()))
    third = score_source(FRAMINGHAM, Upload("scored.csv", to_csv(second).encode()))
    assert third.columns.is_unique
    assert "points" not in third
    assert float(second["risk_in_file"][0]) == first["risk"][0] != second["risk"][0] == third["risk"][0]


def test_unit_comes_from_header_or_from_user():
    template = build_list_template(CHS)
    in_header = template.drop(columns="creatinine").assign(**{"Creatinine (µmol/L)": 115})
    assert score_source(CHS, in_header)["points"][0] == score_source(CHS, template)["points"][0] == 20
    assert score_source(CHS, template.assign(creatinine=115), units={"creatinine": "umol/L"})["points"][0] == 20


def test_column_in_unstated_other_unit_gives_no_row_a_risk():
    table = score_source(CHS, pd.concat([build_list_template(CHS)] * 3).assign(creatinine=[88, 110, 28]))
    assert table["risk"].isna().all()
    assert table["problems"].str.contains("in µmol/L, set its unit").all()


def test_prevent_takes_creatinine_without_egfr_column():
    table = score_source(PREVENT, build_list_template(PREVENT).drop(columns="egfr").assign(creatinine=0.8))
    assert table["risk"][0] == pytest.approx(0.054, abs=2e-4)


@pytest.mark.parametrize("key", [*SCORES, "model"])
def test_template_scores_as_example_does(key):
    predictor = SCORES.get(key) or get_simulated_bundle()
    table = score_source(predictor, Upload("template.csv", to_csv(build_list_template(predictor)).encode()))
    assert table["risk"][0] == pytest.approx(predictor.predict_encoded_risk(predictor.make_example()[None])[0])


def test_list_agrees_with_form_across_batches(monkeypatch):
    monkeypatch.setattr("stroke_core.clinic.patient_list._BATCH_SIZE", 7)
    bundle, cohort = get_simulated_bundle(), simulate_cohort(1000)
    table = score_source(bundle, cohort.frame.head(30))
    assessments = [assess_patient(bundle, np.append(row, np.nan)) for row in cohort.X[:30]]
    expected = [(each.risk, *(each.risk_range or (np.nan, np.nan))) for each in assessments]
    np.testing.assert_allclose(table[["risk", "risk_min", "risk_max"]], expected, atol=1e-6)
    assert table["risk_min"].notna().any()


@pytest.fixture(scope="module")
def coded_cohort():
    """A file with 0/1 codes, the cohort read from it, and a model of that cohort."""
    cohort = simulate_cohort(800)
    raw = cohort.frame.assign(smoker=cohort.frame["smoker"].cat.codes, stroke=cohort.y).rename(columns={"sex": "male"})
    raw["male"] = raw["male"].cat.codes
    cohort = load_cohort(raw)
    return raw, cohort, fit_bundle(cohort)


def test_risk_gives_raw_rows_the_risks_of_parsed_rows(coded_cohort):
    raw, cohort, bundle = coded_cohort
    expected = bundle.predict_encoded_risk(cohort.X)
    np.testing.assert_allclose(bundle.risk(raw), expected, atol=1e-7)
    np.testing.assert_allclose(bundle.risk(cohort.frame), expected, atol=1e-7)
    np.testing.assert_allclose(bundle.predict_proba(raw), np.column_stack([1 - expected, expected]), atol=1e-7)
    assert bundle.risk(raw.head(0)).shape == (0,)


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"smoker": "sometimes"}, "none of"), ({"age": 500}, "0–120"), ({"age": 20}, "40 to 90"), ({"age": None}, "Age")],
)
def test_risk_raises_for_row_that_it_cannot_use(coded_cohort, changes, message):
    raw, _, bundle = coded_cohort
    with pytest.raises(InputError, match=f"1 of 6 rows have no risk. Index 9: .*{message}"):
        bundle.risk(pd.concat([raw.head(5), raw.loc[[9]].assign(**changes)]))


def test_risk_raises_for_absent_column_or_array(coded_cohort):
    raw, cohort, bundle = coded_cohort
    with pytest.raises(InputError, match="lacks: smoker"):
        bundle.risk(raw.drop(columns="smoker"))
    with pytest.raises(InputError, match="data frame"):
        bundle.predict_proba(cohort.X)
