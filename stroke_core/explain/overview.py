"""The columns, example patients and plotted rows that all explanations of a model share."""

import numpy as np

from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.schema import Column, Outcome
from stroke_core.errors import InputError
from stroke_core.evaluation.predictions import Predictions
from stroke_core.explain.background import BackgroundData
from stroke_core.explain.example_patients import Patient, average_held_out_risks, select_example_rows
from stroke_core.explain.records import Array, Record

_PLOTTED_ROW_COUNT = 800


class Overview(Record):
    columns: tuple[Column, ...]  # the model's
    labels: dict[str, str]  # of all the cohort's predictors, each different
    outcome: Outcome
    threshold: float
    row_count: int
    examples: dict[str, Patient]  # by kind
    sample: Array  # encoded rows of the cohort, for plots
    sample_risks: Array

    @property
    def event_noun(self) -> str:
        return "stroke" if self.outcome.is_stroke else self.outcome.noun

    def get_patient_values(self, patient: Patient) -> dict[str, float]:
        """Return the encoded values of `patient` by column name."""
        return {column.name: float(value) for column, value in zip(self.columns, patient.values, strict=True)}

    def describe_patient(self, patient: Patient) -> dict[str, str]:
        """Return each value of `patient` as text, such as "Age: 67 years", by column name."""
        return {
            column.name: f"{self.labels[column.name]}: {column.format_value(value)}"
            for column, value in zip(self.columns, patient.values, strict=True)
        }


def build_overview(background: BackgroundData, cohort: Cohort, predictions: Predictions) -> Overview:
    """Return the overview of the model in `background`, given its `cohort` and out-of-fold `predictions`."""
    rows = select_example_rows(background, predictions)
    labels = [column.label for column in cohort.predictors]
    return Overview(
        columns=background.model.columns,
        labels={
            column.name: column.label if labels.count(column.label) == 1 else f"{column.label} ({column.name})"
            for column in cohort.predictors
        },
        outcome=background.model.outcome,
        threshold=background.model.threshold,
        row_count=len(cohort.y),
        examples={kind: get_cohort_patient(background, cohort, predictions, row) for kind, row in rows.items()},
        sample=background.X[background.rows[:_PLOTTED_ROW_COUNT]],
        sample_risks=background.risks[:_PLOTTED_ROW_COUNT],
    )


def get_cohort_patient(background: BackgroundData, cohort: Cohort, predictions: Predictions, row: int) -> Patient:
    """Return the patient in `row` of `cohort`, or raise `InputError` if there is no such row."""
    if not 0 <= row < len(cohort.y):
        raise InputError(f"The cohort's rows are numbered 0 to {len(cohort.y) - 1}; got {row}.")
    held_out = average_held_out_risks(predictions, len(cohort.y))[row]
    return Patient(
        values=background.X[row],
        risk=background.predict_risk(background.X[row]),
        row=row,
        has_event=None if cohort.is_censored[row] else bool(cohort.y[row]),
        held_out_risk=None if np.isnan(held_out) else held_out,
    )
