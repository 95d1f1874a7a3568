import tomllib

import numpy as np
import pandas as pd
import pytest
import tomli_w

from stroke_core.cohort.concepts import CONCEPTS
from stroke_core.cohort.mapping import Mapping
from stroke_core.cohort.sample_size import compute_riley_criteria
from stroke_core.errors import InputError
from stroke_core.ingestion.builtin import builtin_cohort, get_nhanes_path
from stroke_core.ingestion.layouts import load_layouts
from stroke_core.ingestion.loading import load_cohort
from stroke_core.persistence.cohort_files import read_cohort, write_cohort
from tests.ingestion.samples import get_column, get_messages, load_content, simulate_frame

FRAME = simulate_frame(600)
STROKE = FRAME["stroke"].to_numpy()
RANDOM = np.random.default_rng(1)
NOISE, UNIFORM = RANDOM.normal(size=600).round(3), RANDOM.random(600)


def test_roles_kinds_labels_and_units_are_inferred():
    cohort = load_content(
        FRAME.assign(
            **{"Glucose": (5.5 + NOISE).round(1), "Waist (in)": (36 + NOISE).round(1), "walkingAid": UNIFORM < 0.3}
        )
    )

    assert [(found.role, found.kind, found.title, found.concept) for found in cohort.columns[1:]] == [
        ("predictor", "number", "Age, years", "age"),
        ("predictor", "binary", "Sex", "sex"),
        ("predictor", "number", "Body mass index, kg/m²", "bmi"),
        ("predictor", "number", "Income", None),
        ("predictor", "binary", "Current smoker", "smoker"),
        ("predictor", "category", "Town", None),
        ("outcome", "binary", "Stroke", None),
        ("predictor", "number", "Glucose, mmol/L", "glucose"),
        ("predictor", "number", "Waist, in", "waist"),
        ("predictor", "binary", "Walking aid", None),
    ]


@pytest.mark.parametrize(
    ("name", "values"),
    [("age", NOISE), ("sex", (UNIFORM < 0.5) + 1), ("sex", UNIFORM < 0.5), ("smoker", (UNIFORM < 0.5) + 1)],
)
def test_concept_is_not_inferred_for_scaled_or_unlabelled_codes(name, values):
    found = get_column(load_content(FRAME.assign(**{name: values})), name)

    assert (found.role, found.concept, found.missing) == ("predictor", None, 0)


def test_none_is_a_level_of_text_column():
    cohort = load_content(FRAME.assign(alcohol=RANDOM.choice(["None", "Light", "heavy"], 600)))

    assert get_column(cohort, "alcohol").levels == ("Heavy", "Light", "None")


def test_third_value_in_binary_column_is_invalid_if_rare_and_level_if_common():
    def load_with_text(count):
        return load_content(
            FRAME.assign(flag=np.where(np.arange(600) < count, "maybe", (UNIFORM < 0.5).astype(int).astype(str)))
        )

    assert get_column(load_with_text(1), "flag").levels == ("No", "Yes")
    assert "'maybe' (row 1)" in get_messages(load_with_text(1), "stray_text")
    assert get_column(load_with_text(40), "flag").levels == ("0", "1", "Maybe")
    assert "read as categories" in get_messages(load_with_text(40), "numbers_and_words")


def test_mapping_is_applied_and_round_trips_through_toml():
    frame = FRAME.assign(
        grade=FRAME["age"] % 4 + 1, stroke=np.where(STROKE, np.where(UNIFORM < 0.5, "bleed", "clot"), "none")
    )
    options = {"grade": {"kind": "category", "label": "Grade of care", "missing_codes": ["4"]}, "income": {"unit": "€"}}

    cohort = load_content(frame, positive=["Bleed", "clot"], exclude=["TOWN"], columns=options)

    assert cohort.y.tolist() == STROKE.tolist()
    assert (get_column(cohort, "grade").label, get_column(cohort, "grade").levels) == ("Grade of care", ("1", "2", "3"))
    assert (get_column(cohort, "income").title, get_column(cohort, "town").role) == ("Income, €", "excluded")
    document = tomli_w.dumps(cohort.mapping.model_dump(mode="json", exclude_none=True))
    assert load_cohort(frame, Mapping(**tomllib.loads(document))).fingerprint == cohort.fingerprint


