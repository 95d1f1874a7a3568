import numpy as np
import pytest
from sklearn.impute import KNNImputer

from stroke_core.methods.declaration import Context
from stroke_core.methods.imputers.predictive import NeighbourImputer
from stroke_core.methods.registry import REGISTRY

LEVELS = (0, 0, 2, 3, 0)


def build_imputer(key):
    method = REGISTRY["imputers"][key]
    return method.build(Context(levels=LEVELS), **method.defaults)


@pytest.fixture
def table():
    """The truth and the same with gaps. Each column follows the first, except the last, which is empty."""
    rng = np.random.default_rng(0)
    age = rng.integers(30, 90, 600)
    truth = np.column_stack([age, 2 * age + rng.integers(9, size=600), age > 50, np.where(age > 60, 2, 0), 0 * age])
    return truth, np.where(rng.random(truth.shape) < [0.1, 0.1, 0.1, 0.1, 1], np.nan, truth)


@pytest.mark.parametrize("key", REGISTRY["imputers"])
def test_imputes_only_missing_values_within_observed_range(key, table):
    _, x = table
    imputer, before, is_observed = build_imputer(key), x.copy(), ~np.isnan(x)
    for imputed in (imputer.fit_transform(x), imputer.transform(x)):
        np.testing.assert_array_equal(imputed[is_observed], x[is_observed])
        assert [set(imputed[:, column]) for column in (2, 3, 4)] == [{0, 1}, {0, 2}, {0}]
        assert ((imputed[:, 0] >= 30) & (imputed[:, 0] <= 89)).all()
    np.testing.assert_array_equal(x, before)


@pytest.mark.parametrize("key", REGISTRY["imputers"])
def test_imputation_is_independent_of_batch(key, table):
    _, x = table
    imputer = build_imputer(key).fit(x)
    alone = np.vstack([imputer.transform(row[None]) for row in x[:40]])
    assert alone == pytest.approx(imputer.transform(x)[:40])


@pytest.mark.parametrize("key", ["knn", "mice"])
def test_predictive_imputers_recover_related_values(key, table):
    truth, x = table
    errors, is_missing = np.abs(build_imputer(key).fit_transform(x) - truth), np.isnan(x)
    assert errors[is_missing[:, 1], 1].mean() < 15  # the median is off by 30
    assert errors[is_missing[:, 3], 3].mean() < 0.5  # the mode is off by 1


def test_hot_deck_draws_in_training_and_keeps_only_medians(table):
    _, x = table
    imputer, is_missing = build_imputer("hot_deck"), np.isnan(x[:, 0])
    drawn = set(imputer.fit_transform(x)[is_missing, 0])
    assert len(drawn) > 20
    assert drawn <= set(x[~is_missing, 0])
    assert set(imputer.transform(x)[is_missing, 0]) == {np.nanmedian(x[:, 0])}
    assert sum(np.size(value) for value in vars(imputer).values()) < 20


def test_mean_and_median(table):
    _, x = table
    missing_row = np.full((1, 5), np.nan)
    assert build_imputer("mean").fit(x).transform(missing_row)[0, :3] == pytest.approx(
        [*np.nanmean(x[:, :2], axis=0), 1]
    )
    assert build_imputer("median").fit(x).transform(missing_row)[0, :3] == pytest.approx(
        [*np.nanmedian(x[:, :2], axis=0), 1]
    )


def test_neighbours_are_found_on_standardised_numbers_and_bounded():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 4)) * [1, 10, 100, 1000]
    x[::7, 1] = np.nan
    mean, deviation = np.nanmean(x, axis=0), np.nanstd(x, axis=0)
    expected = KNNImputer(n_neighbors=10, weights="distance").fit_transform((x - mean) / deviation) * deviation + mean
    assert NeighbourImputer().fit_transform(x) == pytest.approx(expected, abs=1e-3)
    assert len(NeighbourImputer(max_rows=50).fit(x).imputer_._fit_X) == 50
