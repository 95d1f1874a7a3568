"""Captions and summary sentences for the charts and tables of results."""

from collections.abc import Mapping
from math import isnan

from stroke_core.evaluation.intervals import Estimate
from stroke_core.evaluation.model_comparison import TIE_MARGIN
from stroke_core.formatting import format_estimate, format_percent, format_threshold
from stroke_core.reports.comparison_text import PAIRED_TEST_NAME
from stroke_core.reports.figures import MAX_RANKED
from stroke_core.reports.run_report import RunReport

ROC = "Nearer the top left corner is better. The band is the 95% CI; the diagonal is chance."
DECISION = (
    "A model is useful at the thresholds where its net benefit exceeds that of treating all and of treating none."
)
PRECISION_RECALL = "The horizontal line is the event rate, which is the precision of a random classification."
DISTRIBUTION = "Less overlap means better discrimination. The last bin includes all higher values."
TRADE_OFF = "A lower threshold gives more true positives and more false positives."


def describe_ranking(report: RunReport) -> str:
    """Return the caption of the ranking chart of `report`."""
    shown = f"The first {MAX_RANKED} of {len(report.ranked)}. " if len(report.ranked) > MAX_RANKED else ""
    return (
        f"{shown}The AUC is how often a participant with the event ranks above one without. All estimates are from "
        "held-out participants."
    )


def describe_leaderboard(report: RunReport) -> str:
    """Return the caption of the leaderboard of `report`."""
    if len(report.ranked) == 1:
        return "Estimates are from held-out participants."
    return (
        f"An AUC within {TIE_MARGIN} of the best is a tie. Others are compared with the best by {PAIRED_TEST_NAME}; "
        "p values are corrected for selecting the best, and by Holm's method."
    )


def describe_comparators(report: RunReport) -> str:
    """Return the caption of the comparator table of `report`."""
    text = f"Evaluated on the same splits, and compared with the best pipeline by {PAIRED_TEST_NAME}."
    if report.comparison.pipeline_count > 1:
        text += " The p value and the lower bound are corrected for the optimism of selecting the best."
    if any(test.is_partial for test in report.comparison.comparator_tests):
        text += " A score is compared only on the participants to whom it applies."
    return text


def describe_calibration_plot(estimates: Mapping[str, Estimate]) -> str:
    """Return the caption of a calibration plot with the slope and intercept in `estimates`."""
    slope, intercept = (format_estimate(estimates[f"calibration_{key}"], ".2f") for key in ("slope", "intercept"))
    return f"The diagonal is perfect calibration. Slope {slope}, intercept {intercept}; the ideal is 1 and 0."


def describe_calibration(ratio: Estimate, slope: Estimate, noun: str) -> str:
    """Return a clause on the O/E `ratio` and the calibration `slope` of a model whose output is a `noun`."""
    if isnan(ratio.value):
        return "calibration can't be assessed"
    factor = 1 / ratio.value
    if ratio.high < 1:
        level = f"the model overestimates the {noun} " + (
            f"{factor:.1f}-fold" if factor >= 2 else f"by {factor - 1:.0%}"
        )
    elif ratio.low > 1:
        level = f"the model underestimates the {noun} by {1 - factor:.0%}"
    else:
        level = f"the O/E ratio is {format_estimate(ratio, '.2f', '95% CI')}"
    spread = "too extreme" if slope.high < 1 else "too moderate" if slope.low > 1 else ""
    return level + (f", and the {noun}s are {spread} (slope {slope.value:.2f})" if spread else "")


def summarize_calibration(estimates: Mapping[str, Estimate], noun: str) -> str:
    """Return one sentence on the calibration in `estimates`."""
    calibration_text = describe_calibration(estimates["observed_to_expected"], estimates["calibration_slope"], noun)
    return (
        f"The mean {noun} is {estimates['mean_risk'].value:.1%} and the observed rate "
        f"{estimates['observed_risk'].value:.1%}: {calibration_text}."
    )


def summarize_threshold(estimates: Mapping[str, Estimate], threshold: float) -> str:
    """Return one sentence on the classification at `threshold`, whose metrics are in `estimates`."""
    positive, sensitivity, precision = (estimates[key].value for key in ("flagged", "sensitivity", "precision"))
    opening = f"At a threshold of {format_threshold(threshold)},"
    if positive == 0:
        return f"{opening} no participant is classified positive, so the sensitivity is 0."
    return (
        f"{opening} {format_percent(positive)} of participants are classified positive, with a sensitivity of "
        f"{sensitivity:.1%} and a positive predictive value of {precision:.1%}."
    )


def describe_confusion_matrix(report: RunReport) -> str:
    """Return the caption of the confusion matrix of `report`."""
    text = f"Held-out rows, at a threshold of {format_threshold(report.threshold)}."
    if report.predictions.repeat.any():
        text += " Counts are the mean of the repeats."
    if report.cohort.is_censored.any():
        text += " Counts are weighted for censoring."
    return text
