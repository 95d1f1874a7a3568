"""Metrics within each held-out set, for the mean ± SD that papers report."""

import numpy as np
import pandas as pd

from stroke_core.evaluation.metrics import compute_auc_by_split, compute_log_losses
from stroke_core.evaluation.predictions import Predictions, memoize
from stroke_core.evaluation.thresholds import compute_rates, sum_confusion_weights


def compute_split_metrics(predictions: Predictions, threshold: float) -> pd.DataFrame:
    """Return one row for each split of `predictions`, at `threshold`. An undefined metric is NaN."""
    at_threshold = compute_rates(sum_confusion_weights(predictions, threshold, predictions.split), threshold)
    return pd.DataFrame(_compute_risk_metrics(predictions) | at_threshold)


@memoize
def _compute_risk_metrics(predictions: Predictions) -> dict[str, np.ndarray]:
    def average_by_split(values: np.ndarray) -> np.ndarray:
        return np.bincount(predictions.split, predictions.weight * values) / totals

    totals = np.bincount(predictions.split, predictions.weight)
    totals[totals == 0] = np.nan
    error, aucs = np.abs(predictions.risk - predictions.y), compute_auc_by_split(predictions)
    rate = average_by_split(predictions.y)
    variance = np.where((rate > 0) & (rate < 1), rate * (1 - rate), np.nan)
    return {
        "auc": np.array([aucs.get(split, np.nan) for split in range(len(totals))]),
        "mean_risk": average_by_split(predictions.risk),
        "brier": average_by_split(error**2),
        "log_loss": average_by_split(compute_log_losses(predictions)),
        "mae": average_by_split(error),
        "rmse": np.sqrt(average_by_split(error**2)),
        "rae": average_by_split(error) / (2 * variance),
        "rrse": np.sqrt(average_by_split(error**2) / variance),
    }
