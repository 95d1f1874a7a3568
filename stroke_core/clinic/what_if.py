"""The risk of people like the patient who differ in something that a person can change.

These are associations in the data, not effects of treatment.
"""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from stroke_core.clinic.predictor import RiskPredictor
from stroke_core.clinic.units import convert_unit, express_in_unit
from stroke_core.cohort.concepts import CONCEPTS
from stroke_core.cohort.schema import Column

_CURVE_POINTS = 61
_MAX_CANDIDATE_COUNT = 3000
_PLAUSIBLE_FRACTION = 0.4  # of a number's usual range, about 1.6 standard deviations
_COST_PER_FACTOR = 0.25  # relative to a cost of 1 for a factor's largest plausible change


@dataclass(frozen=True, eq=False)
class WhatIfCurve:
    column: Column
    values: np.ndarray  # encoded
    risks: np.ndarray
    current: float
    current_risk: float

    def convert(self, unit: str) -> WhatIfCurve:
        """Return this curve with its values in `unit`."""
        values = convert_unit(self.column, self.values, self.column.unit, unit)
        current = convert_unit(self.column, self.current, self.column.unit, unit)
        return replace(self, column=express_in_unit(self.column, unit), values=values, current=current)

    @property
    def is_paradoxical(self) -> bool:
        """Whether the healthy end has a clearly higher risk than the other."""
        first, last = self.risks[[0, -1]]
        healthy, other = (
            (first, last) if CONCEPTS[str(self.column.concept)].healthy_direction == "lower" else (last, first)
        )
        return bool(healthy > 1.05 * other)


@dataclass(frozen=True)
class Change:
    column: Column
    before: float
    after: float


@dataclass(frozen=True)
class Counterfactual:
    """The smallest change that brings the risk below the threshold, or else the one with the lowest risk."""

    changes: tuple[Change, ...]
    risk: float
    is_below_threshold: bool


def compute_what_if_curves(predictor: RiskPredictor, patient: np.ndarray) -> list[WhatIfCurve]:
    """Return a curve for each known modifiable value of `patient`, with the other values held fixed."""
    imputed = predictor.impute(patient[None])[0]
    sweeps = {
        index: _build_sweep(predictor, index, imputed[index]) for index in _list_modifiable_indices(predictor, patient)
    }
    samples = [_replace_values(predictor, imputed, [index], values[:, None]) for index, values in sweeps.items()]
    risks = predictor.predict_encoded_risk(np.vstack([imputed, *samples]))
    parts = np.split(risks[1:], np.cumsum([len(values) for values in sweeps.values()]))
    return [
        WhatIfCurve(predictor.columns[index], values, part, float(imputed[index]), float(risks[0]))
        for (index, values), part in zip(sweeps.items(), parts, strict=False)
    ]


def find_counterfactual(predictor: RiskPredictor, patient: np.ndarray, threshold: float) -> Counterfactual | None:
    """Return the counterfactual for `patient` at `threshold`.

    It is None unless the outcome lies in the future, the risk reaches the threshold, and a value can be improved.
    """
    imputed = predictor.impute(patient[None])[0]
    candidates = {
        index: candidate_values
        for index in _list_modifiable_indices(predictor, patient)
        if len(candidate_values := _list_healthier_values(predictor, index, imputed[index])) > 1
    }
    if (
        predictor.outcome.meaning != "future"
        or not candidates
        or predictor.predict_encoded_risk(imputed[None])[0] < threshold
    ):
        return None
    max_steps = np.array([len(candidate_values) - 1 for candidate_values in candidates.values()])

    def build_samples(steps: np.ndarray) -> np.ndarray:
        values = np.column_stack(
            [candidate_values[step] for candidate_values, step in zip(candidates.values(), steps.T, strict=True)]
        )
        return _replace_values(predictor, imputed, list(candidates), values)

    def select_best(steps: np.ndarray) -> tuple[np.ndarray, float]:
        risks = predictor.predict_encoded_risk(build_samples(steps))
        costs = (steps / max_steps + _COST_PER_FACTOR * (steps > 0)).sum(axis=1)
        best = np.lexsort((risks, costs, np.where(risks < threshold, 0, risks)))[0]
        return steps[best], float(risks[best])

    grid_size = max(2, int(_MAX_CANDIDATE_COUNT ** (1 / len(max_steps))))
    best_steps, risk = select_best(
        np.array(list(itertools.product(*(_space_steps(max_step, grid_size) for max_step in max_steps))))
    )
    for factor in np.flatnonzero(best_steps):  # the grid is coarse when factors are many
        shorter = np.tile(best_steps, (best_steps[factor] + 1, 1))
        shorter[:, factor] = np.arange(len(shorter))
        best_steps, risk = select_best(shorter)
    after = build_samples(best_steps[None])[0]
    moved = np.flatnonzero((after != imputed) & ~np.isnan(patient))
    changes = tuple(Change(predictor.columns[index], float(imputed[index]), float(after[index])) for index in moved)
    return Counterfactual(changes, risk, risk < threshold)


