"""The ranking of pipelines, and a run's summary tables. They are cheap enough to poll during training."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np
import pandas as pd

from stroke_core.errors import InputError
from stroke_core.evaluation import metrics
from stroke_core.evaluation.predictions import Predictions
from stroke_core.evaluation.thresholds import compute_confusion_matrices, compute_rates

LEAKY_THRESHOLD = 0.5
STEPS = ("selector", "imputer", "resampler", "classifier")
_THRESHOLD_KEYS = ("accuracy", "sensitivity", "specificity")
_METRIC_KEYS = ("auc", "auc_low", "auc_high", "calibration_slope", "mean_risk", "brier", "threshold", *_THRESHOLD_KEYS)


class ModelResult(Protocol):
    """A pipeline or comparator with its held-out predictions, which a failed one lacks."""

    @property
    def id(self) -> str: ...
    @property
    def label(self) -> str: ...
    @property
    def predictions(self) -> Predictions | None: ...


class _PipelineResult(ModelResult, Protocol):
    @property
    def pipeline(self) -> object: ...
    @property
    def leaky(self) -> Predictions | None: ...


class _Cohort(Protocol):
    @property
    def event_rate(self) -> float: ...
    def count_subjects(self, rows: np.ndarray, /) -> int: ...


class ResultSource(Protocol):
    """The part of a run that the tables are built from."""

    def results(self) -> Sequence[_PipelineResult]: ...
    def yardsticks(self) -> Sequence[_PipelineResult]: ...
    def load_cohort(self) -> _Cohort: ...


def rank_results[Result: ModelResult](results: Iterable[Result]) -> list[tuple[Result, Predictions]]:
    """Return the `results` that have predictions, by descending AUC. Equal ones keep their order."""
    return sorted(select_scorable(results), key=lambda pair: -metrics.compute_auc(pair[1]))


def select_scorable[Result: ModelResult](results: Iterable[Result]) -> list[tuple[Result, Predictions]]:
    """Return the `results` whose predictions cover both outcomes, which a published score's may not."""
    return [
        (result, predictions)
        for result in results
        if (predictions := result.predictions) is not None and metrics.has_both_outcomes(predictions)
    ]


def leaderboard(run: ResultSource, threshold: float | None = None) -> pd.DataFrame:
    """Return one row for each finished pipeline of `run`, best first.

    Accuracy, sensitivity and specificity are at `threshold`, which defaults to the cohort's event rate.
    """
    threshold = resolve_threshold(run, threshold)
    rows = [
        _identify(result) | compute_summary_metrics(predictions, threshold)
        for result, predictions in rank_results(run.results())
    ]
    return pd.DataFrame(rows, columns=["id", "label", *STEPS, *_METRIC_KEYS])


def build_comparator_table(run: ResultSource, threshold: float | None = None) -> pd.DataFrame:
    """Return the leaderboard's metrics for each comparator of `run`, with the count of `people` that it applies to."""
    cohort, threshold = run.load_cohort(), resolve_threshold(run, threshold)
    rows = [
        {"id": result.id, "label": result.label, "people": cohort.count_subjects(predictions.row)}
        | compute_summary_metrics(predictions, threshold)
        for result, predictions in select_scorable(run.yardsticks())
    ]
    return pd.DataFrame(rows, columns=["id", "label", "people", *_METRIC_KEYS])


def build_audit_table(run: ResultSource, threshold: float | None = None) -> pd.DataFrame:
    """Return each audited pipeline's metrics at `threshold`, then its `leaky_` ones: uncalibrated, at 0.5."""
    keys = ("auc", "auc_low", "auc_high", "mean_risk", "threshold", *_THRESHOLD_KEYS)
    threshold = resolve_threshold(run, threshold)
    rows = [
        _identify(result)
        | compute_summary_metrics(predictions, threshold, with_slope=False)
        | {
            f"leaky_{key}": value
            for key, value in compute_summary_metrics(result.leaky, LEAKY_THRESHOLD, with_slope=False).items()
        }
        for result, predictions in rank_results(run.results())
        if result.leaky is not None
    ]
    return pd.DataFrame(rows, columns=["id", "label", *STEPS, *keys, *(f"leaky_{key}" for key in keys)])


def resolve_threshold(run: ResultSource, threshold: float | None) -> float:
    """Return `threshold` after checking it, or the event rate of the cohort of `run` if it is None."""
    return run.load_cohort().event_rate if threshold is None else check_threshold(threshold)


def check_threshold(threshold: float, parameter: str = "threshold") -> float:
    """Return `threshold`, or raise an InputError that names `parameter` if it is not in [0, 1)."""
    if not 0 <= threshold < 1:
        raise InputError(
            f"A threshold must be a fraction from 0 to under 1, such as 0.05 for 5%; got {threshold:g}.",
            parameter=parameter,
        )
    return threshold


def compute_summary_metrics(predictions: Predictions, threshold: float, with_slope: bool = True) -> dict[str, float]:
    """Return the leaderboard's metrics of `predictions` at `threshold`. The slope is NaN unless `with_slope`."""
    auc = metrics.estimate_auc(predictions)
    rates = compute_rates(compute_confusion_matrices(predictions, np.array([threshold])), threshold)
    return {
        "auc": auc.value,
        "auc_low": auc.low,
        "auc_high": auc.high,
        "calibration_slope": metrics.estimate_calibration_slope(predictions).value if with_slope else np.nan,
        "mean_risk": metrics.estimate_mean_risk(predictions).value,
        "brier": metrics.estimate_brier_score(predictions).value,
        "threshold": threshold,
    } | {key: float(rates[key][0]) for key in _THRESHOLD_KEYS}


def _identify(result: _PipelineResult) -> dict[str, str]:
    return {"id": result.id, "label": result.label} | {step: getattr(result.pipeline, step) for step in STEPS}
