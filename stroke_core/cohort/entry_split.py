"""The division of a cohort into earlier and later entrants."""

from dataclasses import dataclass

import numpy as np

from stroke_core.cohort.cohort import Cohort
from stroke_core.errors import InputError


@dataclass(frozen=True, eq=False)
class EntrySplit:
    """Masks over a cohort's rows. A row without an entry date, or a later row of an earlier entrant, is in neither."""

    is_earlier: np.ndarray
    is_later: np.ndarray
    cutoff: str  # the first entry of the later entrants, formatted


def split_by_entry(cohort: Cohort, later_fraction: float) -> EntrySplit:
    """Divide `cohort` at the entry date that puts nearest to `later_fraction` of its rows on or after it."""
    if cohort.entry_date is None:
        raise InputError("Temporal validation needs an entry date, and this cohort has none.", parameter="entry")
    is_date = cohort.entry_date.dtype.kind == "M"
    entry = np.where(np.isnan(cohort.entry_date), np.nan, cohort.entry_date.astype(float))
    _, group_index = np.unique(cohort.groups, return_inverse=True)
    first_entry = np.full(group_index.max() + 1, np.nan)
    np.fmin.at(first_entry, group_index, entry)
    first_entry = np.where(np.isnan(entry), np.nan, first_entry[group_index])
    dates, counts = np.unique(first_entry[~np.isnan(first_entry)], return_counts=True)
    if len(dates) < 2:
        raise InputError(
            f"Temporal validation needs at least two different entry dates; this cohort has {len(dates)}.",
            parameter="entry",
        )
    later_fractions = 1 - np.cumsum(counts)[:-1] / counts.sum()
    cutoff = dates[1 + np.abs(later_fractions - later_fraction).argmin()]
    label = str(np.datetime64(int(cutoff), "D")) if is_date else f"{cutoff:.10g}"
    return EntrySplit(entry < cutoff, first_entry >= cutoff, label)
