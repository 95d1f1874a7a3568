"""The tables that papers on stroke prediction report: comparisons of methods, and what each step fitted."""

import itertools
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from stroke_core.evaluation.metric_specs import METRICS, get_metric_label
from stroke_core.evaluation.predictions import build_test_set_predictions
from stroke_core.evaluation.split_metrics import compute_split_metrics
from stroke_core.formatting import format_estimate, format_list, format_number
from stroke_core.methods.registry import get_method
from stroke_core.reports.blocks import FormattedTable
from stroke_core.reports.run_report import RunReport
from stroke_core.reports.tables import estimate_pooled_metrics
from stroke_core.training.model import RiskModel
from stroke_core.training.results import PipelineResult, SplitDetails

FAMILIES = {"selector": "selectors", "imputer": "imputers", "resampler": "resamplers", "classifier": "classifiers"}
MAX_APPARENT_ROWS = 20_000
_LEADING_METRICS = ("auc", "accuracy", "sensitivity", "specificity", "precision", "f1")
PAPER_METRICS = (*_LEADING_METRICS, *(key for key in METRICS if key not in (*_LEADING_METRICS, "observed_risk")))


def get_step_label(result: PipelineResult, step: str) -> str:
    """Return the label of the method that the pipeline `result` uses for `step`."""
    return get_method(FAMILIES[step], getattr(result.pipeline, step)).label


def get_varied_steps(report: RunReport) -> list[str]:
    """Return the preprocessing steps for which the study of `report` has several methods."""
    return [step for step in FAMILIES if step != "classifier" and len(getattr(report.run.study, FAMILIES[step])) > 1]


def select_grid_results(report: RunReport, step: str) -> list[PipelineResult]:
    """Return every classifier with every method of `step`; the other steps are those of the pipeline in focus."""
    fixed = [other for other in FAMILIES if other not in (step, "classifier")]
    return [
        result
        for result in report.results
        if all(getattr(result.pipeline, other) == getattr(report.result.pipeline, other) for other in fixed)
    ]


def build_cross_table(report: RunReport, step: str, metric: str) -> pd.DataFrame:
    """Return the mean of `metric` over splits, for each classifier (row) and method of `step`. A failure is NaN."""
    cells: dict[str, dict[str, float]] = {}
    for result in select_grid_results(report, step):
        scored = result.predictions
        value = np.nan if scored is None else compute_split_metrics(scored, report.threshold)[metric].mean()
        cells.setdefault(get_step_label(result, step), {})[get_step_label(result, "classifier")] = value
    return pd.DataFrame(cells)


def describe_grid(report: RunReport, step: str, metric: str) -> str:
    """Return the caption of the cross table of `step` for the metric with the label `metric`."""
    held = [
        f"the {other} is {get_step_label(report.result, other)}" for other in get_varied_steps(report) if other != step
    ]
    return f"{metric}, as the mean over the splits." + (f" Throughout, {format_list(held)}." if held else "")


def build_split_summary(report: RunReport) -> pd.DataFrame:
    """Return every metric of every pipeline of `report`, as mean ± SD over the splits."""
    rows = []
    for result, predictions in report.ranked:
        by_split = compute_split_metrics(predictions, report.threshold)
        means, spreads, row = by_split.mean(), by_split.std(), {"Pipeline": result.label}
        for key in (key for key in PAPER_METRICS if key in by_split):
            spec = METRICS[key].format
            spread = "" if np.isnan(spreads[key]) else f" ± {format_number(spreads[key], spec)}"
            row[get_metric_label(key, report.noun, report.threshold)] = format_number(means[key], spec) + spread
        rows.append(row)
    return pd.DataFrame(rows)


def build_pooled_summary(report: RunReport) -> pd.DataFrame:
    """Return every metric of every pipeline of `report`, pooled over the splits, with its 95% CI."""
    return pd.DataFrame(
        {"Pipeline": result.label}
        | {
            get_metric_label(key, report.noun, report.threshold): format_estimate(estimates[key], METRICS[key].format)
            for key in PAPER_METRICS
        }
        for (result, _), estimates in zip(report.ranked, estimate_pooled_metrics(report), strict=True)
    )


def get_split_details_by_method(report: RunReport, step: str) -> dict[str, Sequence[SplitDetails]]:
    """Return, for each method of `step`, the splits of its pipeline that shares most steps with the one in focus."""

    def count_shared_steps(result: PipelineResult) -> int:
        return sum(getattr(result.pipeline, each) == getattr(report.result.pipeline, each) for each in FAMILIES)

    results_by_method: dict[str, list[PipelineResult]] = {}
    for result in report.results:
        if result.splits and getattr(result.pipeline, step) != "none":
            results_by_method.setdefault(get_step_label(result, step), []).append(result)
    return {label: max(results, key=count_shared_steps).splits for label, results in results_by_method.items()}


def build_variable_ranking(splits: Sequence[SplitDetails], report: RunReport) -> FormattedTable:
    """Return each variable's selection frequency and score over `splits`, the most often selected first."""
    names = [column.name for column in report.cohort.predictors]
    kept = Counter(name for split in splits for name in split.kept)
    table = pd.DataFrame({"Variable": [column.label for column in report.cohort.predictors]}, index=names)
    table["Splits that kept it"] = [kept[name] / len(splits) for name in names]
    formats = {"Splits that kept it": ".0%"}
    if not (scores := pd.DataFrame([split.scores for split in splits])).empty:
        table["Mean score"], table["SD of score"] = scores.mean(), scores.std()
        formats |= {"Mean score": ".4f", "SD of score": ".4f"}
    if not (frequency := pd.DataFrame([split.frequency for split in splits])).empty:
        table["Bootstrap samples that kept it"] = frequency.fillna(0).mean()
        formats["Bootstrap samples that kept it"] = ".0%"
    return FormattedTable(table.sort_values(list(formats)[:2], ascending=False), formats)


