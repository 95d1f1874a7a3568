"""What is ambiguous is asked, and what is clear is not."""

import pickle

import numpy as np
import pandas as pd
import pytest

from stroke_core.cohort.mapping import Mapping
from stroke_core.cohort.schema import Column
from stroke_core.ingestion.joint_leakage import detect_joint_leakage
from stroke_core.ingestion.loading import load_cohort
from tests.ingestion.samples import get_column, get_messages, get_question, load_content, simulate_follow_up

FRAME = simulate_follow_up(600).drop(columns="last_days")
STROKE, DEATH = FRAME["stroke"], FRAME["death"]
NO_DEATH = FRAME.drop(columns="death")
EXPECTED = load_content(FRAME, horizon=5)
RANDOM = np.random.default_rng(2)
UNIFORM, NOISE = RANDOM.random(600), RANDOM.normal(size=600).round(2)
# Each marks a third of the strokes, and a few other participants.
RECURRENCES = {f"R{index}": np.where(STROKE, FRAME["id"] % 3 == index, RANDOM.random(600) < 0.02) for index in range(3)}

AMBIGUITIES = {
    "two outcomes": (FRAME.rename(columns={"stroke": "cva"}).assign(outcome=UNIFORM < 0.2), "outcome", "cva"),
    "stroke type": (FRAME.rename(columns={"stroke": "StrokeType"}), "outcome", "StrokeType"),
    "outcome coded 1/2": (FRAME.assign(stroke=2 - STROKE), "positive", "1"),
    "death coded 1/2": (FRAME.assign(death=DEATH + 1), "follow_up.death", "2"),
    "status column": (NO_DEATH.assign(vital_status=1 - DEATH), "follow_up.death", "vital_status = 0"),
    "cause-specific death": (NO_DEATH.assign(cv_dth=DEATH), "follow_up.death", "cv_dth = 1"),
    "prior stroke coded 1/2": (FRAME.assign(prior_stroke=2), "follow_up.earlier_stroke", "None of them"),
    "no last contact": (
        FRAME.assign(days=FRAME["days"].where(STROKE + DEATH > 0), observed_days=FRAME["days"]),
        "follow_up.end",
        "observed_days",
    ),
    "two times": (FRAME.assign(time=FRAME["days"] + 9), "follow_up.time", "days"),
}


@pytest.mark.parametrize("case", AMBIGUITIES)
def test_answer_to_question_gives_the_right_target(case):
    frame, parameter, label = AMBIGUITIES[case]

    question = pickle.loads(pickle.dumps(get_question(frame, horizon=5)))

    assert question.parameter == parameter
    answer = [candidate for candidate in question.candidates if candidate.label == label]
    cohort = load_cohort(frame, question.apply(Mapping(horizon=5), answer))
    np.testing.assert_array_equal(cohort.target.event_type, EXPECTED.target.event_type)


def test_third_outcome_code_might_be_death():
    frame = NO_DEATH.assign(stroke=np.where(STROKE, 1, 2 * DEATH))

    assert get_question(frame, horizon=5, positive=["1"]).parameter == "follow_up.death"
    assert not load_content(frame, horizon=5, positive=["1"], follow_up={"death": ""}).target.has_marked_deaths


@pytest.mark.parametrize(
    "frame",
    [
        NO_DEATH.assign(status=np.where(DEATH, "Dead", "Alive")),
        FRAME.assign(marital_status=UNIFORM < 0.5, father_died=UNIFORM < 0.3, red_cell_width=NOISE),
        FRAME.assign(ischaemic_stroke=STROKE * (UNIFORM < 0.8), family_stroke=UNIFORM < 0.2),
        FRAME.assign(death=np.where(DEATH, "Y", "")),
        FRAME.assign(death=np.where(DEATH, 1, 9 * (UNIFORM < 0.1))),
    ],
)
def test_clear_file_is_asked_nothing(frame):
    np.testing.assert_array_equal(load_content(frame, horizon=5).target.event_type, EXPECTED.target.event_type)


