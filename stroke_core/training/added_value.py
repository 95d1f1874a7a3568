"""The regression test of the predictors in `Study.added`. A test of nested models' AUCs is not valid."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.sampling_units import get_sampling_units
from stroke_core.methods.regression import CoefficientEstimate, compute_pooled_wald_p_value, fit_logistic_regression
from stroke_core.training.records import AddedValueTest
from stroke_core.training.screening import matches_column
from stroke_core.training.study import Study

IMPUTATION_COUNT = 20
_MIN_EVENTS_PER_PARAMETER = 2  # below this, the other predictors get a ridge penalty


def run_added_value_test(cohort: Cohort, study: Study) -> AddedValueTest:
    """Test the predictors `study.added` on `cohort`, adjusted for the other candidates.

    Unweighted, independent and complete rows get the likelihood-ratio test. Others get a Wald test with the
    sandwich variance, pooled over imputations if a value is missing.
    """
    cohort = replace(cohort, censoring=study.censoring)
    rows = np.flatnonzero(cohort.weights > 0)
    X, y, weights = cohort.X[rows], cohort.y[rows], cohort.weights[rows]
    groups = get_sampling_units(cohort.groups[rows])
    is_candidate = [not matches_column(study.excluded_columns, column) for column in cohort.predictors]
    indices = np.flatnonzero(is_candidate & (np.fmin.reduce(X) < np.fmax.reduce(X)))
    columns, X = [cohort.predictors[index] for index in indices], X[:, indices]
    # Levels that no row has would add degrees of freedom.
    levels = [
        np.unique(values[~np.isnan(values)])[1:] if column.levels else None
        for column, values in zip(columns, X.T, strict=True)
    ]
    is_added = np.repeat(
        [matches_column(study.added, column) for column in columns],
        [1 if each is None else len(each) for each in levels],
    )
    centre, scale = np.nanmean(X, axis=0), np.nanstd(X, axis=0)

    def build_design(completed: np.ndarray) -> np.ndarray:
        terms = (
            (completed[:, [index]] - centre[index]) / scale[index] if each is None else completed[:, [index]] == each
            for index, each in enumerate(levels)
        )
        return np.hstack(list(terms), dtype=float)

    is_penalized = bool(min(y.sum(), len(y) - y.sum()) < _MIN_EVENTS_PER_PARAMETER * len(is_added))
    penalties, has_missing = np.where(is_added, 0.0, float(is_penalized)), bool(np.isnan(X).any())
    degrees_of_freedom = int(is_added.sum())
    if not (has_missing or is_penalized or np.ptp(weights) > 0 or len(np.unique(groups)) < len(y)):
        design = build_design(X)
        statistic = _compute_deviance(design[:, ~is_added], y) - _compute_deviance(design, y)
        p_value = float(chdtrc(degrees_of_freedom, max(statistic, 0)))
        return AddedValueTest(method="likelihood_ratio", p_value=p_value, degrees_of_freedom=degrees_of_freedom)
    level_counts = tuple(len(column.levels) for column in columns)
    from stroke_core.methods.imputers.matching import MatchingImputer  # imports scikit-learn

    imputer = MatchingImputer(
        imputations=IMPUTATION_COUNT, shrink_outcome=False, levels=level_counts, random_state=study.seed
    )
    estimates: list[CoefficientEstimate] = [
        fit_logistic_regression(build_design(completed), y, weights, groups, penalties, is_robust=True)
        for completed in (imputer.draw_imputations(X, y) if has_missing else [X])
    ]
    return AddedValueTest(
        method="wald",
        p_value=compute_pooled_wald_p_value(estimates, (1 + np.flatnonzero(is_added)).tolist()),
        degrees_of_freedom=degrees_of_freedom,
        imputation_count=IMPUTATION_COUNT if has_missing else 0,
        is_penalized=is_penalized,
    )


def _compute_deviance(design: np.ndarray, y: np.ndarray) -> float:
    coefficients = fit_logistic_regression(design, y, np.ones(len(y)), np.arange(len(y))).coefficients
    log_odds = coefficients[0] + design @ coefficients[1:]
    return 2 * float(np.sum(np.logaddexp(0, log_odds) - y * log_odds))
