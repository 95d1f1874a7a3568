"""Representative rows of the cohort, whose explanations are stored."""

import numpy as np

from stroke_core.evaluation.predictions import Predictions
from stroke_core.explain.background import BackgroundData
from stroke_core.explain.records import Array, Record

EXAMPLE_KINDS = {
    "high": "Typical high risk",
    "low": "Typical low risk",
    "borderline": "Borderline",
    "missed": "Missed case",
    "false_alarm": "False alarm",
}
_CANDIDATE_COUNT = 15


class Patient(Record):
    values: Array  # encoded, in the model's columns
    risk: float
    row: int | None = None  # None for an entered patient
    has_event: bool | None = None  # None when it is not known
    held_out_risk: float | None = None


def select_example_rows(background: BackgroundData, predictions: Predictions) -> dict[str, int]:
    """Return a row for each of the `EXAMPLE_KINDS` that exists. Errors are judged by the out-of-fold `predictions`."""
    threshold = background.model.threshold
    high = background.risks >= threshold
    selected = {}
    for kind, mask, quantile in (("high", high, 0.75), ("low", ~high, 0.5)):
        if mask.any():
            target = np.quantile(background.risks[mask], quantile)
            selected[kind] = _select_most_complete(
                background, background.rows[mask], np.abs(background.risks[mask] - target)
            )
    selected["borderline"] = _select_most_complete(background, background.rows, np.abs(background.risks - threshold))

    rows, first = np.unique(predictions.row, return_index=True)
    risks, has_event = average_held_out_risks(predictions, len(background.X))[rows], predictions.y[first] == 1
    flagged = risks >= threshold
    for kind, mask, quantile in (("missed", has_event & ~flagged, 0.3), ("false_alarm", ~has_event & flagged, 0.95)):
        if mask.any():
            nearest = rows[mask][
                np.argsort(np.abs(risks[mask] - np.quantile(risks[mask], quantile)))[:_CANDIDATE_COUNT]
            ]
            # The final model has seen their outcome, so prefer a row that it still misclassifies.
            is_misclassified = (background.model.predict_encoded_risk(background.X[nearest]) >= threshold) == (
                kind != "missed"
            )
            nearest = nearest[is_misclassified] if is_misclassified.any() else nearest
            selected[kind] = _select_most_complete(background, nearest, np.arange(len(nearest)))
    return selected


def average_held_out_risks(predictions: Predictions, row_count: int) -> np.ndarray:
    """Return the mean out-of-fold risk in `predictions` for each of `row_count` rows; NaN if it has none."""
    counts = np.bincount(predictions.row, minlength=row_count)
    return np.bincount(predictions.row, predictions.risk, row_count) / np.where(counts, counts, np.nan)


def _select_most_complete(background: BackgroundData, rows: np.ndarray, distances: np.ndarray) -> int:
    """Return the row with the fewest missing values among those with the smallest `distances`."""
    nearest = rows[np.argsort(distances, kind="stable")[: max(1, min(_CANDIDATE_COUNT, len(rows) // 4))]]
    return int(nearest[np.isnan(background.X[nearest]).sum(axis=1).argmin()])
