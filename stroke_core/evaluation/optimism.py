"""The correction of an AUC for having been selected as the best of several."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from stroke_core.evaluation.bootstrap import BootstrapSamples, draw_bootstrap_samples
from stroke_core.evaluation.metrics import compute_auc, tabulate_risks
from stroke_core.evaluation.predictions import Predictions

# Larger cohorts get fewer bootstrap samples, since their samples differ less.
_MAX_RESAMPLED_ENTRIES, _SAMPLE_COUNT_RANGE = 40_000_000, (40, 400)

type _RankMatrices = tuple[sparse.csr_array, sparse.csr_array]


def compute_corrected_best_auc(candidates: Sequence[Predictions]) -> float:
    """Return the expected AUC of the best of `candidates` on new subjects (Tsamardinos's bootstrap bias correction).

    Each bootstrap sample selects a winner, which is scored on the out-of-bag subjects. The overall winner is scored
    on the same subjects and only the difference is averaged, which cancels most of the resampling noise.
    """
    aucs = [compute_auc(candidate) for candidate in candidates]
    best = int(np.argmax(aucs))
    if len(candidates) == 1:
        return aucs[best]
    entry_count = len(candidates) * len(candidates[best].y)
    sample_count = int(np.clip(_MAX_RESAMPLED_ENTRIES // entry_count, *_SAMPLE_COUNT_RANGE))
    samples = draw_bootstrap_samples(candidates[best], sample_count)
    matrices = [_build_rank_matrices(candidate, samples) for candidate in candidates]
    winners = np.argmax([_compute_bootstrap_aucs(each, samples.counts) for each in matrices], axis=0)
    auc_losses = np.zeros(len(winners))
    for winner in set(winners) - {best}:
        out_of_bag = (samples.counts[:, winners == winner] == 0).astype(np.float32)
        best_aucs, winner_aucs = (_compute_bootstrap_aucs(matrices[index], out_of_bag) for index in (best, winner))
        auc_losses[winners == winner] = best_aucs - winner_aucs
    return aucs[best] - max(float(np.nanmean(auc_losses)), 0.0)


def _build_rank_matrices(predictions: Predictions, samples: BootstrapSamples) -> _RankMatrices:
    """Return each unit's weight of cases at each case's risk, and of controls between it and the next lower one."""
    _, cases, _, risk_index = tabulate_risks(predictions)
    has_case = cases > 0
    bin_index: np.ndarray = (np.cumsum(has_case) - has_case)[risk_index]
    is_case, bin_count = predictions.y == 1, int(has_case.sum()) + 1
    # A control that ties with a case counts half below that case and half above it.
    is_tied = ~is_case & has_case[risk_index]
    weight = predictions.weight * np.where(is_tied, 0.5, 1.0)
    controls = samples.build_weight_matrix(bin_index, weight, ~is_case, bin_count)
    if is_tied.any():
        controls += samples.build_weight_matrix(bin_index + 1, weight, is_tied, bin_count)
    return samples.build_weight_matrix(bin_index, weight, is_case, bin_count), controls


def _compute_bootstrap_aucs(matrices: _RankMatrices, counts: np.ndarray) -> np.ndarray:
    cases, controls = matrices
    drawn_cases, controls_below = cases @ counts, np.cumsum(controls @ counts, axis=0, dtype=float)
    with np.errstate(invalid="ignore"):
        return np.einsum("sd,sd->d", drawn_cases, controls_below) / (drawn_cases.sum(axis=0) * controls_below[-1])
