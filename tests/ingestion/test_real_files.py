import pytest

from stroke_core.cohort.mapping import Mapping
from stroke_core.errors import InputError
from stroke_core.ingestion.loading import load_cohort
from stroke_core.io.reader import read_file
from tests.ingestion.samples import get_column, get_messages, get_question

KAGGLE = "kaggle/healthcare-dataset-stroke-data.csv"


@pytest.mark.parametrize(
    ("name", "rows", "event_count", "groups", "predictors"),
    [
        (KAGGLE, 5110, 249, 5110, 10),
        ("kaggle/train_2v.csv", 43_400, 783, 43_400, 10),
        ("framingham/frmgham2.csv", 11_627, 1061, 4434, 19),
        ("framingham/framingham.sas7bdat", 11_627, 1061, 4434, 18),
        ("framingham/framingham.sav", 4238, 25, 4238, 14),
        ("chs/mri.csv", 735, 75, 735, 23),
        ("brfss/heart_2020_cleaned.csv.zip", 319_795, 12_069, 301_343, 17),
        ("resaved/semicolon.csv", 5109, 249, 5109, 10),
        ("resaved/r_index_quoted.csv", 5110, 249, 5110, 10),
        ("resaved/inflated_yes_no.csv", 19_212, 828, 19_212 - 12_091, 14),
    ],
)
def test_counts_match_reference(real_data, name, rows, event_count, groups, predictors):
    cohort = load_cohort(real_data / name)

    assert (len(cohort.y), cohort.y.sum(), len(set(cohort.groups)), len(cohort.predictors)) == (
        rows,
        event_count,
        groups,
        predictors,
    )


@pytest.mark.parametrize("name", ["weka.arff", "space_as_missing.csv", "three_sheets.xlsx"])
def test_copies_of_the_kaggle_file_give_the_same_cohort(real_data, name):
    cohort = load_cohort(real_data / "resaved" / name)

    assert cohort.fingerprint == load_cohort(real_data / KAGGLE).fingerprint
    assert get_column(cohort, "bmi").missing == 201


def test_numbers_converted_to_dates_are_reported(real_data):
    messages = get_messages(load_cohort(real_data / "resaved/bmi_became_dates.xlsx"), "excel_dates")

    assert "Excel turned 2,996" in messages
    assert "Excel turned 20 " in messages


@pytest.mark.parametrize(
    ("name", "cause"),
    [("resaved/pivot_table.csv", "not patient data"), ("framingham/frmgham.dta", "4,434 rows.*Which is the outcome")],
)
def test_unusable_file_is_rejected(real_data, name, cause):
    with pytest.raises(InputError, match=cause):
        load_cohort(real_data / name)


@pytest.mark.parametrize(("horizon", "event_count"), [(10, 111), (20, 292)])
def test_framingham_event_count_within_horizon(real_data, horizon, event_count):
    cohort = load_cohort(real_data / "framingham/frmgham2.csv", Mapping(horizon=horizon))

    post_baseline = {"DEATH", "ANGINA", "HOSPMI", "MI_FCHD", "ANYCHD", "CVD", "HYPERTEN"}
    assert (len(cohort.y), cohort.y.sum()) == (4402, event_count)
    assert not [name for name in cohort.frame if name in post_baseline or name.startswith("TIME")]


@pytest.mark.parametrize(
    ("name", "options", "counts", "concepts"),
    [
        ("nhanes/nhanes_2021_2023.zip", {}, (7785, 367), {"age", "systolic_bp"}),
        ("nafld/nafld1.csv", {"events": "nafld3.csv", "horizon": 5}, (16_519, 420), {"hypertension", "diabetes"}),
        (
            "framingham/frmgham2.csv",
            {"horizon": 10, "follow_up": {"baseline": {"PERIOD": ["2"]}}},
            (3879, 153),
            {"age"},
        ),
        ("ist/ist.zip", {}, (9762, 414), {"age", "systolic_bp"}),
    ],
)
def test_delivery_matches_reference(real_data, name, options, counts, concepts):
    cohort = load_cohort(real_data / name, Mapping(**options))

    assert (cohort.subject_count, cohort.y.sum()) == counts
    assert concepts <= {column.concept for column in cohort.predictors}


def test_stroke_trial_under_other_names_asks_for_its_predictors(real_data):
    frame = read_file(real_data / "ist/ist.zip").to_frame().add_prefix("v")

    assert get_question(frame, outcome="vSTRK14").parameter == "predictors"
    assert get_question(frame, outcome="vSTRK14", exclude=["vDRS*", "v*14"]).parameter == "predictors"
