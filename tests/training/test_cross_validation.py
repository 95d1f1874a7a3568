from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.cohort.target import Target
from stroke_core.errors import InputError
from stroke_core.execution.cache import TaskCache
from stroke_core.methods.registry import REGISTRY
from stroke_core.training.cost_estimate import estimate_study_cost
from stroke_core.training.cross_validation import describe_approximations, validate_study
from stroke_core.training.final_model import fit_model
from stroke_core.training.splits import create_outer_splits
from stroke_core.training.study import Study
from tests.training.helpers import validate_pipelines

SMALL = {"random_forest": {"n_estimators": 5}, "catboost": {"iterations": 10}}
GRID = Study(
    selectors=("none", "pearson"),
    resamplers=("none", "smote"),
    classifiers=("logistic", "random_forest", "stack_1"),
    validation={"folds": 2, "inner_folds": 2},
    settings={"classifiers": SMALL, "selectors": {"pearson": {"top": 3}}},
)


@pytest.fixture(scope="module")
def cohort():
    return simulate_cohort(400)


def count_fits(cohort, study, cache=None):
    seen = []
    validate_pipelines(
        cohort, study, cache=cache, should_continue=lambda progress: seen.append(progress.fit_count) or True
    )
    return seen[-1]


def test_predictions_match_a_plain_scikit_learn_pipeline(cohort):
    kept = ["age", "systolic_bp"]
    study = Study(calibrate=False, screening={"drop": [c.name for c in cohort.predictors if c.name not in kept]})
    (result,) = validate_pipelines(cohort, study).values()
    x = cohort.frame[kept].to_numpy()
    reference = make_pipeline(StandardScaler(), LogisticRegression())
    expected = [
        reference.fit(x[split.train], cohort.y[split.train]).predict_proba(x[split.test])[:, 1]
        for split in create_outer_splits(cohort, study)
    ]
    np.testing.assert_allclose(result.predictions.risk, np.concatenate(expected), atol=1e-3)


def test_shared_task_graph_matches_independently_fitted_pipelines(cohort):
    shared = validate_pipelines(cohort, GRID)
    split = create_outer_splits(cohort, GRID)[1]
    for pipeline in GRID.pipelines:
        alone = fit_model(cohort, GRID, pipeline, rows=split.train).risk(cohort.frame.iloc[split.test])
        predictions = shared[pipeline.id].predictions
        np.testing.assert_allclose(predictions.risk[predictions.split == 1], alone, rtol=1e-9)


def test_stack_reuses_member_fits(cohort):
    members = GRID.changed(
        selectors=["none"], resamplers=["none"], classifiers=REGISTRY["classifiers"]["stack_1"].members
    )
    with_stack = members.changed(classifiers=[*members.classifiers, "stack_1"])
    age_alone = 2
    assert count_fits(cohort, with_stack) == count_fits(cohort, members) == 4 * 2 * (1 + 2) + age_alone


def test_staged_grid_candidates_share_one_fit_and_match_cost_estimate(cohort):
    study = Study(
        classifiers=("xgboost",),
        tuner="grid",
        grids={"xgboost": {"n_estimators": (2, 4, 8), "max_depth": (1, 2)}},
        validation={"folds": 2, "inner_folds": 2},
    )
    yardsticks = 2 * 2
    assert count_fits(cohort, study) == estimate_study_cost(cohort, study, 2).fit_count == 2 * (2 * 2 + 1) + yardsticks
    (result,) = validate_pipelines(cohort, study).values()
    assert set(result.splits[0].best_params) == {"n_estimators", "max_depth"}


def test_cache_skips_finished_fits_and_recomputes_corrupt_entries(cohort, tmp_path):
    study = Study(validation={"folds": 2, "inner_folds": 2})
    first = validate_pipelines(cohort, study, cache=TaskCache(tmp_path))
    assert count_fits(cohort, study, TaskCache(tmp_path)) == 0
    assert count_fits(cohort, study.changed(classifiers=["logistic", "naive_bayes"]), TaskCache(tmp_path)) == 6
    for path in sorted(tmp_path.iterdir())[::2]:
        path.write_bytes(path.read_bytes()[:40])
    for key, result in validate_pipelines(cohort, study, cache=TaskCache(tmp_path)).items():
        np.testing.assert_array_equal(result.predictions.risk, first[key].predictions.risk)


def test_failed_pipeline_reports_reason_without_stopping_others(cohort):
    frame = cohort.frame.copy()
    frame.loc[::2, "age"], frame.loc[1::2, "systolic_bp"] = np.nan, np.nan
    results = validate_pipelines(replace(cohort, frame=frame), Study(imputers=("listwise", "median")))
    assert "Too few training rows are complete" in results["none.listwise.none.logistic"].failure
    assert len(results["none.median.none.logistic"].predictions.risk) == 400


def test_dropping_training_rows_still_scores_all_rows(cohort):
    study = Study(imputers=("listwise",), screening={"outliers": ["age"], "outlier_fence": 0.2})
    (result,) = validate_pipelines(cohort, study).values()
    assert sorted(result.predictions.row) == list(range(400))
    assert result.splits[0].training_row_count < 280


def test_pipelines_finish_in_cost_order_with_separate_comparators(cohort):
    study = Study(classifiers=("catboost", "logistic"), settings={"classifiers": SMALL}, validation={"folds": 2})
    results = list(validate_study(cohort, study))
    assert [result.pipeline.classifier for result in results if result.pipeline] == ["logistic", "catboost"]
    assert {result.id for result in results if not result.pipeline} == {"age", "logistic"}


def test_more_folds_than_events_raises_input_error(cohort):
    y = np.zeros(400, dtype=int)
    y[:25] = 1
    with pytest.raises(InputError, match=r"25 participants with the outcome.*fewer folds"):
        validate_pipelines(replace(cohort, target=Target(y)), Study(validation={"folds": 30}))


def test_approximation_is_reported_only_above_row_limit():
    study = Study(classifiers=("stack_1",))
    cohort = simulate_cohort(7000)
    assert (
        describe_approximations(cohort, study)
        == describe_approximations(cohort, study.changed(resamplers=["undersample"]))
        == []
    )
    (note,) = describe_approximations(cohort, study.changed(resamplers=["oversample"]))
    assert note.startswith("k-nearest neighbours, in any fit on more than 10,000 rows")
