"""Internal–external validation: the sites that are held out, their performance, and its meta-analysis."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from stroke_core.cohort.cohort import Cohort
from stroke_core.errors import InputError
from stroke_core.evaluation import metrics
from stroke_core.evaluation.intervals import Z, compute_standard_error
from stroke_core.evaluation.meta_analysis import PooledEstimate, pool_estimates
from stroke_core.evaluation.predictions import Predictions
from stroke_core.formatting import format_count

MIN_SITE_CLASS_COUNT = 10  # subjects with, and without, the event; smaller sites are merged
SITE_METRICS = ("auc", "calibration_slope", "observed_to_expected")


@dataclass(frozen=True, eq=False)
class SiteFolds:
    """The sites of a cohort after merging the small ones."""

    fold_index: np.ndarray  # for each row
    names: tuple[str, ...]  # for each fold
    merged_count: int  # the number of sites that were too small to stand alone


@dataclass(frozen=True, eq=False)
class SitePerformance:
    table: pd.DataFrame  # `site`, `subject_count`, `event_count` and an `Estimate` for each of `SITE_METRICS`
    pooled: dict[str, PooledEstimate]  # by metric
    merged_count: int


def assign_site_folds(cohort: Cohort) -> SiteFolds:
    """Give each site of `cohort` a fold. Small sites share one, which joins the smallest other if it is still small."""
    if cohort.site is None:
        raise InputError("Validation by site needs a site column, and this cohort has none.", parameter="site")
    site_count = len(cohort.site_names)
    counts = np.array([_count_subjects_by_site(cohort, cohort.site, outcome, site_count) for outcome in (1, 0)])
    is_present = np.bincount(cohort.site, minlength=site_count) > 0
    large = np.flatnonzero(counts.min(axis=0) >= MIN_SITE_CLASS_COUNT)
    small = np.setdiff1d(np.flatnonzero(is_present), large)
    names, fold_of_site = [cohort.site_names[site] for site in large], np.full(site_count, len(large))
    fold_of_site[large] = np.arange(len(large))
    if len(small):
        label = cohort.site_names[small[0]] if len(small) == 1 else format_count(len(small), "smaller site")
        if not len(large) or counts[:, small].sum(axis=1).min() >= MIN_SITE_CLASS_COUNT:
            names.append(label)
        else:
            fold_of_site[small] = smallest = int(counts[0, large].argmin())
            names[smallest] += f" and {label}"
    if len(names) < 2:
        raise InputError(
            f"Validation by site needs two sites, or merged small sites, with at least {MIN_SITE_CLASS_COUNT} "
            f"participants with and without the event; {len(large)} of the cohort's {is_present.sum()} sites "
            "have that many. Choose a column of larger units, such as countries.",
            parameter="site",
        )
    return SiteFolds(fold_of_site[cohort.site], tuple(names), len(small))


def evaluate_sites(cohort: Cohort, predictions: Predictions) -> SitePerformance:
    """Return the performance of `predictions` in each held-out site, with censoring weights from that site alone."""
    folds, rows, auc_errors = assign_site_folds(cohort), [], []
    for index, name in enumerate(folds.names):
        site_rows, weights = np.flatnonzero(folds.fold_index == index), np.zeros(len(cohort.y))
        weights[site_rows] = cohort.estimate_weights(site_rows)
        part = predictions.take(folds.fold_index[predictions.row] == index)
        part = replace(part, weight=weights[part.row])
        auc_errors.append(compute_standard_error(part, metrics.compute_auc_influence(part)))
        rows.append(
            {
                "site": name,
                "subject_count": cohort.count_subjects(site_rows),
                "event_count": cohort.count_subjects(part.row[part.y == 1]),
                "auc": metrics.estimate_auc(part),
                "calibration_slope": metrics.estimate_calibration_slope(part),
                "observed_to_expected": metrics.estimate_observed_to_expected(part),
            }
        )
    table = pd.DataFrame(rows)
    return SitePerformance(table, _pool_sites(table, np.array(auc_errors)), folds.merged_count)


def _count_subjects_by_site(cohort: Cohort, site: np.ndarray, outcome: int, site_count: int) -> np.ndarray:
    mask = (cohort.y == outcome) & ~cohort.is_censored
    pairs = np.unique(cohort.subject_ids[mask] * site_count + site[mask])
    return np.bincount(pairs % site_count, minlength=site_count)


def _pool_sites(table: pd.DataFrame, auc_errors: np.ndarray) -> dict[str, PooledEstimate]:
    """Pool the logit of the AUC, the slope, and the logarithm of the O/E ratio."""
    auc, slope, ratio = (np.array(table[key].tolist()).T for key in SITE_METRICS)
    with np.errstate(divide="ignore", invalid="ignore"):
        pooled_auc = pool_estimates(logit(auc[0]), auc_errors / (auc[0] * (1 - auc[0])))
        pooled_ratio = pool_estimates(np.log(ratio[0]), np.log(ratio[2] / ratio[1]) / (2 * Z))
    return {
        "auc": PooledEstimate._make([*expit(pooled_auc[:-1]).tolist(), pooled_auc.tau]),
        "calibration_slope": pool_estimates(slope[0], (slope[2] - slope[1]) / (2 * Z)),
        "observed_to_expected": PooledEstimate._make([*np.exp(pooled_ratio[:-1]).tolist(), pooled_ratio.tau]),
    }
