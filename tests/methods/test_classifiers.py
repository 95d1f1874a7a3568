from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from stroke_core.methods.classifiers import logistic_adaboost
from stroke_core.methods.classifiers.neighbours import FuzzyNeighbours, NearestNeighbours
from stroke_core.methods.classifiers.splines import SplineLogistic
from stroke_core.methods.classifiers.svm import KernelSVM
from stroke_core.methods.declaration import Context, Rows
from stroke_core.methods.fitting import fit_classifier, get_weighted_indices
from stroke_core.methods.registry import REGISTRY

CLASSIFIERS = REGISTRY["classifiers"]


def compute_true_risk(x):
    return expit(-2.5 + x[:, 0] + 0.8 * x[:, 1] ** 2)


def simulate_rows(row_count=400, seed=0, column_count=4):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, (row_count, column_count)).astype(np.float32)
    return Rows(x, (rng.random(row_count) < compute_true_risk(x)).astype(int), np.ones(row_count), np.arange(row_count))


def build_classifier(key, context=Context(), **settings):  # noqa: B008 (frozen)
    return CLASSIFIERS[key].build(context, **CLASSIFIERS[key].defaults | settings)


def fit_by_key(key, rows, **settings):
    return fit_classifier(build_classifier(key, **settings), rows)


TRAIN, TEST = simulate_rows(), simulate_rows(seed=1)


@pytest.mark.parametrize("key", [key for key, method in CLASSIFIERS.items() if method.staged])
def test_stages_match_separate_fits(key):
    setting, stages = CLASSIFIERS[key].staged
    for count, staged in zip((12, 4), stages(fit_by_key(key, TRAIN, **{setting: 12}), TEST.x, (12, 4)), strict=True):
        assert staged == pytest.approx(fit_by_key(key, TRAIN, **{setting: count}).predict_proba(TEST.x)[:, 1], abs=1e-6)


@pytest.mark.parametrize("key", ["logistic", "spline_logistic", "naive_bayes", "knn", "fuzzy_knn", "random_forest"])
def test_sample_weights_affect_predictions(key):
    heavier = replace(TRAIN, weights=1 + 2.0 * TRAIN.y)
    risks = [fit_by_key(key, rows).predict_proba(TEST.x)[:, 1].mean() for rows in (TRAIN, heavier)]
    assert risks[1] > risks[0] + 0.08


def test_zero_weight_rows_are_ignored():
    half = np.arange(400) < 200
    weighted = fit_by_key("knn", replace(TRAIN, weights=half * 1.0))
    alone = NearestNeighbours().fit(TRAIN.x[half], TRAIN.y[half])
    np.testing.assert_array_equal(weighted.predict_proba(TEST.x), alone.predict_proba(TEST.x))


def test_rows_are_repeated_in_proportion():
    assert np.bincount(get_weighted_indices(np.array([1.0, 2, 1, 3, 1]))).tolist() == [1, 2, 1, 3, 1]


def test_convergence_failure_is_recorded():
    assert "converged" in fit_classifier(build_classifier("logistic").set_params(max_iter=1), TRAIN).remarks_[0]


@pytest.mark.parametrize(
    ("key", "settings", "library"),
    [
        ("random_forest", {"n_estimators": 10, "min_samples_leaf": 1}, RandomForestClassifier(10, random_state=0)),
        ("adaboost", {}, AdaBoostClassifier(random_state=0)),
        ("knn", {}, KNeighborsClassifier()),
    ],
)
def test_matches_scikit_learn(key, settings, library):
    expected = library.fit(TRAIN.x, TRAIN.y).predict_proba(TEST.x)
    assert fit_by_key(key, TRAIN, **settings).predict_proba(TEST.x) == pytest.approx(expected)


@pytest.mark.parametrize("kernel", ["rbf", "sigmoid"])
def test_kernel_svm_matches_libsvm(kernel):
    expected = SVC(kernel=kernel, class_weight="balanced").fit(TRAIN.x, TRAIN.y).decision_function(TEST.x)
    model = fit_by_key(f"svm_{kernel}", TRAIN)
    assert logit(model.predict_proba(TEST.x)[:, 1]) * model.unit_ == pytest.approx(expected, abs=1e-4)


def test_approximate_fits_respect_row_limit():
    assert len(KernelSVM(max_rows=100).fit(TRAIN.x, TRAIN.y).support_vectors_) <= 100
    assert len(FuzzyNeighbours(max_rows=100).fit(TRAIN.x, TRAIN.y).memberships_) == 100
    assert len(fit_by_key("random_forest", TRAIN, n_estimators=1, max_samples=50).estimators_samples_[0]) == 50


