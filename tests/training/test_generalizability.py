"""Validation by site and by time, and added value, in simulations with a known truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit

from stroke_core import InputError, Mapping, Study, get_added_value, get_site_metrics, load_cohort
from stroke_core.api.workspace import Workspace
from stroke_core.cohort.target import Target
from stroke_core.reports.run_report import build_run_report
from stroke_core.reports.study_report import render_study_report
from stroke_core.training.added_value import run_added_value_test
from stroke_core.training.cross_validation import check_study, validate_study
from stroke_core.training.splits import create_outer_splits
from tests.training.helpers import train_run_in_process

BY_SITE, TEMPORAL = {"scheme": "by_site"}, {"scheme": "temporal"}


def simulate_frame(row_count=2500, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(row_count, 3)), columns=["exposure", "marker", "noise"])
    frame["age"], frame["centre"] = rng.normal(65, 8, row_count), rng.choice(list("ABCDE"), row_count)
    frame["entered"] = np.datetime64("2010-01-01") + rng.integers(2000, size=row_count)
    log_odds = -2.3 + 0.06 * (frame["age"] - 65) + 0.5 * frame["exposure"] + 0.7 * frame["marker"]
    return frame.assign(stroke=(rng.random(row_count) < expit(log_odds + 1.2 * (frame["centre"] == "C"))).astype(int))


def load_frame(frame):
    return load_cohort(frame, Mapping(outcome="stroke", site="centre", entry="entered"))


@pytest.fixture(scope="module")
def cohort():
    return load_frame(simulate_frame())


@pytest.fixture(scope="module")
def site_run(tmp_path_factory, cohort):
    study = Study(
        validation=BY_SITE | {"repeats": 3},
        added=["marker"],
        selectors=["pearson"],
        settings={"selectors": {"pearson": {"top": 2}}},
    )
    return train_run_in_process(Workspace(tmp_path_factory.mktemp("sites")), cohort, study)


def predict_first_pipeline(cohort, study):
    return next(result.predictions for result in validate_study(cohort, study) if result.pipeline)


def test_site_with_a_shifted_intercept_stands_out(site_run):
    sites, pooled = get_site_metrics(site_run)
    assert sites.query("observed_expected_low > 1")["site"].tolist() == ["C"]
    assert sites.set_index("site").loc["C", "observed_expected"] > 1.8
    assert pooled["observed_expected_prediction_high"] > pooled["observed_expected_high"]
    assert pooled["auc_low"] < 0.74 < pooled["auc_high"]
    assert {column.name for column in site_run.load_cohort().predictors} == {"age", "exposure", "marker", "noise"}


def test_report_has_the_site_and_added_value_sections(site_run):
    text = render_study_report(build_run_report(site_run))
    for expected in ("each of 5 sites", "underestimated in “C”", "95% prediction interval", "likelihood-ratio test"):
        assert expected in text
    assert "repeated 3 times" not in text


@pytest.mark.parametrize("validation", [BY_SITE, TEMPORAL], ids=["by_site", "temporal"])
@pytest.mark.parametrize("classifier", ["logistic", "cox"])
def test_held_out_rows_enter_no_training_step(validation, classifier):
    frame = simulate_frame(700)
    frame.loc[::5, "exposure"] = np.nan
    cohort = load_frame(frame)
    outcome = cohort.outcome.model_copy(update={"meaning": "future", "horizon_years": 5})
    duration = np.random.default_rng(0).uniform(0.1, np.where(cohort.y, 5, 25))
    cohort = replace(cohort, outcome=outcome, target=Target(cohort.y, duration))
    study = Study(validation=validation, selectors=["pearson"], classifiers=[classifier])
    split = create_outer_splits(cohort, study)[0]
    is_held_out = (
        cohort.site == 0 if validation is BY_SITE else cohort.entry_date >= cohort.entry_date[split.test].min()
    )
    assert not is_held_out[split.train].any()
    # Every other held-out row changes, censored ones included, so the first one's prediction must not.
    is_changed = is_held_out & (np.arange(700) != split.test[0])
    changed = replace(
        cohort,
        frame=cohort.frame.add(3.0 * is_changed, axis=0),
        target=Target(
            np.where(is_changed, np.arange(700) % 4 == 0, cohort.y).astype(int),
            np.where(is_changed, duration[::-1], duration),
        ),
    )
    before, after = (predict_first_pipeline(each, study) for each in (cohort, changed))
    assert after.risk[after.row == split.test[0]] == pytest.approx(before.risk[before.row == split.test[0]], abs=1e-12)


def test_subject_in_two_sites_never_trains_for_either(cohort):
    merged = replace(cohort, groups=np.arange(len(cohort.y)) // 2)
    for split in create_outer_splits(merged, Study(validation=BY_SITE)):
        assert not np.isin(merged.groups[split.train], merged.groups[split.test]).any()


def test_temporal_split_keeps_a_date_on_one_side_and_omits_undated_rows(cohort):
    entry = np.where(np.arange(len(cohort.y)) < 50, np.nan, np.arange(len(cohort.y)) % 7)
    (split,) = create_outer_splits(replace(cohort, entry_date=entry), Study(validation=TEMPORAL | {"test_share": 0.3}))
    assert (set(entry[split.train]), set(entry[split.test])) == ({0, 1, 2, 3, 4}, {5, 6})


def test_temporal_report_names_the_cutoff_and_the_entrants(workspace, cohort):
    run = train_run_in_process(workspace, cohort, Study(validation=TEMPORAL))
    rows, text = run.best().predictions.row, render_study_report(build_run_report(run))
    assert f"entered before {cohort.entry_date[rows].min()}, and evaluated on the {len(rows)} who entered later" in text
    assert "Case mix over time" in text


def test_useful_marker_is_found(site_run):
    table = get_added_value(site_run)
    assert table.loc["auc", "low"] > 0 > table.loc["brier", "high"]
    assert table.loc["auc", "p_value"] < 1e-6
    assert all("marker" in split.kept for split in site_run.best().splits)
    assert all("marker" not in split.kept for split in site_run.find_reduced_result(site_run.best().id).splits)
    assert [result.id for result in site_run.yardsticks()] == ["age", "logistic"]


def test_useless_marker_adds_nothing(workspace, cohort):
    train_run_in_process(workspace, cohort, Study())
    run = train_run_in_process(workspace, cohort, Study(added=["noise"]))
    assert run.read_record().fit_count == 5 * (1 + 3)  # only the reduced pipeline's outer and inner fits
    auc = get_added_value(run).loc["auc"]
    assert abs(auc["difference"]) < 0.005
    assert auc["low"] < 0
    assert auc["p_value"] > 0.05


def test_likelihood_ratio_test_matches_statsmodels(cohort):
    X = sm.add_constant(cohort.frame)
    full, reduced = sm.Logit(cohort.y, X).fit(disp=0), sm.Logit(cohort.y, X.drop(columns="noise")).fit(disp=0)
    test = run_added_value_test(cohort, Study(added=["noise"]))
    assert (test.method, test.p_value) == (
        "likelihood_ratio",
        pytest.approx(stats.chi2.sf(2 * (full.llf - reduced.llf), 1)),
    )


def test_missing_values_get_a_pooled_wald_test():
    frame = simulate_frame(800)
    frame.loc[::3, ["marker", "noise"]] = np.nan
    useful, useless = (run_added_value_test(load_frame(frame), Study(added=[name])) for name in ("marker", "noise"))
    assert (useful.method, useful.imputation_count) == ("wald", 20)
    assert useful.p_value < 0.001 < 0.05 < useless.p_value


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"added": ["absent"]}, "'absent' is not a predictor"),
        ({"added": ["marker"], "scores": ["marker"]}, "dropped or a score"),
        ({"added": ["age", "exposure", "marker", "noise"]}, "No other predictor"),
        ({"validation": BY_SITE, "audit": True}, "needs random splits"),
    ],
)
def test_invalid_design_is_refused_before_training(cohort, changes, message):
    with pytest.raises(InputError, match=message):
        check_study(cohort, Study(**changes))


@pytest.mark.parametrize(("validation", "parameter"), [(BY_SITE, "site"), (TEMPORAL, "entry")])
def test_scheme_names_the_column_that_it_lacks(cohort, validation, parameter):
    with pytest.raises(InputError) as raised:
        check_study(replace(cohort, site=None, entry_date=None), Study(validation=validation))
    assert raised.value.parameters == (parameter,)
