"""The outcome as predictors of an imputation model."""

import numpy as np

from stroke_core.methods.declaration import Rows
from stroke_core.survival import COMPETING_EVENT, EVENT


def build_outcome_terms(rows: Rows) -> np.ndarray:
    """Return the outcome of `rows` as a matrix, with the event indicator in its first column.

    With follow-up, each cause has an indicator and its Nelson–Aalen cumulative hazard at the row's duration, as in
    "Imputing missing covariate values for the Cox model" (2009).
    """
    if rows.follow_up is None:
        return rows.y[:, None]
    _, time_index, exit_counts = np.unique(rows.follow_up["duration"], return_inverse=True, return_counts=True)
    at_risk_counts = exit_counts[::-1].cumsum()[::-1]
    terms = []
    for cause in (EVENT, COMPETING_EVENT):
        if (has_cause := rows.follow_up["event"] == cause).any():
            terms += [has_cause, np.cumsum(np.bincount(time_index, has_cause) / at_risk_counts)[time_index]]
    return np.column_stack(terms)
