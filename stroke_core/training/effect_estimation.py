"""Estimating a regression model's effects with confidence intervals, pooled over multiple imputations."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.sampling_units import get_sampling_units
from stroke_core.methods.additive import estimate_coefficients, get_ridge_penalty
from stroke_core.methods.declaration import Rows
from stroke_core.methods.imputers.matching import MatchingImputer
from stroke_core.methods.imputers.outcome_terms import build_outcome_terms
from stroke_core.methods.regression import pool_contrasts
from stroke_core.training.effects import Contrast, Effects, list_contrasts
from stroke_core.training.follow_up import create_follow_up_fold
from stroke_core.training.model import RiskModel
from stroke_core.training.screening import screen_fold
from stroke_core.training.splits import Split
from stroke_core.training.study import Study

MIN_IMPUTATION_COUNT = 20


def estimate_effects(cohort: Cohort, study: Study, model: RiskModel) -> Effects:
    """Refit the regression of `model` on the rows of `cohort` that `study` retains, without resampling.

    Missing values are multiply imputed by predictive mean matching, whichever imputer `model` uses.
    """
    rows = _select_training_rows(cohort, study, model)
    rows = replace(rows, groups=get_sampling_units(rows.groups))
    incomplete_row_count = int(np.isnan(rows.x).any(axis=1).sum())
    imputation_count = max(MIN_IMPUTATION_COUNT, int(study.get_settings("imputers", "pmm")["imputations"]))
    imputer = MatchingImputer(
        imputation_count,
        shrink_outcome=False,
        levels=tuple(len(column.levels) for column in model.columns),
        random_state=study.seed,
    )

    def generate_imputations() -> Iterator[Rows]:
        for completed in imputer.draw_imputations(rows.x, build_outcome_terms(rows)):
            yield replace(rows, x=model.preprocessor.encode(completed))

    with threadpool_limits(1):
        expand, estimates = estimate_coefficients(model.classifier, generate_imputations())

    def estimate_contrast(index: int, reference: float, values: np.ndarray) -> Contrast:
        X = np.tile(imputer.statistics_, (1 + len(values), 1))
        X[:, index] = [reference, *values]
        design = expand(model.preprocessor.encode(X))
        pooled = pool_contrasts(estimates, design[1:] - design[0])
        return Contrast(
            column=model.columns[index].name,
            reference=reference,
            values=values.tolist(),
            log_ratios=pooled.estimates.tolist(),
            lower=pooled.lower.tolist(),
            upper=pooled.upper.tolist(),
        )

    contrasts, curves = list_contrasts(rows.x, model.columns, estimate_contrast)
    is_hazard_model = model.max_horizon_years is not None
    is_clustered = len(np.unique(rows.groups)) < len(rows.y)
    return Effects(
        contrasts=contrasts,
        curves=curves,
        row_count=len(rows.y),
        event_count=int(rows.has_event.sum()),
        incomplete_row_count=incomplete_row_count,
        imputation_count=imputation_count if incomplete_row_count else 0,
        ridge_penalty=get_ridge_penalty(model.classifier),
        has_robust_errors=not is_hazard_model and bool(is_clustered or np.ptp(rows.weights) > 0),
    )


def _select_training_rows(cohort: Cohort, study: Study, model: RiskModel) -> Rows:
    cohort = replace(cohort, censoring=study.censoring)
    split = Split(np.arange(len(cohort.y)), np.empty(0, dtype=int))
    fold = screen_fold(cohort, split, study.screening, study.force)
    if model.max_horizon_years is not None:
        fold = create_follow_up_fold(cohort, split, fold, study.screening)
    names = [column.name for column in fold.columns]
    return replace(fold.train, x=fold.train.x[:, [names.index(column.name) for column in model.columns]])
