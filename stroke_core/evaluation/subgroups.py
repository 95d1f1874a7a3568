"""Discrimination and calibration within subgroups."""

import itertools
from enum import Enum, auto

import numpy as np
import pandas as pd

from stroke_core.cohort.schema import Column
from stroke_core.evaluation import metrics
from stroke_core.evaluation.intervals import UNDEFINED
from stroke_core.evaluation.predictions import Predictions
from stroke_core.evaluation.thresholds import estimate_threshold_metrics

MIN_CLASS_COUNT = 10  # subjects with, and without, the event; with fewer, no metric is estimated
MIN_PRECISE_CLASS_COUNT = 100  # with fewer, estimates are imprecise
MAX_GROUP_COUNT = 12
SUBGROUP_METRICS = ("auc", "observed_to_expected", "calibration_slope", "sensitivity", "specificity")
_AGE_CUTS = (45, 55, 65, 75, 85)


class SampleSize(Enum):
    """Whether a group has enough subjects of its rarer outcome."""

    TOO_SMALL = auto()
    IMPRECISE = auto()
    ADEQUATE = auto()


def assign_subgroups(values: pd.Series, column: Column) -> pd.Categorical:
    """Group the `values` of `column`: by level, age band or quartile. Missing values form a group."""
    if column.levels:
        groups = pd.Categorical(values, list(column.levels))
        if len(column.levels) > MAX_GROUP_COUNT:
            common = groups.value_counts().nlargest(MAX_GROUP_COUNT - 1).index
            groups = _label_unassigned(
                groups.set_categories(list(common)), "All other levels", values.notna().to_numpy()
            )
    else:
        groups = _bin_values(values.to_numpy(dtype=float, na_value=np.nan), column)
    return _label_unassigned(groups, "Not recorded", values.isna().to_numpy()).remove_unused_categories()


def _label_unassigned(groups: pd.Categorical, name: str, mask: np.ndarray) -> pd.Categorical:
    while name in groups.categories:
        name += " (missing)"
    codes = np.where((groups.codes < 0) & mask, len(groups.categories), groups.codes)
    return pd.Categorical.from_codes(codes, [*groups.categories, name])


def _bin_values(values: np.ndarray, column: Column) -> pd.Categorical:
    observed = values[~np.isnan(values)]
    distinct = np.unique(observed)
    if len(distinct) <= 5:
        cuts, names = list(distinct[1:]), [f"{value:.12g}" for value in distinct]
    else:
        quartiles = np.quantile(observed, [0.25, 0.5, 0.75], method="higher")
        candidate_cuts = _AGE_CUTS if column.concept == "age" else sorted({float(f"{cut:.4g}") for cut in quartiles})
        cuts = [cut for cut in candidate_cuts if distinct[0] < cut <= distinct[-1]] or [distinct[1]]
        between = [f"{low:.12g} to under {high:.12g}" for low, high in itertools.pairwise(cuts)]
        names = [f"Under {cuts[0]:.12g}", *between, f"{cuts[-1]:.12g} and over"]
    return pd.Categorical.from_codes(np.where(np.isnan(values), -1, np.searchsorted(cuts, values, "right")), names)


def compute_subgroup_metrics(
    predictions: Predictions, groups: pd.Categorical, threshold: float, subject_ids: np.ndarray
) -> pd.DataFrame:
    """Return one row for each group with an entry: its counts, its `SampleSize` and an `Estimate` of each metric.

    `groups` and `subject_ids` have one value for each row of the cohort.
    """
    rows = []
    codes = groups.codes[predictions.row]
    for code, name in enumerate(groups.categories):
        part = predictions.take(codes == code)
        if not len(part.y):
            continue
        subjects = subject_ids[part.row]
        event_count, control_count = (len(np.unique(subjects[part.y == outcome])) for outcome in (1, 0))
        size = _classify_sample_size(min(event_count, control_count))
        estimates = dict.fromkeys(SUBGROUP_METRICS, UNDEFINED)
        if size is not SampleSize.TOO_SMALL:
            at_threshold = estimate_threshold_metrics(part, threshold)
            estimates = {
                "auc": metrics.estimate_auc(part),
                "observed_to_expected": metrics.estimate_observed_to_expected(part),
                "calibration_slope": metrics.estimate_calibration_slope(part),
                "sensitivity": at_threshold["sensitivity"],
                "specificity": at_threshold["specificity"],
            }
        rows.append(
            {"group": name, "subject_count": len(np.unique(subjects)), "event_count": event_count, "size": size}
            | {"observed_risk": metrics.estimate_observed_risk(part), "mean_risk": metrics.estimate_mean_risk(part)}
            | estimates
        )
    return pd.DataFrame(rows)


def _classify_sample_size(minority_count: int) -> SampleSize:
    if minority_count < MIN_CLASS_COUNT:
        return SampleSize.TOO_SMALL
    return SampleSize.IMPRECISE if minority_count < MIN_PRECISE_CLASS_COUNT else SampleSize.ADEQUATE
