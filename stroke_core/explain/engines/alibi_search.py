"""alibi's search for Anchors. It runs in the alibi engine."""

from collections.abc import Callable

import numpy as np
from alibi.explainers import AnchorTabular


def search(
    ask: Callable[[bytes], bytes], samples: bytes, patients: list[list[float]], levels: list[int], precision: float
) -> list[tuple[list[str], float]]:
    """Return the conditions for each of `patients`, on variables named x0, x1 and so on, with alibi's precision.

    Matrices are sent as float64 bytes. `ask` classifies rows as high risk, and `levels` is 0 for a number.
    """
    explainer = AnchorTabular(
        lambda drawn: np.frombuffer(ask(drawn.astype(float).tobytes()), dtype=bool).astype(int),
        [f"x{index}" for index in range(len(levels))],
        {index: list(map(str, range(count))) for index, count in enumerate(levels) if count},
        seed=0,
    ).fit(np.frombuffer(samples).reshape(-1, len(levels)).copy())
    explanations = [explainer.explain(np.array(patient), threshold=precision) for patient in patients]
    return [(list(one.anchor), float(one.precision)) for one in explanations]
