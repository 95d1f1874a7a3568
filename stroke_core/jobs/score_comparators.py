"""The comparators that need no training: published scores, and score columns of the cohort's own file."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from stroke_core.clinic.cohort_scores import list_cohort_scores
from stroke_core.cohort.cohort import Cohort
from stroke_core.evaluation.logistic import fit_logistic_line
from stroke_core.evaluation.metrics import has_both_outcomes
from stroke_core.evaluation.predictions import Predictions
from stroke_core.training.results import SCORE_COLUMN_PREFIX, PipelineResult
from stroke_core.training.screening import matches_column
from stroke_core.training.splits import Split
from stroke_core.training.study import Study


def evaluate_scores(
    cohort: Cohort, study: Study, splits: Sequence[Split], template: Predictions
) -> list[PipelineResult]:
    """Return each score's result on those held-out entries of `template` to which it applies."""
    cohort = replace(cohort, censoring=study.censoring)
    risks = [
        (score.key, score.predictor.label, score.predict_risk()[template.row])
        for score in list_cohort_scores(cohort, study.assume)
        if not score.absent_columns
    ]
    risks += [
        (f"{SCORE_COLUMN_PREFIX}{index}", column.label, _predict_from_column(cohort, index, splits, template))
        for index, column in enumerate(cohort.predictors)
        if matches_column(study.scores, column)
    ]
    results = [
        PipelineResult(key, label, None, replace(template, risk=risk).take(~np.isnan(risk)))
        for key, label, risk in risks
    ]
    return [result for result in results if result.predictions and has_both_outcomes(result.predictions)]


def _predict_from_column(cohort: Cohort, index: int, splits: Sequence[Split], template: Predictions) -> np.ndarray:
    """Risks are used as they are. Points become risks by a logistic regression on each split's training rows."""
    values = cohort.X[:, index]
    if is_risk_column(values):
        return values[template.row]
    risk = np.full(len(template.row), np.nan)
    for split_index, split in enumerate(splits):
        weights = cohort.estimate_weights(split.train) * ~np.isnan(values[split.train])
        if weights.any():
            intercept, slope = fit_logistic_line(values[split.train], cohort.y[split.train], weights)
            is_held_out = template.split == split_index
            risk[is_held_out] = expit(intercept + slope * values[template.row[is_held_out]])
    return risk


def is_risk_column(values: np.ndarray) -> bool:
    """Return whether the observed `values` lie between 0 and 1, and are not just those two."""
    observed = values[~np.isnan(values)]
    return bool(((observed >= 0) & (observed <= 1)).all() and (observed % 1 != 0).any())
