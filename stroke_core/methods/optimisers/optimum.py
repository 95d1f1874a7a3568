"""The input and output types of the optimisers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

# Maps a matrix with one candidate per row to the loss of each.
BatchLossFunction = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Optimum:
    position: np.ndarray
    history: tuple[float, ...]  # best loss after each round; the random start is the first

    @property
    def loss(self) -> float:
        return self.history[-1]
