"""The sections on a run's ranking, and on one model's discrimination, calibration and classification."""

from collections.abc import Mapping, Sequence

import pandas as pd

from stroke_core.evaluation.intervals import Estimate
from stroke_core.evaluation.metric_specs import RISK_METRICS, THRESHOLD_METRICS
from stroke_core.evaluation.predictions import Predictions
from stroke_core.evaluation.thresholds import compute_confusion_matrix
from stroke_core.formatting import format_threshold
from stroke_core.plots.audit import plot_audit
from stroke_core.plots.performance import plot_confusion_matrix
from stroke_core.reports import audit_text, captions, figures, tables
from stroke_core.reports.blocks import Block, Chart, ChartPair, Paragraph, Table
from stroke_core.reports.figures import ModelSeries
from stroke_core.reports.run_report import RunReport

_DEFAULT_THRESHOLDS = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7)


def build_leaderboard_section(report: RunReport) -> list[Block]:
    """Return the tables of the pipelines and comparators of `report`."""
    blocks: list[Block] = [
        Table("Leaderboard", tables.build_leaderboard_table(report), captions.describe_leaderboard(report))
    ]
    if report.comparators:
        blocks.append(
            Table("Comparators", tables.build_comparators_table(report), captions.describe_comparators(report))
        )
    return blocks


def build_curves_section(
    series: Sequence[ModelSeries], estimates: Mapping[str, Estimate], threshold: float, noun: str
) -> list[Block]:
    """Return the curves of `series`, and the threshold-free `estimates` of its first model."""
    distribution = figures.plot_risk_distribution(series[0].predictions, threshold, noun)
    return [
        ChartPair(
            Chart("ROC curve", figures.plot_roc(series, threshold), captions.ROC),
            Chart("Calibration", figures.plot_calibration(series, noun), captions.describe_calibration_plot(estimates)),
        ),
        ChartPair(
            Chart("Decision curve", figures.plot_net_benefit(series, threshold), captions.DECISION),
            Chart("Precision and recall", figures.plot_precision_recall(series), captions.PRECISION_RECALL),
        ),
        Chart(f"{noun.capitalize()} by outcome", distribution, captions.DISTRIBUTION),
        Table("Discrimination and calibration", tables.build_metrics_table(estimates, RISK_METRICS, noun)),
    ]


def build_threshold_section(report: RunReport, thresholds: Sequence[float] = ()) -> list[Block]:
    """Return the classification at the threshold of `report`, and a table at `thresholds` or the default ones."""
    predictions, threshold = report.predictions, report.threshold
    matrix = plot_confusion_matrix(compute_confusion_matrix(predictions, threshold))
    metrics_table = tables.build_metrics_table(report.metrics, THRESHOLD_METRICS, report.noun)
    thresholds = thresholds or choose_thresholds(report.cohort.event_rate)
    return [
        Paragraph(captions.summarize_threshold(report.metrics, threshold), is_headline=True),
        ChartPair(
            Chart("Confusion matrix", matrix, captions.describe_confusion_matrix(report)),
            Chart("Threshold trade-off", figures.plot_threshold_trade_off(predictions, threshold), captions.TRADE_OFF),
        ),
        Table(f"Metrics at a threshold of {format_threshold(threshold)}", metrics_table),
        build_thresholds_block(report.predictions, [threshold, *thresholds]),
    ]


def build_thresholds_block(predictions: Predictions, thresholds: Sequence[float]) -> Table:
    """Return the table of the classification metrics of `predictions` at each of `thresholds`."""
    table = tables.build_thresholds_table(predictions, thresholds)
    return Table("Classification at several thresholds", table, "Brackets hold 95% CIs.")


def choose_thresholds(event_rate: float) -> list[float]:
    """Return the four round thresholds that are nearest to `event_rate`, by ratio."""
    return sorted(_DEFAULT_THRESHOLDS, key=lambda value: max(value / event_rate / 1.5, 1.5 * event_rate / value))[:4]


def build_audit_section(audit: pd.DataFrame, threshold: float) -> list[Block]:
    """Return the leakage audit. `audit` is from `build_audit_table` at `threshold`, and is not empty."""
    chart = plot_audit(audit_text.select_most_inflated(audit))
    return [
        Paragraph(audit_text.describe_audit(audit), is_headline=True),
        Paragraph(audit_text.EXPLANATION),
        Chart("Honest against leaky", chart, audit_text.describe_audit_chart(audit)),
        Table("Honest and leaky metrics", tables.build_audit_comparison(audit, threshold)),
    ]
