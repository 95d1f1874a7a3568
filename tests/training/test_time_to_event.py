"""Time-to-event models and modelled censoring, through the whole task graph."""

from dataclasses import replace

import numpy as np
import pytest

from stroke_core.cohort.follow_up_limits import find_longest_horizon
from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.errors import InputError
from stroke_core.evaluation.metrics import compute_auc
from stroke_core.training.cross_validation import check_study
from stroke_core.training.final_model import fit_model
from stroke_core.training.resolution import resolve_study
from stroke_core.training.splits import create_outer_splits
from stroke_core.training.study import Study, load_study
from tests.survival.simulation import simulate_sample
from tests.training.helpers import add_follow_up, validate_pipelines

COHORT = add_follow_up(simulate_cohort(500))
STUDY = Study(
    selectors=("pearson",),
    classifiers=("logistic", "cox", "fine_gray", "auto"),
    tuner="grid",
    tuned=("cox",),
    times=(15, 5, 10),
    validation={"folds": 2, "inner_folds": 2},
    settings={"selectors": {"pearson": {"top": 5}}, "classifiers": {"boosted_cox": {"n_estimators": 10}}},
)


@pytest.fixture(scope="module")
def results():
    return {
        result.pipeline.classifier: result for result in validate_pipelines(COHORT, STUDY.changed(audit=True)).values()
    }


@pytest.mark.parametrize("key", ["cox", "fine_gray", "auto"])
def test_models_score_the_classifiers_rows_and_predict_curves_for_all_rows(results, key):
    predictions, incidence = results[key].predictions, results[key].incidence
    np.testing.assert_array_equal(predictions.row, results["logistic"].predictions.row)
    np.testing.assert_array_equal(predictions.weight, results["logistic"].predictions.weight)
    assert sorted(incidence.row) == list(range(500))
    assert incidence.times.tolist() == [5, 10, 15]
    assert (np.diff(incidence.risk) >= 0).all()
    np.testing.assert_allclose(incidence.select_time(1).risk, predictions.risk, rtol=1e-9)
    assert results[key].splits[0].training_row_count == 250 > results["logistic"].splits[0].training_row_count
    assert compute_auc(results[key].leaky) > 0.7


def test_final_model_equals_the_validated_model_on_the_same_rows(results):
    split, incidence = create_outer_splits(COHORT, STUDY)[0], results["auto"].incidence
    model = fit_model(COHORT, STUDY, results["auto"].pipeline, split.train)
    frame = COHORT.frame.iloc[incidence.row[incidence.split == 0]]
    curves = model.predict_cumulative_incidence(frame, [5, 10, 15])
    np.testing.assert_allclose(curves, incidence.risk[incidence.split == 0], rtol=1e-6)
    assert (np.diff(model.predict_cumulative_incidence(frame, np.linspace(0, 20, 777))) >= 0).all()
    with pytest.raises(InputError, match="up to 20 years; got 21"):
        model.predict_cumulative_incidence(frame, [21])


def test_curves_are_independent_of_held_out_follow_up(results):
    splits = create_outer_splits(COHORT, STUDY)
    is_train, target = np.isin(np.arange(500), splits[0].train), COHORT.target
    event_type = np.where(is_train | (target.event_type == 0), target.event_type, 3 - target.event_type)
    duration = np.where(is_train | (target.duration >= 9.9), target.duration, target.duration / 2)
    tampered = replace(COHORT, target=replace(target, event_type=event_type, duration=duration))
    (after,) = validate_pipelines(tampered, STUDY.changed(classifiers=["cox"]), splits=splits[:1]).values()
    before = results["cox"].incidence
    np.testing.assert_array_equal(after.incidence.risk, before.risk[before.split == 0])


def test_quick_and_auto_use_follow_up_only_where_it_applies():
    quick = load_study("quick")
    resolved = resolve_study(quick, COHORT)
    assert (resolved.classifiers[-1], resolved.uses_follow_up("auto")) == ("cox", True)
    for study, cohort in ((quick, simulate_cohort()), (quick.changed(resamplers=["smote"]), COHORT)):
        resolved = resolve_study(study, cohort)
        assert (resolved.classifiers, resolved.uses_follow_up("auto")) == (quick.classifiers, False)
    assert resolve_study(quick.changed(classifiers=["knn"]), COHORT).classifiers == ("knn",)


