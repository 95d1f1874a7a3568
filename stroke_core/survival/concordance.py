"""The concordance index with a competing event."""

import numpy as np

from stroke_core.survival import COMPETING_EVENT, EVENT


def compute_concordance(event_type: np.ndarray, duration: np.ndarray, risk: np.ndarray, horizon: float) -> float:
    """Return the fraction of comparable pairs in which the case has the higher `risk`; ties count one half.

    A case has the event by `horizon`. It is compared with every row that was followed for longer or had the competing
    event, as in "Prognostic models with competing risks: methods and application to coronary risk prediction" (2009).
    """
    is_case = (event_type == EVENT) & (duration <= horizon)
    exit_time = np.where(event_type == COMPETING_EVENT, np.inf, duration)
    order = np.lexsort((is_case, -exit_time))  # each case's comparable rows now precede the cases tied with it
    risk_rank = np.unique(risk, return_inverse=True)[1][order]
    cases = np.flatnonzero(is_case[order])
    case_times = -exit_time[order][cases]
    comparable_count = cases[np.searchsorted(case_times, case_times, side="left")]
    if not comparable_count.sum():
        return np.nan
    # Each prefix is a union of aligned blocks, one for each set bit of its length, and each block is sorted once.
    concordant_count, rank_count = 0.0, risk_rank.max() + 1
    for bit in range(int(comparable_count.max()).bit_length()):
        keys = np.sort((np.arange(len(order)) >> bit) * rank_count + risk_rank)
        has_bit = (comparable_count >> bit) & 1 == 1
        block = (comparable_count[has_bit] >> bit) - 1
        queries = block * rank_count + risk_rank[cases[has_bit]]
        midpoints = (np.searchsorted(keys, queries, "left") + np.searchsorted(keys, queries, "right")) / 2
        concordant_count += (midpoints - (block << bit)).sum()
    return float(concordant_count / comparable_count.sum())
