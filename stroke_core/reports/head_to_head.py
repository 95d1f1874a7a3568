"""A paired comparison of two models on one cohort's participants."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from stroke_core.cohort.cohort import Cohort
from stroke_core.errors import InputError, check_choice
from stroke_core.evaluation.metric_specs import METRICS, get_metric_label
from stroke_core.evaluation.metrics import compute_auc
from stroke_core.evaluation.paired_tests import (
    Difference,
    compare_aucs,
    compare_brier_scores,
    compare_net_benefits,
    has_same_entries,
    intersect_entries,
    is_same_model,
)
from stroke_core.evaluation.predictions import Predictions
from stroke_core.evaluation.thresholds import estimate_all_metrics
from stroke_core.formatting import format_estimate
from stroke_core.plots import theme
from stroke_core.reports import captions, figures
from stroke_core.reports.blocks import Block, Chart, ChartPair, Paragraph, Table
from stroke_core.reports.comparison_text import PAIRED_TEST_NAME, describe_difference
from stroke_core.reports.design_text import describe_validation
from stroke_core.reports.figures import ModelSeries
from stroke_core.reports.run_report import RunReport, ScoredResult


@dataclass(frozen=True, eq=False)
class ModelPair:
    """Two models' held-out predictions, on the participants to whom both apply."""

    first_label: str
    first: Predictions
    second_label: str
    second: Predictions
    note: str = ""  # on the splits and the participants
    optimism: float = 0.0  # what the higher AUC gained by being selected as the best of its run
    subject: str = ""  # completes the titles of its charts; by default "against" the second label

    @property
    def title(self) -> str:
        return self.subject or f"against {self.second_label}"

    @cached_property
    def is_same_model(self) -> bool:
        return is_same_model(self.first, self.second)

    @cached_property
    def auc_difference(self) -> Difference:
        return compare_aucs(self.first, self.second, self.optimism)

    @property
    def summary(self) -> str:
        if self.is_same_model:
            return (
                f"{self.first_label} and {self.second_label} rank every held-out set identically: they are the same "
                "model, apart from any calibration, so their AUCs are not tested."
            )
        return describe_difference(self.first_label, self.second_label, self.auc_difference)


def list_models(report: RunReport) -> dict[str, ScoredResult]:
    """Return the finished pipelines of `report`, best first, and then its comparators, by id."""
    return {result.id: (result, predictions) for result, predictions in report.ranked + report.comparators}


def pair_models(report: RunReport, first_id: str, other_report: RunReport, second_id: str) -> ModelPair:
    """Pair the model `first_id` of `report` with `second_id` of `other_report`, which may be the same run."""
    is_same_run = other_report.run.id == report.run.id
    check_choice("pipelines", first_id, list_models(report))
    check_choice("pipelines", second_id, list_models(other_report))
    if is_same_run and first_id == second_id:
        raise InputError(f"A comparison needs two different models; got '{first_id}' twice.", parameter="pipelines")
    if not has_same_participants(report.cohort, other_report.cohort):
        raise InputError(
            f"A paired test needs the same participants and outcome, but the run '{report.run.name}' used "
            f"{report.cohort.name} and '{other_report.run.name}' used {other_report.cohort.name}, which differ."
        )
    (first_result, first), (second_result, second) = list_models(report)[first_id], list_models(other_report)[second_id]
    second_label = second_result.label if is_same_run else f"{second_result.label} of {other_report.run.name}"
    if not is_same_run:  # duplicate groups depend on the predictors, which may differ
        second = replace(second, group=report.cohort.groups[second.row])
    if has_same_entries(report.predictions, other_report.predictions):
        first, second = intersect_entries(first, second)
        note = "Both were evaluated on the same splits."
        if len(first.y) < len(report.predictions.y):
            note += (
                f" Only the {report.cohort.count_subjects(first.row):,} participants to whom both apply are included."
            )
    else:
        if not (first_result.pipeline and second_result.pipeline):
            shared_rows = np.intersect1d(first.row, second.row)
            first, second = (each.take(np.isin(each.row, shared_rows)) for each in (first, second))
        study = other_report.run.study
        note = f"The other run has different splits ({describe_validation(study.validation)}, seed {study.seed})."
    is_first_higher = compute_auc(first) >= compute_auc(second)
    optimism = _get_optimism(report, first_id) if is_first_higher else _get_optimism(other_report, second_id)
    return ModelPair(first_result.label, first, second_label, second, note, optimism)


