"""The same participants give the same cohort, whatever the shape of their files."""

import numpy as np
import pandas as pd
import pytest

from stroke_core.cohort.mapping import Mapping
from stroke_core.errors import InputError
from stroke_core.ingestion.loading import change_horizon, load_cohort
from tests.ingestion.samples import get_column, get_messages, get_question, load_content, simulate_follow_up

SOURCE = simulate_follow_up()
BASELINE = SOURCE[["id", "age", "sex", "sbp"]]
FRAME = SOURCE.drop(columns="last_days")
EXPECTED = load_content(FRAME, horizon=5)
ENTRY_DAYS = pd.Series(np.random.default_rng(1).integers(0, 1500, len(SOURCE)))


def format_dates(days, date_format="%Y-%m-%d"):
    return (pd.Timestamp("1998-03-01") + pd.to_timedelta(days, "D")).dt.strftime(date_format)


def create_dated_frame(date_format="%Y-%m-%d", names=("entry_date", "stroke_date", "death_date", "last_contact_date")):
    end = ENTRY_DAYS + SOURCE["last_days"]
    days = (
        ENTRY_DAYS,
        (ENTRY_DAYS + SOURCE["days"]).where(SOURCE["stroke"] == 1),
        end.where(SOURCE["death"] == 1),
        end,
    )
    dates = {name: format_dates(values, date_format) for name, values in zip(names, days, strict=True)}
    return BASELINE.assign(stroke=SOURCE["stroke"], **dates)


def create_intervals(length=700):
    rows = FRAME.loc[FRAME.index.repeat(np.ceil(FRAME["days"] / length))]
    start = rows.groupby("id").cumcount() * length
    stop = np.minimum(start + length, rows["days"])
    is_last = stop == rows["days"]
    changes = {"sbp": rows["sbp"] + start / 100, "stroke": rows["stroke"] * is_last, "death": rows["death"] * is_last}
    return rows.assign(t0=start, t1=stop, **changes).drop(columns="days").reset_index(drop=True)


def create_dated_intervals():
    rows = create_intervals()
    entry = ENTRY_DAYS[rows["id"] - 1].reset_index(drop=True)
    return rows.assign(t0=format_dates(entry + rows["t0"], "%m/%d/%Y"), t1=format_dates(entry + rows["t1"], "%m/%d/%Y"))


def create_visits():
    later = create_intervals().rename(columns={"t1": "days"}).drop(columns="t0")
    rows = pd.concat(
        [BASELINE.assign(days=0, stroke=0, death=0), later.assign(sbp=later["sbp"] + 9)], ignore_index=True
    )
    return rows.assign(visit=rows.groupby("id").cumcount() + 1)


def create_dated_visits():
    rows = create_visits()
    entry = ENTRY_DAYS[rows["id"] - 1].reset_index(drop=True)
    return rows.assign(visit_date=format_dates(entry + rows["days"])).drop(columns=["days", "visit"])


def create_redcap_export():
    arm = SOURCE["id"] % 2 + 1
    outcomes = FRAME[["id", "stroke", "days", "death"]].assign(sbp=150, outcomes_complete=2)
    rows = [
        outcomes.assign(redcap_event_name=arm.map("close_out_arm_{}".format)),
        BASELINE.assign(redcap_event_name=arm.map("enrollment_arm_{}".format)),
    ]
    return pd.concat(rows)[[*BASELINE, *outcomes.columns.difference(BASELINE.columns), "redcap_event_name"]]


def create_events():
    return SOURCE.loc[SOURCE["stroke"] == 1, ["id", "days"]].assign(diagnosis="Ischaemic stroke")


def create_dated_events():
    events = create_events()
    return events.assign(date=format_dates(ENTRY_DAYS + events["days"])).drop(columns="days")


