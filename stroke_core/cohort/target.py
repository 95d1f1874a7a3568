"""The outcome of each row over its whole follow-up. The binary outcome at a horizon is a view of it."""

from dataclasses import dataclass, replace

import numpy as np

from stroke_core.errors import InputError

CENSORED, EVENT, COMPETING_DEATH = 0, 1, 2
DAYS_PER_YEAR = 365.25


@dataclass(frozen=True, eq=False)
class BinaryTarget:
    """The outcome at one horizon, with one entry for each row."""

    y: np.ndarray  # 1 for an event by the horizon, otherwise 0
    is_censored: np.ndarray  # follow-up ended before the horizon without an event or a death
    duration: np.ndarray | None  # in years, truncated at the horizon; None without a horizon


@dataclass(frozen=True, eq=False)
class Target:
    """How and when each row's follow-up ended. Without follow-up, `event_type` is the recorded binary outcome."""

    event_type: np.ndarray  # CENSORED, EVENT or COMPETING_DEATH
    duration: np.ndarray | None = None  # years from entry to the event, death or last contact
    has_marked_deaths: bool = False  # if False, deaths are indistinguishable from censoring
    truncated_at: float | None = None  # years; set where later follow-up was not stored (format 1)

    @staticmethod
    def from_binary(binary: BinaryTarget, horizon: float | None, has_marked_deaths: bool = False) -> Target:
        """Return the target whose view at `horizon` is `binary`. Follow-up past `horizon` is unknown."""
        if binary.duration is None or horizon is None:
            return Target(binary.y.astype(np.int64))
        is_death = (binary.y == 0) & ~binary.is_censored & (binary.duration < horizon)
        event_type = np.where(is_death, COMPETING_DEATH, binary.y).astype(np.int64)
        return Target(event_type, binary.duration, has_marked_deaths or bool(is_death.any()), horizon)

    def take(self, rows: np.ndarray) -> Target:
        """Return the target of `rows`, which are indices or a mask."""
        duration = None if self.duration is None else self.duration[rows]
        return replace(self, event_type=self.event_type[rows], duration=duration)

    def binarize(self, horizon: float | None) -> BinaryTarget:
        """Return the outcome at `horizon` years. Without a horizon or durations, an event at any time counts."""
        is_event = self.event_type == EVENT
        if horizon is None or self.duration is None:
            return BinaryTarget(is_event.astype(np.int64), np.zeros(len(is_event), dtype=bool), None)
        is_event &= self.duration <= horizon
        is_followed = self._is_followed_to(horizon)
        return BinaryTarget(
            y=is_event.astype(np.int64),
            is_censored=(self.event_type == CENSORED) & ~is_followed,
            duration=np.where(is_followed & ~is_event, horizon, self.duration),
        )

    def check_horizon(self, horizon: float) -> None:
        """Raise InputError unless the durations support `horizon`, in years."""
        if self.duration is None:
            raise InputError(
                "The cohort has no follow-up times, so it supports no horizon. Add it again from its file.",
                parameter="horizon",
            )
        if self.truncated_at is not None and horizon > self.truncated_at:
            raise InputError(
                f"The cohort was stored with its follow-up truncated at {self.truncated_at:g} years, so it lacks the "
                f"durations for a horizon of {horizon:g}. Add it again from its file.",
                parameter="horizon",
            )
        if len(self.duration) and not self._is_followed_to(horizon).any():
            raise InputError(
                f"Nobody was followed for {horizon:g} years: the longest follow-up is {self.duration.max():.3g} years. "
                "Choose a shorter horizon, or check the unit of time.",
                parameter="horizon",
            )

    def _is_followed_to(self, horizon: float) -> np.ndarray:
        assert self.duration is not None
        return self.duration >= horizon * 365 / DAYS_PER_YEAR  # some studies close at 365 days for each year
