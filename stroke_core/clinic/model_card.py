"""The origin and development performance of a trained model."""

from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from stroke_core.cohort.cohort import Cohort
from stroke_core.errors import InputError

MAX_NAME_LENGTH = 80
MAX_NOTE_LENGTH = 400


class ModelCard(BaseModel):
    """The development cohort, method and validation result of a model."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: str = Field(max_length=MAX_NAME_LENGTH)
    note: str = Field("", max_length=MAX_NOTE_LENGTH)  # the intended population
    method: str
    cohort: str
    subject_count: int  # participants; in format 1, their rows
    event_count: int  # participants with the outcome
    event_rate: float
    ages: tuple[float, float] | None = None
    validation: str  # how `auc` was estimated
    auc: tuple[float, float, float]  # with its 95% CI
    calibrated: bool
    teaching: bool  # from data that cannot support a clinical decision
    keeps_rows: bool  # the fitted method contains training rows
    informative_missing_labels: tuple[str, ...] = ()  # of variables that are also imputed by a constant
    study: str = ""  # as TOML
    run_id: str = ""
    pipeline_id: str = ""
    is_recalibrated: bool = False  # `cohort` is then the recalibration cohort, not the training cohort


def normalize_name_and_note(name: str, note: str) -> tuple[str, str]:
    """Return a model's `name` and `note` with single spaces, or raise `InputError` for an invalid length."""
    name, note = " ".join(name.split()), " ".join(note.split())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InputError(f"A model's name has 1 to {MAX_NAME_LENGTH} characters; got {len(name)}.", parameter="name")
    if len(note) > MAX_NOTE_LENGTH:
        raise InputError(f"A model's note has at most {MAX_NOTE_LENGTH} characters; got {len(note)}.", parameter="note")
    return name, note


def get_cohort_card_fields(cohort: Cohort) -> dict[str, Any]:
    """Return the fields of a `ModelCard` that describe `cohort`."""
    age = cohort.find_predictor("age")
    years = cohort.frame[age.name].dropna() if age and not age.levels else ()
    return {
        "cohort": cohort.name,
        "subject_count": cohort.subject_count,
        "event_count": cohort.count_subjects(cohort.y == 1),
        "event_rate": cohort.event_rate,
        "ages": (float(np.floor(np.min(years))), float(np.floor(np.max(years)))) if len(years) else None,
        "teaching": any(finding.code == "teaching_data" for finding in cohort.findings),
    }
