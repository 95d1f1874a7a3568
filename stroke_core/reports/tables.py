"""The tables of results, formatted for readers. Pages and the report show the same ones."""

from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from stroke_core.evaluation import metrics
from stroke_core.evaluation.intervals import Estimate
from stroke_core.evaluation.metric_specs import METRICS, get_metric_label
from stroke_core.evaluation.model_comparison import ComparisonOutcome, classify_difference
from stroke_core.evaluation.paired_tests import Difference
from stroke_core.evaluation.predictions import Predictions
from stroke_core.evaluation.ranking import LEAKY_THRESHOLD, compute_summary_metrics
from stroke_core.evaluation.thresholds import estimate_all_metrics, estimate_threshold_metrics
from stroke_core.formatting import (
    MISSING_TEXT,
    format_estimate,
    format_interval,
    format_number,
    format_p_statement,
    format_p_value,
    format_threshold,
)
from stroke_core.reports.blocks import FormattedTable
from stroke_core.reports.run_report import RunReport

_LEADERBOARD_METRICS = ("calibration_slope", "mean_risk", "brier", "sensitivity", "specificity", "accuracy")
_THRESHOLD_TABLE_METRICS = ("flagged", "sensitivity", "specificity", "precision", "npv", "net_benefit")
_BEST_PIPELINE_LABELS = {
    ComparisonOutcome.BETTER: "Better",
    ComparisonOutcome.TIED: "Tied",
    ComparisonOutcome.INCONCLUSIVE: "No significant difference",
    ComparisonOutcome.WORSE: "Worse",
}


def build_leaderboard_table(report: RunReport) -> FormattedTable:
    """Return each finished pipeline of `report`, best first, with its test against the best."""
    names = {key: get_metric_label(key, report.noun, report.threshold) for key in _LEADERBOARD_METRICS}
    names |= {"calibration_slope": "Slope", "brier": "Brier", "specificity": "Specificity", "accuracy": "Accuracy"}
    rows = []
    for result, predictions in report.ranked:
        values = compute_summary_metrics(predictions, report.threshold)
        row = {
            "Pipeline": result.label,
            "AUC": values["auc"],
            "95% CI": format_interval(metrics.estimate_auc(predictions), ".3f"),
            "Against the best": _describe_against_best(report.comparison.pipeline_tests.get(result.id)),
        }
        rows.append(row | {name: values[key] for key, name in names.items()})
    formats = {"AUC": ".3f"} | {name: METRICS[key].format for key, name in names.items()}
    return FormattedTable(pd.DataFrame(rows), formats)


def _describe_against_best(difference: Difference | None) -> str:
    if difference is None:
        return "★ Best"
    outcome = classify_difference(difference)
    if outcome is ComparisonOutcome.TIED:
        return "≈ Tied"
    return f"{'Worse' if outcome is ComparisonOutcome.BETTER else 'Lower'}, {format_p_statement(difference.p_value)}"


def build_comparators_table(report: RunReport) -> pd.DataFrame:
    """Return each comparator of `report`, with the best pipeline's test against it."""
    tests, rows = {test.id: test for test in report.comparison.comparator_tests}, []
    for result, predictions in report.comparators:
        row = {"Comparator": result.label, "Participants": f"{report.cohort.count_subjects(predictions.row):,}"}
        if test := tests.get(result.id):
            row |= {
                "AUC (95% CI)": format_estimate(test.comparator_auc, ".3f"),
                "Best pipeline's AUC": format_number(test.best_auc, ".3f"),
                "Difference (95% CI)": format_estimate(test.difference, "+.3f"),
                "p": format_p_value(test.difference.p_value),
                "Best pipeline": _BEST_PIPELINE_LABELS[classify_difference(test.difference)],
            }
        else:
            row |= {
                "AUC (95% CI)": format_estimate(metrics.estimate_auc(predictions), ".3f"),
                "Best pipeline's AUC": format_number(report.comparison.best_auc.value, ".3f"),
                "Difference (95% CI)": MISSING_TEXT,
                "p": MISSING_TEXT,
                "Best pipeline": "The same model",
            }
        rows.append(row)
    return pd.DataFrame(rows)


def build_metrics_table(estimates: Mapping[str, Estimate], keys: Iterable[str], noun: str) -> pd.DataFrame:
    """Return the `estimates` of the metrics `keys`, with their definitions."""
    return pd.DataFrame(
        {
            "Metric": get_metric_label(key, noun),
            "Value": format_number(estimates[key].value, METRICS[key].format),
            "95% CI": format_interval(estimates[key], METRICS[key].format),
            "Interpretation": METRICS[key].meaning.format(noun=noun),
        }
        for key in keys
    )


def build_thresholds_table(predictions: Predictions, thresholds: Sequence[float]) -> pd.DataFrame:
    """Return the classification metrics of `predictions`, with a row for each of `thresholds`."""
    rows = []
    for threshold in sorted(set(thresholds)):
        estimates = estimate_threshold_metrics(predictions, threshold)
        rows.append(
            {"Threshold": format_threshold(threshold)}
            | {
                METRICS[key].label: format_estimate(estimates[key], METRICS[key].format).replace("% to", " to")
                for key in _THRESHOLD_TABLE_METRICS
            }
        )
    return pd.DataFrame(rows)


def estimate_pooled_metrics(report: RunReport) -> list[dict[str, Estimate]]:
    """Return every metric of each pipeline of `report`, best first."""
    return [estimate_all_metrics(predictions, report.threshold) for _, predictions in report.ranked]


def build_audit_comparison(audit: pd.DataFrame, threshold: float) -> FormattedTable:
    """Return the honest and leaky metrics side by side. `audit` is from `build_audit_table` at `threshold`."""
    columns, formats = {"Pipeline": audit["label"]}, {}
    for key in ("auc", "accuracy", "sensitivity"):
        for arm, prefix, arm_threshold in (("Honest", "", threshold), ("Leaky", "leaky_", LEAKY_THRESHOLD)):
            name = f"{arm} AUC" if key == "auc" else f"{arm} {key} at {format_threshold(arm_threshold)}"
            columns[name], formats[name] = audit[prefix + key], METRICS[key].format
    return FormattedTable(pd.DataFrame(columns), formats)


def format_case_mix(case_mix: pd.DataFrame, first_label: str, second_label: str) -> pd.DataFrame:
    """Format `case_mix`, from `compare_case_mix`, with the two populations under `first_label` and `second_label`."""

    def format_summary(row: dict, side: str) -> str:
        return f"{row[side]:.1%}" if row["is_share"] else f"{row[side]:.4g} ({row[f'{side}_sd']:.3g})"

    return pd.DataFrame(
        {
            "Variable": row["label"],
            first_label: format_summary(row, "development"),
            second_label: format_summary(row, "validation"),
            "Standardised difference": format_number(row["difference"], "+.2f"),
        }
        for row in case_mix.to_dict("records")
    )


def build_failures_table(report: RunReport) -> pd.DataFrame:
    """Return each failed pipeline of `report` with its reason."""
    return pd.DataFrame({"Pipeline": result.label, "Reason": result.failure} for result in report.failed)
