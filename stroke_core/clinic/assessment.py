"""The checks and the prediction for patients. Every page, command and function that scores a patient uses them."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from stroke_core.clinic.clinical_rules import derive_inputs, find_contradictions, get_concept_values
from stroke_core.clinic.output_range import compute_output_range
from stroke_core.clinic.predictor import ANTICOAGULATED, PRIOR_STROKE, RiskPredictor
from stroke_core.clinic.reasons import append_reason
from stroke_core.clinic.units import apply_display_unit
from stroke_core.cohort.schema import Column


class Status(IntEnum):
    """Whether a patient gets a risk, and if not, the first reason."""

    SCORED = 0
    EMPTY = 1  # no value is known
    CONTRADICTORY = 2
    EXCLUDED = 3  # outside the predictor's population
    INCOMPLETE = 4  # a required value is missing, so there is only a range


@dataclass(frozen=True, eq=False)
class AssessmentBatch:
    """One entry or row for each patient. An output that a patient does not get is NaN."""

    inputs: np.ndarray  # with derived values
    status: np.ndarray
    reasons: np.ndarray  # for the statuses from EMPTY to EXCLUDED
    assumed: np.ndarray  # the value assumed for each missing input; NaN for any other
    risk: np.ndarray
    interval: np.ndarray  # two columns
    risk_range: np.ndarray  # two columns: the risks that the missing values could give
    points: np.ndarray
    points_range: np.ndarray


@dataclass(frozen=True, eq=False)
class Assessment:
    """One patient's entry of an `AssessmentBatch`."""

    predictor: RiskPredictor
    inputs: np.ndarray  # an encoded row of `predictor.input_columns`
    status: Status
    reason: str
    imputed_values: tuple[tuple[Column, float], ...]
    risk: float
    interval: tuple[float, float] | None
    risk_range: tuple[float, float] | None
    points: float
    points_range: tuple[float, float] | None
    units: Mapping[str, str]  # in which values are displayed, by column name

    @property
    def display_columns(self) -> list[Column]:
        """The predictor's `input_columns`, which format their values in `units`."""
        return [apply_display_unit(column, self.units) for column in self.predictor.input_columns]

    @property
    def patient(self) -> np.ndarray:
        """The encoded row of `predictor.columns`."""
        return self.inputs[: len(self.predictor.columns)]

    @property
    def missing_columns(self) -> list[Column]:
        """The required columns that have no value."""
        indices = np.flatnonzero(np.isnan(self.patient) & self.predictor.is_required)
        return [self.predictor.columns[index] for index in indices]


def assess_patient(
    predictor: RiskPredictor, inputs: np.ndarray, *, units: Mapping[str, str] | None = None, with_bounds: bool = True
) -> Assessment:
    """As `assess_patients`, for the one row `inputs`. Its values are displayed in `units`, by column name."""
    batch, units = assess_patients(predictor, inputs[None], with_bounds=with_bounds), units or {}

    def get_pair(bounds: np.ndarray) -> tuple[float, float] | None:
        return None if np.isnan(bounds[0]).any() else (float(bounds[0, 0]), float(bounds[0, 1]))

    assumed = zip(predictor.input_columns, batch.assumed[0].tolist(), strict=True)
    return Assessment(
        predictor,
        batch.inputs[0],
        Status(batch.status[0]),
        batch.reasons[0],
        tuple((apply_display_unit(column, units), value) for column, value in assumed if not np.isnan(value)),
        float(batch.risk[0]),
        get_pair(batch.interval),
        get_pair(batch.risk_range),
        float(batch.points[0]),
        get_pair(batch.points_range),
        units,
    )


