import numpy as np
import pytest
from scipy.special import expit
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier

from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.execution.tasks import sort_pending_tasks
from stroke_core.methods.classifiers.trees import AdaBoost, Forest
from stroke_core.training.study import Study
from stroke_core.training.task_graph import TaskGraphBuilder


def simulate_rows(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(600, 6)).astype(np.float32)
    X[:, 2], X[:, 3], X[:, 4] = X[:, 2].round(1), X[:, 3] > 0.5, 1
    return X, (random.random(600) < expit(2 * X[:, 0] + X[:, 3] - 2)).astype(int), random.uniform(0.5, 2, 600)


@pytest.mark.parametrize("seed", range(3))
def test_adaboost_equals_scikit_learns(seed):
    X, y, weights = simulate_rows(seed)
    options = {"n_estimators": 60, "learning_rate": 0.5 + seed / 2, "random_state": 0}
    actual, expected = (model(**options).fit(X, y, weights) for model in (AdaBoost, AdaBoostClassifier))
    np.testing.assert_allclose(actual.decision_function(X), expected.decision_function(X), atol=1e-10)
    np.testing.assert_allclose(actual.feature_importances_, expected.feature_importances_, atol=1e-10)
    assert vars(actual).keys() == vars(expected).keys()


@pytest.mark.parametrize("max_samples", [None, 100, 3])
def test_forest_equals_scikit_learns(max_samples):
    X, y, weights = simulate_rows(0)
    options = {"n_estimators": 10, "max_samples": max_samples, "random_state": 0}
    actual, expected = (model(**options).fit(X, y, weights) for model in (Forest, RandomForestClassifier))
    np.testing.assert_allclose(actual.predict_proba(X), expected.predict_proba(X), atol=1e-12)


@pytest.mark.parametrize(("limit", "expected"), [(200, [200, 200, 200, 1000]), (0, [1000] * 4)])
def test_only_inner_forests_are_limited(limit, expected):
    settings = {"classifiers": {"random_forest": {"n_estimators": 1000, "max_inner_trees": limit}}}
    study = Study(classifiers=("random_forest",), settings=settings)
    task = TaskGraphBuilder(simulate_cohort(300), study).build_model_task(study.pipelines[0])
    fits = [task for task in sort_pending_tasks([task], lambda task: False).values() if task.fit_count]
    assert sorted(fit.arguments[0].settings["n_estimators"] for fit in fits) == expected