@pytest.mark.parametrize(
    ("cohort", "options", "message"),
    [
        (COHORT, {"resamplers": ["smote"]}, "Cox regression cannot be combined with SMOTE"),
        (simulate_cohort(), {}, "no follow-up times"),
        (COHORT, {"times": [25]}, "longest horizon that works is 20 years"),
        (COHORT, {"times": [1e-6]}, "No event occurred"),
        (COHORT, {"times": [5], "classifiers": ["knn"]}, "needs a time-to-event model"),
    ],
)
def test_invalid_combination_is_explained_before_launch(cohort, options, message):
    with pytest.raises(InputError, match=message):
        check_study(cohort, Study(**{"classifiers": ["cox"]} | options))


def test_horizon_beyond_one_sites_follow_up_is_refused_with_the_longest_that_works():
    sample = simulate_sample(2000, "site")
    with pytest.raises(InputError, match=r"site 'late'.*longest horizon that works is 6\.\d+ years") as raised:
        check_study(sample.create_cohort(horizon=8), Study())
    longest = find_longest_horizon(sample.create_cohort(horizon=8)).years
    assert f"{longest:g}" in str(raised.value)
    check_study(sample.create_cohort(horizon=longest), Study())


@pytest.mark.parametrize("censoring", ["site", "age", "independent"])
def test_group_risks_are_within_a_tenth_of_the_truth_under_dependent_censoring(censoring):
    sample = simulate_sample(30_000, censoring)
    cohort, study = sample.create_cohort(horizon=5), Study(classifiers=("logistic", "fine_gray"))
    groups = (sample.X[:, 2] == 0, sample.X[:, 2] == 1, sample.X[:, 0] < 0, sample.X[:, 0] > 1)

    def compute_max_error(study, pipeline):
        risk, truth = fit_model(cohort, study, pipeline).risk(cohort.frame), sample.compute_true_risk(5)
        return max(abs(risk[group].mean() / truth[group].mean() - 1) for group in groups)

    assert max(compute_max_error(study, pipeline) for pipeline in study.pipelines) < 0.1
    kaplan_meier_error = compute_max_error(study.changed(censoring="kaplan_meier"), study.pipelines[0])
    assert (kaplan_meier_error > 0.1) == (censoring != "independent")


def test_calibrated_risks_at_three_horizons_are_within_five_percent_of_the_truth():
    sample = simulate_sample(120_000)
    cohort, study = sample.create_cohort(horizon=5), Study(classifiers=("cox", "spline_cox"))
    assert np.mean(sample.event_type == 0) > 0.65
    truth = np.column_stack([sample.compute_true_risk(years) for years in (2, 5, 10)])
    for pipeline in study.pipelines:
        curves = fit_model(cohort, study, pipeline).predict_cumulative_incidence(cohort.frame, [2, 5, 10])
        assert (np.abs(curves / truth - 1).mean(axis=0) < 0.05).all()


def test_temporal_validation_weights_for_the_shorter_follow_up_of_later_entrants():
    sample, entry = simulate_sample(30_000), np.linspace(0, 10, 30_000)
    cohort = sample.create_cohort(horizon=3)
    is_cut = sample.duration > 12 - entry  # the study closes in year 12
    target = replace(
        cohort.target, event_type=sample.event_type * ~is_cut, duration=np.minimum(sample.duration, 12 - entry)
    )
    cohort = replace(cohort, target=target, entry_date=entry)
    study = Study(classifiers=("cox",), calibrate=False, validation={"scheme": "temporal"})
    (result,) = validate_pipelines(cohort, study).values()
    assert np.average(result.predictions.y, weights=result.predictions.weight) == pytest.approx(
        sample.compute_true_risk(3).mean(), rel=0.1
    )
    assert result.incidence.metrics["observed_expected"].tolist() == pytest.approx([1, 1, 1], abs=0.1)
    with pytest.raises(InputError, match=r"later entrants.*works is 3\.\d+ years"):
        check_study(cohort, study.changed(times=[5]))
