"""One network on the host: its hyperparameters, its initial weights, and its forward pass in NumPy."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from stroke_core.methods.networks.architecture import Architecture
from stroke_core.methods.networks.dataset import Dataset


@dataclass(frozen=True)
class Network:
    """A network to train. Every random choice comes from its dataset's seed, and none from its stack."""

    dataset: Dataset
    widths: tuple[int, ...]
    activation: str
    learning_rate: float
    dropout: float
    max_epochs: int
    patience: int

    def initialize_weights(self, architecture: Architecture) -> np.ndarray:
        """Return Glorot-uniform weights as a flat vector, padded to `architecture`."""
        weights = _draw_initial_weights(self.dataset.seed, self._layer_sizes, architecture).copy()
        # An output bias at the event rate spares the first epochs from learning that events are rare.
        event_rate = min(max(self.dataset.event_rate, 1e-6), 1 - 1e-6)
        weights[architecture.layers[-1][0].start] = math.log(event_rate / (1 - event_rate))
        return weights

    def unpack_weights(self, weights: np.ndarray, architecture: Architecture) -> tuple[list[np.ndarray], ...]:
        """Return each layer's coefficients and each layer's intercepts, without the padding."""
        layers = [layer.copy() for layer in _iter_layers(weights, self._layer_sizes, architecture)]
        return [layer[1:] for layer in layers], [layer[0] for layer in layers]

    @property
    def _layer_sizes(self) -> tuple[int, ...]:
        return (self.dataset.rows.x.shape[1], *self.widths, 1)


class TrainedNetwork(NamedTuple):
    """The weights of the epoch with the lowest validation loss, which is infinite if training diverged."""

    coefs: list[np.ndarray]
    intercepts: list[np.ndarray]
    validation_loss: float
    epoch_count: int


def compute_log_odds(
    coefs: Sequence[np.ndarray], intercepts: Sequence[np.ndarray], activation: str, x: np.ndarray
) -> np.ndarray:
    """Return the output of the network with `coefs` and `intercepts` for each row of `x`, before the sigmoid."""
    units = x.T  # NumPy is fastest along long rows
    for coef, intercept in zip(coefs[:-1], intercepts[:-1], strict=True):
        units = coef.T @ units
        units += intercept[:, None]
        units = np.maximum(units, 0, out=units) if activation == "relu" else expit(units)
    return coefs[-1][:, 0] @ units + intercepts[-1]


@lru_cache(maxsize=8)  # one candidate's inner folds start from the same weights
def _draw_initial_weights(seed: int, layer_sizes: tuple[int, ...], architecture: Architecture) -> np.ndarray:
    random, weights = np.random.default_rng([seed, 1]), np.zeros(architecture.weight_count, np.float32)
    for layer in _iter_layers(weights, layer_sizes, architecture):
        shape = layer[1:].shape
        layer[1:] = random.uniform(-1, 1, shape) * math.sqrt(6 / sum(shape))
    return weights


def _iter_layers(weights: np.ndarray, layer_sizes: tuple[int, ...], architecture: Architecture) -> Iterator[np.ndarray]:
    """Yield a view of each layer without its padding: a row of intercepts, then a row for each input."""
    sizes = itertools.pairwise(layer_sizes)
    for (layer_slice, *shape), (input_count, output_count) in zip(architecture.layers, sizes, strict=True):
        layer = weights[layer_slice].reshape(shape).T[: input_count + 1]
        yield layer if shape[0] == 1 else layer[:, 1 : output_count + 1]
