"""Each method's view of the whole model."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from stroke_core.explain.agreement import rank_variables
from stroke_core.explain.anchors import AnchoredPatient, GlobalAnchorsExplanation
from stroke_core.explain.eli5 import GlobalEli5Explanation
from stroke_core.explain.engines.engine import QLATTICE
from stroke_core.explain.lime import GlobalLimeExplanation
from stroke_core.explain.overview import Overview
from stroke_core.explain.qlattice import GlobalQLatticeExplanation
from stroke_core.explain.shap import GlobalShapExplanation
from stroke_core.formatting import format_list, format_threshold
from stroke_core.plots.explanations import plot_bars
from stroke_core.plots.explanations_formula import plot_formula_graph
from stroke_core.plots.explanations_shap import plot_beeswarm
from stroke_core.reports.explanation_view import ExplanationView, build_magnitude_table, relabel_columns

_MAX_TABLE_ROWS = 5
_NO_EFFECT_TEXT = "The model gives everyone about the same risk."


def build_model_view(method: str, explanation: Any, overview: Overview) -> ExplanationView:
    """Return the summary, chart and table of the global `explanation`."""
    views: dict[str, Callable[[Any, Overview], ExplanationView]] = {
        "shap": _build_shap_view,
        "lime": _build_lime_view,
        "anchors": _build_anchors_view,
        "eli5": _build_eli5_view,
        "qlattice": _build_qlattice_view,
    }
    return views[method](explanation, overview)


def _build_shap_view(explanation: GlobalShapExplanation, overview: Overview) -> ExplanationView:
    points = relabel_columns(explanation.importances, overview, 100)
    top = rank_variables(points)
    return ExplanationView(
        answer=f"{top[0]} moves the risk most, by {points[top[0]]:.1f} percentage points on average."
        + _describe_next_ranked(top)
        if top
        else _NO_EFFECT_TEXT,
        chart=lambda: plot_beeswarm(explanation, overview),
        caption=f"Each dot is one of {len(explanation.values)} participants. To the right, their value raises their "
        "risk; to the left, it lowers it. This describes the model, not causes.",
        table=build_magnitude_table(points, "Variable", "Mean effect, percentage points"),
    )


def _build_lime_view(explanation: GlobalLimeExplanation, overview: Overview) -> ExplanationView:
    points = relabel_columns(explanation.importances, overview, 100)
    top = rank_variables(points)
    return ExplanationView(
        answer=f"Averaged over {explanation.patient_count} people, {top[0]} weighs most.{_describe_next_ranked(top)}"
        if top
        else _NO_EFFECT_TEXT,
        chart=lambda: plot_bars(points, "Mean weight, percentage points"),
        caption="LIME fits a linear model around one participant at a time. These are its absolute weights, "
        f"averaged over participants from low to high risk. The median local R² is {max(explanation.r2, 0):.2f}.",
        table=build_magnitude_table(points, "Variable", "Mean weight, percentage points"),
    )


def _build_anchors_view(explanation: GlobalAnchorsExplanation, overview: Overview) -> ExplanationView:
    used = relabel_columns(explanation.importances, overview, 100)
    count, reached = len(explanation.patients), sum(patient.anchor.is_precise for patient in explanation.patients)
    leader = "".join(f" {top} is in {round(used[top] * count / 100)} of the rules." for top in rank_variables(used)[:1])
    return ExplanationView(
        answer=f"For {reached} of {count} people, a rule settles the model’s answer at least 95% of the time.{leader}",
        chart=lambda: plot_bars(used, "Rules that use the variable, %"),
        caption=f"The answer is whether the risk reaches the threshold of {format_threshold(overview.threshold)}. "
        "Precision is how often synthetic samples that meet the rule get that answer. "
        "Coverage is the share of the cohort who meet it.",
        table=pd.DataFrame(
            {
                "Row": patient.row,
                f"Had a {overview.event_noun}": "Yes" if patient.has_event else "No",
                "Risk, %": 100 * patient.risk,
                "Answer": "High risk" if patient.anchor.high_risk else "Low risk",
                "Precision, %": 100 * patient.anchor.precision,
                "Coverage, %": 100 * patient.anchor.coverage,
                "Rule": "; ".join(patient.anchor.rule) or "Anyone",
            }
            for has_event in (True, False)
            for patient in _select_distinct_rules(
                [patient for patient in explanation.patients if patient.has_event == has_event]
            )
        ),
        cautions=(f"For {count - reached} of them no rule reached 95%, so the best one found is used.",)
        * (reached < count),
    )


def _select_distinct_rules(patients: list[AnchoredPatient]) -> list[AnchoredPatient]:
    """Return at most `_MAX_TABLE_ROWS` of `patients`, preferring those with distinct rules."""
    rules = [patient.anchor.rule for patient in patients]
    indices = sorted(range(len(patients)), key=lambda index: rules[index] in rules[:index])
    return [patients[index] for index in indices[:_MAX_TABLE_ROWS]]


def _build_eli5_view(explanation: GlobalEli5Explanation, overview: Overview) -> ExplanationView:
    auc_losses = relabel_columns(
        {name: loss.mean for name, loss in explanation.permutation_importances.items()}, overview
    )
    spread = relabel_columns({name: loss.sd for name, loss in explanation.permutation_importances.items()}, overview)
    top, heading = rank_variables(auc_losses), "Held-out AUC lost when shuffled"
    table = pd.DataFrame(
        {"Variable": list(auc_losses), heading: auc_losses.values(), "SD over shuffles": spread.values()}
    )
    return ExplanationView(
        answer=f"Shuffling {top[0]} costs most: the held-out AUC falls from {explanation.auc:.3f} to "
        f"{explanation.auc - auc_losses[top[0]]:.3f}.{_describe_next_ranked(top)}"
        if top
        else "Shuffling a variable never lowers the held-out AUC.",
        chart=lambda: plot_bars(auc_losses, heading, errors=spread),
        caption=f"The pipeline was refitted, and scored on {explanation.sample_count:,} held-out participants "
        f"({explanation.event_count} events), permuting one variable at a time. Whiskers show the SD.",
        table=table.sort_values(heading, ascending=False),
    )


def _build_qlattice_view(explanation: GlobalQLatticeExplanation, overview: Overview) -> ExplanationView:
    points = relabel_columns(explanation.importances, overview, 100)
    variables = format_list(rank_variables(points) or ["no variable"])
    return ExplanationView(
        answer=f"A short formula in {variables} reaches an AUC of {explanation.auc:.3f}, "
        f"against the model’s {explanation.model_auc:.3f} on the same {explanation.sample_count:,} held-out people.",
        chart=lambda: plot_formula_graph(explanation.formula),
        caption="This is a separate, simple model of the outcome, not a look inside yours. It ranks held-out people "
        f"like your model with a correlation of {explanation.correlation:.2f} (Spearman). {QLATTICE.licence}",
        table=build_magnitude_table(points, "Variable", "Mean effect on the formula’s risk, percentage points"),
    )


def _describe_next_ranked(top: list[str]) -> str:
    return f" Next {'come' if len(top) > 2 else 'comes'} {format_list(top[1:3])}." if len(top) > 1 else ""
