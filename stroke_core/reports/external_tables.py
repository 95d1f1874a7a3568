"""The summary and the tables of an external validation."""

import pandas as pd

from stroke_core.clinic.column_mapping import describe_column_mapping
from stroke_core.cohort.outcome_text import get_output_noun
from stroke_core.external_validation.validation import ExternalValidation
from stroke_core.formatting import format_count, format_estimate
from stroke_core.reports.captions import summarize_calibration
from stroke_core.reports.tables import format_case_mix


def summarize_validation(validation: ExternalValidation) -> str:
    """Return the size, discrimination and calibration of `validation`, in two sentences."""
    predictor, cohort, estimates = validation.predictor, validation.cohort, validation.metrics
    development = f", against {predictor.card.auc[0]:.3f} in development" if predictor.card else ""
    calibration = summarize_calibration(estimates, get_output_noun(predictor.outcome))
    if not validation.has_same_outcome:
        calibration = "The two outcomes differ, so calibration cannot be assessed."
    return (
        f"In {format_count(cohort.subject_count, 'participant')} of {cohort.name}, with "
        f"{format_count(validation.event_count, 'event')}, the AUC is "
        f"{format_estimate(estimates['auc'], '.3f', '95% CI')}{development}. {calibration}"
    )


def build_populations_table(validation: ExternalValidation) -> pd.DataFrame:
    """Return the case mix and the missing values of the development and validation cohorts of `validation`."""
    table = format_case_mix(validation.case_mix, "Development", "Validation")
    for side in ("validation",) if validation.case_mix_is_synthetic else ("development", "validation"):
        table[f"Missing in {side}"] = validation.case_mix[f"{side}_blank"].map("{:.0%}".format)
    return table


def describe_populations(validation: ExternalValidation) -> str:
    """Return the caption of the case-mix table of `validation`."""
    text = "Mean (SD) or percentage. A difference beyond 0.2 SD is notable."
    if card := validation.predictor.card:
        observed = validation.metrics["observed_risk"].value
        text = f"The event rate was {card.event_rate:.1%} in development and is {observed:.1%} here. {text}"
    if validation.case_mix_is_synthetic:
        text += " The development values are approximate: they come from synthetic samples stored with the model."
    return text


def build_column_mapping_table(validation: ExternalValidation) -> pd.DataFrame:
    """Return the cohort's column, unit and levels for each predictor of `validation`."""
    return pd.DataFrame(
        {
            "The model's column": column.name,
            "Read from": describe_column_mapping(column, validation.column_mappings[column.name]),
        }
        for column in validation.predictor.columns
    )
