"""What each of several models gives for one patient record."""

from typing import NamedTuple

from stroke_core.clinic.assessment import Status, assess_patient
from stroke_core.clinic.patient_record import PatientRecord
from stroke_core.clinic.predictor import RiskPredictor
from stroke_core.clinic.risk_statement import build_risk_statement, describe_missing, format_input

_MAX_LISTED_COUNT = 4


class ModelSummary(NamedTuple):
    label: str
    figure: str  # empty if there is none
    text: str  # what the figure means, or why there is none


def summarize_model(predictor: RiskPredictor, record: PatientRecord) -> ModelSummary:
    """Return the figure of `predictor` for `record`, the fields that it still needs, or why it does not apply."""
    encoded = record.encode(predictor)
    if encoded.invalid_labels:
        return ModelSummary(predictor.label, "", f"Select it and correct: {'; '.join(encoded.invalid_labels)}.")
    assessment = assess_patient(predictor, encoded.inputs, units=encoded.units, with_bounds=False)
    if assessment.status == Status.EXCLUDED:
        return ModelSummary(predictor.label, "", f"Not for this person. {assessment.reason}")
    if assessment.status == Status.INCOMPLETE:
        return ModelSummary(predictor.label, "", f"Needs: {describe_missing(predictor, assessment.missing_columns)}.")
    if assessment.status != Status.SCORED:
        return ModelSummary(predictor.label, "", assessment.reason)
    statement = build_risk_statement(assessment)
    assumed = [format_input(column, value) for column, value in assessment.imputed_values]
    if len(assumed) > _MAX_LISTED_COUNT:
        assumed = [*assumed[: _MAX_LISTED_COUNT - 1], f"and {len(assumed) - _MAX_LISTED_COUNT + 1} more"]
    sentences = [
        f"{statement.meaning}.",
        f"Assumes {'; '.join(assumed)}." if assumed else "",
        *statement.cautions[bool(assumed) :],
        "For research and teaching only." if statement.teaching else "",
    ]
    return ModelSummary(predictor.label, statement.figure, " ".join(filter(None, sentences)))