@pytest.mark.parametrize(
    ("name", "values", "options", "label"),
    [
        ("event", STROKE, {}, "Event"),
        ("heart_attack", STROKE, {"outcome": "heart_attack"}, "Heart attack"),
        ("stroke_or_death", STROKE, {}, "Stroke or death"),
        ("outcome", STROKE.map({1: "MI", 0: "none"}), {"positive": ["MI"]}, "MI"),
        ("outcome", STROKE.map({1: "stroke", 0: "none"}), {"positive": ["stroke"]}, "Stroke"),
    ],
)
def test_outcome_has_its_own_label(name, values, options, label):
    cohort = load_content(FRAME.drop(columns="stroke").assign(**{name: values}), horizon=5, **options)

    assert cohort.outcome.label == label
    assert ("stroke" in label.lower()) == any("stroke" in finding.message.lower() for finding in cohort.findings)


@pytest.mark.parametrize("options", [{}, {"exclude": list(RECURRENCES)}, {"predictors": ["*"]}])
def test_joint_leakage_asks_for_the_predictors(options):
    question = get_question(FRAME.assign(other=NOISE, **RECURRENCES), **options)

    assert (question.parameter, question.allows_multiple) == ("predictors", True)
    assert "'R0', 'R1', 'R2' give the outcome away" in str(question)


def test_several_leaking_columns_ask_for_the_predictors_if_others_are_informative():
    frame = FRAME.assign(first=STROKE, second=STROKE * UNIFORM)

    assert "first" not in load_content(frame.assign(other=NOISE)).frame
    assert "'first', 'second'" in str(get_question(frame.assign(other=NOISE + STROKE, another=UNIFORM + STROKE / 3)))


def test_listed_predictors_settle_joint_leakage():
    frame = FRAME.assign(other=NOISE, **RECURRENCES)

    assert list(load_content(frame, predictors=["AGE", "s*", "oth*"]).frame) == ["age", "sex", "sbp", "other"]
    assert "'R0', 'R1', 'R2'" in get_messages(load_content(frame, predictors=list(RECURRENCES)), "used_against_advice")


@pytest.mark.parametrize(("row_count", "rate"), [(150, 0.3), (600, 0.1), (5000, 0.05)])
@pytest.mark.parametrize(("shift", "is_leaking"), [(1.0, False), (2.4, True)])
def test_joint_leakage_separates_an_auc_of_089_from_one_of_0998(row_count, rate, shift, is_leaking):
    for seed in range(10):
        random = np.random.default_rng(seed)
        y = (random.random(row_count) < rate).astype(int)
        columns = [
            (Column(name=f"x{index}", label=""), random.normal(size=row_count) + shift * y * (index < 3))
            for index in range(30)
        ]

        assert bool(detect_joint_leakage(columns, y, np.ones(row_count, dtype=bool))) == is_leaking


@pytest.mark.parametrize(("name", "unit", "expected"), [("sbp", "mm Hg", "mmHg"), ("pulse", "bpm", "beats/min")])
def test_other_spelling_of_a_unit_keeps_the_concept(name, unit, expected):
    column = get_column(load_content(FRAME.assign(pulse=70 + 5 * NOISE), columns={name: {"unit": unit}}), name)

    assert (column.unit, bool(column.concept)) == (expected, True)


def test_unknown_unit_is_queried():
    mapping = Mapping(columns={"sbp": {"unit": "furlongs"}})

    question = get_question(FRAME, **mapping.model_dump())

    columns = [
        get_column(load_cohort(FRAME, question.apply(mapping, [answer])), "sbp") for answer in question.candidates
    ]
    assert [(column.unit, column.concept) for column in columns] == [("mmHg", "systolic_bp"), ("furlongs", None)]
    assert "Is it in mmHg?" in get_messages(load_content(FRAME.rename(columns={"sbp": "SBP (kPa)"})), "unknown_unit")


def test_two_samples_in_one_delivery_are_not_joined():
    assert get_question([FRAME[:300], FRAME[300:]]).parameter == "sheet"
    assert get_question([FRAME, pd.DataFrame({"name": ["age"], "meaning": ["Age"]})]).parameter == "sheet"
