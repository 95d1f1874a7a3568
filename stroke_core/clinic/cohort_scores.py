"""The published scores applied to a cohort, with stated values for the inputs that it lacks."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from stroke_core.clinic.assessment import assess_patients
from stroke_core.clinic.clinical_rules import derive_inputs
from stroke_core.clinic.cohort_mapping import encode_cohort, list_cohort_sources
from stroke_core.clinic.column_mapping import infer_column_mappings
from stroke_core.clinic.predictor import RiskPredictor
from stroke_core.clinic.scores import SCORES
from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.schema import Column
from stroke_core.errors import InputError, check_choice


@dataclass(frozen=True, eq=False)
class CohortScore:
    """A score, at the cohort's horizon if it has that one, and the cohort's encoded values of its inputs."""

    key: str
    predictor: RiskPredictor
    inputs: np.ndarray
    absent_columns: tuple[Column, ...]  # required inputs with neither a column nor a stated value
    assumed_values: tuple[tuple[Column, float], ...]

    def predict_risk(self) -> np.ndarray:
        """Return each row's risk; NaN for one that is outside the score's population or lacks an input."""
        return assess_patients(self.predictor, self.inputs, with_bounds=False).risk


def list_cohort_scores(cohort: Cohort, assume: Mapping[str, str]) -> list[CohortScore]:
    """Apply every published score to `cohort`. `assume` gives everyone's value of inputs that the cohort lacks."""
    if not cohort.outcome.is_stroke:
        return []
    sources, scores = list_cohort_sources(cohort), []
    for key, score in SCORES.items():
        predictor, columns = score.find_horizon(cohort.outcome.horizon_years) or score, score.input_columns
        inputs = derive_inputs(predictor, encode_cohort(columns, infer_column_mappings(columns, sources), cohort))
        assumed = []
        for index, column in enumerate(columns):
            if column.name in assume and np.isnan(inputs[:, index]).all():
                inputs[:, index] = value = _parse_value(column, assume[column.name])
                assumed.append((column, value))
        is_absent = np.isnan(derive_inputs(predictor, inputs)[:, : len(score.columns)]).all(axis=0) & score.is_required
        absent = tuple(score.columns[index] for index in np.flatnonzero(is_absent))
        scores.append(CohortScore(key, predictor, inputs, absent, tuple(assumed)))
    return scores


def check_assumed_values(cohort: Cohort, assume: Mapping[str, str]) -> None:
    """Raise `InputError` unless each entry of `assume` is a valid value of a score's input that `cohort` lacks."""
    if not assume:
        return
    scores = list_cohort_scores(cohort, assume)
    names = {column.name for score in scores for column in score.absent_columns}
    names |= {column.name for score in scores for column, _ in score.assumed_values}
    if not names:
        raise InputError(
            "No published score lacks an input in this cohort, so no value can be assumed.", parameter="assume"
        )
    for name in assume:
        check_choice("assume", name, sorted(names))


def _parse_value(column: Column, text: str) -> float:
    if column.levels:
        levels = [level.casefold() for level in column.levels]
        if text.casefold() in levels:
            return levels.index(text.casefold())
        expected = " or ".join(column.levels)
    else:
        low, high = column.limits or (-np.inf, np.inf)
        if text.removeprefix("-").replace(".", "", 1).isdecimal() and low <= float(text) <= high:
            return float(text)
        expected = f"a number from {low:g} to {high:g} {column.unit}".rstrip()
    raise InputError(f"The assumed {column.name} must be {expected}; got {text!r}.", parameter="assume")