def _get_optimism(report: RunReport, model_id: str) -> float:
    best_result, best = report.ranked[0]
    return compute_auc(best) - report.comparison.corrected_auc if model_id == best_result.id else 0.0


def has_same_participants(first: Cohort, second: Cohort) -> bool:
    """Return whether `first` and `second` have the same rows and outcomes, whatever their predictors."""
    fields = [(first.y, second.y), (first.is_censored, second.is_censored)]
    if first.subject_id_hashes is not None and second.subject_id_hashes is not None:
        fields.append((first.subject_id_hashes, second.subject_id_hashes))
    return all(np.array_equal(*pair) for pair in fields)


def build_pair_section(pair: ModelPair, threshold: float, noun: str, *, for_print: bool = False) -> list[Block]:
    """Return the test of `pair`, its overlaid curves and its metrics. `for_print` keeps only the main metrics."""
    method = f"{pair.note} AUCs are compared by {PAIRED_TEST_NAME}"
    method += ", and for selecting the best pipeline." if pair.optimism else "."
    return [
        Paragraph(pair.summary, is_headline=True),
        Paragraph(f"{method} The p value is for one prespecified comparison."),
        build_overlaid_charts(pair, threshold),
        build_pair_table(pair, threshold, noun, with_all_metrics=not for_print),
    ]


def build_overlaid_charts(pair: ModelPair, threshold: float) -> ChartPair:
    """Return the ROC and decision curves of both models in `pair`."""
    series = [ModelSeries(pair.first_label, pair.first), ModelSeries(pair.second_label, pair.second, theme.VERMILION)]
    return ChartPair(
        Chart(f"ROC curves {pair.title}", figures.plot_roc(series, threshold), captions.ROC),
        Chart(
            f"Decision curves {pair.title}",
            figures.plot_net_benefit(series, threshold),
            captions.DECISION,
        ),
    )


def compute_differences(pair: ModelPair, threshold: float) -> dict[str, Difference]:
    """Return the first model of `pair` minus the second in AUC, Brier score and net benefit at `threshold`."""
    return ({} if pair.is_same_model else {"auc": pair.auc_difference}) | {
        "brier": compare_brier_scores(pair.first, pair.second),
        "net_benefit": compare_net_benefits(pair.first, pair.second, threshold),
    }


def build_pair_table(pair: ModelPair, threshold: float, noun: str, with_all_metrics: bool = False) -> Table:
    """Return the metrics of both models in `pair`, with the differences of the main ones."""
    main_keys = ("auc", "brier", "net_benefit", "calibration_slope", "observed_to_expected")
    keys = dict.fromkeys((*main_keys, *METRICS) if with_all_metrics else main_keys)
    table = pd.DataFrame({"Metric": [get_metric_label(key, noun, threshold) for key in keys]})
    for name, predictions in ((f"A: {pair.first_label}", pair.first), (f"B: {pair.second_label}", pair.second)):
        estimates = estimate_all_metrics(predictions, threshold)
        table[name] = [format_estimate(estimates[key], METRICS[key].format) for key in keys]
    differences = compute_differences(pair, threshold)
    table["A − B"] = [
        format_estimate(differences[key], "+" + METRICS[key].format) if key in differences else "" for key in keys
    ]
    return Table(f"Metrics {pair.title}", table, "Brackets hold 95% CIs.")
