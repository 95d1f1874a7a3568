"""Discrimination and calibration within the subgroups of one variable."""

from math import isnan

import pandas as pd
import plotly.graph_objects as go

from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.schema import Column
from stroke_core.evaluation.metric_specs import METRICS, get_metric_label
from stroke_core.evaluation.metrics import compute_auc
from stroke_core.evaluation.predictions import Predictions
from stroke_core.evaluation.subgroups import (
    MIN_CLASS_COUNT,
    MIN_PRECISE_CLASS_COUNT,
    SUBGROUP_METRICS,
    SampleSize,
    assign_subgroups,
    compute_subgroup_metrics,
)
from stroke_core.formatting import format_count, format_estimate, format_list, format_number
from stroke_core.plots import theme
from stroke_core.plots.performance import plot_intervals
from stroke_core.reports.blocks import Block, Chart, ChartPair, Paragraph, Table

_SIZE_LABELS = {SampleSize.TOO_SMALL: "Too small", SampleSize.IMPRECISE: "Imprecise", SampleSize.ADEQUATE: "Adequate"}
_LEGEND_LABELS = {SampleSize.ADEQUATE: "Adequate sample size", SampleSize.IMPRECISE: "Imprecise: few events"}
_SIZE_NOTE = (
    f"Brackets hold 95% CIs. Estimates are imprecise with fewer than {MIN_PRECISE_CLASS_COUNT} participants with (or "
    f"without) the event, and omitted with fewer than {MIN_CLASS_COUNT}."
)
_AUC_CAPTION = "The vertical line is the whole cohort. AUC is usually lower within a narrow band of a strong predictor."


def build_subgroup_section(
    cohort: Cohort, predictions: Predictions, column: Column, threshold: float, noun: str, *, for_print: bool = False
) -> list[Block]:
    """Return the performance of `predictions` within each subgroup of `column`.

    `for_print` omits the charts, and the groups so small that their rates would disclose individuals.
    """
    members = assign_subgroups(cohort.frame[column.name], column)
    groups = compute_subgroup_metrics(predictions, members, threshold, cohort.subject_ids)
    summary, title = summarize_subgroups(groups, column.label, noun), f"Performance by {column.label}"
    if for_print:
        table = _build_table(groups[groups["subject_count"] >= MIN_CLASS_COUNT], noun, threshold)
        if len(table) <= 5:
            table = table.set_index("Group").T.reset_index(names=column.title, allow_duplicates=True)
        return [Paragraph(summary), Table(title, table, _SIZE_NOTE)]
    ratio_caption = f"Below 1, a group's {noun} is overestimated; above 1, underestimated."
    return [
        Paragraph(summary, is_headline=True),
        ChartPair(
            Chart("Discrimination by group", _plot_groups(groups, "auc", compute_auc(predictions)), _AUC_CAPTION),
            Chart("Calibration by group", _plot_groups(groups, "observed_to_expected", 1.0), ratio_caption),
        ),
        Table(title, _build_table(groups, noun, threshold), _SIZE_NOTE),
    ]


def summarize_subgroups(groups: pd.DataFrame, label: str, noun: str) -> str:
    """Return the range of each metric in `groups`, and name the groups whose O/E ratio or slope differs from 1."""
    assessed = groups[groups["size"] != SampleSize.TOO_SMALL]
    if assessed.empty:
        return f"{label}: every group is too small to assess."
    ranges = [
        f"{name} {text}"
        for key, name in (("auc", "AUC"), ("observed_to_expected", "O/E ratio"), ("calibration_slope", "slope"))
        if (text := _format_range([estimate.value for estimate in assessed[key]], METRICS[key].format))
    ]
    sentences = [f"{label}: {', '.join(ranges)}."]
    for key, below, above in (
        ("observed_to_expected", "overestimated", "underestimated"),
        ("calibration_slope", "too extreme", "too moderate"),
    ):
        estimates = dict(zip(assessed["group"], assessed[key], strict=True))
        for direction, names in (
            (below, [f"“{group}”" for group, estimate in estimates.items() if estimate.high < 1]),
            (above, [f"“{group}”" for group, estimate in estimates.items() if estimate.low > 1]),
        ):
            if names:
                sentences.append(f"{noun.capitalize()}s are {direction} for {format_list(names)}.")
    if len(sentences) == 1:
        is_precise = (assessed["size"] == SampleSize.ADEQUATE).all()
        caveat = "" if is_precise else ", but some groups have too few events to rule out miscalibration"
        sentences.append(f"No O/E ratio or slope differs significantly from 1{caveat}.")
    if small_count := len(groups) - len(assessed):
        sentences.append(f"{format_count(small_count, 'group is', 'groups are')} too small to assess.")
    return " ".join(sentences)


def _format_range(values: list[float], number_format: str) -> str:
    defined = [value for value in values if not isnan(value)]
    bounds = dict.fromkeys(format_number(select(defined), number_format) for select in (min, max)) if defined else {}
    return " to ".join(bounds)


def _build_table(groups: pd.DataFrame, noun: str, threshold: float) -> pd.DataFrame:
    table = pd.DataFrame(
        {
            "Group": groups["group"],
            "Participants": groups["subject_count"].map("{:,}".format),
            "Events": groups["event_count"].map("{:,}".format),
            "Sample size": groups["size"].map(_SIZE_LABELS),
        }
    )
    for key in ("observed_risk", "mean_risk"):
        table[get_metric_label(key, noun)] = [format_number(estimate.value, ".1%") for estimate in groups[key]]
    for key in SUBGROUP_METRICS:
        spec = METRICS[key].format
        table[get_metric_label(key, noun, threshold)] = [format_estimate(estimate, spec) for estimate in groups[key]]
    return table


def _plot_groups(groups: pd.DataFrame, key: str, reference: float) -> go.Figure:
    """Plot the metric `key` for each of `groups`. A group that is too small keeps an empty row."""
    table = pd.DataFrame(groups[key].tolist(), columns=["value", "low", "high"])
    table["label"] = groups["group"].where(groups["size"] != SampleSize.TOO_SMALL, groups["group"] + " (too small)")
    table["kind"] = groups["size"].map(_LEGEND_LABELS)
    colours = dict(zip(_LEGEND_LABELS.values(), (theme.BLUE, theme.SKY), strict=True))
    title = f"{get_metric_label(key, '')} (95% CI)"
    return plot_intervals(table, title, colours, reference, log=key == "observed_to_expected")
