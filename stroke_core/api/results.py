"""A run's results as sentences, data frames and figures."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from stroke_core.api.run import Run
from stroke_core.cohort.outcome_text import NET_RISK_CAVEAT
from stroke_core.errors import InputError, check_choice, check_type
from stroke_core.evaluation import ranking
from stroke_core.reports.comparison_text import describe_comparison
from stroke_core.reports.run_report import RunReport, build_run_report

if TYPE_CHECKING:
    import plotly.graph_objects as go

    from stroke_core.reports.figures import ModelSeries

_SITE_METRIC_NAMES = {
    "auc": "auc",
    "calibration_slope": "calibration_slope",
    "observed_to_expected": "observed_expected",
}


def open_run_report(run: Run, pipeline_id: str | None = None, threshold: float | None = None) -> RunReport:
    """Return the results of `run` with one pipeline in focus, after checking the arguments."""
    check_type("run", run, Run, "a Run, from run_study or Workspace.run")
    check_type("threshold", threshold, float | int | None, "a number")
    return build_run_report(run, pipeline_id, threshold)


def leaderboard(run: Run, threshold: float | None = None) -> pd.DataFrame:
    """Return one row for each finished pipeline of `run`, best first.

    `threshold`, from 0 to 1, is for sensitivity and the like; by default it is the cohort's event rate.
    """
    check_type("run", run, Run, "a Run, from run_study or Workspace.run")
    if threshold is not None:
        open_run_report(run, threshold=threshold)
    return ranking.leaderboard(run, threshold)


def summarize_run(run: Run) -> str:
    """Return one sentence on the best pipeline of `run`, and how it compares with the comparators."""
    return describe_comparison(open_run_report(run).comparison)


def list_notes(run: Run) -> list[str]:
    """Return the departures of `run` from its study, and any limit on interpreting its risks as absolute risks."""
    return [*run.read_record().notes, *([NET_RISK_CAVEAT] if run.load_cohort().outcome.is_net_risk else [])]


def get_metrics(run: Run, pipeline_id: str | None = None, threshold: float | None = None) -> pd.DataFrame:
    """Return every metric of one pipeline, indexed by key, with its `value` and 95% CI (`low`, `high`).

    Args:
        run: A run with a finished pipeline.
        pipeline_id: By default the best pipeline.
        threshold: For sensitivity and the like, from 0 to 1; by default the cohort's event rate.
    """
    return build_metrics_frame(open_run_report(run, pipeline_id, threshold).metrics)


def get_metrics_over_time(run: Run) -> pd.DataFrame:
    """Return one row for each time-to-event pipeline of `run` and each evaluated time, with 95% CIs.

    The table is empty if the run has only classifiers.
    """
    check_type("run", run, Run, "a Run, from run_study or Workspace.run")
    tables = {result.id: result.incidence.metrics for result in run.results() if result.incidence}
    if not tables:
        return pd.DataFrame(columns=["id", "years"])
    return pd.concat(tables, names=["id", None]).reset_index("id").reset_index(drop=True)


def build_metrics_frame(metrics: dict) -> pd.DataFrame:
    """Return the estimates in `metrics` as one row each."""
    return pd.DataFrame(list(metrics.values()), index=pd.Index(list(metrics), name="metric"))


def get_site_metrics(run: Run, pipeline_id: str | None = None) -> tuple[pd.DataFrame, dict[str, float]]:
    """Return the performance of `pipeline_id` (by default the best) in a run that was validated by site.

    Returns:
        One row for each held-out site, and the meta-analysis of those rows. Each of `auc`, `calibration_slope` and
        `observed_expected` has a `_low` and `_high` bound; when pooled, also `_prediction_low` and `_prediction_high`.
    """
    from stroke_core.reports.generalizability import evaluate_held_out_sites

    report = open_run_report(run, pipeline_id)
    check_choice("validation.scheme", run.study.validation.scheme, ["by_site"])
    performance = evaluate_held_out_sites(report, report.predictions)

    def flatten(estimates: Mapping[str, Any]) -> dict[str, float]:
        return {
            name + ("" if field == "value" else f"_{field}"): value
            for key, name in _SITE_METRIC_NAMES.items()
            for field, value in estimates[key]._asdict().items()
        }

    estimates = pd.DataFrame(map(flatten, performance.table.to_dict("records")))
    return performance.table[["site", "subject_count", "event_count"]].join(estimates), flatten(performance.pooled)


def get_added_value(run: Run, pipeline_id: str | None = None, threshold: float | None = None) -> pd.DataFrame:
    """Return what the study's `added` predictors change in `pipeline_id`, by default the best pipeline.

    Returns:
        The `difference` (with minus without) and its 95% CI for `auc`, `brier` and `net_benefit` at `threshold`.
        The `p_value`, the same in each row, is that of the regression test.
    """
    from stroke_core.reports.added_value import find_added_value

    if not (added_value := find_added_value(open_run_report(run, pipeline_id, threshold))):
        problem = "has no finished pipeline without them" if run.study.added else "names none"
        raise InputError(f"Added value needs added predictors, and this run {problem}.", parameter="added")
    table = build_metrics_frame(added_value.differences).rename(columns={"value": "difference"})
    return table.assign(p_value=added_value.test.p_value)


def get_predictions(run: Run) -> pd.DataFrame:
    """Return the out-of-fold predictions of `run`, with a column for each pipeline and comparator."""
    from stroke_core.reports.downloads import build_predictions_table

    return build_predictions_table(open_run_report(run))


def plot_performance(
    run: Run, kind: str = "roc", pipeline_id: str | None = None, threshold: float | None = None
) -> go.Figure:
    """Plot one pipeline's out-of-fold performance.

    Args:
        run: A run with a finished pipeline.
        kind: "roc", "calibration", "net_benefit", "precision_recall", "distribution", "thresholds" or "ranking".
        pipeline_id: By default the best pipeline.
        threshold: The risk to mark, from 0 to 1; by default the cohort's event rate.
    """
    from stroke_core.reports import figures

    report = open_run_report(run, pipeline_id, threshold)
    series = figures.build_model_series(
        report, [] if kind == "calibration" else figures.get_complete_comparators(report)
    )
    plotters = build_plotters(series, report.threshold, report.noun) | {"ranking": lambda: figures.plot_ranking(report)}
    check_choice("kind", kind, plotters)
    return plotters[kind]()


def build_plotters(series: Sequence[ModelSeries], threshold: float, noun: str) -> dict[str, Callable[[], go.Figure]]:
    """Return a function for each kind of performance figure. The first of `series` is in focus."""
    from stroke_core.reports import figures

    return {
        "roc": lambda: figures.plot_roc(series, threshold),
        "calibration": lambda: figures.plot_calibration(series, noun),
        "net_benefit": lambda: figures.plot_net_benefit(series, threshold),
        "precision_recall": lambda: figures.plot_precision_recall(series),
        "distribution": lambda: figures.plot_risk_distribution(series[0].predictions, threshold, noun),
        "thresholds": lambda: figures.plot_threshold_trade_off(series[0].predictions, threshold),
    }
