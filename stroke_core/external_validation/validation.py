"""Validation of a finished model on another cohort, without the participants whom it was trained on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from stroke_core.clinic.assessment import get_exclusion_reasons
from stroke_core.clinic.clinical_rules import derive_inputs
from stroke_core.clinic.cohort_mapping import encode_cohort, list_cohort_sources
from stroke_core.clinic.column_mapping import ColumnMappings, infer_column_mappings
from stroke_core.clinic.predictor import RiskPredictor
from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.follow_up_limits import check_follow_up, choose_default_times
from stroke_core.cohort.schema import decode, encode
from stroke_core.errors import InputError
from stroke_core.evaluation.incidence import (
    IncidencePredictions,
    create_incidence_predictions,
    estimate_weights_by_time,
)
from stroke_core.evaluation.intervals import Estimate
from stroke_core.evaluation.metrics import estimate_risk_metrics
from stroke_core.evaluation.predictions import Predictions, build_test_set_predictions
from stroke_core.evaluation.subgroups import MIN_CLASS_COUNT, MIN_PRECISE_CLASS_COUNT
from stroke_core.evaluation.thresholds import estimate_threshold_metrics
from stroke_core.external_validation.case_mix import compare_case_mix
from stroke_core.external_validation.input_checks import check_absent_columns, check_column_mappings, check_outcome
from stroke_core.external_validation.overlap import Overlap, match_identifiers, match_values
from stroke_core.formatting import format_count

_NEGLIGIBLE_FRACTION = 0.005


@dataclass(frozen=True, eq=False)
class ExternalValidation:
    predictor: RiskPredictor  # at the cohort's horizon, if it has that one
    column_mappings: ColumnMappings
    cohort: Cohort  # the rows that were scored, in the predictor's columns
    rows: np.ndarray  # their indices in the original cohort
    predictions: Predictions
    shared_subject_count: int | None  # None if the overlap cannot be checked
    overlap_note: str
    warnings: tuple[str, ...]
    case_mix: pd.DataFrame  # empty for an equation
    case_mix_is_synthetic: bool  # whether the development side of `case_mix` is the model's synthetic background

    @cached_property
    def metrics(self) -> dict[str, Estimate]:
        threshold_metrics = estimate_threshold_metrics(self.predictions, self.predictor.threshold)
        return estimate_risk_metrics(self.predictions) | threshold_metrics

    @cached_property
    def incidence(self) -> IncidencePredictions | None:
        """A time-to-event model's predictions at the round times that both it and the cohort support."""
        cohort, limit = self.cohort, self.predictor.max_horizon_years
        if limit is None or not cohort.has_follow_up:
            return None
        if not (times := [years for years in choose_default_times(cohort) if years <= limit]):
            return None
        risk = self.predictor.predict_encoded_incidence(cohort.X, np.array(times))
        weights = estimate_weights_by_time(cohort, times)
        return create_incidence_predictions(cohort, times, weights, [np.arange(len(risk))], [risk])

    @cached_property
    def has_same_outcome(self) -> bool:
        return not check_outcome(self.predictor.outcome, self.cohort.outcome)

    @cached_property
    def event_count(self) -> int:
        """The number of scored participants with the event."""
        return self.cohort.count_subjects(self.cohort.y == 1)


def validate_externally(
    predictor: RiskPredictor,
    cohort: Cohort,
    column_mappings: ColumnMappings | None = None,
    allow_absent: bool = False,
    training_cohort: Cohort | None = None,
) -> ExternalValidation:
    """Score `cohort` with `predictor`.

    Args:
        predictor: A trained model, an equation or a published score.
        cohort: The validation cohort.
        column_mappings: The cohort's column for each of the predictor's inputs; inferred by default.
        allow_absent: Continue although the cohort lacks a score's input, or most of a model's.
        training_cohort: The predictor's training data. Participants who are in both cohorts are excluded.
    """
    development_horizon = predictor.outcome.horizon_years
    predictor = predictor.find_horizon(cohort.outcome.horizon_years) or predictor
    columns, mappings = predictor.columns, column_mappings
    if mappings is None:
        mappings = infer_column_mappings(predictor.input_columns, list_cohort_sources(cohort))
    inputs = derive_inputs(predictor, encode_cohort(predictor.input_columns, mappings, cohort))
    X = inputs[:, : len(columns)]
    is_absent = np.isnan(X).all(axis=0)
    warnings = check_outcome(predictor.outcome, cohort.outcome)
    if predictor.max_horizon_years and predictor.outcome.horizon_years != development_horizon:
        warnings.append(
            f"The model is evaluated at this cohort's horizon of {predictor.outcome.horizon_years:g} years. Its "
            f"development AUC is for {development_horizon:g} years."
        )
    warnings += check_absent_columns(predictor, is_absent, allow_absent)
    warnings += check_column_mappings(predictor, mappings, inputs)
    if not predictor.can_impute:
        X = np.where(is_absent, predictor.fill_reference_values(X), X)

    overlap = _find_overlap(training_cohort, cohort, mappings)
    is_shared = np.isin(cohort.groups, cohort.groups[overlap.is_shared])
    risk = predictor.predict_encoded_risk(X)
    rows, exclusions = _select_rows(predictor, inputs, risk, is_shared, warnings)
    _require_events(cohort, rows, is_shared, exclusions)

    scored = replace(cohort.take(rows), frame=decode(X[rows], columns), columns=columns)
    check_follow_up(scored)
    if (event_count := scored.count_subjects(scored.y == 1)) < MIN_PRECISE_CLASS_COUNT:
        warnings.append(
            f"Only {event_count} participants had the event. A validation needs about {MIN_PRECISE_CLASS_COUNT} to be "
            "precise."
        )
    development = encode(training_cohort.frame, columns) if training_cohort else predictor.background
    shared_count = cohort.count_subjects(is_shared) if overlap.is_conclusive else None
    return ExternalValidation(
        predictor,
        mappings,
        scored,
        rows,
        build_test_set_predictions(scored.y, risk[rows], scored.weights, scored.groups),
        shared_count,
        _describe_overlap(predictor, training_cohort is not None, overlap, shared_count, int(is_shared.sum())),
        tuple(warnings),
        pd.DataFrame() if development is None else compare_case_mix(columns, development, X[rows]),
        training_cohort is None,
    )


