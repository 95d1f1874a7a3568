"""The independent units that confidence intervals are based on."""

import numpy as np

_MIN_CLUSTER_COUNT = 10


def get_sampling_units(groups: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
    """Return `groups`, or the row indices `rows` if the groups are a few centres.

    A bootstrap or a sandwich estimate over so few clusters gives intervals that are far too narrow. Intervals over
    rows apply to those centres only.
    """
    if len(groups) > 10 * _MIN_CLUSTER_COUNT and groups.max() + 1 < _MIN_CLUSTER_COUNT:
        return np.arange(len(groups)) if rows is None else rows
    return groups
