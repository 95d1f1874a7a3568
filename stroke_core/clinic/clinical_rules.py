"""Relations between clinical concepts: values that follow from others, and values that contradict each other."""

from collections.abc import Sequence

import numpy as np

from stroke_core.clinic.predictor import RiskPredictor
from stroke_core.clinic.reasons import append_reason, make_empty_reasons
from stroke_core.cohort.concepts import CONCEPTS
from stroke_core.cohort.schema import Column

SMOKER_BY_STATUS = {"Never": "No", "Former": "No", "Current": "Yes"}
_LOWER_AND_HIGHER = (
    ("diastolic_bp", "systolic_bp"),
    ("hdl_cholesterol", "total_cholesterol"),
    ("ldl_cholesterol", "total_cholesterol"),
)


def get_concept_values(columns: Sequence[Column], X: np.ndarray, key: str) -> np.ndarray:
    """Return the concept `key` from the encoded rows `X`, in its standard unit or levels; NaN if it is absent."""
    concept = CONCEPTS[key]
    indices = [index for index, column in enumerate(columns) if column.concept == key]
    if len(indices) == 1:
        column, values = columns[indices[0]], X[:, indices[0]]
        if column.levels:
            codes = [concept.levels.index(level) if level in concept.levels else np.nan for level in column.levels]
            return look_up(codes, values)
        if not concept.levels and column.unit in concept.units:
            return np.asarray(concept.convert(values, column.unit, concept.unit))  # type: ignore[arg-type]
    return np.full(len(X), np.nan)


def look_up(table: Sequence[float] | np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Return `table[indices]` for float `indices`, with NaN where the index is NaN."""
    return np.append(table, np.nan)[np.nan_to_num(indices, nan=-1).astype(int)]


def compute_egfr(creatinine: np.ndarray, age: np.ndarray, is_male: np.ndarray) -> np.ndarray:
    """Return the CKD-EPI 2021 eGFR in mL/min/1.73 m² for `creatinine` in mg/dL. `is_male` is 0, 1 or NaN."""
    ratio = creatinine / look_up([0.7, 0.9], is_male)
    exponent = np.where(ratio < 1, look_up([-0.241, -0.302], is_male), -1.2)
    return 142 * ratio**exponent * 0.9938**age * look_up([1.012, 1.0], is_male)


def derive_inputs(predictor: RiskPredictor, inputs: np.ndarray) -> np.ndarray:
    """Return the rows `inputs` with each missing value that follows from the predictor's auxiliary columns."""
    index = predictor.find_input_index("egfr")
    if index is None or not predictor.auxiliary_columns:
        return inputs
    egfr = compute_egfr(*(get_concept_values(predictor.input_columns, inputs, k) for k in ("creatinine", "age", "sex")))
    derived = inputs.copy()
    derived[:, index] = np.where(np.isnan(inputs[:, index]), egfr, inputs[:, index])
    return derived


def find_contradictions(columns: Sequence[Column], X: np.ndarray) -> np.ndarray:
    """Return for each encoded row of `columns` which of its values cannot all be true, or ""."""
    reasons = make_empty_reasons(len(X))
    for lower, higher in _LOWER_AND_HIGHER:
        is_reversed = get_concept_values(columns, X, lower) >= get_concept_values(columns, X, higher)
        append_reason(reasons, is_reversed, f"{CONCEPTS[higher].label} must be higher than {_format_noun(lower)}.")
    smokes_daily = get_concept_values(columns, X, "cigarettes_per_day") > 0
    is_non_smoker = (get_concept_values(columns, X, "smoker") == 0) | (get_concept_values(columns, X, "smoking") == 0)
    append_reason(reasons, smokes_daily & is_non_smoker, "Cigarettes a day is above 0 for a non-smoker.")
    return reasons


def _format_noun(key: str) -> str:
    label = CONCEPTS[key].label
    return label if label[1].isupper() else label.lower()
