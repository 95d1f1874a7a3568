"""The score test of proportional hazards, from Schoenfeld residuals."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from stroke_core.survival.covariates import Covariates
from stroke_core.survival.cox import fit_cox, invert_information
from stroke_core.survival.partial_likelihood import PartialLikelihood

_PENALTY = 1e-3  # keeps the coefficient of a level without events finite


@dataclass(frozen=True)
class ProportionalHazardsTest:
    column_index: int | None  # None for the global test
    chi_squared: float
    degrees_of_freedom: int

    @property
    def p_value(self) -> float:
        return float(chdtrc(self.degrees_of_freedom, self.chi_squared))


def check_proportional_hazards(
    covariates: Covariates, duration: np.ndarray, is_event: np.ndarray
) -> list[ProportionalHazardsTest]:
    """Test whether each column's log hazard ratio changes with the rank of `duration`; the global test comes last.

    The model is a linear Cox model of `is_event` on the mean-imputed columns, or on the strongest `MAX_COVARIATES`.
    """
    likelihood = PartialLikelihood(duration, is_event)
    design, source_columns = covariates.build_design(covariates.rank_columns(likelihood, False)[0], False)
    if not len(source_columns) or len(likelihood.event_times) < 2:
        return []
    fit = fit_cox(design, likelihood, _PENALTY)
    ordered, event_times = np.sort(duration), duration[likelihood.event_rows]
    rank = (np.searchsorted(ordered, event_times, "left") + np.searchsorted(ordered, event_times, "right")) / 2
    time_term = (rank - rank.mean()) / rank.std()
    score, cross_information = likelihood.compute_derivatives(design, fit.state, time_term)
    _, time_information = likelihood.compute_derivatives(design, fit.state, time_term**2)
    variance = time_information - cross_information @ fit.covariance @ cross_information

    def run_test(column_index: int | None, terms: np.ndarray) -> ProportionalHazardsTest:
        statistic = score[terms] @ invert_information(variance[np.ix_(terms, terms)]) @ score[terms]
        return ProportionalHazardsTest(column_index, float(statistic), len(terms))

    tests = [run_test(int(column), np.flatnonzero(source_columns == column)) for column in np.unique(source_columns)]
    return [*tests, run_test(None, np.arange(len(score)))]