def _select_rows(
    predictor: RiskPredictor, inputs: np.ndarray, risk: np.ndarray, is_shared: np.ndarray, warnings: list[str]
) -> tuple[np.ndarray, list[str]]:
    """Return the rows to score and a clause for each kind of excluded row, and append to `warnings`."""
    is_outside = (get_exclusion_reasons(predictor, inputs) != "") & ~is_shared
    if predictor.can_impute:  # how a fitted model extrapolates is part of what is validated
        if is_outside.mean() > _NEGLIGIBLE_FRACTION:
            warnings.append(f"Of the rows, {is_outside.sum():,} lie outside the development data, and are scored too.")
        is_outside[:] = False
    is_incomplete = np.isnan(risk) & ~is_outside & ~is_shared
    exclusions = [
        f"{mask.sum():,} {clause}"
        for mask, clause in (
            (is_outside, "are participants whom the score was not made for"),
            (is_incomplete, f"lack an input of the {predictor.noun}"),
        )
        if mask.any()
    ]
    warnings += [f"Of the rows, {clause}, and are left out." for clause in exclusions]
    return np.flatnonzero(~(is_shared | is_outside | is_incomplete)), exclusions


def _find_overlap(training: Cohort | None, cohort: Cohort, model_mappings: ColumnMappings) -> Overlap:
    """Compare every column that the two cohorts share, whether the model uses it or not."""
    if training is None:
        return Overlap(np.zeros(len(cohort.y), dtype=bool), False)
    if training.fingerprint == cohort.fingerprint:
        return Overlap(np.ones(len(cohort.y), dtype=bool), True)
    mappings = infer_column_mappings(training.predictors, list_cohort_sources(cohort))
    mappings |= {name: mapping for name, mapping in model_mappings.items() if mapping}
    X_validation = encode_cohort(training.predictors, mappings, cohort)
    is_common = ~np.isnan(X_validation).all(axis=0)
    X_training, X_validation = training.X[:, is_common], X_validation[:, is_common]
    overlap = match_values(X_training, X_validation)
    if training.subject_id_hashes is None or cohort.subject_id_hashes is None:
        return overlap
    has_same_id = match_identifiers(training.subject_id_hashes, cohort.subject_id_hashes, X_training, X_validation)
    if has_same_id is None:
        return overlap
    return Overlap(
        overlap.is_shared | has_same_id,
        overlap.is_conclusive or bool(has_same_id.any()),
        overlap.false_match_count * overlap.is_conclusive,
        used_identifiers=True,
    )


def _describe_overlap(
    predictor: RiskPredictor, has_training: bool, overlap: Overlap, subject_count: int | None, row_count: int
) -> str:
    unchecked = "Whether any participant was in the training data can't be checked"
    if not has_training:
        origin = "the model was imported or trained by someone else, so its" if predictor.card else "its development"
        return f"{unchecked}: {origin} cohort is not available."
    if subject_count is None:
        return f"{unchecked}: the columns that the cohorts share are too coarse to identify participants."
    note = "No row here matches a row of the training data."
    if subject_count:
        rows = f" ({row_count:,} rows)" if row_count != subject_count else ""
        verb = "was" if subject_count == 1 else "were"
        note = (
            f"{format_count(subject_count, 'participant')}{rows} also in the training data {verb} found and left out."
        )
        if overlap.false_match_count > 0.01 * row_count + 5:
            note += f" About {overlap.false_match_count:,} of them may match by chance."
    if not overlap.used_identifiers:
        note += " Without an identifier in common, participants who were measured again can't be recognised."
    if predictor.card and predictor.card.is_recalibrated:
        note += f" The model was since recalibrated on {predictor.card.cohort}, whose overlap can't be checked."
    return note


def _require_events(cohort: Cohort, rows: np.ndarray, is_shared: np.ndarray, exclusions: list[str]) -> None:
    if is_shared.all():
        raise InputError(
            f"All {len(is_shared):,} rows of {cohort.name} were in the model's training data, so nobody is left to "
            "validate on. Choose another cohort; Results has the model's internal validation."
        )
    clauses = [f"{is_shared.sum():,} were in the training data"] * bool(is_shared.any()) + exclusions
    excluded = f" (of the rows, {'; '.join(clauses)})" if clauses else ""
    observed = rows[~cohort.is_censored[rows]]
    for value, preposition in ((1, "with"), (0, "without")):
        if (subject_count := cohort.count_subjects(observed[cohort.y[observed] == value])) < MIN_CLASS_COUNT:
            raise InputError(
                f"Only {subject_count} participants {preposition} the event can be scored{excluded}, and a validation "
                f"needs at least {MIN_CLASS_COUNT}. Use a larger cohort."
            )
