import numpy as np
import pytest

from stroke_core.cohort.target import Target
from stroke_core.errors import InputError

RANDOM = np.random.default_rng(0)
TARGET = Target(RANDOM.integers(3, size=500), RANDOM.uniform(0, 10, 500), has_marked_deaths=True)
TRUNCATED = Target.from_binary(TARGET.binarize(5), 5)


@pytest.mark.parametrize("horizon", [0.5, 3, 5])
def test_truncated_target_has_the_same_view_up_to_its_horizon(horizon):
    actual, expected = TRUNCATED.binarize(horizon), TARGET.binarize(horizon)

    for name in ("y", "is_censored", "duration"):
        np.testing.assert_array_equal(getattr(actual, name), getattr(expected, name))


@pytest.mark.parametrize(
    ("target", "cause"),
    [(TRUNCATED, "lacks the durations"), (TARGET, "Nobody was followed"), (Target(np.arange(2)), "no follow-up times")],
)
def test_unsupported_horizon_is_rejected_with_its_cause(target, cause):
    with pytest.raises(InputError, match=cause):
        target.check_horizon(12)
