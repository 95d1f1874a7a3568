"""Cumulative incidence from cause-specific hazards, for the fitted estimators and for equations."""

import numpy as np

MAX_LOG_HAZARD = 50.0  # log relative hazards are clipped to this magnitude, which prevents overflow


def compute_incidence_increments(event_hazard: np.ndarray, total_hazard: np.ndarray) -> np.ndarray:
    """Return the probability of the event in each interval, treating hazards as constant within an interval.

    `event_hazard` and `total_hazard` are the increments of the cumulative hazard of the event and of all causes. Both
    have the shape (rows, intervals), as does the result.
    """
    exit_probability = -np.expm1(-total_hazard)
    event_fraction = event_hazard / np.maximum(total_hazard, 1e-300)
    event_fraction[:, 1:] *= np.cumprod(1 - exit_probability[:, :-1], axis=1)
    return event_fraction * exit_probability
