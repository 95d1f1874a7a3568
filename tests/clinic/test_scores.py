from dataclasses import replace

import numpy as np
import pytest

from stroke_core.clinic.assessment import Status, assess_patient, assess_patients
from stroke_core.clinic.clinical_rules import compute_egfr
from stroke_core.clinic.cohort_scores import list_cohort_scores
from stroke_core.clinic.scores import SCORES
from stroke_core.cohort.concepts import create_concept_column
from stroke_core.cohort.schema import decode
from stroke_core.cohort.simulation import simulate_cohort
from tests.clinic.model_bundles import encode_inputs
from tests.clinic.worked_examples import EXAMPLES, complete_values, draw_valid_patient

FRAMINGHAM, PREVENT, CHS, VASC = SCORES
CHS_BASELINE = {"age": 65, "sex": "Male", "systolic_bp": 110, "walk_seconds": 4, "creatinine": 1}
PREVENT_PATIENT = {"age": 50, "sex": "Female", "total_cholesterol": 200, "hdl_cholesterol": 45, "systolic_bp": 160}


def assess_values(key, **values):
    return assess_patient(SCORES[key], encode_inputs(SCORES[key], **complete_values(key, **values)))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: f"{example.key}-{example.percent}")
def test_score_reproduces_worked_example(example):
    assessment = assess_values(example.key, **example.values)
    assert example.matches(assessment.risk)
    assert assessment.points == example.points or example.points is None


@pytest.mark.parametrize(
    ("change", "added_points"),
    [
        ({"systolic_bp": 119.5}, 0),
        ({"systolic_bp": 120}, 1),
        ({"systolic_bp": 179}, 11),
        ({"systolic_bp": 220}, 13),
        ({"age": 70.9}, 0),
        ({"age": 71}, 3),
        ({"age": 92}, 12),
        ({"creatinine": 1.25}, 0),
        ({"walk_seconds": 4.5}, 1),
        ({"impaired_fasting_glucose": 1}, 4),
        ({"impaired_fasting_glucose": 1, "diabetes": 1}, 6),
        ({"left_ventricular_hypertrophy": 1}, 6),
    ],
)
def test_chs_points_change_at_published_cutoffs(change, added_points):
    assert assess_values(CHS, **CHS_BASELINE | change).points == 4 + added_points


@pytest.mark.parametrize(("total", "risk"), [(5, 0.02), (6, 0.032), (40, 0.38), (41, 0.53), (45, 0.53)])
def test_chs_total_selects_published_band(total, risk):
    assert assess_values(CHS, **CHS_BASELINE | {"walk_seconds": total}).risk == pytest.approx(risk)


def test_prevent_derives_egfr_from_creatinine_unless_it_is_given():
    # 142 × 0.9938^50 × 1.012 = 105.3 at the knot; beyond it the exponent is -1.2, and below it -0.302 for men.
    expected = [105.30, 105.30 * 2**-1.2, 104.05 * 0.5**-0.302]
    assert compute_egfr(np.array([0.7, 1.4, 0.45]), 50, np.array([0.0, 0, 1])) == pytest.approx(expected, abs=0.02)
    derived = assess_values(PREVENT, **PREVENT_PATIENT, creatinine=1.4)
    assert derived.risk == pytest.approx(assess_values(PREVENT, **PREVENT_PATIENT, egfr=expected[1]).risk, rel=1e-3)
    given = assess_values(PREVENT, **PREVENT_PATIENT, creatinine=1.4, egfr=90)
    assert given.risk == assess_values(PREVENT, **PREVENT_PATIENT, egfr=90).risk < derived.risk


@pytest.mark.parametrize(
    ("key", "values", "reason"),
    [
        (FRAMINGHAM, {"age": 54.9}, "55 to 84"),
        (FRAMINGHAM, {"age": 85}, "55 to 84"),
        (FRAMINGHAM, {"age": 70, "prior_stroke": 1}, "already had one"),
        (PREVENT, {"age": 80}, "30 to 79"),
        (PREVENT, {"systolic_bp": 181}, "90 to 180 mmHg"),
        (PREVENT, {"cardiovascular_disease": 1}, "Cardiovascular disease"),
        (CHS, {"age": 64}, "65 and over"),
        (CHS, CHS_BASELINE | {"walk_seconds": 46}, "over 45"),
        (VASC, {"age": 70, "atrial_fibrillation": 0}, "atrial fibrillation"),
        (VASC, {"age": 12, "atrial_fibrillation": 1}, "adults"),
    ],
)
def test_score_excludes_patient_outside_its_population(key, values, reason):
    assessment = assess_values(key, **values)
    assert (assessment.status, assessment.risk_range) == (Status.EXCLUDED, None)
    assert reason in assessment.reason
    assert np.isnan(assessment.risk)


@pytest.mark.parametrize("key", SCORES)
def test_unknown_input_never_gives_single_figure_and_range_contains_true_risk(key):
    score, rng = SCORES[key], np.random.default_rng(0)
    inputs = np.tile(score.make_example_inputs(), (400, 1))
    inputs[:, : len(score.columns)] = [draw_valid_patient(score, rng) for _ in inputs]
    known = assess_patients(score, inputs)
    is_scored = known.status == Status.SCORED
    assert is_scored.sum() > 100

    for row in inputs:
        row[rng.choice(len(score.columns), rng.integers(1, 5), replace=False)] = np.nan
    unknown = assess_patients(score, inputs[is_scored])
    assert set(unknown.status) == {Status.INCOMPLETE}
    assert np.isnan([unknown.risk, unknown.points]).all()
    low, high = unknown.risk_range.T
    assert ((low - 1e-12 <= known.risk[is_scored]) & (known.risk[is_scored] <= high + 1e-12)).all()


def test_range_follows_table_that_is_not_monotonic():
    conditions = dict.fromkeys(("atrial_fibrillation", "heart_failure", "hypertension", "prior_stroke"), 1)
    assessment = assess_values(VASC, age=80, sex="Female", diabetes=np.nan, **conditions)
    assert (assessment.points_range, assessment.risk_range) == ((7, 8), (0.108, 0.112))


def predict_cohort_scores(cohort):
    return {score.key: score.predict_risk() for score in list_cohort_scores(cohort, {}) if not score.absent_columns}


def test_cohort_gets_scores_whose_inputs_it_has_at_its_own_horizon():
    base = simulate_cohort(4)
    assert predict_cohort_scores(base) == {}

    names = ("smoking" if column.name == "smoker" else column.name for column in SCORES[FRAMINGHAM].columns)
    columns = tuple(map(create_concept_column, names))
    rows = [[60, 1, 115, 0, 2, 1], [57, 0, 135, 0, 1, 0], [40, 1, 120, 0, 0, 0], [60, 1, np.nan, 0, 0, 0]]
    cohort = replace(base, frame=decode(np.pad(rows, ((0, 0), (0, 2))), columns), columns=columns)
    risks = predict_cohort_scores(cohort)
    assert list(risks) == [FRAMINGHAM]
    np.testing.assert_allclose(risks[FRAMINGHAM], [0.07063, 0.0099, np.nan, np.nan], atol=5e-5)

    five_years = predict_cohort_scores(replace(cohort, outcome=cohort.outcome.model_copy(update={"horizon_years": 5})))
    hazard_ratio = np.log(1 - 0.07063) / np.log(0.94451)
    assert five_years[FRAMINGHAM][0] == pytest.approx(1 - 0.98059**hazard_ratio, abs=1e-5)
