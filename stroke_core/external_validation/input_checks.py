"""Warnings and errors about how a validation cohort supplies a model's outcome and inputs."""

import numpy as np

from stroke_core.clinic.column_mapping import ColumnMappings, check_unit
from stroke_core.clinic.predictor import RiskPredictor
from stroke_core.cohort.schema import Outcome
from stroke_core.errors import InputError

_MAX_ABSENT_FRACTION = 0.5
_MAX_LISTED_COUNT = 12


class AbsentColumnsError(InputError):
    """The cohort lacks inputs of the model. `allow_absent` continues without them."""


def check_outcome(predicted: Outcome, recorded: Outcome) -> list[str]:
    """Return a warning if the model's outcome `predicted` differs in timing from the cohort's outcome `recorded`."""
    if _get_timing(predicted) == _get_timing(recorded):
        return []
    return [
        f"The model is for {_describe_timing(predicted)}, and this cohort records {_describe_timing(recorded)}. Its "
        "AUC can be interpreted, but its calibration cannot."
    ]


def check_absent_columns(predictor: RiskPredictor, is_absent: np.ndarray, allow_absent: bool) -> list[str]:
    """Return a warning about the predictor's columns that `is_absent` marks, or raise `InputError` for too many."""
    names = [predictor.columns[index].name for index in np.flatnonzero(is_absent)]
    if not names:
        return []
    listed = ", ".join(names[:_MAX_LISTED_COUNT]) + (" and more" if len(names) > _MAX_LISTED_COUNT else "")
    problem = f"The cohort gives no value for {len(names)} of the model's {len(is_absent)} variables: {listed}."
    if is_absent.all():
        raise InputError(f"{problem} Say which of its columns supply them.", parameter="columns")
    if not allow_absent and (not predictor.can_impute or is_absent.mean() > _MAX_ABSENT_FRACTION):
        raise AbsentColumnsError(
            f"{problem} Say which of its columns supply them, or continue without.",
            parameter=("columns", "allow_absent"),
        )
    assumed = "the model's imputed value" if predictor.can_impute else "the healthy value"
    return [f"{problem} Every participant gets {assumed}, so this tests the model without them."]


def check_column_mappings(predictor: RiskPredictor, mappings: ColumnMappings, inputs: np.ndarray) -> list[str]:
    """Return warnings about unmapped levels and implausible units in `inputs`, the cohort as `mappings` encode it."""
    warnings = []
    for index, column in enumerate(predictor.input_columns):
        if (mapping := mappings.get(column.name)) is None:
            continue
        check_unit(column, mapping)
        if column.levels:
            if values := mapping.unmapped_values[:_MAX_LISTED_COUNT]:
                warnings.append(f"{column.label}: the model has no level for {', '.join(values)}; treated as missing.")
        elif predictor.can_impute and index < len(predictor.columns) and not np.isnan(inputs[:, index]).all():
            (low, high), median = predictor.get_reference_range(index), np.nanmedian(inputs[:, index])
            if not low <= median <= high:
                warnings.append(
                    f"{column.label}: the median here is {column.format_value(median)}, while most development values "
                    f"were {low:g} to {high:g}. Check the unit."
                )
    return warnings


def _get_timing(outcome: Outcome) -> float | str:
    if outcome.horizon_years and outcome.meaning != "case_control":
        return outcome.horizon_years
    return outcome.meaning if outcome.meaning in ("past", "future", "case_control") else "unstated"


def _describe_timing(outcome: Outcome) -> str:
    timing, noun = _get_timing(outcome), "stroke" if outcome.is_stroke else outcome.noun
    phrases = {"case_control": "a case-control sample", "unstated": f"a {noun} of unstated time"}
    return phrases.get(timing, f"a {timing} {noun}") if isinstance(timing, str) else f"{timing:g}-year {noun}"
