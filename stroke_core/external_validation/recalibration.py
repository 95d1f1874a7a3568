"""Logistic recalibration of a model to a validation cohort."""

import numpy as np

from stroke_core.clinic.predictor import RiskPredictor
from stroke_core.errors import InputError
from stroke_core.evaluation.logistic import compute_bounded_logit, fit_logistic, fit_logistic_line
from stroke_core.evaluation.subgroups import MIN_PRECISE_CLASS_COUNT
from stroke_core.external_validation.validation import ExternalValidation
from stroke_core.training.calibration import Calibration


def fit_recalibration(validation: ExternalValidation) -> tuple[float, float]:
    """Return the intercept and slope of the outcome on the model's log-odds. With few events the slope is 1."""
    predictor, predictions = validation.predictor, validation.predictions
    # The log-odds are rebuilt as `Calibration` computes them, so that the two lines compose exactly.
    uncalibrated = compute_bounded_logit(predictor.predict_uncalibrated_risk(validation.cohort.X[predictions.row]))
    log_odds = predictor.calibration.intercept + predictor.calibration.slope * uncalibrated
    if validation.event_count < MIN_PRECISE_CLASS_COUNT:
        return float(fit_logistic(np.ones((1, len(log_odds))), predictions.y, predictions.weight, log_odds)[0]), 1.0
    return fit_logistic_line(log_odds, predictions.y, predictions.weight)


def recalibrate_model(validation: ExternalValidation) -> RiskPredictor:
    """Return a copy of the validated model whose mean risk equals the cohort's observed risk."""
    intercept, slope = fit_recalibration(validation)
    if not (np.isfinite(intercept) and 0 < slope < np.inf):
        raise InputError("The model discriminates no better than chance in this cohort, so it cannot be recalibrated.")
    current = validation.predictor.calibration
    calibration = Calibration(float(intercept + slope * current.intercept), float(slope * current.slope))
    return validation.predictor.replace_calibration(calibration, validation.cohort)
