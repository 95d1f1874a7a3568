"""A seeded bootstrap of subjects, stored as counts so that one matrix product scores all samples."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from stroke_core.evaluation.intervals import get_subject_indices
from stroke_core.evaluation.predictions import Predictions

# More subjects than this are assigned at random to units; resampling units gives the same variance.
_MAX_UNITS = 2000


class BootstrapSamples(NamedTuple):
    unit_index: np.ndarray  # each entry's resampling unit: a subject, or a random set of subjects
    counts: np.ndarray  # how often each unit (row) is in each sample (column)

    def build_weight_matrix(
        self, bin_index: np.ndarray, weight: np.ndarray, mask: np.ndarray, bin_count: int
    ) -> sparse.csr_array:
        """Return each unit's `weight` in each bin, for the entries in `mask`; `counts` scales it to each sample."""
        coordinates = (bin_index[mask], self.unit_index[mask])
        return sparse.csr_array((weight[mask].astype(np.float32), coordinates), shape=(bin_count, len(self.counts)))


def draw_bootstrap_samples(predictions: Predictions, sample_count: int = 400) -> BootstrapSamples:
    """Return `sample_count` bootstrap samples of the subjects in `predictions`."""
    subject_index = get_subject_indices(predictions)
    subject_count = int(subject_index.max()) + 1
    unit_count = min(subject_count, _MAX_UNITS)
    return BootstrapSamples(
        np.random.default_rng(0).permutation(subject_count)[subject_index] % unit_count,
        _draw_counts(unit_count, sample_count),
    )


@lru_cache(maxsize=4)
def _draw_counts(unit_count: int, sample_count: int) -> np.ndarray:
    drawn = np.random.default_rng(1).integers(unit_count, size=(unit_count, sample_count)) * sample_count + np.arange(
        sample_count
    )
    return (
        np.bincount(drawn.ravel(), minlength=unit_count * sample_count)
        .reshape(unit_count, sample_count)
        .astype(np.float32)
    )
