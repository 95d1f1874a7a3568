"""Nothing learns from held-out rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.schema import Column, Outcome, decode
from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.cohort.target import Target
from stroke_core.evaluation.metrics import compute_auc
from stroke_core.training import cross_validation, steps
from stroke_core.training.splits import create_outer_splits
from stroke_core.training.study import Study
from tests.training.helpers import validate_pipelines

ALL_STEPS_STUDY = Study(
    selectors=("mutual_information",),
    imputers=("knn", "pmm"),
    resamplers=("borderline_smote",),
    classifiers=("logistic", "stack_1"),
    tuner="grid",
    tuned=("logistic",),
    validation={"folds": 2, "inner_folds": 2},
    screening={"outliers": ["bmi"], "log": ["bmi"], "most_missing": 0.5},
    settings={"selectors": {"mutual_information": {"top": 5}}, "classifiers": {"random_forest": {"n_estimators": 5}}},
)


def create_noise_cohort(rows, columns, seed):
    generator = np.random.default_rng(seed)
    frame = pd.DataFrame(generator.normal(size=(rows, columns))).add_prefix("noise_")
    return Cohort(
        name="Noise",
        frame=frame,
        columns=tuple(Column(name=name, label=name) for name in frame),
        outcome=Outcome(column="stroke"),
        target=Target((generator.random(rows) < 0.15).astype(int)),
        groups=np.arange(rows),
        subject_ids=np.arange(rows),
    )


def test_predictions_are_independent_of_test_fold(monkeypatch):
    generator = np.random.default_rng(0)
    cohort = simulate_cohort(400)
    lost = (generator.random(400) < 0.2) & (cohort.y == 0)
    cohort = replace(
        cohort, target=Target(cohort.y, np.where(lost | (cohort.y == 1), generator.uniform(0, 5, 400), 10))
    )
    splits = create_outer_splits(cohort, ALL_STEPS_STUDY)
    held_out = splits[0].test
    unchanged, scrambled = held_out[::2], held_out[1::2]
    coded, y, years = cohort.X.copy(), cohort.y.copy(), cohort.target.duration.copy()
    numbers = [position for position, column in enumerate(cohort.predictors) if not column.levels]
    coded[np.ix_(scrambled, numbers)] *= 7
    y[held_out] = generator.permutation(y[held_out])
    years[held_out] = np.where(y[held_out], 0.01, 11)
    tampered = replace(cohort, frame=decode(coded, cohort.predictors), target=Target(y, years))

    before, after = (
        validate_pipelines(cohort, ALL_STEPS_STUDY, splits=splits),
        validate_pipelines(tampered, ALL_STEPS_STUDY, splits=splits),
    )

    assert len(before) == 4
    for key, result in before.items():
        same = np.isin(result.predictions.row, unchanged)
        np.testing.assert_allclose(after[key].predictions.risk[same], result.predictions.risk[same], rtol=1e-6)
        assert not np.allclose(after[key].predictions.risk[~same], result.predictions.risk[~same])


def test_groups_are_disjoint_in_outer_and_inner_splits(monkeypatch):
    cohort = replace(simulate_cohort(450), groups=np.arange(450) // 3)
    seen = []

    def impute_and_encode(step, fold, selection, screening, real=steps.impute_and_encode):
        seen.append((set(fold.train.groups), set(cohort.groups[fold.test_rows])))
        return real(step, fold, selection, screening)

    monkeypatch.setattr(steps, "impute_and_encode", impute_and_encode)
    monkeypatch.setattr(cross_validation, "_build_comparator_tasks", lambda *arguments: [])
    study = Study(validation={"folds": 3, "inner_folds": 2})
    validate_pipelines(cohort, study)

    assert len(seen) == 3 * (1 + 2)
    assert all(test and not train & test for train, test in seen)
    outer = [(train, test) for train, test in seen if len(train | test) == 150]
    for train, test in seen:
        assert any(train | test <= outer_train or (train, test) == (outer_train, held) for outer_train, held in outer)


def test_noise_has_chance_auc_except_in_leakage_audit():
    study = Study(
        selectors=("pearson",),
        resamplers=("borderline_smote",),
        classifiers=("logistic", "knn"),
        audit=True,
        validation={"inner_folds": 2},
    )
    results = [
        result
        for seed in range(4)
        for result in validate_pipelines(create_noise_cohort(400, 100, seed), study).values()
    ]
    assert np.mean([compute_auc(result.predictions) for result in results]) == pytest.approx(0.5, abs=0.04)
    assert min(compute_auc(result.leaky) for result in results) > 0.7


def test_calibration_restores_the_event_rate_after_oversampling():
    cohort = simulate_cohort(1500)
    study = Study(resamplers=("smote", "oversample", "undersample"))
    for result in validate_pipelines(cohort, study).values():
        assert result.predictions.risk.mean() == pytest.approx(cohort.event_rate, rel=0.1)
    for result in validate_pipelines(cohort, study.changed(calibrate=False)).values():
        assert result.predictions.risk.mean() > 1.5 * cohort.event_rate


def test_nested_stacks_preserve_rare_event_rate():
    cohort = simulate_cohort(3000)
    cohort = replace(cohort, target=Target(cohort.y * (np.random.default_rng(0).random(3000) < 0.15)))
    few = {"n_estimators": 10}
    trees = {"random_forest": few, "adaboost": few, "lightgbm": few, "xgboost": few, "catboost": {"iterations": 10}}
    study = Study(
        resamplers=("smote",), classifiers=("final_stack",), validation={"folds": 2}, settings={"classifiers": trees}
    )
    (result,) = validate_pipelines(cohort, study).values()
    assert result.predictions.risk.mean() == pytest.approx(cohort.event_rate, rel=0.2)
