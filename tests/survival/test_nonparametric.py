import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stroke_core.survival.concordance import compute_concordance
from stroke_core.survival.nonparametric import count_at_risk, estimate_cumulative_incidence
from tests.survival.simulation import create_tied_sample


def test_aalen_johansen_estimate_and_standard_error_match_r_survfit():
    sample = create_tied_sample()
    estimate, low, high = estimate_cumulative_incidence(sample.event_type, sample.duration, [2, 5])
    assert estimate == pytest.approx([0.086826518, 0.144658554], abs=1e-8)
    assert (high - low) / (2 * 1.96) == pytest.approx([0.015295956, 0.020823263], rel=0.02)


def test_at_risk_count_includes_rows_that_exit_at_that_time():
    assert count_at_risk(np.array([3.0, 1, 2, 2]), [0, 2, 2.5, 4]).tolist() == [4, 3, 1, 0]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 6), st.integers(0, 4)), min_size=1, max_size=40))
def test_concordance_matches_pairwise_definition(rows):
    event_type, duration, risk = np.array(rows, dtype=float).T
    pairs = [
        (case_risk > other_risk) + (case_risk == other_risk) / 2
        for case_type, case_time, case_risk in rows
        for other_type, other_time, other_risk in rows
        if case_type == 1 and case_time <= 4
        if other_type == 2 or other_time > case_time or (other_time == case_time and other_type == 0)
    ]
    expected = np.mean(pairs) if pairs else np.nan
    assert compute_concordance(event_type, duration, risk, 4) == pytest.approx(expected, nan_ok=True)
