"""Rounding that makes nearest-neighbour search deterministic."""

import numpy as np

_GRID_RESOLUTION = 2.0**20


def round_to_grid(X: np.ndarray) -> np.ndarray:
    """Return the scaled matrix `X` rounded to a binary grid, on which squared distances are exact.

    Otherwise rounding error decides ties, and a row's neighbours depend on the other rows in the batch.
    """
    return np.round(np.asarray(X, dtype=float) * _GRID_RESOLUTION) / _GRID_RESOLUTION