def assess_patients(predictor: RiskPredictor, inputs: np.ndarray, *, with_bounds: bool = True) -> AssessmentBatch:
    """Check and score `inputs`, encoded rows of `predictor.input_columns`.

    Without `with_bounds`, the intervals and ranges are not computed.
    """
    inputs = derive_inputs(predictor, inputs)
    X = inputs[:, : len(predictor.columns)]
    status, reasons = _check_inputs(predictor, inputs)
    risk, points = np.full((2, len(X)), np.nan)
    interval, risk_range, points_range = np.full((3, len(X), 2), np.nan)
    assumed = np.full(inputs.shape, np.nan)

    if len(rows := np.flatnonzero(status == Status.SCORED)):
        imputed = predictor.impute(X[rows])
        risk[rows], points[rows] = predictor.predict_encoded_risk(imputed), predictor.compute_points(imputed)
        assumed[rows] = _list_assumed_values(predictor, inputs[rows], imputed)
        if with_bounds and (bounds := predictor.predict_interval(imputed, risk[rows])):
            interval[rows] = np.column_stack(bounds)
    is_undefined = (status == Status.SCORED) & np.isnan(risk)
    status[is_undefined], reasons[is_undefined] = Status.EXCLUDED, "The equation is undefined for these values."

    if with_bounds and len(rows := np.flatnonzero(np.isin(status, (Status.SCORED, Status.INCOMPLETE)))):
        risk_range[rows] = compute_output_range(predictor, X[rows], predictor.predict_encoded_risk)
        if predictor.leads_with_points:
            points_range[rows] = compute_output_range(predictor, X[rows], predictor.compute_points)
    return AssessmentBatch(inputs, status, reasons, assumed, risk, interval, risk_range, points, points_range)


def get_exclusion_reasons(predictor: RiskPredictor, inputs: np.ndarray) -> np.ndarray:
    """Return for each encoded row of `predictor.input_columns` why the predictor is not for that person, or ""."""
    column_count = len(predictor.columns)
    reasons = predictor.get_exclusion_reasons(inputs[:, :column_count])
    for column, values in zip(predictor.eligibility_columns, inputs[:, column_count:].T, strict=False):
        if column.concept == PRIOR_STROKE:
            append_reason(reasons, values == 1, "It predicts a first stroke, and this person has already had one.")
        elif column.concept != ANTICOAGULATED:
            append_reason(reasons, values == 1, f"{column.label}: the {predictor.noun} is only for people without it.")
    return reasons


def find_anticoagulated(predictor: RiskPredictor, inputs: np.ndarray) -> np.ndarray:
    """Return which rows of `inputs` take an anticoagulant that the predictor assumes they do not."""
    return get_concept_values(predictor.eligibility_columns, inputs[:, len(predictor.columns) :], ANTICOAGULATED) == 1


def _check_inputs(predictor: RiskPredictor, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    is_missing = np.isnan(inputs[:, : len(predictor.columns)])
    contradictions = find_contradictions(predictor.input_columns, inputs)
    exclusions = get_exclusion_reasons(predictor, inputs)
    conditions = [contradictions != "", exclusions != "", is_missing.all(axis=1)]
    status = np.select(
        [*conditions, (is_missing & predictor.is_required).any(axis=1)],
        [Status.CONTRADICTORY, Status.EXCLUDED, Status.EMPTY, Status.INCOMPLETE],
        Status.SCORED,
    )
    empty_reason = np.array("None of the values that it needs is given.", dtype=object)
    return status, np.select(conditions, [contradictions, exclusions, empty_reason], np.array("", dtype=object))


def _list_assumed_values(predictor: RiskPredictor, inputs: np.ndarray, imputed: np.ndarray) -> np.ndarray:
    """Return the value assumed for each missing input, and NaN elsewhere.

    A missing eligibility value is assumed to be No. Anticoagulation is relevant only with atrial fibrillation.
    """
    values = np.full(inputs.shape, np.nan)
    values[:, : imputed.shape[1]] = imputed
    for index, column in enumerate(predictor.eligibility_columns, imputed.shape[1]):
        values[:, index] = 0
        if column.concept == ANTICOAGULATED:
            values[get_concept_values(predictor.columns, inputs, "atrial_fibrillation") != 1, index] = np.nan
    return np.where(np.isnan(inputs), values, np.nan)