EVENT_BASELINE = BASELINE.assign(vital=np.where(SOURCE["death"], "D", "A"), t=SOURCE["last_days"])
SHAPES = {
    **{
        f"dates as {date_format}": lambda date_format=date_format: (create_dated_frame(date_format), None, {})
        for date_format in ("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%d%b%Y", "%B %d, %Y", "%Y%m%d")
    },
    "dates without an outcome column": lambda: (create_dated_frame().drop(columns="stroke"), None, {}),
    "dates under unknown names": lambda: (
        create_dated_frame(names="abcd"),
        None,
        {"entry": "a", "follow_up": {"time": "b", "death": {"c": []}, "end": "d"}},
    ),
    "times from a common origin": lambda: (
        FRAME.assign(days=FRAME["days"] + ENTRY_DAYS, joined=ENTRY_DAYS),
        None,
        {"entry": "joined"},
    ),
    "durations beside an entry time": lambda: (FRAME.assign(joined=ENTRY_DAYS), None, {"entry": "joined"}),
    "durations beside an entry year": lambda: (FRAME.assign(wave=2000 + ENTRY_DAYS // 365), None, {"entry": "wave"}),
    "start/stop rows": lambda: (create_intervals(), None, {}),
    "shuffled start/stop rows": lambda: (create_intervals().sample(frac=1, random_state=0), None, {}),
    "start/stop rows with an unrecognised identifier": lambda: (
        create_intervals().rename(columns={"id": "nummer", "t0": "time1", "t1": "time2"}),
        None,
        {},
    ),
    "one start/stop row each": lambda: (
        FRAME.assign(tstart=ENTRY_DAYS, tstop=ENTRY_DAYS + FRAME["days"]).drop(columns="days"),
        None,
        {},
    ),
    "date of death beside durations": lambda: (
        FRAME.drop(columns="death").join(create_dated_frame()[["death_date", "last_contact_date"]]),
        None,
        {},
    ),
    "start/stop dates": lambda: (create_dated_intervals(), None, {}),
    "stop times only": lambda: (create_intervals().drop(columns="t0").rename(columns={"t1": "days"}), None, {}),
    "numbered visits": lambda: (create_visits(), None, {}),
    "dated visits": lambda: (create_dated_visits(), None, {}),
    "REDCap export": lambda: (create_redcap_export(), None, {}),
    "events with cohort columns for death and end": lambda: (
        EVENT_BASELINE,
        create_events().rename(columns={"id": "patient_no"}),
        {"follow_up": {"end": "t", "death": {"vital": ["D"]}}},
    ),
    "dated events": lambda: (create_dated_frame().drop(columns=["stroke", "stroke_date"]), create_dated_events(), {}),
    "several tables in any order": lambda: (
        [
            create_events(),
            BASELINE[["id", "age"]].assign(futime=SOURCE["last_days"], status=SOURCE["death"]),
            BASELINE.drop(columns="age")[::-1],
        ],
        None,
        {},
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_cohort_is_independent_of_shape(shape):
    content, events, options = SHAPES[shape]()

    cohort = load_content(content, events, horizon=5, **options)

    cohort = cohort.take(pd.Index(cohort.subject_id_hashes).get_indexer(EXPECTED.subject_id_hashes))
    assert cohort.flow[-1][1] == cohort.subject_count == len(SOURCE)
    pd.testing.assert_frame_equal(cohort.frame, EXPECTED.frame)
    np.testing.assert_array_equal(cohort.target.event_type, EXPECTED.target.event_type)
    np.testing.assert_allclose(cohort.target.duration, SOURCE["days"] / 365.25)


@pytest.mark.parametrize("create", [create_intervals, create_redcap_export])
def test_rows_are_reduced_to_baseline_without_a_horizon(create):
    cohort = load_content(create())

    assert cohort.y.tolist() == SOURCE["stroke"].tolist()
    pd.testing.assert_frame_equal(cohort.frame, EXPECTED.frame)


def test_empty_baseline_rule_keeps_every_row():
    cohort = load_content(create_redcap_export().assign(stroke=[*SOURCE["stroke"]] * 2), follow_up={"baseline": ""})

    assert (len(cohort.y), cohort.subject_count) == (600, 300)


@pytest.mark.parametrize("is_time_per_visit", [True, False])
def test_later_baseline_restarts_the_clock(is_time_per_visit):
    visits = create_visits()
    options = {"horizon": 5, "follow_up": {"baseline": {"visit": ["2"]}}}
    if not is_time_per_visit:
        repeated = FRAME.set_index("id").loc[visits["id"], ["stroke", "days", "death"]].reset_index(drop=True)
        visits = visits.assign(seen=visits["days"], **repeated)
        assert "seen" in [candidate.value for candidate in get_question(visits, **options).candidates]
        options["entry"] = "seen"

    cohort = load_content(visits[visits["id"].isin(SOURCE["id"][SOURCE["days"] > 700])], **options)

    np.testing.assert_allclose(
        np.sort(cohort.target.duration * 365.25), np.sort(SOURCE["days"][SOURCE["days"] > 700] - 700)
    )


def test_ambiguous_date_order_is_asked():
    frame = pd.DataFrame(
        {"age": [61, 72], "stroke": [1, 0], "entry_date": "01/02/2010", "end_date": ["01/08/2010", "03/04/2019"]}
    )

    question = get_question(frame, horizon=5)

    cohorts = [load_cohort(frame, question.apply(Mapping(horizon=5), [answer])) for answer in question.candidates]
    assert [round(cohort.target.duration[0] * 365.25) for cohort in cohorts] == [181, 6]
    assert str(cohorts[0].entry_date[0]) == "2010-02-01"


def test_diagnoses_on_or_before_entry_become_predictors():
    history = pd.DataFrame({"id": [*range(1, 41)], "days": [-300] * 20 + [0] * 10 + [5] * 10, "diagnosis": "HTN"})
    events = pd.concat([create_events(), history, pd.DataFrame({"id": [300], "days": [0], "diagnosis": ["Stroke"]})])
    baseline = BASELINE.assign(follow_up_days=SOURCE["last_days"])

    cohort = load_content(baseline, events, horizon=5)

    assert np.flatnonzero(cohort.frame["prior_htn"] == "Yes").tolist() == list(range(30))
    assert (cohort.find_predictor("hypertension").name, cohort.flow[-1]) == (
        "prior_htn",
        ("Without an earlier stroke", 299),
    )
    for options in ({"follow_up": {"history": False}}, {"exclude": ["prior_*"]}):
        assert "prior_htn" not in load_content(baseline, events, horizon=5, **options).frame


def test_join_reports_unmatched_rows_and_keeps_conflicting_columns():
    other = pd.DataFrame(
        {"SubjectID": [f"{number:05}" for number in range(101, 351)], "age": 50, "score": np.arange(250) % 7}
    )

    cohort = load_cohort(FRAME, join=[other])

    assert cohort.frame["score"].isna().tolist() == [True] * 100 + [False] * 200
    assert "for 200 of 300 rows. 50 rows of it matched nobody" in get_messages(cohort, "joined_table")
    assert get_column(cohort, "age (The table)").role == "excluded"


def test_join_on_an_unrecognised_name_is_asked():
    other = pd.DataFrame({"nummer": SOURCE["id"], "score": SOURCE["age"] % 7 + 0.5})

    with pytest.raises(InputError) as raised:
        load_cohort(FRAME, join=[other])

    assert "score" in load_cohort(FRAME, raised.value.apply(Mapping(), raised.value.candidates), join=[other]).frame


@pytest.mark.parametrize(
    ("other", "cause"),
    [(pd.concat([BASELINE] * 2), "several rows"), (BASELINE.assign(id=-BASELINE["id"]), "belong together")],
)
def test_invalid_join_is_rejected(other, cause):
    with pytest.raises(InputError, match=cause):
        load_cohort(FRAME, join=[other])


def test_saved_mapping_finds_its_files_again_only_beside_a_path(tmp_path):
    FRAME.drop(columns="sbp").to_csv(tmp_path / "main.csv", index=False)
    FRAME[["id", "sbp"]].to_csv(tmp_path / "exam.csv", index=False)
    cohort = load_cohort(tmp_path / "main.csv", join=[tmp_path / "exam.csv"])

    assert load_cohort(tmp_path / "main.csv", cohort.mapping).fingerprint == cohort.fingerprint
    with pytest.raises(InputError, match="no file or table"):
        load_content((tmp_path / "main.csv").read_bytes(), join=[str(tmp_path / "exam.csv")])


@pytest.mark.parametrize("horizon", [1, 8])
def test_changed_horizon_equals_loading_at_that_horizon(horizon):
    changed, expected = change_horizon(EXPECTED, horizon), load_content(FRAME, horizon=horizon)

    assert (changed.fingerprint, set(changed.findings)) == (expected.fingerprint, set(expected.findings))
