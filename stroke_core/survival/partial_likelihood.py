"""The Cox partial likelihood and its derivatives, in time linear in the row count."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array

from stroke_core.survival.nonparametric import estimate_censoring_survival

_BLOCK_CELLS = 200_000  # a block of this size stays in the processor's cache
_MIN_RISK_SUM = 1e-300


@dataclass(frozen=True, eq=False)
class _RetainedGroup:
    """Rows of one censoring group that stay in the risk set after their competing event."""

    rows: np.ndarray
    first_time_index: np.ndarray  # per row: the first event time after its competing event
    row_factor: np.ndarray  # per row: 1 / G(T-)
    time_factor: np.ndarray  # per event time: G(t-)


@dataclass(frozen=True, eq=False)
class LikelihoodState:
    """The partial likelihood evaluated at one linear predictor."""

    log_likelihood: float
    relative_hazard: np.ndarray  # per row: weight * exp(linear predictor - offset)
    offset: float
    risk_sum: np.ndarray  # per event: the total `relative_hazard` of its risk set


class PartialLikelihood:
    """The risk sets of `duration` and `is_event`, with Efron's correction for ties unless `efron_ties` is false.

    `strata` holds integer codes from 0, each with its own baseline hazard.
    """

    def __init__(
        self,
        duration: np.ndarray,
        is_event: np.ndarray,
        sample_weight: np.ndarray | None = None,
        strata: np.ndarray | None = None,
        efron_ties: bool = True,
    ) -> None:
        self._weights = np.ones(len(duration)) if sample_weight is None else sample_weight
        strata = np.zeros(len(duration), dtype=int) if strata is None else strata.astype(int)
        distinct_times, time_rank = np.unique(duration, return_inverse=True)
        row_key = strata * len(distinct_times) + time_rank
        event_rows = np.flatnonzero(is_event & (self._weights > 0))
        self.event_rows = event_rows[np.argsort(row_key[event_rows], kind="stable")]
        keys, first_event, self._event_time_index, tie_count = np.unique(
            row_key[self.event_rows], return_index=True, return_inverse=True, return_counts=True
        )
        # "Event times" below are the distinct (stratum, time) pairs of events, in ascending order.
        self.event_strata, self.event_times = keys // len(distinct_times), distinct_times[keys % len(distinct_times)]
        self._stratum_end = np.searchsorted(self.event_strata, self.event_strata, side="right")
        # A row is at risk at the event times from `_row_start` up to, but excluding, `_row_end`.
        self._row_start = np.searchsorted(self.event_strata, strata, side="left")
        self._row_end = np.searchsorted(keys, row_key, side="right")
        index = self._event_time_index
        self._event_weight = (np.bincount(index, self._weights[self.event_rows]) / tie_count)[index]
        self._tie_fraction = efron_ties * (np.arange(len(index)) - first_event[index]) / tie_count[index]
        self._retained_groups: list[_RetainedGroup] = []

    def retain_competing_rows(
        self, duration: np.ndarray, is_competing: np.ndarray, is_censored: np.ndarray, censoring_group: np.ndarray
    ) -> None:
        """Convert unstratified risk sets to Fine and Gray's, with one Kaplan–Meier curve per `censoring_group`."""
        for group in np.unique(censoring_group[is_competing]):
            in_group = censoring_group == group
            censoring = estimate_censoring_survival(duration[in_group], is_censored[in_group])
            rows = np.flatnonzero(in_group & is_competing)
            row_factor = 1 / censoring.evaluate_before(duration[rows])
            time_factor = censoring.evaluate_before(self.event_times)
            self._retained_groups.append(_RetainedGroup(rows, self._row_end[rows], row_factor, time_factor))

    def evaluate(self, linear_predictor: np.ndarray) -> LikelihoodState:
        """Return the log partial likelihood at `linear_predictor`, with the sums that its derivatives need."""
        offset = float(linear_predictor.max())
        relative_hazard = self._weights * np.exp(linear_predictor - offset)
        risk_sum = self._sum_risk_sets(np.ones((len(relative_hazard), 1)), relative_hazard)[:, 0]
        risk_sum = np.maximum(risk_sum, _MIN_RISK_SUM)
        event_term = self._weights[self.event_rows] @ (linear_predictor[self.event_rows] - offset)
        return LikelihoodState(
            float(event_term - self._event_weight @ np.log(risk_sum)), relative_hazard, offset, risk_sum
        )

    def compute_derivatives(
        self, X: np.ndarray, state: LikelihoodState, event_factor: np.ndarray | None = None, diagonal: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the score vector and information matrix of the columns of `X`, or only the matrix's `diagonal`.

        `event_factor` multiplies the contribution of each of `event_rows`.
        """
        factor = np.ones(len(self.event_rows)) if event_factor is None else event_factor
        event_weight = self._event_weight * factor
        expected = state.relative_hazard * self._accumulate_hazard(event_weight / state.risk_sum)
        score = (self._weights[self.event_rows] * factor) @ X[self.event_rows] - expected @ X
        means = self._sum_risk_sets(X, state.relative_hazard) / state.risk_sum[:, None]
        if diagonal:
            return score, np.einsum("i,ij,ij->j", expected, X, X) - event_weight @ means**2
        return score, _compute_gram_matrix(X, expected) - _compute_gram_matrix(means, event_weight)

    def compute_baseline_hazard(self, state: LikelihoodState) -> np.ndarray:
        """Return the hazard increment at each of `event_times`, for a linear predictor of 0."""
        return np.bincount(self._event_time_index, self._event_weight / state.risk_sum) * np.exp(-state.offset)

    def sum_while_at_risk(self, values: np.ndarray) -> np.ndarray:
        """Return, for each row, the sum of `values` over the `event_times` of its stratum up to its duration."""
        cumulative = np.r_[0.0, np.cumsum(values)]
        return cumulative[self._row_end] - cumulative[self._row_start]

    def _sum_risk_sets(self, X: np.ndarray, relative_hazard: np.ndarray) -> np.ndarray:
        """Return, for each event, the sum of `relative_hazard * X` over its risk set."""
        time_count, index = len(self.event_times), self._event_time_index
        is_at_risk = self._row_end > self._row_start
        by_last_time = _sum_by_index(X, relative_hazard * is_at_risk, np.maximum(self._row_end - 1, 0), time_count + 1)
        remaining = np.cumsum(by_last_time[::-1], axis=0)[::-1]
        sums = remaining[:-1] - remaining[self._stratum_end]
        for group in self._retained_groups:
            weights = relative_hazard[group.rows] * group.row_factor
            entering = _sum_by_index(X[group.rows], weights, group.first_time_index, time_count + 1)
            sums += group.time_factor[:, None] * np.cumsum(entering[:-1], axis=0)
        tied = _sum_by_index(X[self.event_rows], relative_hazard[self.event_rows], index, time_count)
        return sums[index] - self._tie_fraction[:, None] * tied[index]

    def _accumulate_hazard(self, increments: np.ndarray) -> np.ndarray:
        """Return, for each row, the sum of the events' `increments` over the risk sets that contain it."""
        index = self._event_time_index
        by_time = np.bincount(index, increments)
        total = self.sum_while_at_risk(by_time)
        total[self.event_rows] -= np.bincount(index, increments * self._tie_fraction)[index]
        for group in self._retained_groups:
            remaining = np.r_[np.cumsum((by_time * group.time_factor)[::-1])[::-1], 0.0]
            total[group.rows] += group.row_factor * remaining[group.first_time_index]
        return total


def _sum_by_index(X: np.ndarray, weights: np.ndarray, index: np.ndarray, size: int) -> np.ndarray:
    if X.shape[1] == 1:  # avoids the cost of building a sparse matrix
        return np.bincount(index, weights * X[:, 0], size)[:, None]
    return csc_array((weights, index, np.arange(len(X) + 1)), shape=(size, len(X))) @ X


def _compute_gram_matrix(X: np.ndarray, weights: np.ndarray) -> np.ndarray:
    gram = np.zeros((X.shape[1], X.shape[1]))
    block_rows = max(_BLOCK_CELLS // max(X.shape[1], 1), 1_000)
    for start in range(0, len(X), block_rows):
        block = X[start : start + block_rows]
        gram += block.T @ (block * weights[start : start + block_rows, None])
    return gram
