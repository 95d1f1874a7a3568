"""Arrays with one explanatory text for each row."""

import numpy as np


def make_empty_reasons(row_count: int) -> np.ndarray:
    """Return an object array of `row_count` empty strings."""
    return np.full(row_count, "", dtype=object)


def append_reason(reasons: np.ndarray, mask: np.ndarray, reason: str | np.ndarray) -> None:
    """Append the sentence `reason` to the entries of `reasons` that `mask` selects, in place."""
    reasons[mask] = np.where(reasons[mask] == "", reason, reasons[mask] + " " + reason)
