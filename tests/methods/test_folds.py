import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stroke_core.errors import InputError
from stroke_core.methods.folds import assign_stratified_group_folds, draw_stratified_sample


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 25)), min_size=5, max_size=80), st.integers(2, 5))
def test_groups_are_not_split_and_folds_are_stratified(pairs, count):
    y, groups = np.array(pairs).T
    if len(set(groups)) < count:
        with pytest.raises(InputError, match="folds need at least"):
            assign_stratified_group_folds(y, groups, count, 0)
        return
    folds = assign_stratified_group_folds(y, groups, count, 0)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert set(folds) == set(range(count))
    assert len(set(folds[y == 1])) == min(count, len(set(groups[y == 1])))


def test_ungrouped_fold_sizes_differ_by_at_most_one():
    y = (np.arange(1003) < 52).astype(int)
    folds = assign_stratified_group_folds(y, np.arange(1003), 5, 0)
    assert np.ptp(np.bincount(folds)) <= 1
    assert np.ptp(np.bincount(folds, y)) <= 1
    assert (folds != assign_stratified_group_folds(y, np.arange(1003), 5, 1)).any()


def test_uneven_groups_give_even_folds():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(5_000), rng.geometric(0.3, 5_000))
    y = (rng.random(5_000) < 0.05)[groups].astype(int)
    folds = assign_stratified_group_folds(y, groups, 5, 0)
    assert np.bincount(folds) == pytest.approx(len(y) / 5, rel=0.01)
    assert np.bincount(folds, y) == pytest.approx(y.sum() / 5, rel=0.02)


def test_stratified_sample_preserves_event_rate():
    y = (np.arange(1000) < 50).astype(int)
    assert np.bincount(y[draw_stratified_sample(y, 200, 0)]).tolist() == [190, 10]
    assert len(draw_stratified_sample(y, 1000, 0)) == 1000