def test_catboost_zero_learning_rate_is_automatic():
    assert fit_by_key("catboost", TRAIN, iterations=20, learning_rate=0.0).learning_rate_ > 0.1


def test_boosters_are_given_the_device():
    assert build_classifier("catboost", Context(device="gpu")).get_params()["task_type"] == "GPU"
    assert build_classifier("xgboost", Context(device="gpu")).device == "cuda"


@pytest.mark.parametrize("key", ["random_forest", "catboost", "xgboost", "lightgbm"])
def test_predictions_are_independent_of_thread_count(key):
    trees = {CLASSIFIERS[key].staged[0]: 10}
    one, two = (fit_by_key(key, TRAIN, context=Context(threads=threads), **trees) for threads in (1, 2))
    np.testing.assert_array_equal(one.predict_proba(TEST.x), two.predict_proba(TEST.x))


def test_fuzzy_memberships_and_weights():
    model = FuzzyNeighbours(3).fit([[1.0], [2], [-4], [30], [31]], [1, 0, 0, 1, 1])
    assert model.memberships_[:3] == pytest.approx([0.51 + 0.49 / 3, 0.49 * 2 / 3, 0.49 * 2 / 3])
    model.memberships_[:3] = [0.83667, 0.16333, 0]
    assert model.predict_proba([[0.0], [2]])[:, 1] == pytest.approx([0.66857, 0.16333], abs=1e-5)


@pytest.mark.parametrize("key", ["knn", "fuzzy_knn"])
def test_tied_neighbours_do_not_depend_on_the_batch(key):
    model, new = fit_by_key(key, replace(TRAIN, x=TRAIN.x.round() / 3)), TEST.x.round() / 3
    alone = np.vstack([model.predict_proba(row[None]) for row in new[:50]])
    assert alone == pytest.approx(model.predict_proba(new)[:50])


def test_splines_recover_a_curve():
    model = fit_by_key("spline_logistic", simulate_rows(5_000))
    assert np.abs(model.predict_proba(TEST.x)[:, 1] - compute_true_risk(TEST.x)).mean() < 0.025


def test_splines_shrink_pure_noise_and_stay_flat_outside_the_data():
    rows = simulate_rows(column_count=40)
    model = fit_by_key("spline_logistic", replace(rows, y=TEST.y))
    assert model.predict_proba(rows.x)[:, 1].std() < 0.06
    np.testing.assert_array_equal(*(model.predict_proba(np.full((1, 40), far)) for far in (3, 1e6)))


def test_spline_limit_selects_most_correlated_columns():
    random = np.random.default_rng(0)
    x = random.normal(size=(600, 150))
    y = (random.random(600) < expit(x[:, 149] - x[:, 140] - 1)).astype(int)
    curved = [column for column, *_ in SplineLogistic().fit(x, y).curves_]
    assert len(curved) == 100
    assert {140, 149} < set(curved)


def test_splines_fit_separable_classes():
    y = (TRAIN.x[:, 0] > 1).astype(int)
    assert roc_auc_score(y, fit_by_key("spline_logistic", replace(TRAIN, y=y)).predict_proba(TRAIN.x)[:, 1]) > 0.999


def test_logistic_adaboost_selects_adaboost_for_nonlinear_effect():
    rows = simulate_rows(1_500)
    model = fit_by_key("logistic_adaboost", rows)
    aucs = [roc_auc_score(TEST.y, one.predict_proba(TEST.x)[:, 1]) for one in (model, fit_by_key("logistic", rows))]
    assert aucs[0] > aucs[1] + 0.03
    assert len(model.remarks_) == 4
    assert "AdaBoost" in model.remarks_[1]


def test_logistic_adaboost_keeps_groups_together(monkeypatch):
    seen = []

    def record_scores(models, x):
        seen.append(np.unique(x, axis=0, return_counts=True)[1])
        return real(models, x)

    real = logistic_adaboost._compute_scores
    monkeypatch.setattr(logistic_adaboost, "_compute_scores", record_scores)
    fit_by_key(
        "logistic_adaboost",
        Rows(*(part.repeat(3, axis=0) for part in (TRAIN.x, TRAIN.y, TRAIN.weights, TRAIN.groups))),
        n_estimators=2,
    )
    assert len(seen) == 4
    assert set(np.concatenate(seen)) == {3}


def test_naive_bayes_smooths_rare_level_without_events():
    rare = (np.arange(400) % 40 == 0) & (TRAIN.y == 0)
    model = fit_by_key("naive_bayes", replace(TRAIN, x=np.column_stack([TRAIN.x, rare])))
    assert model.predict_proba(np.column_stack([TEST.x, np.zeros(400)]))[:, 1].mean() < 0.5  # unsmoothed, near 1
