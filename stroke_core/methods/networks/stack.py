"""The arrays that describe a stack of networks to the compiled loop. Axis 0 of each indexes the networks."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from stroke_core.methods.networks.architecture import Architecture
from stroke_core.methods.networks.dataset import Dataset
from stroke_core.methods.networks.network import Network

Tensor = Any  # a NumPy array on the host, or the backend's tensor on the device


class StackConfig(NamedTuple):
    """What training does not change."""

    row_offset: Tensor  # of the network's dataset in the table
    training_count: Tensor
    validation_count: Tensor
    strides: Tensor
    max_epochs: Tensor
    patience: Tensor
    learning_rate: Tensor
    unit_scales: Tensor  # inverted dropout's factor for each hidden unit, and 0 for the padding
    unit_salts: Tensor  # an odd random integer for each hidden unit
    row_seeds: Tensor  # a random integer for each row of a batch
    dropout_threshold: Tensor  # a unit is dropped when its random integer is below this


class StackState(NamedTuple):
    """What training changes."""

    weights: Tensor
    first_moments: Tensor
    second_moments: Tensor
    best_weights: Tensor
    best_loss: Tensor
    epoch_count: Tensor
    stale_epoch_count: Tensor  # epochs since the validation loss last improved


def build_config(networks: Sequence[Network], architecture: Architecture, offsets: dict[Dataset, int]) -> StackConfig:
    """Return the configuration of `networks`, whose datasets start at `offsets` in the table."""
    datasets = [network.dataset for network in networks]
    dropout = np.array([network.dropout for network in networks])
    widths = np.array([network.widths for network in networks])
    unit_indices = [np.arange(size) for size in architecture.layer_sizes[1:-1]]
    is_used = np.hstack([(units > 0) & (units <= widths[:, [layer]]) for layer, units in enumerate(unit_indices)])
    salts, row_seeds = zip(*(_draw_dropout_seeds(dataset.seed, architecture) for dataset in datasets), strict=True)
    return StackConfig(
        row_offset=np.array([offsets[dataset] for dataset in datasets], np.int32),
        training_count=np.array([len(dataset.training_indices) for dataset in datasets], np.int32),
        validation_count=np.array([len(dataset.validation_indices) for dataset in datasets], np.int32),
        strides=np.array([dataset.strides for dataset in datasets]),
        max_epochs=np.array([network.max_epochs for network in networks], np.int32),
        patience=np.array([network.patience for network in networks], np.int32),
        learning_rate=np.array([network.learning_rate for network in networks], np.float32),
        unit_scales=(is_used / (1 - dropout[:, None])).astype(np.float32),
        unit_salts=np.array(salts),
        row_seeds=np.array(row_seeds),
        dropout_threshold=(dropout * 2**32 - 2**31).astype(np.int32),
    )


def build_initial_state(networks: Sequence[Network], architecture: Architecture) -> StackState:
    """Return the state of `networks` before their first epoch."""
    weights = np.array([network.initialize_weights(architecture) for network in networks])
    zeros, counts = np.zeros_like(weights), np.zeros(len(networks), np.int32)
    return StackState(weights, zeros, zeros, weights, np.full(len(networks), np.inf, np.float32), counts, counts)


@lru_cache(maxsize=64)
def _draw_dropout_seeds(seed: int, architecture: Architecture) -> tuple[np.ndarray, np.ndarray]:
    """Each layer has its own generator, so that the padding of one does not change the salts of the next."""
    *salts, row_seeds = (
        np.random.default_rng([seed, 2, index]).integers(-(2**31), 2**31, size, dtype=np.int32)
        for index, size in enumerate((*architecture.layer_sizes[1:-1], architecture.batch_size))
    )
    return np.concatenate(salts) | 1, row_seeds
