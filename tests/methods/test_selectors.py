from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from sklearn.feature_selection import mutual_info_classif
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from stroke_core.errors import InputError
from stroke_core.methods.declaration import MAX_EXACT_ROWS, Context, Rows, Selection
from stroke_core.methods.folds import assign_stratified_group_folds
from stroke_core.methods.registry import get_method
from stroke_core.methods.selectors import subsets

RANKERS = ["gain_ratio", "chi_square", "pearson", "mutual_information", "catboost"]
INFORMATIVE_INDICES = (2, 7, 11, 18)
LEVELS = tuple(3 if position == 18 else 2 if position in (5, 11) else 0 for position in range(20))


def simulate_rows(seed=0, count=3000):
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.integers(levels, size=count) if levels else rng.normal(size=count) for levels in LEVELS])
    y = rng.random(count) < expit(-3 + x[:, 2] - x[:, 7] + 1.6 * x[:, 11] + 1.6 * (x[:, 18] == 1))
    return Rows(x, y.astype(int), np.ones(count), np.arange(count))


def run_selector(key, rows, levels=LEVELS, seed=0, **settings):
    method = get_method("selectors", key)
    return method.build(Context(seed=seed, levels=levels), **method.defaults | settings)(rows)


@pytest.mark.parametrize("key", RANKERS)
def test_rankers_select_informative_variables(key):
    assert run_selector(key, simulate_rows(), top=4).kept == INFORMATIVE_INDICES


@pytest.mark.parametrize("key", ["pso", "harris_hawks", "best_first"])
def test_searches_select_informative_variables(key):
    chosen = [set(run_selector(key, simulate_rows(seed), seed=seed).kept) for seed in range(8)]
    assert all(kept >= set(INFORMATIVE_INDICES) for kept in chosen)
    assert (
        np.mean([len(kept - set(INFORMATIVE_INDICES)) for kept in chosen]) < 16 / 3
    )  # a random subset has half of the 16


@pytest.mark.parametrize("key", RANKERS)
def test_missingness_does_not_raise_rank(key):
    rows = simulate_rows()
    rows.x[(rows.y == 1) & (np.arange(len(rows.y)) % 2 == 0), 0] = np.nan
    before = rows.x.copy()
    assert run_selector(key, rows, top=4).kept == INFORMATIVE_INDICES
    np.testing.assert_array_equal(rows.x, before)


@pytest.mark.parametrize("key", [*RANKERS, "best_first", "pso", "harris_hawks"])
def test_empty_and_constant_columns_still_give_a_selection(key):
    rows = simulate_rows(count=200)
    x = np.column_stack([np.full(200, np.nan), np.full(200, 0.1), np.full(200, np.nan), rows.x[:, 0]])
    selection = run_selector(key, replace(rows, x=x), levels=(0, 0, 3, 0))
    assert selection.kept
    assert np.isfinite([*selection.scores, *selection.history]).all()


def test_selection_frequency_separates_signal_from_noise():
    selection = run_selector("gain_ratio", simulate_rows(), top=4, bootstraps=30)
    assert selection.kept == run_selector("gain_ratio", simulate_rows(), top=4).kept
    assert (
        min(selection.frequency[position] for position in INFORMATIVE_INDICES)
        > np.delete(selection.frequency, INFORMATIVE_INDICES).max()
    )
    assert sum(selection.frequency) == pytest.approx(4)


def test_pearson_matches_numpy():
    rows = simulate_rows()
    scores = run_selector("pearson", rows).scores
    assert scores[7] == pytest.approx(abs(np.corrcoef(rows.x[:, 7], rows.y)[0, 1]))
    assert scores[18] == pytest.approx(np.corrcoef(rows.x[:, 18] == 1, rows.y)[0, 1])


def test_mutual_information_matches_scikit_learn():
    rows = simulate_rows()
    expected = mutual_info_classif(rows.x, rows.y, discrete_features=np.array(LEVELS) > 0, random_state=0)
    assert run_selector("mutual_information", rows).scores == pytest.approx(expected, abs=1e-6)


def test_mutual_information_finds_the_same_variables_when_bounded():
    assert (
        run_selector("mutual_information", simulate_rows(count=MAX_EXACT_ROWS + 1), top=4).kept == INFORMATIVE_INDICES
    )


def test_subset_scores_are_close_to_refitting():
    rows = simulate_rows()
    x = rows.x[:, :10]
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    masks = np.random.default_rng(0).random((5, 10)) < 0.5
    masks[:, [2, 7]] = True
    folds = PredefinedSplit(assign_stratified_group_folds(rows.y, rows.groups, subsets.FOLD_COUNT, 0))
    model = LogisticRegression(C=1 / subsets.RIDGE_PENALTY)
    refitted = [
        log_loss(rows.y, cross_val_predict(model, x[:, mask], rows.y, cv=folds, method="predict_proba"))
        for mask in masks
    ]
    assert subsets.SubsetScorer(replace(rows, x=x), [0] * 10, 0, 0)(masks) == pytest.approx(refitted, abs=1e-4)


def test_consensus_counts_votes():
    combine = get_method("selectors", "consensus").build(Context(), votes=3)
    chosen = combine([Selection((0, 1), scores=(1, 1, 0, 0)), Selection((0, 1, 2)), Selection((1, 2)), Selection((0,))])
    assert chosen == Selection((0, 1), (3, 3, 2, 0))
    with pytest.raises(InputError, match="No variable was kept by 3 of the 4"):
        combine([Selection((0,)), Selection((0,)), Selection((1,)), Selection((1,))])
