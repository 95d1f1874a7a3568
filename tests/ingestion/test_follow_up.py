import numpy as np
import pandas as pd
import pytest

from stroke_core.errors import InputError
from stroke_core.ingestion.chs_simulator import simulate_chs
from tests.ingestion.samples import get_column, get_messages, load_content

FRAME = pd.DataFrame({"age": [61, 72, 55, 80, 67], "stroke": [1, 1, 0, 0, 1], "follow_up_years": [1, 3, 2, 7, 6]})


def test_censoring_weights_match_worked_example():
    cohort = load_content(FRAME, horizon=5)

    assert cohort.y.tolist() == [1, 1, 0, 0, 0]
    np.testing.assert_allclose(cohort.weights, [1, 4 / 3, 0, 4 / 3, 4 / 3])
    assert cohort.event_rate == pytest.approx(0.4667, abs=1e-4)
    assert (cohort.outcome.meaning, list(cohort.frame)) == ("future", ["age"])
    assert "No column marks deaths" in get_messages(cohort, "follow_up")


@pytest.mark.parametrize(
    ("changes", "mapping"),
    [
        ({"died": [0, 0, 1, 0, 0]}, {}),
        ({"stroke": ["stroke", "stroke", "death", "censored", "stroke"]}, {"positive": ["stroke"]}),
        ({"stroke": [1, 1, 2, 0, 1]}, {"positive": ["1"], "follow_up": {"death": {"stroke": ["2"]}}}),
    ],
)
def test_competing_death_is_not_an_event(changes, mapping):
    cohort = load_content(FRAME.assign(**changes), horizon=5, **mapping)

    assert (cohort.event_rate, cohort.is_censored.sum(), list(cohort.frame)) == (0.4, 0, ["age"])


def test_death_after_last_contact_is_censored():
    cohort = load_content(FRAME.assign(death=[0, 0, 1, 0, 0], death_years=[9, 9, 4, 9, 9]), horizon=5)

    assert cohort.is_censored.tolist() == [False, False, True, False, False]


def test_prior_stroke_is_excluded():
    cohort = load_content(FRAME.assign(previous_stroke=["yes", "no", "no", "no", "no"]), horizon=5)

    assert cohort.flow == (("Rows in the file", 5), ("Without an earlier stroke", 4))


def test_follow_up_of_365_days_per_year_reaches_horizon():
    cohort = load_content(FRAME.drop(columns="follow_up_years").assign(time=[100, 900, 1825, 1825, 1000]), horizon=5)

    assert not cohort.is_censored.any()


def test_ambiguous_time_unit_is_an_error():
    frame = FRAME.rename(columns={"follow_up_years": "time"})

    with pytest.raises(InputError, match="days, months or years"):
        load_content(frame, horizon=5)
    with pytest.raises(InputError, match=r"longest follow-up is 0.583 years"):
        load_content(frame, horizon=5, follow_up={"unit": "months"})


def test_unrelated_duration_is_not_inferred_as_follow_up():
    with pytest.raises(InputError, match="no column clearly holds it"):
        load_content(FRAME.rename(columns={"follow_up_years": "days_active"}), horizon=5)


def test_prevalent_outcome_rejects_horizon():
    with pytest.raises(InputError, match="records past strokes"):
        load_content(FRAME.rename(columns={"stroke": "EverToldYouHadAStroke"}), horizon=5)


def test_events_file_needs_no_known_layout():
    baseline = FRAME[["age"]].assign(
        subject_id=["a1", "a2", "a3", "a4", "a5"], follow_up_days=[3000, 3000, 700, 3000, 3000]
    )
    events = pd.DataFrame(
        {
            "Subject ID": ["A2", "A1", "A1", "A4"],
            "event": ["Stroke", "Stroke", "Stroke", "Death"],
            "event_days": [1000, 900, 400, 1500],
        }
    )

    cohort = load_content(baseline, events, horizon=5)

    assert (cohort.y.tolist(), cohort.is_censored.tolist()) == ([1, 1, 0, 0, 0], [False, False, True, False, False])
    np.testing.assert_allclose(cohort.truncated_duration * 365.25, [400, 1000, 700, 1500, 1826.25])
    with pytest.raises(InputError, match="only participants who had an event"):
        load_content(baseline.drop(columns="follow_up_days"), events, horizon=5)


