"""The results of validation by site and of temporal validation."""

from dataclasses import replace
from math import isnan

import numpy as np
import pandas as pd

from stroke_core.cohort.entry_split import split_by_entry
from stroke_core.evaluation.intervals import Estimate
from stroke_core.evaluation.meta_analysis import PooledEstimate
from stroke_core.evaluation.metric_specs import METRICS
from stroke_core.evaluation.predictions import Predictions
from stroke_core.evaluation.sites import MIN_SITE_CLASS_COUNT, SITE_METRICS, SitePerformance, evaluate_sites
from stroke_core.external_validation.case_mix import compare_case_mix
from stroke_core.formatting import format_count, format_estimate, format_interval, format_list
from stroke_core.plots.validation import ForestPanel, plot_site_forest
from stroke_core.reports.blocks import Block, Chart, Paragraph, Table
from stroke_core.reports.captions import summarize_calibration
from stroke_core.reports.run_report import RunReport
from stroke_core.reports.tables import format_case_mix

_PANELS = (
    ForestPanel("auc", "AUC"),
    ForestPanel("calibration_slope", "Calibration slope", 1.0),
    ForestPanel("observed_to_expected", "O/E ratio", 1.0, is_ratio=True),
)
_MAX_NAMED_SITES = 6


def evaluate_held_out_sites(report: RunReport, predictions: Predictions) -> SitePerformance:
    """Return the performance of `predictions` in each site that the run of `report` held out."""
    return evaluate_sites(replace(report.cohort, censoring=report.run.study.censoring), predictions)


def build_site_section(report: RunReport) -> list[Block]:
    """Return the forest plot and table of the pipeline in focus in `report`, whose run was validated by site."""
    performance = evaluate_held_out_sites(report, report.predictions)
    caption = (
        "Each site was predicted by a model trained on the others. Bars are 95% CIs; the pooled estimate is from a "
        "random-effects meta-analysis. Dotted lines mark the pooled AUC and perfect calibration."
    )
    note = "Brackets hold 95% CIs."
    if performance.merged_count:
        note += f" Sites with fewer than {MIN_SITE_CLASS_COUNT} participants with (or without) the event are merged."
    return [
        Paragraph(summarize_sites(performance, report.noun), is_headline=True),
        Chart(
            "Performance in each held-out site",
            plot_site_forest(performance.table, performance.pooled, _PANELS),
            caption,
        ),
        Table("Performance by site", build_site_table(performance), note),
    ]


def summarize_sites(performance: SitePerformance, noun: str) -> str:
    """Return the pooled AUC and O/E ratio of `performance`, and name the sites whose O/E ratio differs from 1."""
    auc, ratio, table = performance.pooled["auc"], performance.pooled["observed_to_expected"], performance.table
    text = (
        f"Over {format_count(len(table), 'held-out site')}, the pooled within-site AUC is "
        f"{format_estimate(auc, '.3f', '95% CI')} and the pooled O/E ratio {format_estimate(ratio, '.2f')}."
    )
    if isnan(auc.prediction_low):
        text += " A prediction interval needs at least three sites."
    else:
        text += (
            f" In a new site, expect an AUC of {format_interval(_get_prediction_interval(auc), '.2f')} and an O/E "
            f"ratio of {format_interval(_get_prediction_interval(ratio), '.2f')}."
        )
    ratios = dict(zip(table["site"], table["observed_to_expected"], strict=True))
    for direction, names in (
        ("underestimated", [name for name, estimate in ratios.items() if estimate.low > 1]),
        ("overestimated", [name for name, estimate in ratios.items() if estimate.high < 1]),
    ):
        if names:
            sites = (
                format_list(f"“{name}”" for name in names) if len(names) <= _MAX_NAMED_SITES else f"{len(names)} sites"
            )
            text += f" The {noun} is {direction} in {sites}."
    return text


def build_site_table(performance: SitePerformance) -> pd.DataFrame:
    """Return each site's counts and estimates in `performance`, then the pooled ones and the prediction intervals."""
    table, pooled = performance.table, performance.pooled
    columns = {"Site": [*table["site"], "Pooled", "95% prediction interval"]}
    for key, label in (("subject_count", "Participants"), ("event_count", "Events")):
        columns[label] = [*(f"{count:,}" for count in (*table[key], table[key].sum())), ""]
    for key in SITE_METRICS:
        spec = METRICS[key].format
        estimates = [format_estimate(estimate, spec) for estimate in (*table[key], pooled[key])]
        columns[METRICS[key].label] = [*estimates, format_interval(_get_prediction_interval(pooled[key]), spec)]
    return pd.DataFrame(columns)


def build_temporal_section(report: RunReport) -> list[Block]:
    """Return the performance in the later entrants of `report`, and how they differ from the earlier ones."""
    cohort, estimates = report.cohort, report.metrics
    split = split_by_entry(cohort, report.run.study.validation.test_share)
    masks = {"Earlier (training)": split.is_earlier, "Later (validation)": split.is_later}
    counts = pd.DataFrame(
        {
            "Entrants": label,
            "Participants": f"{cohort.count_subjects(mask):,}",
            "Events": f"{cohort.count_subjects(mask & (cohort.y == 1)):,}",
            "Censored": f"{cohort.count_subjects(mask & cohort.is_censored):,}",
        }
        for label, mask in masks.items()
    )
    unused_count = int(np.count_nonzero(~split.is_earlier & ~split.is_later))
    note = f"{format_count(unused_count, 'row')} without an entry date, or dated after an earlier entry, went unused."
    case_mix = compare_case_mix(cohort.predictors, cohort.X[split.is_earlier], cohort.X[split.is_later])
    headline = (
        f"Trained on those who entered before {split.cutoff}, the model has an AUC of "
        f"{format_estimate(estimates['auc'], '.3f', '95% CI')} in later entrants. "
        f"{summarize_calibration(estimates, report.noun)}"
    )
    return [
        Paragraph(headline, is_headline=True),
        Table("Earlier and later entrants", counts, note if unused_count else ""),
        Table(
            "Case mix over time",
            format_case_mix(case_mix, "Earlier", "Later"),
            "Mean (SD) or percentage. A difference beyond 0.2 SD is notable.",
        ),
    ]


def _get_prediction_interval(pooled: PooledEstimate) -> Estimate:
    return Estimate(pooled.value, pooled.prediction_low, pooled.prediction_high)