def test_rows_with_missing_outcome_are_counted_in_flow():
    outcome = STROKE.astype(object)
    outcome[:3] = [None, "pending", "unknown"]

    cohort = load_content(FRAME.assign(stroke=outcome))

    assert cohort.flow == (("Rows in the file", 600), ("With a known outcome", 597))
    assert "'pending' in row 2" in get_messages(cohort, "stray_text")


def test_third_outcome_code_is_reported_and_can_be_declared_missing():
    frame = FRAME.assign(stroke=np.where(np.arange(600) < 30, 9, STROKE))

    assert "'9' counts as no event" in get_messages(load_content(frame, positive=["1"]), "other_outcomes")
    assert len(load_content(frame, missing_codes=["9"]).y) == 570


LEAKING_COLUMNS = {
    "reference": ([f"R-{number}" for number in RANDOM.permutation(600)], "identifier"),
    "line": (np.arange(600), "identifier"),
    "shuffled": (RANDOM.permutation(2000)[:600], "identifier"),
    "clinic_id": (RANDOM.integers(5, size=600), "identifier"),
    "copy": (1 - STROKE, "gives_outcome_away"),
    "kind": (np.where(STROKE, np.where(UNIFORM < 0.5, "bleed", "clot"), "none"), "gives_outcome_away"),
    "severity": (STROKE * (UNIFORM < 0.6) * RANDOM.integers(1, 30, 600), "gives_outcome_away"),
    "onset": (np.where(STROKE & (UNIFORM < 0.5), NOISE, np.nan), "gives_outcome_away"),
    "healthy_check": (np.where(STROKE, np.nan, NOISE), "gives_outcome_away"),
    "any_disease": (STROKE | (UNIFORM < 0.2), "gives_outcome_away"),
    "score": (NOISE + 5 * STROKE, "gives_outcome_away"),
    "days_to_event": (np.abs(NOISE), "known_later"),
    "Death": (UNIFORM < 0.2, "known_later"),
}


@pytest.mark.parametrize("name", LEAKING_COLUMNS)
def test_leaking_column_is_excluded_unless_included(name):
    values, code = LEAKING_COLUMNS[name]
    frame = FRAME.assign(**{name: values})

    assert get_column(load_content(frame), name).role == "excluded"
    assert f"'{name}' is left out" in get_messages(load_content(frame), code)
    assert name in load_content(frame, include=[name]).frame
    assert name in get_messages(load_content(frame, include=[name]), "used_against_advice")


@pytest.mark.parametrize("seed", range(5))
def test_valid_predictors_are_kept(seed):
    random = np.random.default_rng(seed)
    rows = random.choice([40, 120, 600])
    y = STROKE[:rows]
    predictors = {
        "strong": random.normal(size=rows) + 1.5 * y,
        "common": random.random(rows) < 0.2 + 0.5 * y,
        "rare": (random.random(rows) < 0.02) | (np.arange(rows) == 0),
        "site": random.choice(list("ABCDEFGH"), rows),
        "sparse": np.where(random.random(rows) < 0.7, np.nan, random.normal(size=rows)),
        "salary": random.integers(10_000, 900_000, rows),
        "father_died_of_stroke": random.random(rows) < 0.2,
    }

    assert list(load_content(pd.DataFrame(predictors | {"stroke": y})).frame) == list(predictors)


def test_subject_rows_and_duplicates_share_group():
    visits = FRAME[:100].assign(age=FRAME["age"] + 2)
    copies = FRAME[:50].assign(patient_id=np.arange(50))

    cohort = load_content(pd.concat([FRAME, visits, copies]))

    assert cohort.groups.tolist() == [*range(600), *range(100), *range(50)]
    assert get_column(cohort, "patient_id").role == "group"
    assert "650 participants" in get_messages(cohort, "repeated_people")
    assert "50 rows repeat" in get_messages(cohort, "copied_rows")
    assert len(set(load_content(pd.concat([FRAME, visits, copies]), group="", group_copies=False).groups)) == 750


def test_heavy_oversampling_is_grouped_but_coarse_columns_are_not():
    oversampled = pd.concat([FRAME[:60], *[FRAME[:3]] * 20]).drop(columns="patient_id")

    assert len(set(load_content(oversampled).groups)) == 60
    assert len(set(load_content(FRAME[["sex", "smoker", "stroke"]]).groups)) == 600


