"""The times at which a cohort's follow-up supports risk estimates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from stroke_core.cohort.cohort import Cohort
from stroke_core.errors import InputError
from stroke_core.survival import CENSORED, EVENT, YEAR_LENGTH_RATIO
from stroke_core.survival.censoring import MIN_FOLLOW_UP_PROBABILITY, MIN_GROUP_FRACTION, find_follow_up_limit

_MAX_DEFAULT_TIME_COUNT = 5
_MIN_DEFAULT_TIME_EVENTS = 10
_ROUND_STEPS = (0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 20)


@dataclass(frozen=True)
class FollowUpLimit:
    years: float
    group_label: str  # the participants whose follow-up sets the limit


_limits: WeakKeyDictionary[Cohort, FollowUpLimit] = WeakKeyDictionary()


def find_longest_horizon(cohort: Cohort) -> FollowUpLimit:
    """Return the latest time to which every sizeable site and predictor level of `cohort` can be followed."""
    if cohort not in _limits:
        duration, is_censored = cohort.target.duration, cohort.target.event_type == CENSORED
        assert duration is not None
        limit = FollowUpLimit(float(duration.max()), "Participants")
        for label, is_member in _list_groups(cohort):
            if is_member.mean() >= MIN_GROUP_FRACTION:
                years = find_follow_up_limit(duration[is_member], is_censored[is_member])
                limit = FollowUpLimit(years, label) if years < limit.years else limit
        _limits[cohort] = FollowUpLimit(_round_down(limit.years * YEAR_LENGTH_RATIO), limit.group_label)
        horizon = cohort.outcome.horizon_years or 0
        if _limits[cohort].years < horizon <= limit.years * YEAR_LENGTH_RATIO * (1 + 1e-9):
            _limits[cohort] = FollowUpLimit(horizon, limit.group_label)  # rounding must not exclude a valid horizon
    return _limits[cohort]


def check_follow_up(cohort: Cohort, times: Sequence[float] = ()) -> None:
    """Raise `InputError` if censoring weights cannot be estimated at the horizon of `cohort`, or at any of `times`."""
    if not cohort.has_follow_up:
        return
    limit = find_longest_horizon(cohort)
    for parameter, years in (("horizon", cohort.outcome.horizon_years or 0), ("times", max(times, default=0))):
        if years > limit.years:
            raise InputError(
                f"{limit.group_label} have under a {MIN_FOLLOW_UP_PROBABILITY:.0%} chance of being followed for "
                f"{years:g} years, so their risk by then cannot be estimated. The longest horizon that works is "
                f"{limit.years:g} years.",
                parameter=parameter,
            )
    if times and not _count_events(cohort, min(times)):
        raise InputError(f"No event occurred within {min(times):g} years. Choose later times.", parameter="times")


def choose_default_times(cohort: Cohort) -> tuple[float, ...]:
    """Return the horizon of `cohort`, and up to five round times within its follow-up that have enough events."""
    limit = find_longest_horizon(cohort).years
    times = {years for years in choose_round_times(limit) if _count_events(cohort, years) >= _MIN_DEFAULT_TIME_EVENTS}
    return tuple(sorted(times | {cohort.outcome.horizon_years or limit}))


def choose_round_times(limit: float) -> list[float]:
    """Return up to five multiples of a round number of years that do not exceed `limit`."""
    step = next((step for step in _ROUND_STEPS if limit // step <= _MAX_DEFAULT_TIME_COUNT), limit)
    return np.round(step * np.arange(1, limit // step + 1), 6).tolist()


def _list_groups(cohort: Cohort) -> Iterator[tuple[str, np.ndarray]]:
    yield "Participants", np.ones(len(cohort.y), dtype=bool)
    if cohort.site is not None:
        is_small = np.bincount(cohort.site) < MIN_GROUP_FRACTION * len(cohort.site)
        for site_index in np.flatnonzero(~is_small):
            yield f"Participants at site '{cohort.site_names[site_index]}'", cohort.site == site_index
        yield "Participants at the smaller sites", is_small[cohort.site]
    for column, values in zip(cohort.predictors, cohort.X.T, strict=True):
        for level_index, level in enumerate(column.levels):
            yield f"Participants whose '{column.name}' is '{level}'", values == level_index


def _count_events(cohort: Cohort, years: float) -> int:
    assert cohort.target.duration is not None
    return int(np.count_nonzero((cohort.target.event_type == EVENT) & (cohort.target.duration <= years)))


def _round_down(years: float) -> float:
    """Return `years` truncated to three significant digits."""
    scale = 10.0 ** (2 - np.floor(np.log10(max(years, 1e-6))))
    return round(float(np.floor(years * scale + 1e-9) / scale), 9)
