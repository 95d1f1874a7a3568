"""Trains any mix of networks: groups them into stacks, and runs the compiled loop once for each stack."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from stroke_core.methods.networks.architecture import Architecture, pad_layer_size
from stroke_core.methods.networks.backend import compile_training, start_backend
from stroke_core.methods.networks.dataset import build_table
from stroke_core.methods.networks.network import Network, TrainedNetwork
from stroke_core.methods.networks.stack import build_config, build_initial_state

# A CPU pays for every padded unit. A GPU pays for every stack, so there the tuners' widths share one architecture.
_MIN_LAYER_SIZE = {"cpu": 16, "gpu": 32}
_MAX_STACK_CELLS = 2**26  # of weights and activations


def train_networks(networks: Sequence[Network], device: str) -> list[TrainedNetwork]:
    """Train `networks` on `device`, "cpu" or "gpu". Their rows are transferred to it once."""
    backend = start_backend(device)
    trained: dict[int, TrainedNetwork] = {}
    for input_size in {network.dataset.input_size for network in networks}:
        group = {index: network for index, network in enumerate(networks) if network.dataset.input_size == input_size}
        table, offsets = build_table(list(dict.fromkeys(network.dataset for network in group.values())))
        device_table = backend.transfer(table)
        for architecture, indices in _iter_stacks(group, device):
            # Repeating the last network fills the stack to a size that is already compiled.
            stack = [networks[index] for index in indices]
            stack += stack[-1:] * (_pad_stack_size(len(stack), device) - len(stack))
            config, state = build_config(stack, architecture, offsets), build_initial_state(stack, architecture)
            results = compile_training(architecture, device)(device_table, config, state)
            for index, weights, loss, epoch_count in zip(indices, *results, strict=False):
                coefs, intercepts = networks[index].unpack_weights(weights, architecture)
                trained[index] = TrainedNetwork(coefs, intercepts, float(loss), int(epoch_count))
    return [trained[index] for index in range(len(networks))]


def get_architecture(network: Network, device: str) -> Architecture:
    """Return the padded architecture in which `network` trains on `device`."""
    hidden_sizes = (pad_layer_size(width, _MIN_LAYER_SIZE[device]) for width in network.widths)
    return Architecture(network.activation, network.dataset.batch_size, (network.dataset.input_size, *hidden_sizes, 1))


def _iter_stacks(networks: dict[int, Network], device: str) -> Iterator[tuple[Architecture, list[int]]]:
    """A CPU gains nothing from a stack, and would pay for its stopped networks, so there a stack has one network."""
    by_architecture = defaultdict(list)
    for index, network in networks.items():
        by_architecture[get_architecture(network, device)].append(index)
    for architecture, indices in by_architecture.items():
        cell_count = architecture.weight_count + architecture.batch_size * sum(architecture.layer_sizes)
        size = 1 if device == "cpu" else max(1, _MAX_STACK_CELLS // cell_count)
        for start in range(0, len(indices), size):
            yield architecture, indices[start : start + size]


def _pad_stack_size(network_count: int, device: str) -> int:
    return network_count if device == "cpu" else max(64, 2 ** math.ceil(math.log2(network_count)))