def test_impossible_values_and_codes_count_as_missing_unless_kept():
    frame = FRAME.assign(minutes=FRAME["age"] * 3)
    frame.loc[[3, 16], "age"], frame.loc[5, "minutes"] = [150, -2], 9999

    cohort = load_content(frame)

    assert "2 values outside 0–120 (rows 4, 17)" in get_messages(cohort, "impossible_values")
    assert cohort.frame[["age", "minutes"]].isna().sum().tolist() == [2, 1]
    assert load_content(frame, keep_impossible=True).frame[["age", "minutes"]].max().tolist() == [150, 9999]


@pytest.mark.parametrize(("third", "levels"), [(9, ("No", "Yes")), (-9, ("No", "Yes")), (2, ()), (-1, ())])
def test_missing_code_is_inferred_in_binary_column(third, levels):
    cohort = load_content(FRAME.assign(flag=RANDOM.choice([0, 1, third], 600)))

    assert get_column(cohort, "flag").levels == levels
    assert bool(get_messages(cohort, "missing_codes")) == bool(levels)


def test_only_informative_missingness_is_reported():
    cohort = load_content(FRAME.assign(tied=np.where(UNIFORM < 0.1 + 0.4 * STROKE, np.nan, NOISE)))

    assert [found.column for found in cohort.findings if found.code == "gaps_tied_to_outcome"] == ["tied"]


def test_riley_criteria_match_worked_example():
    assert compute_riley_criteria(24, 0.174, 0.288) == (623, 662, 221)
    assert "Riley" in get_messages(load_content(FRAME[:100]), "small_sample")
    assert not get_messages(load_content(FRAME[["age", "stroke"]], group_copies=False), "small_sample")


def test_a_layout_is_recognised_from_its_key_columns_in_any_case():
    cohort = load_content(pd.DataFrame({"AVG_GLUCOSE_LEVEL": 100 + 20 * NOISE, "Stroke": STROKE}))

    assert (cohort.outcome.meaning, cohort.predictors[0].title) == ("enriched", "Average glucose, mg/dL")
    assert get_messages(cohort, "teaching_data")


@pytest.mark.parametrize(
    ("answers", "concept"), [(["no", "yes"], "smoker"), (["never", "ex-smoker", "current"], "smoking")]
)
def test_smoking_concept_is_inferred_from_levels(answers, concept):
    assert get_column(load_content(FRAME.assign(Smoker=np.resize(answers, 600))), "Smoker").concept == concept


def test_layouts_name_only_known_concepts():
    assert {choice.concept for layout in load_layouts() for choice in layout.columns.values()} <= {None, "", *CONCEPTS}


def test_stored_cohort_round_trips_without_identifiers(tmp_path):
    cohort = load_content(FRAME.assign(name=[f"Person {number}" for number in range(600)]))

    write_cohort(cohort, tmp_path)
    stored = read_cohort(tmp_path)

    assert (stored.fingerprint, stored.columns, stored.findings) == (
        cohort.fingerprint,
        cohort.columns,
        cohort.findings,
    )
    pd.testing.assert_frame_equal(stored.frame, cohort.frame)
    assert not any(b"Person 1" in path.read_bytes() for path in tmp_path.iterdir())
    (tmp_path / "predictors.parquet").write_bytes(b"PAR1")
    with pytest.raises(InputError, match="damaged"):
        read_cohort(tmp_path)


def test_builtin_cohort_has_documented_counts():
    routine, wide = builtin_cohort(), builtin_cohort(all_columns=True)

    for cohort in (routine, wide):
        assert (len(cohort.y), cohort.y.sum(), cohort.outcome.meaning) == (5255, 255, "past")
        assert builtin_cohort(mapping=cohort.mapping).fingerprint == cohort.fingerprint
    assert len(routine.predictors) == 12
    assert all(found.concept for found in routine.predictors)
    assert len(wide.predictors) > 120


def test_raw_nhanes_leakage_and_missing_codes_are_removed():
    cohort = load_cohort(get_nhanes_path())

    assert [found.column for found in cohort.findings if found.code == "gives_outcome_away"] == [
        "AgeWhenToldYouHadAStroke"
    ]
    assert cohort.frame["MinutesSedentaryActivity"].agg(["min", "max"]).tolist() == [0, 1320]
    assert get_column(cohort, "DoctorToldYouHaveDiabetes").levels == ("No", "Borderline", "Yes")
