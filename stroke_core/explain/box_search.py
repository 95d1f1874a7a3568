"""Search for the widest box around a patient in which nearly all samples get the patient's classification.

A box is a boolean array of variables by bins that marks the allowed bins. The search never calls the model.
"""

from dataclasses import dataclass

import numpy as np

MAX_CONDITION_COUNT = 8
_MIN_SUPPORT = 60
_CONDITION_COST = 0.1  # the relative gain in the objective that a further condition must bring
_PENALTIES = 1 - np.geomspace(0.98, 0.01, 24)
_MAX_SHRINK_STEPS = 14


@dataclass(frozen=True, eq=False)
class _BoxCounts:
    """A box, with the counts in each variable's bins of the samples that meet the other variables' conditions."""

    box: np.ndarray
    sample_counts: np.ndarray
    agreeing_counts: np.ndarray
    support: int
    precision: float


class BoxSearch:
    def __init__(
        self, bins: np.ndarray, agrees: np.ndarray, patient_bins: np.ndarray, ordered: np.ndarray, within: np.ndarray
    ) -> None:
        """`bins` has each sample's bins, and `agrees` whether it gets the patient's classification.

        `patient_bins` is -1 for a missing value, which no condition may use. `ordered` marks numeric variables. The
        samples were drawn from the box `within`, whose variables therefore count as conditions already.
        """
        width = within.shape[1]
        self._within, self._is_constrained = within, ~within.all(axis=1)
        self._bins = bins
        self._keys = 2 * (bins + width * np.arange(len(patient_bins))) + agrees[:, None]
        self._patient_bins, self._ordered = patient_bins[:, None], ordered[:, None]
        self._steps = np.arange(width)

    def find_widest_box(self, target_precision: float) -> np.ndarray:
        """Return the widest box found with `target_precision`, or else the most precise one with enough support."""
        return self._within & self._search_box(target_precision)

    def _search_box(self, target_precision: float) -> np.ndarray:
        box_counts = self._count_samples(np.ones_like(self._within))
        if _is_precise(box_counts.support * box_counts.precision, box_counts.support, target_precision):
            return box_counts.box
        best, objective = self._complete_box(box_counts, target_precision)
        # The gain is the agreeing count minus a penalty for each sample. A higher penalty shrinks the best box.
        penalty = 0.0
        for _ in range(_MAX_SHRINK_STEPS):
            penalty += 0.5 * (box_counts.precision - penalty)
            for _ in range(3):
                if (box := self._improve_box(box_counts, penalty)) is None:
                    break
                box_counts = self._count_samples(box)
                candidate, candidate_objective = self._complete_box(box_counts, target_precision)
                if candidate_objective > objective:
                    best, objective = candidate, candidate_objective
            if box_counts.precision >= target_precision or box_counts.support < objective:
                break
        if objective == 0:
            return box_counts.box
        while (wider := self._complete_box(self._count_samples(best), target_precision))[1] > objective:
            best, objective = wider
        return best

    def _count_samples(self, box: np.ndarray) -> _BoxCounts:
        limited = np.flatnonzero(~box.all(axis=1))
        fails = np.array([~box[index][self._bins[:, index]] for index in limited], dtype=bool)
        fails = fails.reshape(len(limited), len(self._bins))
        failed = fails.sum(axis=0)
        near = [self._keys[fail & (failed == 1), index] for index, fail in zip(limited, fails, strict=True)]
        inside = self._keys.compress(failed == 0, axis=0)
        counts = np.bincount(np.concatenate([inside.ravel(), *near]), minlength=2 * box.size).reshape(*box.shape, 2)
        sample_counts, agreeing = counts[..., 0] + counts[..., 1], counts[..., 1]
        return _BoxCounts(box, sample_counts, agreeing, len(inside), agreeing[0, box[0]].sum() / max(len(inside), 1))

    def _list_candidates(
        self, box_counts: _BoxCounts, penalties: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """For each penalty and variable, return the best bins and their support, agreement and condition counts."""
        gains = (
            box_counts.agreeing_counts - penalties[:, None, None] * box_counts.sample_counts + 1e-9
        )  # keeps empty bins
        totals = gains.cumsum(axis=2)
        low = np.where(self._steps <= self._patient_bins, totals - gains, np.inf).argmin(axis=2)[..., None]
        high = np.where(self._steps >= self._patient_bins, totals, -np.inf).argmax(axis=2)[..., None]
        allowed = np.where(
            self._ordered,
            (self._steps >= low) & (self._steps <= high),
            (gains > 0) | (self._steps == self._patient_bins),
        )
        allowed |= self._patient_bins < 0
        limited = self._is_constrained | ~box_counts.box.all(axis=1)
        conditions = limited.sum() - limited + (self._is_constrained | ~allowed.all(axis=2))
        inside = (allowed * box_counts.sample_counts).sum(axis=2)
        inside[(conditions > MAX_CONDITION_COUNT) | (inside < _MIN_SUPPORT)] = 0
        return allowed, inside, (allowed * box_counts.agreeing_counts).sum(axis=2), conditions

    def _improve_box(self, box_counts: _BoxCounts, penalty: float) -> np.ndarray | None:
        """Return the box after the best change to one variable, or None if no change improves the objective."""
        allowed, inside, agreeing, conditions = (
            values[0] for values in self._list_candidates(box_counts, np.array([penalty]))
        )
        added = conditions - (self._is_constrained | ~box_counts.box.all(axis=1)).sum()
        gains = np.where(inside > 0, agreeing - penalty * inside, 0) * (1 - _CONDITION_COST) ** added
        index = int(gains.argmax())
        if gains[index] <= 1.002 * box_counts.support * (box_counts.precision - penalty) + 1e-6:
            return None
        return _replace_bins(box_counts.box, index, allowed[index])

    def _complete_box(self, box_counts: _BoxCounts, target_precision: float) -> tuple[np.ndarray, float]:
        """Return the widest precise box that is one change away, and its objective, which is 0 if there is none."""
        allowed, inside, agreeing, conditions = self._list_candidates(box_counts, _PENALTIES)
        objective = inside * _is_precise(agreeing, inside, target_precision) * (1 - _CONDITION_COST) ** conditions
        penalty, index = np.unravel_index(objective.argmax(), objective.shape)
        return _replace_bins(box_counts.box, int(index), allowed[penalty, index]), float(objective[penalty, index])


def _is_precise(agreeing: np.ndarray | float, inside: np.ndarray | int, target_precision: float) -> np.ndarray:
    # The margin offsets the optimism of selecting the best of many boxes, which is larger for a small support.
    return agreeing >= target_precision * inside + 0.1 * np.sqrt(inside)


def _replace_bins(box: np.ndarray, index: int, allowed: np.ndarray) -> np.ndarray:
    changed = box.copy()
    changed[index] = allowed
    return changed
