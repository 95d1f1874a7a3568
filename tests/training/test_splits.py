import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stroke_core.errors import InputError
from stroke_core.training.splits import check_class_counts, split_rows
from stroke_core.training.study import Validation
from tests.ingestion.samples import load_content, simulate_frame


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 10_000),
    scheme=st.sampled_from(["k_fold", "hold_out"]),
    folds=st.integers(2, 6),
    share=st.floats(0.1, 0.5),
    visits=st.integers(1, 4),
)
def test_splits_are_stratified_and_grouped(seed, scheme, folds, share, visits):
    generator = np.random.default_rng(seed)
    groups = generator.permutation(np.repeat(generator.permutation(1000)[:300], visits))
    y = np.isin(groups, np.unique(groups)[:60]).astype(int)
    validation = Validation(scheme=scheme, folds=folds, test_share=share, repeats=2)

    splits = split_rows(y, groups, validation, seed)

    assert len(splits) == validation.split_count
    assert set(splits[0].test) != set(splits[len(splits) // 2].test)
    for split in splits:
        assert sorted([*split.train, *split.test]) == list(range(len(y)))
        assert not set(groups[split.train]) & set(groups[split.test])
        assert abs(y[split.test].sum() - validation.held_out_fraction * y.sum()) <= visits
        assert abs(len(split.test) - validation.held_out_fraction * len(y)) <= 2 * visits


def test_four_centres_allow_four_folds_but_not_five():
    cohort = load_content(simulate_frame(600).assign(centre=np.arange(600) % 4), group="centre")

    check_class_counts(cohort, Validation(folds=4))
    with pytest.raises(InputError, match="form 4 groups"):
        check_class_counts(cohort, Validation(folds=5))