def compute_selection_frequencies(report: RunReport) -> pd.DataFrame:
    """Return the fraction of splits in which each selector (column) kept each variable (row)."""
    kept = {
        label: pd.Series(Counter(name for split in splits for name in split.kept)) / len(splits)
        for label, splits in get_split_details_by_method(report, "selector").items()
    }
    frequencies = pd.DataFrame(kept).fillna(0)
    frequencies = frequencies.loc[frequencies.sum(axis=1).sort_values(ascending=False, kind="stable").index]
    return frequencies.rename(index={column.name: column.label for column in report.cohort.predictors})


def compute_selector_agreement(report: RunReport) -> pd.DataFrame:
    """Return the Jaccard index of the variables that each pair of selectors kept, averaged over splits."""
    details = get_split_details_by_method(report, "selector")
    agreement = pd.DataFrame(np.nan, index=list(details), columns=list(details))
    for first, second in itertools.permutations(details, 2):
        pairs = ((set(one.kept), set(other.kept)) for one, other in zip(details[first], details[second], strict=True))
        agreement.loc[first, second] = np.mean([len(one & other) / len(one | other) for one, other in pairs])
    return agreement


def build_class_count_table(report: RunReport) -> FormattedTable:
    """Return the mean count of training rows in each class, before and after each resampler."""
    counts = {"Before resampling": [split.classes_before for split in report.result.splits]} | {
        f"After {label}": [split.classes_after for split in splits]
        for label, splits in get_split_details_by_method(report, "resampler").items()
    }
    rows = [(label, *np.mean(pairs, axis=0)) for label, pairs in counts.items()]
    frame = pd.DataFrame(rows, columns=["Training rows", "No event", "Event"])
    return FormattedTable(frame, {"No event": ",.0f", "Event": ",.0f"})


def build_tuned_settings_table(result: PipelineResult) -> pd.DataFrame:
    """Return the hyperparameters that the tuner selected in each split of `result`."""
    assert result.pipeline is not None
    labels = {setting.name: setting.label for setting in get_method("classifiers", result.pipeline.classifier).settings}
    return pd.DataFrame(
        {"Split": index + 1} | {labels.get(name, name): value for name, value in split.best_params.items()}
        for index, split in enumerate(result.splits)
        if split.best_params
    )


def build_remarks_table(result: PipelineResult) -> pd.DataFrame:
    """Return each diagnostic of the fitted classifier of `result`, with the number of splits that gave it."""
    counts = Counter(remark for split in result.splits for remark in split.remarks)
    return pd.DataFrame(
        {"Remark": text, "Splits": f"{count} of {len(result.splits)}"} for text, count in counts.items()
    )


def build_cost_table(report: RunReport) -> FormattedTable:
    """Return the time and memory of each pipeline's classifier fits."""
    frame = pd.DataFrame(
        {
            "Pipeline": result.label,
            "Total seconds": sum(split.seconds for split in result.splits),
            "Seconds per split": np.mean([split.seconds for split in result.splits]),
            "Peak memory added, MB": max(split.memory_mb for split in result.splits),
        }
        for result, _ in report.ranked
    )
    formats = {"Total seconds": ".2f", "Seconds per split": ".3f", "Peak memory added, MB": ".1f"}
    return FormattedTable(frame.sort_values("Total seconds", ascending=False), formats)


def build_steps_table(result: PipelineResult) -> pd.DataFrame:
    """Return the method of each step of the pipeline `result`, with its source."""
    methods = {step: get_method(family, getattr(result.pipeline, step)) for step, family in FAMILIES.items()}
    return pd.DataFrame(
        {"Step": step.capitalize(), "Method": method.label, "Description": method.summary, "Source": method.source}
        for step, method in methods.items()
        if method.key != "none"
    )


def build_fixed_settings_table(report: RunReport) -> pd.DataFrame:
    """Return each hyperparameter of the pipeline in focus that was not tuned."""
    tuned = {name for split in report.result.splits for name in split.best_params}
    rows = []
    for step, family in FAMILIES.items():
        method = get_method(family, getattr(report.result.pipeline, step))
        values = report.run.study.get_settings(family, method.key)
        rows += [
            {"Method": method.label, "Setting": setting.label, "Value": str(values[setting.name])}
            for setting in method.settings
            if step != "classifier" or setting.name not in tuned
        ]
    return pd.DataFrame(rows)


def build_apparent_performance_table(report: RunReport, model: RiskModel) -> pd.DataFrame:
    """Return the metrics of the final `model` on its own training rows, beside those of `report` on held-out rows."""
    cohort = report.cohort
    rows = np.sort(np.random.default_rng(0).permutation(len(cohort.y))[:MAX_APPARENT_ROWS])
    apparent = build_test_set_predictions(cohort.y[rows], model.risk(cohort.frame.iloc[rows]), cohort.weights[rows])
    metrics = compute_split_metrics(apparent, report.threshold).iloc[0]
    return pd.DataFrame(
        {
            "Metric": get_metric_label(key, report.noun, report.threshold),
            "Training rows (apparent)": format_number(metrics[key], METRICS[key].format),
            "Held-out rows": format_number(report.metrics[key].value, METRICS[key].format),
        }
        for key in PAPER_METRICS
        if key in metrics
    )
