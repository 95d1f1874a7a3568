"""Predicted cumulative incidence at several times, and its metrics with death as a competing event."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from stroke_core.cohort.cohort import Cohort
from stroke_core.evaluation import metrics
from stroke_core.evaluation.predictions import Predictions
from stroke_core.survival import EVENT
from stroke_core.survival.concordance import compute_concordance
from stroke_core.survival.covariates import Covariates
from stroke_core.survival.nonparametric import estimate_cumulative_incidence
from stroke_core.survival.proportional_hazards import check_proportional_hazards

RISK_GROUP_COUNT = 4
_METRICS = {
    "auc": metrics.estimate_auc,
    "brier": metrics.estimate_brier_score,
    "ipa": metrics.estimate_scaled_brier_score,
    "calibration_slope": metrics.estimate_calibration_slope,
    "observed_expected": metrics.estimate_observed_to_expected,
    "mean_risk": metrics.estimate_mean_risk,
    "observed_risk": metrics.estimate_observed_risk,
}


@dataclass(frozen=True, eq=False)
class IncidencePredictions:
    """One entry each time that a row was held out, including rows that were censored early."""

    times: np.ndarray  # ascending, in years
    row: np.ndarray  # index in the cohort
    split: np.ndarray
    repeat: np.ndarray
    group: np.ndarray
    event_type: np.ndarray
    duration: np.ndarray
    weight: np.ndarray  # (entries, times): censoring weights, 0 after censoring
    risk: np.ndarray  # (entries, times)

    def select_time(self, time_index: int) -> Predictions:
        """Return the predictions at `times[time_index]` for the entries whose outcome is known by then."""
        y = ((self.event_type == EVENT) & (self.duration <= self.times[time_index])).astype(np.int64)
        weight, risk = self.weight[:, time_index], self.risk[:, time_index]
        return Predictions(self.row, self.split, self.repeat, self.group, y, weight, risk).take(weight > 0)

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """One row per time: `years`, `event_count`, `c_index`, and each other metric with `_low` and `_high` limits."""
        records = []
        for time_index, years in enumerate(self.times):
            predictions = self.select_time(time_index)
            record = {"years": float(years), "event_count": len(np.unique(predictions.row[predictions.y == 1]))}
            for name, estimate_metric in _METRICS.items():
                record.update(zip((name, f"{name}_low", f"{name}_high"), estimate_metric(predictions), strict=True))
            record["c_index"] = compute_concordance(self.event_type, self.duration, self.risk[:, time_index], years)
            records.append(record)
        return pd.DataFrame(records)

    def compare_risk_groups(self, horizon: float) -> pd.DataFrame:
        """Return mean predicted and Aalen–Johansen incidence at `times`, by quartile of the risk nearest `horizon`.

        `risk_group` counts from 1 for the lowest risk. With repeated validation, each row's predictions are averaged.
        """
        _, first_entry, row_index = np.unique(self.row, return_index=True, return_inverse=True)
        risk = pd.DataFrame(self.risk).groupby(row_index).mean().to_numpy()
        grouping_risk = risk[:, np.abs(self.times - horizon).argmin()]
        cut_points = np.quantile(grouping_risk, np.arange(1, RISK_GROUP_COUNT) / RISK_GROUP_COUNT)
        risk_group = np.unique(np.searchsorted(cut_points, grouping_risk), return_inverse=True)[1]
        tables = []
        for group_index in range(risk_group.max() + 1):
            entries = first_entry[risk_group == group_index]
            observed, low, high = estimate_cumulative_incidence(
                self.event_type[entries], self.duration[entries], self.times
            )
            columns = {"risk_group": group_index + 1, "row_count": len(entries), "years": self.times}
            predicted = risk[risk_group == group_index].mean(axis=0)
            tables.append(
                pd.DataFrame(columns).assign(
                    predicted=predicted, observed=observed, observed_low=low, observed_high=high
                )
            )
        return pd.concat(tables, ignore_index=True)


def estimate_weights_by_time(cohort: Cohort, times: Sequence[float]) -> np.ndarray:
    """Return the censoring weights of all rows of `cohort` at each of `times`, with shape (rows, times)."""
    return np.column_stack([cohort.fit_censoring(np.arange(len(cohort.y)), years).weights for years in times])


def create_incidence_predictions(
    cohort: Cohort,
    times: Sequence[float],
    weights: np.ndarray,
    test_rows: Sequence[np.ndarray],
    risks: Sequence[np.ndarray],
    repeats: Sequence[int] = (0,),
) -> IncidencePredictions:
    """Join each test set's `test_rows`, `risks` and repeat number with the follow-up of `cohort`.

    `weights` comes from `estimate_weights_by_time` for the same `times`.
    """
    assert cohort.target.duration is not None
    row, sizes = np.concatenate(test_rows), [len(rows) for rows in test_rows]
    return IncidencePredictions(
        times=np.array(times, dtype=float),
        row=row,
        split=np.repeat(np.arange(len(sizes)), sizes),
        repeat=np.repeat(repeats, sizes),
        group=cohort.groups[row],
        event_type=cohort.target.event_type[row],
        duration=cohort.target.duration[row],
        weight=weights[row],
        risk=np.concatenate(risks),
    )


def tabulate_proportional_hazards(cohort: Cohort, names: Collection[str]) -> pd.DataFrame:
    """Return the test of proportional hazards for the predictors `names` of `cohort`, with the global test last."""
    assert cohort.target.duration is not None
    indices = [index for index, column in enumerate(cohort.predictors) if column.name in names]
    columns = [cohort.predictors[index] for index in indices]
    covariates = Covariates(cohort.X[:, indices], [len(column.levels) for column in columns])
    tests = check_proportional_hazards(covariates, cohort.target.duration, cohort.target.event_type == EVENT)
    return pd.DataFrame(
        {
            "label": "All predictors" if test.column_index is None else columns[test.column_index].label,
            "chi_squared": test.chi_squared,
            "degrees_of_freedom": test.degrees_of_freedom,
            "p_value": test.p_value,
        }
        for test in tests
    )
