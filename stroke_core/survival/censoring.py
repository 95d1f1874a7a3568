"""Inverse-probability-of-censoring weights (IPCW), and the horizons at which they are identifiable."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from stroke_core.survival.covariates import Covariates
from stroke_core.survival.cox import fit_cox
from stroke_core.survival.nonparametric import estimate_censoring_survival
from stroke_core.survival.partial_likelihood import PartialLikelihood

MIN_GROUP_FRACTION = 0.05
MIN_FOLLOW_UP_PROBABILITY = 0.05
SIGNIFICANCE_LEVEL = 0.05
_MIN_CENSORED_COUNT = 10  # with fewer, the test's chi-squared approximation fails and all weights are near 1
_MIN_STRATUM_ROWS = 20
_STRATIFICATION_P_VALUE = 1e-4
_MIN_GROUP_ROWS = 100
_MAX_WEIGHT = 100.0
_PENALTY = 1.0  # on standardised terms


@dataclass(frozen=True, eq=False)
class CensoringFit:
    """The censoring model of the rows that it was fitted on."""

    weights: np.ndarray  # 1 / G(T- | x), and 0 for censored rows
    p_value: float | None = None  # of the global test; None if it was not run
    is_stratified: bool = False  # by site
    uses_predictors: bool = False
    early_hazard: np.ndarray | None = None  # per row, up to the median censoring time; None for one Kaplan–Meier curve

    @property
    def is_kaplan_meier(self) -> bool:
        return self.early_hazard is None

    def assign_groups(self, max_count: int) -> np.ndarray:
        """Return up to `max_count` groups of rows with similar censoring, each large enough for its own curve."""
        count = min(max_count, len(self.weights) // _MIN_GROUP_ROWS)
        if self.early_hazard is None or count < 2:
            return np.zeros(len(self.weights), dtype=int)
        cut_points = np.quantile(self.early_hazard, np.arange(1, count) / count)
        return np.searchsorted(cut_points, self.early_hazard)


def fit_censoring_model(
    duration: np.ndarray,
    is_censored: np.ndarray,
    covariates: Covariates | None = None,
    site: np.ndarray | None = None,
) -> CensoringFit:
    """Return Kaplan–Meier weights, unless a global test shows that censoring depends on `covariates` or `site`.

    The weights then come from a ridge-penalised Cox model stratified by site, or without sites by the category that
    censoring depends on most. For weights at a horizon, `duration` is truncated there and
    `is_censored` marks the rows censored earlier.
    """
    followed = estimate_censoring_survival(duration, is_censored).evaluate_before(duration)
    kaplan_meier_weights = np.where(is_censored, 0.0, 1 / followed)
    if is_censored.sum() < _MIN_CENSORED_COUNT or (covariates is None and site is None):
        return CensoringFit(kaplan_meier_weights)

    # Events precede censoring at tied times, so an uncensored row leaves the risk set just before its own time.
    exit_time = np.where(is_censored, duration, np.nextafter(duration, -np.inf))
    strata = _assign_strata(duration, is_censored, site)
    likelihood = PartialLikelihood(exit_time, is_censored, strata=strata)
    is_stratified = bool(strata.any())
    columns, predictor_p_value = covariates.rank_columns(likelihood, True) if covariates else ([], 1.0)
    site_p_value = float(np.exp(_test_groupings(exit_time, is_censored, [strata])[0])) if is_stratified else 1.0
    p_value = min(1.0, (1 + is_stratified) * min(predictor_p_value, site_p_value))
    if p_value >= SIGNIFICANCE_LEVEL:
        return CensoringFit(kaplan_meier_weights, p_value)

    uses_predictors = predictor_p_value < SIGNIFICANCE_LEVEL
    if covariates and not is_stratified:
        # A category such as a recruitment wave acts like a site: its follow-up ends early, which is not proportional.
        categories = [np.nan_to_num(covariates.X[:, c], nan=-1) for c in columns if covariates.level_counts[c]]
        groupings = [_assign_strata(duration, is_censored, values) for values in categories]
        log_p_values = _test_groupings(exit_time, is_censored, groupings)
        if log_p_values.min(initial=0) < np.log(_STRATIFICATION_P_VALUE):
            likelihood = PartialLikelihood(exit_time, is_censored, strata=(strata := groupings[log_p_values.argmin()]))
    design = covariates.build_design(columns, True)[0] if covariates and uses_predictors else np.empty((len(strata), 0))
    fit = fit_cox(design, likelihood, _PENALTY)
    baseline = likelihood.compute_baseline_hazard(fit.state)
    relative_hazard = np.exp(design @ fit.coefficients)
    hazard_before_exit = likelihood.sum_while_at_risk(baseline) * relative_hazard
    weights = np.where(is_censored, 0.0, np.exp(np.minimum(hazard_before_exit, np.log(_MAX_WEIGHT))))
    early_baseline = baseline * (likelihood.event_times <= np.median(duration[is_censored]))
    early_hazard = (
        np.bincount(likelihood.event_strata, early_baseline, minlength=strata.max() + 1)[strata] * relative_hazard
    )
    return CensoringFit(weights, p_value, is_stratified, uses_predictors, early_hazard)


def find_follow_up_limit(duration: np.ndarray, is_censored: np.ndarray) -> float:
    """Return the latest time that these rows have at least a `MIN_FOLLOW_UP_PROBABILITY` chance of being followed to.

    The result is infinite if the follow-up ends by events and deaths before that chance falls so low.
    """
    censoring = estimate_censoring_survival(duration, is_censored)
    is_below = censoring.values < MIN_FOLLOW_UP_PROBABILITY
    return float(censoring.times[is_below.argmax()]) if is_below.any() else np.inf


def _assign_strata(duration: np.ndarray, is_censored: np.ndarray, site: np.ndarray | None) -> np.ndarray:
    """Return a stratum per row: its site, except for small sites that cannot support a baseline of their own."""
    if site is None:
        return np.zeros(len(duration), dtype=int)
    _, site_index, row_count = np.unique(site, return_inverse=True, return_counts=True)
    is_pooled = row_count < _MIN_STRATUM_ROWS
    is_small = row_count < MIN_GROUP_FRACTION * len(site)
    reaches_end = np.bincount(site_index, (duration >= duration.max()) & ~is_censored) > 0
    # A site that nobody completes would contribute events but no controls, so other small sites must represent it.
    if (is_small & ~is_pooled & ~reaches_end).any():
        is_pooled |= is_small
    return np.unique(np.where(is_pooled[site_index], -1, site_index), return_inverse=True)[1]


def _test_groupings(exit_time: np.ndarray, is_censored: np.ndarray, groupings: list[np.ndarray]) -> np.ndarray:
    """Return the log p-value of each grouping's log-rank test, in its conservative (O - E)² / E form."""
    likelihood = PartialLikelihood(exit_time, is_censored, efron_ties=False)
    baseline = likelihood.compute_baseline_hazard(likelihood.evaluate(np.zeros(len(exit_time))))
    expected_by_row = likelihood.sum_while_at_risk(baseline)
    log_p_values = np.zeros(len(groupings))
    for index, group in enumerate(groupings):
        observed, expected = np.bincount(group, is_censored), np.bincount(group, expected_by_row)
        statistic = np.sum((observed - expected) ** 2 / np.maximum(expected, 1e-9))
        p_value = chdtrc(max(len(observed) - 1, 1), statistic)
        log_p_values[index] = np.log(p_value) if p_value else -statistic  # orders p-values that underflow
    return log_p_values