def _space_steps(max_step: int, count: int) -> np.ndarray:
    return np.unique(np.linspace(0, max_step, count).round().astype(int))


def _list_modifiable_indices(predictor: RiskPredictor, patient: np.ndarray) -> list[int]:
    indices = []
    for index, column in enumerate(predictor.columns):
        concept = CONCEPTS.get(column.concept or "")
        if concept and concept.healthy_direction and not np.isnan(patient[index]):
            same_levels = column.levels and set(concept.levels) <= set(column.levels) and concept.levels
            if same_levels or (not column.levels and not concept.levels and column.unit in concept.units):
                indices.append(index)
    if predictor.find_input_index("smoker") in indices:  # cigarettes then follow smoking
        return [index for index in indices if index != predictor.find_input_index("cigarettes_per_day")]
    return indices


def _replace_values(
    predictor: RiskPredictor, imputed: np.ndarray, indices: list[int], values: np.ndarray
) -> np.ndarray:
    samples = np.tile(imputed, (len(values), 1))
    samples[:, indices] = values
    smoker, cigarettes = predictor.find_input_index("smoker"), predictor.find_input_index("cigarettes_per_day")
    if smoker in indices and cigarettes is not None and not predictor.columns[cigarettes].levels:
        samples[(samples[:, smoker] == 0) & (imputed[smoker] != 0), cigarettes] = 0
    return samples


def _build_sweep(predictor: RiskPredictor, index: int, current: float) -> np.ndarray:
    column = predictor.columns[index]
    if column.levels:
        return np.array([column.levels.index(level) for level in CONCEPTS[str(column.concept)].levels], dtype=float)
    low, high = predictor.get_reference_range(index)
    return np.union1d(np.linspace(min(low, current), max(high, current), _CURVE_POINTS), [current])


def _list_healthier_values(predictor: RiskPredictor, index: int, current: float) -> np.ndarray:
    """Return `current`, then steps in the healthy direction up to the target or the largest plausible change."""
    column = predictor.columns[index]
    concept = CONCEPTS[str(column.concept)]
    if column.levels:
        level = column.levels[int(current)]
        rank = concept.levels.index(level) if level in concept.levels else 0
        healthier = reversed(concept.levels[int(concept.healthy_target or 0) : rank])
        return np.array([current, *(column.levels.index(level) for level in healthier)])
    low, high = predictor.get_reference_range(index)
    max_change = _PLAUSIBLE_FRACTION * (high - low)
    if max_change <= 0:
        return np.array([current])
    # Turned so that lower is always healthier.
    sign, edge = (1, low) if concept.healthy_direction == "lower" else (-1, -high)
    floor = (
        edge
        if concept.healthy_target is None
        else sign * concept.convert(concept.healthy_target, concept.unit, column.unit)
    )
    digits = -int(np.floor(np.log10(max_change / 5)))
    steps = np.arange(
        np.ceil(sign * current * 10.0**digits), np.floor((sign * current - max_change) * 10.0**digits), -1
    )
    values = (steps / 10.0**digits).round(digits + 1)
    allowed = (values < sign * current) & (values >= max(floor, edge, sign * current - max_change))
    return np.array([current, *(sign * values[allowed])])
