"""Categories as indicator columns, for methods that work on coded rows."""

from collections.abc import Sequence

import numpy as np


def encode_indicators(X: np.ndarray, levels: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """Return `X` with columns of three or more `levels` one-hot encoded, and each output column's source index.

    A missing value is missing in all of its indicators.
    """
    blocks = [
        np.where(np.isnan(values), np.nan, values == np.arange(count)) if count > 2 else values
        for values, count in zip(X.T[:, :, None], levels, strict=True)
    ]
    return np.hstack(blocks), np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
