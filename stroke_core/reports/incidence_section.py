"""The performance of a time-to-event model over time, in cross-validation or external validation."""

from collections.abc import Collection

import pandas as pd

from stroke_core.cohort.cohort import Cohort
from stroke_core.evaluation.incidence import IncidencePredictions, tabulate_proportional_hazards
from stroke_core.evaluation.intervals import Estimate
from stroke_core.formatting import format_estimate, format_list, format_number, format_p_statement, format_p_value
from stroke_core.plots.incidence import plot_metric_over_time, plot_risk_groups
from stroke_core.reports.blocks import Block, Chart, ChartPair, Paragraph, Table
from stroke_core.reports.run_report import RunReport
from stroke_core.survival.covariates import MAX_COVARIATES

_SIGNIFICANCE_LEVEL = 0.05
_METRIC_COLUMNS = {
    "auc": ("AUC", ".3f"),
    "brier": ("Brier score", ".4f"),
    "ipa": ("IPA", ".1%"),
    "calibration_slope": ("Calibration slope", ".2f"),
    "observed_expected": ("O/E ratio", ".2f"),
    "observed_risk": ("Observed risk", ".1%"),
    "mean_risk": ("Mean predicted risk", ".1%"),
}
_METRICS_CAPTION = (
    "Brackets hold 95% CIs. Participants who died first are controls, and censoring is handled by weights. The index "
    "of prediction accuracy (IPA) is the fraction of the Brier score of a constant risk that the model removes. The "
    "C-index is truncated at each time and is not weighted."
)
_HAZARDS_CAPTION = (
    "Score test of Schoenfeld residuals against the rank of time, in a linear cause-specific Cox model of all rows "
    f"with mean imputation and at most the {MAX_COVARIATES} strongest predictors. A small p value means that the "
    "hazard ratio changes over time; the calibration above shows whether that matters."
)


def build_incidence_section(cohort: Cohort, incidence: IncidencePredictions, names: Collection[str]) -> list[Block]:
    """Return the metrics of `incidence` in `cohort`, and a test of proportional hazards for the predictors `names`."""
    metrics, horizon = incidence.metrics, cohort.outcome.horizon_years or incidence.times[-1]
    grouping_time = incidence.times[abs(incidence.times - horizon).argmin()]
    groups_caption = (
        f"Quartiles of predicted risk at {grouping_time:g} years, lowest first. Lines are the mean prediction; markers "
        "are Aalen–Johansen estimates with 95% CIs."
    )
    return [
        Paragraph(summarize_incidence(metrics), is_headline=True),
        ChartPair(
            Chart(
                "Discrimination over time", plot_metric_over_time(metrics, "auc", "AUC (95% CI)", 0.5), "0.5 is chance."
            ),
            Chart(
                "Observed and predicted incidence",
                plot_risk_groups(incidence.compare_risk_groups(horizon)),
                groups_caption,
            ),
        ),
        Table("Performance over time", _build_metrics_table(metrics), _METRICS_CAPTION),
        *_build_hazards_blocks(cohort, frozenset(names)),
    ]


def build_pipeline_incidence_section(report: RunReport) -> list[Block]:
    """Return the section for the pipeline in focus in `report`, which must be a time-to-event model."""
    assert report.result.incidence is not None
    names = {name for split in report.result.splits for name in split.kept}
    return build_incidence_section(report.cohort, report.result.incidence, names)


def summarize_incidence(metrics: pd.DataFrame) -> str:
    """Return the AUC at the first and last time in `metrics`, and the times at which the mean risk is off."""
    ends = metrics.iloc[sorted({0, len(metrics) - 1})]
    aucs = format_list(f"{format_number(row.auc, '.2f')} at {_format_years([row.years])}" for row in ends.itertuples())
    findings = [
        f"{direction} at {_format_years(years.tolist())}"
        for direction, years in (
            ("overestimated", metrics["years"][metrics["observed_expected_high"] < 1]),
            ("underestimated", metrics["years"][metrics["observed_expected_low"] > 1]),
        )
        if len(years)
    ]
    calibration = f"the risk is {format_list(findings)}" if findings else "no O/E ratio differs significantly from 1"
    return f"The AUC is {aucs}; {calibration}."


def _format_years(years: list[float]) -> str:
    return f"{format_list(f'{each:g}' for each in years)} year{'' if years == [1] else 's'}"


def _build_metrics_table(metrics: pd.DataFrame) -> pd.DataFrame:
    columns = {"Metric": ["Events so far", *(label for label, _ in _METRIC_COLUMNS.values()), "C-index"]}
    for row in metrics.to_dict("records"):
        estimates = [
            format_estimate(Estimate(row[key], row[f"{key}_low"], row[f"{key}_high"]), spec)
            for key, (_, spec) in _METRIC_COLUMNS.items()
        ]
        values = [f"{row['event_count']:,}", *estimates, format_number(row["c_index"], ".3f")]
        columns[_format_years([row["years"]])] = values
    return pd.DataFrame(columns)


def _build_hazards_blocks(cohort: Cohort, names: frozenset[str]) -> list[Block]:
    tests = tabulate_proportional_hazards(cohort, names)
    if tests.empty:
        return []
    by_predictor, global_p_value = tests.iloc[:-1].sort_values("p_value"), tests["p_value"].iloc[-1]
    if global_p_value < _SIGNIFICANCE_LEVEL:
        finding = f"Hazards are not proportional, most clearly for {by_predictor['label'].iloc[0]}"
    else:
        finding = "There is no significant departure from proportional hazards"
    ordered = pd.concat([tests.iloc[-1:], by_predictor])
    table = pd.DataFrame(
        {
            "Predictor": ordered["label"],
            "χ²": ordered["chi_squared"].map("{:.2f}".format),
            "Degrees of freedom": ordered["degrees_of_freedom"].astype(str),
            "p": ordered["p_value"].map(format_p_value),
        }
    )
    caption = f"{finding} (global {format_p_statement(global_p_value)}). {_HAZARDS_CAPTION}"
    return [Table("Proportional hazards", table, caption)]
