"""A network's training and validation rows, laid out in the table that the compiled loop reads."""

import math
from collections.abc import Sequence

import numpy as np

from stroke_core.methods.declaration import Rows
from stroke_core.methods.folds import assign_stratified_group_folds
from stroke_core.methods.networks.architecture import pad_input_size

_STRIDE_COUNT = 256
_MAX_STRIDE = 2**18  # times the largest batch size, this fits in 32 bits
_MIN_TABLE_CELLS = 2**19


class Dataset:
    """Serves every network that has the same rows, seed and batch size. `rows.y` is 0 or 1.

    The training rows are shuffled once. Each epoch then steps through them by another stride that is coprime with
    their count, which gives a new permutation without a sort.
    """

    def __init__(self, rows: Rows, batch_size: int, validation_fraction: float, seed: int) -> None:
        self.rows, self.batch_size, self.seed = rows, batch_size, seed
        self.input_size = pad_input_size(rows.x.shape[1])
        training, self.validation_indices = _split_rows(rows, validation_fraction, seed)
        self.has_validation_split = self.validation_indices is not training
        self.event_rate = float(np.average(rows.y[training], weights=rows.weights[training]))

        random = np.random.default_rng([seed, 0])
        self.training_indices = random.permutation(training)
        strides = random.integers(1, min(len(training), _MAX_STRIDE), 2 * _STRIDE_COUNT, dtype=np.int32)
        self.strides = np.resize(strides[np.gcd(strides, len(training)) == 1], _STRIDE_COUNT)

    @property
    def row_count(self) -> int:
        return len(self.training_indices) + len(self.validation_indices)

    def write_rows(self, table: np.ndarray) -> None:
        """Fill `table` with the training and then the validation rows: 1, inputs, zeros, outcome, loss weight."""
        rows, training_count = self.rows, len(self.training_indices)
        indices = np.concatenate([self.training_indices, self.validation_indices])
        table[:, 0] = 1
        table[:, 1 : rows.x.shape[1] + 1] = rows.x[indices]
        table[:, -2] = rows.y[indices]
        training, validation = np.split(rows.weights[indices], [training_count])
        # A short last batch is not scaled up, or its few rows would perturb the weights just before validation.
        table[:training_count, -1] = training / training.mean() / min(self.batch_size, training_count)
        table[training_count:, -1] = validation / validation.sum()


def build_table(datasets: Sequence[Dataset]) -> tuple[np.ndarray, dict[Dataset, int]]:
    """Return the rows of `datasets`, which have one input size, in one table, and the first row of each."""
    offsets = np.cumsum([0, *(dataset.row_count for dataset in datasets)])
    column_count = datasets[0].input_size + 2
    # Each table size is compiled separately, so sizes are powers of two.
    row_count = 2 ** math.ceil(math.log2(max(offsets[-1], _MIN_TABLE_CELLS / column_count)))
    table = np.zeros((row_count, column_count), np.float32)
    for dataset, offset in zip(datasets, offsets, strict=False):
        dataset.write_rows(table[offset : offset + dataset.row_count])
    return table, dict(zip(datasets, offsets.tolist(), strict=False))


def _split_rows(rows: Rows, validation_fraction: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the training and the validation indices, which are one array if the rows are too few to split."""
    indices = np.flatnonzero(rows.weights > 0)
    y, groups = rows.y[indices], rows.groups[indices]
    if validation_fraction > 0:
        fold_count = round(1 / validation_fraction)
        if min(len(np.unique(groups[y == label])) for label in (0, 1)) >= fold_count:
            is_validation = assign_stratified_group_folds(y, groups, fold_count, seed) == 0
            if all(np.ptp(y[mask]) for mask in (is_validation, ~is_validation)):
                return indices[~is_validation], indices[is_validation]
    return indices, indices