def test_framingham_uses_only_baseline_visit():
    visits = pd.DataFrame(
        {
            "RANDID": [1, 1, 2, 3, 4, 5],
            "PERIOD": [1, 2, 1, 1, 1, 1],
            "SEX": [1, 1, 2, 2, 1, 2],
            "PREVSTRK": [0, 1, 0, 1, 0, 0],
            "STROKE": [1, 1, 0, 1, 1, 0],
            "TIMESTRK": [900, 900, 8766, 0, 5000, 700],
            "DEATH": [0, 0, 0, 0, 1, 1],
            "TIMEDTH": [8766, 8766, 8766, 8766, 6000, 700],
            "ANGINA": [0, 0, 1, 0, 1, 0],
        }
    )

    cohort = load_content(visits, horizon=10)

    assert cohort.frame.to_dict("list") == {"SEX": ["Male", "Female", "Male", "Female"]}
    assert (cohort.y.tolist(), cohort.is_censored.any()) == ([1, 0, 0, 0], False)
    assert get_messages(load_content(visits), "no_horizon")


@pytest.fixture(scope="module")
def chs():
    return simulate_chs(subject_count=30_000, column_count=18)


def test_chs_weights_recover_the_true_risk(chs):
    cohort = load_content(chs.baseline, chs.events, horizon=5)

    assert len(cohort.y) == chs.eligible.sum()
    assert cohort.is_censored.mean() > 0.35
    assert cohort.event_rate == pytest.approx(chs.compute_true_risk(5), rel=0.04)
    assert cohort.y[~cohort.is_censored].mean() > 1.15 * chs.compute_true_risk(5)
    assert cohort.frame["AGE2"].min() == 65.5
    assert get_column(cohort, "DIABADA").levels == ("No", "Yes")


def test_chs_fatal_events_are_found_whatever_their_coding(chs):
    plain = load_content(chs.baseline, chs.events, horizon=5)

    assert (
        load_content(chs.baseline, chs.events.assign(FATAL=chs.events["FATAL"] + 1), horizon=5).fingerprint
        == plain.fingerprint
    )
    assert load_content(chs.baseline, chs.events.assign(FATAL=1), horizon=5).is_censored.sum() > plain.is_censored.sum()


def test_chs_stroke_against_no_disease_is_a_case_control_sample(chs):
    cohort = load_content(chs.baseline, chs.events, subset="stroke_against_no_disease")

    events = chs.events[chs.events["IDNO"].isin(chs.baseline["IDNO"][chs.eligible])]
    assert np.bincount(cohort.y).tolist() == [events[events["EVTYPE"] == kind]["IDNO"].nunique() for kind in (0, 3)]
    assert cohort.outcome.meaning == "case_control"


def test_chs_asks_for_its_events_file(chs):
    with pytest.raises(InputError, match="Add its events file"):
        load_content(chs.baseline)


@pytest.mark.parametrize(("name", "code"), [("stroke", 9), ("follow_up_years", 99), ("follow_up_years", -9)])
@pytest.mark.parametrize("is_per_column", [False, True])
def test_declared_code_in_outcome_or_time_is_missing(name, code, is_per_column):
    def replace_first(value):
        return FRAME.assign(**{name: [value, *FRAME[name][1:]]})

    codes = {"missing_codes": [code]}
    cohort = load_content(replace_first(code), horizon=5, **({"columns": {name: codes}} if is_per_column else codes))

    expected = load_content(replace_first(np.nan), horizon=5)
    assert (len(cohort.y), cohort.flow, cohort.fingerprint) == (4, expected.flow, expected.fingerprint)


def test_declared_code_in_events_table_is_not_a_prior_stroke():
    baseline = FRAME[["age"]].assign(id=[-9, 2, 3, 4, 5], follow_up_days=3000)
    events = pd.DataFrame({"id": [-9, 2], "event": "stroke", "days": [400, -9]})

    cohort = load_content(baseline, events, horizon=5, missing_codes=["-9"])

    assert (cohort.y.tolist(), cohort.flow[1:]) == ([1, 0, 0, 0], (("With follow-up", 4),))
    assert "without a time in row 2" in get_messages(cohort, "no_follow_up")


def test_target_keeps_event_types_and_durations_past_the_horizon():
    target = load_content(FRAME.assign(died=[0, 0, 1, 0, 0]), horizon=5).target

    assert (target.event_type.tolist(), target.duration.tolist()) == ([1, 1, 2, 0, 1], [1, 3, 2, 7, 6])
    assert target.has_marked_deaths
    assert target.binarize(6.5).y.tolist() == [1, 1, 0, 0, 1]
