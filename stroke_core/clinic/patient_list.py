"""Scoring a table of patients. A row with a problem has no risk, and affects no other row."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from stroke_core.clinic.assessment import AssessmentBatch, Status, assess_patients, find_anticoagulated
from stroke_core.clinic.clinical_rules import find_contradictions
from stroke_core.clinic.column_mapping import ColumnMapping
from stroke_core.clinic.list_mapping import DIASTOLIC, ListMapping, map_patient_list
from stroke_core.clinic.predictor import RiskPredictor
from stroke_core.clinic.reasons import append_reason, make_empty_reasons
from stroke_core.clinic.risk_statement import ON_ANTICOAGULANT, describe_estimand, describe_missing, format_input
from stroke_core.clinic.units import express_in_unit, suggest_unit
from stroke_core.cohort.schema import Column, decode
from stroke_core.errors import InputError, check_type
from stroke_core.ingestion.parsing import parse_rows
from stroke_core.io.normalization import normalize_value
from stroke_core.io.raw_table import RawTable, convert_frame

OUTPUT_COLUMNS = (
    *("risk", "risk_low", "risk_high", "points", "risk_min", "risk_max"),
    *("risk_is", "horizon_years", "assumed", "problems"),
)
_BATCH_SIZE = 20_000  # rows; bounds the memory of classifiers that compare every row with every training row
_MAX_REPORTED_ROWS = 3


def score_patients(table: RawTable, list_mapping: ListMapping) -> pd.DataFrame:
    """Return `table` with the `OUTPUT_COLUMNS` that apply, or raise the first open question of `list_mapping`."""
    predictor = list_mapping.predictor
    batches = [_build_outputs(predictor, *batch) for batch in _assess_in_batches(list_mapping, with_bounds=True)]
    outputs = pd.concat(batches, ignore_index=True)
    omitted = ["risk_low", "risk_high"] * (not predictor.has_interval) + ["points"] * (not predictor.has_points)
    return pd.concat([_rename_output_columns(table.to_frame()), outputs.drop(columns=omitted)], axis="columns")


def predict_frame(predictor: RiskPredictor, frame: pd.DataFrame) -> np.ndarray:
    """Return the `risk` column of `score_patients` for `frame`, or raise `InputError` if any row has none."""
    check_type("frame", frame, pd.DataFrame, "a data frame")
    risks, messages = [], []
    for batch, parse_errors in _assess_in_batches(map_patient_list(predictor, convert_frame(frame)), with_bounds=False):
        risks.append(batch.risk)
        messages.append(_describe_problems(predictor, batch, parse_errors))
    problems = np.concatenate(messages)
    if len(rows := np.flatnonzero(problems != "")):
        listed = " ".join(f"Index {frame.index[row]}: {problems[row]}" for row in rows[:_MAX_REPORTED_ROWS])
        raise InputError(
            f"{len(rows):,} of {len(frame):,} rows have no risk. {listed} predict_risk(model, frame) scores the other "
            "rows, and gives each row's problem."
        )
    return np.concatenate(risks)


def build_list_template(predictor: RiskPredictor) -> pd.DataFrame:
    """Return a list with every column that `predictor` reads, and one synthetic patient."""
    return decode(predictor.make_example_inputs()[None], predictor.input_columns)


def _assess_in_batches(list_mapping: ListMapping, with_bounds: bool) -> Iterator[tuple[AssessmentBatch, np.ndarray]]:
    if list_mapping.questions:
        raise list_mapping.questions[0]
    predictor, table = list_mapping.predictor, list_mapping.table
    inputs = np.full((len(table.row_numbers), len(predictor.input_columns)), np.nan)
    parse_errors = make_empty_reasons(len(inputs))
    for index, column in enumerate(predictor.input_columns):
        if mapping := list_mapping.mappings[column.name]:
            inputs[:, index], errors = _parse_input(table, column, mapping)
            has_error = errors != ""
            append_reason(parse_errors, has_error, errors[has_error])
    if mapping := list_mapping.diastolic_mapping:
        diastolic = _parse_input(table, DIASTOLIC, mapping)[0]
        reasons = find_contradictions([*predictor.input_columns, DIASTOLIC], np.column_stack([inputs, diastolic]))
        append_reason(parse_errors, reasons != "", reasons[reasons != ""])
    inputs[parse_errors != ""] = np.nan
    for start in range(0, max(len(inputs), 1), _BATCH_SIZE):
        rows = slice(start, start + _BATCH_SIZE)
        yield assess_patients(predictor, inputs[rows], with_bounds=with_bounds), parse_errors[rows]


def _parse_input(table: RawTable, column: Column, mapping: ColumnMapping) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's encoded value and error. Cells are checked in the file's unit, which messages then name."""
    changes: dict[str, object] = {"name": mapping.source.name}
    if column.levels:
        spellings = {normalize_value(value): mapping.levels.get(value, "") for value in mapping.source.values}
        changes["spellings"] = column.spellings | spellings
    elif mapping.factor != 1:
        changes |= {"unit": "", "limits": column.limits and tuple(limit / mapping.factor for limit in column.limits)}
    as_recorded = (column if column.levels else express_in_unit(column, mapping.unit)).model_copy(update=changes)
    values, errors = parse_rows(table.get_column(as_recorded.name), as_recorded)
    if column.levels:
        return values, errors
    if (errors != "").any() and (unit := _suggest_column_unit(table, as_recorded)):
        # The few values that are possible in both units would otherwise be scored in the wrong one.
        errors[~np.isnan(values)] = f"{as_recorded.name}: most of its values are impossible in {as_recorded.unit}."
        errors[errors != ""] += f" If the column is in {unit}, set its unit."
    return mapping.convert(column, values), errors


