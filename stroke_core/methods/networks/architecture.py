"""The padded layer sizes of a network, which determine the program that XLA compiles for it."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class Architecture:
    """The properties that all networks in one stack share."""

    activation: str
    batch_size: int
    layer_sizes: tuple[int, ...]  # padded: the input, each hidden layer, then 1

    @cached_property
    def layers(self) -> list[tuple[slice, int, int]]:
        """Each layer's slice of a flat weight vector, with its output and input counts."""
        shapes = list(zip(self.layer_sizes[1:], self.layer_sizes, strict=False))
        slices = _make_slices([math.prod(shape) for shape in shapes])
        return [(weights, *shape) for weights, shape in zip(slices, shapes, strict=True)]

    @cached_property
    def hidden_units(self) -> list[slice]:
        """Each hidden layer's slice of a vector with one entry for each hidden unit."""
        return _make_slices(self.layer_sizes[1:-1])

    @property
    def weight_count(self) -> int:
        return self.layers[-1][0].stop


def pad_layer_size(unit_count: int, min_size: int) -> int:
    """Return a size that holds `unit_count` units and the constant unit. Sizes are few, as each is compiled."""
    size = max(unit_count + 1, min_size)
    return 2 ** math.ceil(math.log2(size)) if size <= 64 else 64 * math.ceil(size / 64)


def pad_input_size(column_count: int) -> int:
    """Return the size of the input layer. A study has few column counts, so this padding can be tight."""
    return 8 * math.ceil((column_count + 1) / 8) if 16 <= column_count < 64 else pad_layer_size(column_count, 16)


def _make_slices(lengths: Sequence[int]) -> list[slice]:
    return [slice(*bounds) for bounds in itertools.pairwise(itertools.accumulate(lengths, initial=0))]
