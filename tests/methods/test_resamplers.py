import numpy as np
import pytest
from imblearn.over_sampling import SMOTE, BorderlineSMOTE

from stroke_core.errors import InputError
from stroke_core.methods.resamplers.smote import BlockSMOTE

Y = (np.arange(900) % 9 == 0).astype(int)
X = (np.random.default_rng(0).normal(size=(900, 3)) + Y[:, None]).astype(np.float32)


@pytest.mark.parametrize(("borderline", "library"), [(False, SMOTE), (True, BorderlineSMOTE)])
def test_small_cohort_matches_imbalanced_learn(borderline, library):
    x, _ = BlockSMOTE(borderline, random_state=4).fit_resample(X, Y)
    np.testing.assert_array_equal(x, library(random_state=4).fit_resample(X, Y)[0])


@pytest.mark.parametrize("borderline", [False, True])
def test_blocks_balance_the_classes_and_keep_real_rows_first(borderline):
    x, y = BlockSMOTE(borderline, max_rows=300).fit_resample(X, Y)
    assert np.bincount(y).tolist() == [800, 800]
    np.testing.assert_array_equal(x[:900], X)


def test_too_few_events_raises_input_error():
    with pytest.raises(InputError, match=r"a fold has 4.*fewer neighbours"):
        BlockSMOTE().fit_resample(X[:30], Y[:30])
