import numpy as np
import pandas as pd
import pytest

from stroke_core.errors import InputError
from tests.ingestion.samples import get_column, get_messages, load_content, simulate_frame
from tests.ingestion.test_parsing import parse_frame

FRAME = simulate_frame(600)
RANDOM = np.random.default_rng(3)


@pytest.mark.parametrize("name", ["hospital", "Ethnicity", "centre_no", "surgery_type"])
def test_integer_codes_under_a_nominal_name_are_categories(name):
    frame = FRAME.assign(**{name: RANDOM.choice([1, 2, 3, 4, 7, 99], 600)})

    assert get_column(load_content(frame), name).levels == ("1", "2", "3", "4", "7")
    assert get_column(load_content(frame, columns={name: {"kind": "number"}}), name).kind == "number"


@pytest.mark.parametrize(
    ("scale", "codes"), [(range(1, 6), (7, 9)), (range(4), (8,)), (range(1, 8), (9,)), (range(11), (97, 98))]
)
def test_refusal_codes_in_a_scale_are_missing_unless_kept(scale, codes):
    frame = FRAME.assign(item=[*np.resize(codes, 20), *RANDOM.choice(scale, 580)])

    assert load_content(frame).frame["item"].isna().sum() == 20
    assert load_content(frame, columns={"item": {"keep_impossible": True}}).frame["item"].max() == max(codes)


def test_tail_of_a_count_is_not_a_refusal_code():
    counts = {f"n{index}": RANDOM.poisson(0.8 + index / 25, 600) for index in range(40)}

    assert not load_content(FRAME.assign(**counts)).frame[list(counts)].isna().any(axis=None)


@pytest.mark.parametrize("name", ["SDMVPSU", "wtmec2yr", "_LLCPWT", "sampling_weight", "stratum", "cvd_dth", "pyears"])
def test_design_and_follow_up_columns_are_excluded_by_name(name):
    assert get_column(load_content(FRAME.assign(**{name: RANDOM.integers(2, size=600)})), name).role == "excluded"


def test_bounds_and_pressures_are_parsed_alike_in_training_and_prediction():
    crp, systolic = RANDOM.lognormal(1, 1, 600).round(1), RANDOM.integers(100, 190, 600)
    frame = FRAME.assign(
        age=np.where(FRAME["age"] >= 85, "85+", FRAME["age"].astype(str)),
        crp=np.where(crp < 3, "< 3", crp.astype(str)),
        BP=[None, *(f"{value}/{value - 50}" for value in systolic[1:])],
    )

    cohort = load_content(frame)

    np.testing.assert_array_equal(cohort.frame[["age", "crp"]].T, [FRAME["age"].clip(upper=85), crp.clip(3)])
    np.testing.assert_array_equal(
        cohort.frame[cohort.find_predictor("diastolic_bp").name], [np.nan, *(systolic[1:] - 50)]
    )
    assert "'85+'" in get_messages(cohort, "bounded_values")
    pd.testing.assert_frame_equal(parse_frame(frame, cohort.predictors), cohort.frame)
    assert not load_content(frame, exclude=["bp"]).find_predictor("systolic_bp")


def test_ranges_stay_categories():
    assert (
        get_column(load_content(FRAME.assign(band=RANDOM.choice(["<50", "50-64", "65+"], 600))), "band").kind
        == "category"
    )


def test_gross_outliers_are_reported_but_skewed_values_are_not():
    frame = FRAME.assign(
        upper=[13_000, -110, *RANDOM.normal(130, 15, 598).round()],
        skewed=RANDOM.lognormal(1, 1.3, 600),
        centred=RANDOM.standard_t(3, 600),
    )

    assert [finding.column for finding in load_content(frame).findings if finding.code == "outliers"] == ["upper"]
    assert load_content(frame, columns={"upper": {"limits": [40, 300]}}).frame["upper"].isna().sum() == 2


@pytest.mark.parametrize("level_count", [60, 260])
def test_include_reverses_many_levels(level_count):
    frame = FRAME.assign(job=[f"job {index % level_count}" for index in range(600)])

    cohort = load_content(frame, include=["job"])

    assert "'job' is left out" in get_messages(load_content(frame), "many_levels")
    assert (len(get_column(cohort, "job").levels), cohort.frame["job"].isna().sum()) == (min(level_count, 200), 0)


def test_wildcard_that_matches_nothing_is_rejected():
    with pytest.raises(InputError, match=r"matches 'lab_\*'"):
        load_content(FRAME, predictors=["age", "lab_*"])


@pytest.mark.parametrize("has_identifier", [True, False])
def test_centres_are_groups_or_sites_but_not_participants(has_identifier):
    frame = FRAME.assign(centre=RANDOM.choice(["North", "East", "South", "West"], 600))
    frame.loc[:9, "age":"town"] = FRAME.loc[0, "age":"town"].to_numpy()  # identical rows in several centres
    frame = frame if has_identifier else frame.drop(columns="patient_id")

    grouped, by_site = load_content(frame, group="centre"), load_content(frame, site="centre")

    assert (grouped.subject_count, len(set(grouped.groups)), get_messages(grouped, "too_few_strokes")) == (600, 4, "")
    assert (np.array(by_site.site_names)[by_site.site].tolist(), len(set(by_site.groups))) == (
        frame["centre"].tolist(),
        591,
    )
    assert "centre" not in by_site.frame
