"""The label, number format and definition of each metric."""

from typing import NamedTuple

from stroke_core.formatting import format_number, format_threshold


class MetricSpec(NamedTuple):
    """In `label` and `meaning`, "{noun}" stands for the name of the model's output: risk or score."""

    label: str
    format: str
    meaning: str
    lower_is_better: bool = False


RISK_METRICS = {
    "auc": MetricSpec("AUC", ".3f", "How often a participant with the event ranks above one without; 0.5 is chance"),
    "calibration_slope": MetricSpec("Calibration slope", ".2f", "1 is ideal; below 1, {noun}s are too extreme"),
    "calibration_intercept": MetricSpec("Calibration intercept", ".2f", "0 is ideal; below 0, {noun}s are too high"),
    "mean_risk": MetricSpec("Mean {noun}", ".1%", "Should match the observed rate"),
    "observed_risk": MetricSpec("Observed rate", ".1%", "The proportion with the event"),
    "observed_to_expected": MetricSpec("O/E ratio", ".2f", "Observed ÷ expected events; below 1, {noun}s are too high"),
    "brier": MetricSpec("Brier score", ".4f", "Mean squared error of the {noun}", True),
    "scaled_brier": MetricSpec("Scaled Brier score", ".1%", "Improvement on predicting the observed rate for everyone"),
    "log_loss": MetricSpec("Log loss", ".4f", "Mean negative log-likelihood", True),
    "average_precision": MetricSpec("Average precision", ".3f", "Area under the precision–recall curve"),
    "mae": MetricSpec("MAE", ".4f", "Mean absolute error of the {noun}", True),
    "rmse": MetricSpec("RMSE", ".4f", "Square root of the Brier score", True),
    "rae": MetricSpec("Relative absolute error", ".1%", "MAE over that of predicting the observed rate", True),
    "rrse": MetricSpec("Root relative squared error", ".1%", "RMSE over that of predicting the observed rate", True),
}
THRESHOLD_METRICS = {
    "sensitivity": MetricSpec("Sensitivity", ".1%", "Of those with the event, the proportion positive (recall)"),
    "specificity": MetricSpec("Specificity", ".1%", "Of those without the event, the proportion negative"),
    "precision": MetricSpec("Precision", ".1%", "Positive predictive value: of positives, those with the event"),
    "npv": MetricSpec("NPV", ".1%", "Negative predictive value: of negatives, those without the event"),
    "flagged": MetricSpec("Classified positive", ".1%", "The proportion at or above the threshold"),
    "net_benefit": MetricSpec("Net benefit", ".4f", "True positives less weighted false positives, per participant"),
    "accuracy": MetricSpec("Accuracy", ".1%", "The proportion classified correctly; misleading for a rare event"),
    "balanced_accuracy": MetricSpec("Balanced accuracy", ".1%", "Mean of sensitivity and specificity"),
    "f1": MetricSpec("F1", ".3f", "Harmonic mean of sensitivity and precision"),
    "mcc": MetricSpec("MCC", ".3f", "Matthews correlation of classification and outcome"),
    "kappa": MetricSpec("Kappa", ".3f", "Cohen's agreement beyond chance"),
    "jaccard": MetricSpec("Jaccard", ".3f", "True positives, over all who are positive or have the event"),
    "hamming": MetricSpec("Hamming loss", ".3f", "The proportion misclassified", True),
}
METRICS = RISK_METRICS | THRESHOLD_METRICS


def get_metric_label(key: str, noun: str, threshold: float | None = None) -> str:
    """Return the label of the metric `key`, with `threshold` if one is given and the metric depends on it."""
    label = METRICS[key].label.format(noun=noun)
    return f"{label} at {format_threshold(threshold)}" if threshold is not None and key in THRESHOLD_METRICS else label


def format_metric(key: str, value: float) -> str:
    """Format `value` with the precision that the metric `key` has everywhere."""
    return format_number(value, METRICS[key].format)