def _suggest_column_unit(table: RawTable, column: Column) -> str | None:
    raw = table.get_column(column.name).configure(column.missing_codes, column.unit)
    numbers = raw.numbers[raw.codes]
    numbers = numbers[~np.isnan(numbers)]
    if not len(numbers):
        return None
    suggestions = {suggest_unit(column, np.quantile(numbers, 0.5, method=method)) for method in ("lower", "higher")}
    return suggestions.pop() if len(suggestions) == 1 else None


def _build_outputs(predictor: RiskPredictor, batch: AssessmentBatch, parse_errors: np.ndarray) -> pd.DataFrame:
    values = (
        *(batch.risk, *batch.interval.T, batch.points, *batch.risk_range.T),
        *(describe_estimand(predictor), predictor.outcome.horizon_years or np.nan),
        *(_describe_assumptions(predictor, batch), _describe_problems(predictor, batch, parse_errors)),
    )
    return pd.DataFrame(dict(zip(OUTPUT_COLUMNS, values, strict=True)))


def _describe_problems(predictor: RiskPredictor, batch: AssessmentBatch, parse_errors: np.ndarray) -> np.ndarray:
    problems = np.where(parse_errors != "", parse_errors, batch.reasons)
    rows = np.flatnonzero(batch.status == Status.INCOMPLETE)
    is_lacking = np.isnan(batch.inputs[rows, : len(predictor.columns)]) & predictor.is_required
    patterns, pattern_indices = np.unique(is_lacking, axis=0, return_inverse=True)
    missing_columns = ([predictor.columns[index] for index in np.flatnonzero(pattern)] for pattern in patterns)
    messages = [f"Unknown: {describe_missing(predictor, columns)}." for columns in missing_columns]
    problems[rows] = np.array(messages, dtype=object)[pattern_indices]
    return problems


def _describe_assumptions(predictor: RiskPredictor, batch: AssessmentBatch) -> np.ndarray:
    assumptions = make_empty_reasons(len(batch.risk))
    for column, values in zip(predictor.input_columns, batch.assumed.T, strict=True):
        is_assumed = ~np.isnan(values)
        distinct, indices = np.unique(values[is_assumed], return_inverse=True)
        sentences = np.array([f"{format_input(column, value)}." for value in distinct], dtype=object)
        append_reason(assumptions, is_assumed, sentences[indices])
    append_reason(assumptions, find_anticoagulated(predictor, batch.inputs) & ~np.isnan(batch.risk), ON_ANTICOAGULANT)
    return assumptions


def _rename_output_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Keep a file's column that has the name of any output under another name, so that it cannot pass for one."""
    renamed = {}
    for name in set(OUTPUT_COLUMNS) & set(frame.columns):
        renamed[name] = f"{name}_in_file"
        while renamed[name] in frame.columns:
            renamed[name] += "_"
    return frame.rename(columns=renamed).reset_index(drop=True)
