"""The charts of results. Pages and the report show the same ones."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from stroke_core.evaluation import curves, metrics
from stroke_core.evaluation.model_comparison import ComparisonOutcome, classify_difference
from stroke_core.evaluation.predictions import Predictions
from stroke_core.evaluation.thresholds import compute_confusion_matrices, compute_rates
from stroke_core.plots import performance, theme
from stroke_core.plots.performance import Curve
from stroke_core.reports.run_report import RunReport, ScoredResult

MAX_RANKED = 8
_PIPELINE_COLOURS = (theme.BLUE, theme.VERMILION, theme.GREEN, theme.PINK, theme.VIOLET, theme.SKY, theme.OLIVE)
_COMPARATOR_DASHES = ("dash", "dot", "dashdot", "longdash")
_RANK_LABELS = {  # by how the best pipeline compares with the one that is labelled
    ComparisonOutcome.TIED: "Tied",
    ComparisonOutcome.INCONCLUSIVE: "Not significantly lower",
    ComparisonOutcome.BETTER: "Worse",
}


class ModelSeries(NamedTuple):
    """A model to plot. In a sequence of them, the first is in focus."""

    label: str
    predictions: Predictions
    colour: str = theme.BLUE
    dash: str = "solid"


def build_model_series(report: RunReport, overlays: Sequence[ScoredResult]) -> list[ModelSeries]:
    """Return the pipeline in focus in `report`, then `overlays`. Comparators are grey and dashed."""
    pipelines = [(report.result, report.predictions), *(pair for pair in overlays if pair[0].pipeline)]
    comparators = [pair for pair in overlays if not pair[0].pipeline]
    return [
        ModelSeries(result.label, predictions, _PIPELINE_COLOURS[index % len(_PIPELINE_COLOURS)])
        for index, (result, predictions) in enumerate(pipelines)
    ] + [
        ModelSeries(
            result.label
            + (
                ""
                if covers_all_entries(report, predictions)
                else f", {report.cohort.count_subjects(predictions.row):,} participants"
            ),
            predictions,
            theme.GREY,
            _COMPARATOR_DASHES[index % len(_COMPARATOR_DASHES)],
        )
        for index, (result, predictions) in enumerate(comparators)
    ]


def covers_all_entries(report: RunReport, predictions: Predictions) -> bool:
    """Return whether `predictions` cover every held-out row of `report`."""
    return len(predictions.y) == len(report.predictions.y)


def get_complete_comparators(report: RunReport) -> list[ScoredResult]:
    """Return the comparators of `report` that apply to every participant."""
    return [pair for pair in report.comparators if covers_all_entries(report, pair[1])]


def _build_curves(series: Sequence[ModelSeries], derive: Callable[[Predictions], pd.DataFrame]) -> list[Curve]:
    """Dashed lines have no band, which would hide the others."""
    return [
        Curve(label, derive(predictions) if dash == "solid" else derive(predictions)[["x", "y"]], colour, dash)
        for label, predictions, colour, dash in series
    ]


def plot_roc(series: Sequence[ModelSeries], threshold: float) -> go.Figure:
    """Plot the ROC curves of `series`, and mark `threshold` on the first."""
    drawn = [
        Curve(
            f"{label}: AUC {metrics.compute_auc(predictions):.3f}",
            curves.compute_roc_with_band(predictions) if dash == "solid" else curves.compute_roc_curve(predictions),
            colour,
            dash,
        )
        for label, predictions, colour, dash in series
    ]
    point = compute_rates(compute_confusion_matrices(series[0].predictions, np.array([threshold])), threshold)
    return performance.plot_roc_curves(drawn, (1 - point["specificity"][0], point["sensitivity"][0]))


def plot_mean_roc(series: Sequence[ModelSeries]) -> go.Figure:
    """Plot the ROC curves of `series`, averaged over splits."""

    def add_auc_label(line: ModelSeries) -> ModelSeries:
        aucs = pd.Series(metrics.compute_auc_by_split(line.predictions))
        spread = f" ± {aucs.std():.3f}" if len(aucs) > 1 else ""
        return line._replace(label=f"{line.label}: AUC {aucs.mean():.3f}{spread}")

    return performance.plot_roc_curves(_build_curves([add_auc_label(line) for line in series], curves.compute_mean_roc))


def plot_calibration(series: Sequence[ModelSeries], noun: str) -> go.Figure:
    """Plot the calibration curves of `series`, whose output is a `noun`."""
    deciles = curves.compute_calibration_deciles(series[0].predictions)
    return performance.plot_calibration_curves(_build_curves(series, curves.compute_calibration_curve), deciles, noun)


def plot_net_benefit(series: Sequence[ModelSeries], threshold: float) -> go.Figure:
    """Plot the decision curves of `series`, and mark `threshold`."""
    thresholds = curves.build_threshold_grid(metrics.estimate_observed_risk(series[0].predictions).value, threshold)
    drawn = [
        Curve(label, curves.compute_decision_curve(predictions, thresholds, band=index == 0), colour, dash)
        for index, (label, predictions, colour, dash) in enumerate(series)
    ]
    return performance.plot_decision_curves(drawn, threshold)


def plot_precision_recall(series: Sequence[ModelSeries]) -> go.Figure:
    """Plot the precision–recall curves of `series`."""
    event_rate = metrics.estimate_observed_risk(series[0].predictions).value
    return performance.plot_precision_recall_curves(
        _build_curves(series, curves.compute_precision_recall_curve), event_rate
    )


def plot_risk_distribution(predictions: Predictions, threshold: float, noun: str) -> go.Figure:
    """Plot the histogram of `predictions` by outcome, and mark `threshold`."""
    return performance.plot_distribution(curves.compute_risk_distribution(predictions), threshold, noun)


def plot_threshold_trade_off(predictions: Predictions, threshold: float) -> go.Figure:
    """Plot the classification metrics of `predictions` against the threshold, and mark `threshold`."""
    highest = max(float(np.quantile(predictions.risk, 0.995)), 1.1 * threshold)
    return performance.plot_threshold_curves(
        curves.compute_threshold_curves(predictions, np.linspace(0, highest, 201)), threshold
    )


def plot_ranking(report: RunReport) -> go.Figure:
    """Plot the AUCs of the leading pipelines of `report`, then of the comparators that apply to everyone."""
    kinds = {key: _RANK_LABELS[classify_difference(test)] for key, test in report.comparison.pipeline_tests.items()}
    rows = [
        {"label": result.label, "kind": kinds.get(result.id, "Best") if result.pipeline else "Comparator"}
        | metrics.estimate_auc(predictions)._asdict()
        for result, predictions in report.ranked[:MAX_RANKED] + get_complete_comparators(report)
    ]
    colours = dict(zip(_RANK_LABELS.values(), (theme.SKY, theme.GREEN, theme.AMBER), strict=True))
    colours = {"Best": theme.BLUE, **colours, "Comparator": theme.GREY}
    return performance.plot_intervals(pd.DataFrame(rows), "AUC (95% CI)", colours)
