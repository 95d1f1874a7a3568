"""Each method's view of one patient."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from stroke_core.explain.agreement import rank_variables
from stroke_core.explain.anchors import Anchor
from stroke_core.explain.eli5 import LocalEli5Explanation
from stroke_core.explain.engines.engine import QLATTICE
from stroke_core.explain.example_patients import Patient
from stroke_core.explain.lime import LocalLimeExplanation
from stroke_core.explain.overview import Overview
from stroke_core.explain.records import Attribution, Explanation
from stroke_core.explain.shap import LocalShapExplanation
from stroke_core.formatting import format_list, format_threshold
from stroke_core.plots.explanations import choose_decimal_count, plot_anchor_coverage, plot_bars
from stroke_core.plots.explanations_shap import RISK_CHANGE_LABEL, plot_waterfall
from stroke_core.reports.explanation_view import ExplanationView, build_magnitude_table, format_truncated_percent

_MIN_LIME_R2 = 0.3
_MIN_SURROGATE_R2 = 0.7


def build_patient_view(
    method: str, explanation: Explanation, patient: Patient, overview: Overview, max_count: int = 10
) -> ExplanationView:
    """Return the view of `explanation`, which `method` gave for `patient`. Its chart has `max_count` bars at most."""
    return _VIEW_BUILDERS[method](explanation, patient, overview, max_count)


def get_contribution_labels(explanation: Attribution, patient: Patient, overview: Overview) -> dict[str, str]:
    """Return the label of each contribution of `explanation`, such as "Age: 67 years"."""
    unknown = {name: f"{label}: unknown" for name, label in overview.labels.items()}
    return explanation.get_labels(unknown | overview.describe_patient(patient))


def describe_patient(patient: Patient, overview: Overview) -> str:
    """Return the risk of `patient` relative to the threshold, with the observed outcome for a row of the cohort."""
    side = "reaching" if patient.risk >= overview.threshold else "under"
    text = f"The risk is {patient.risk:.1%}, {side} the threshold of {format_threshold(overview.threshold)}."
    if patient.row is not None:
        noun = overview.event_noun
        outcome = {True: f"had a {noun}", False: f"had no {noun}", None: "was censored"}[patient.has_event]
        text += f" This is row {patient.row}, who {outcome}."
    if patient.held_out_risk is not None:
        text += f" Their out-of-fold risk is {patient.held_out_risk:.1%}."
    if missing_count := int(np.isnan(patient.values).sum()):
        text += f" Missing values ({missing_count}) contribute nothing."
    return text


def _build_shap_view(
    shap: LocalShapExplanation, patient: Patient, overview: Overview, max_count: int
) -> ExplanationView:
    labels = get_contribution_labels(shap, patient, overview)
    return ExplanationView(
        answer=f"From an average of {shap.base:.1%} to {shap.estimate:.1%}. {_describe_largest(shap, labels)}",
        chart=lambda: plot_waterfall(shap, labels, max_count),
        caption="Each bar is one variable’s Shapley value: its share of the way from the average to this risk. "
        + ("The values are exact." if shap.exact else "The values are estimated, and add up exactly."),
        table=_build_contribution_table(shap, labels),
        footnote=f"From {shap.base:.1%}, all parts add up to {shap.estimate:.1%}",
    )


def _build_lime_view(
    lime: LocalLimeExplanation, patient: Patient, overview: Overview, max_count: int
) -> ExplanationView:
    labels = get_contribution_labels(lime, patient, overview)
    fit = f"The line explains {max(lime.r2, 0):.0%} of how the risk varies nearby (R²)."
    points = _convert_to_points(lime, labels)
    return ExplanationView(
        answer=f"{_describe_largest(lime, labels)} {fit}",
        chart=lambda: plot_bars(points, RISK_CHANGE_LABEL, directed=True, max_count=max_count),
        caption="LIME fits a linear model to synthetic samples around this person. Each bar is the effect of meeting a "
        f"condition. The linear model gives {lime.estimate:.1%} where the model gives {patient.risk:.1%}.",
        table=_build_contribution_table(lime, labels),
        cautions=("A linear model fits poorly here, so these weights are approximate.",) * (lime.r2 < _MIN_LIME_R2),
        footnote=f"A straight line fits with R²\u00a0{lime.r2:.2f}",
    )


def _build_anchors_view(anchor: Anchor, patient: Patient, overview: Overview, max_count: int) -> ExplanationView:
    prediction = "high risk" if anchor.high_risk else "low risk"
    rule = f"If {format_list(f'“{condition}”' for condition in anchor.rule)}" if anchor.rule else "Whatever the values"
    precision, coverage = map(format_truncated_percent, (anchor.precision, anchor.coverage))
    return ExplanationView(
        answer=f"{rule}, the model says {prediction} {precision} of the time. That covers {coverage} of the cohort.",
        chart=lambda: plot_anchor_coverage(anchor, patient, overview),
        caption=f"High risk means {format_threshold(overview.threshold)} or more. Precision is measured on synthetic "
        f"samples that meet the rule. The dots are {len(overview.sample)} participants; "
        "a missing value meets no condition.",
        table=pd.DataFrame({"Condition": anchor.rule}),
        cautions=("No rule reached 95% precision for this person. This is the best one found.",)
        * (not anchor.is_precise),
        footnote=f"{prediction.capitalize()} {precision} of the time"
        + (f"; covers {coverage}" if anchor.is_precise else ", short of 95%"),
    )


def _build_eli5_view(
    eli5: LocalEli5Explanation, patient: Patient, overview: Overview, max_count: int
) -> ExplanationView:
    labels = get_contribution_labels(eli5, patient, overview)
    if eli5.surrogate_r2 is None:
        subject, end_label = "The model’s parts", "This person"
        caption = "eli5 reads these contributions from the classifier’s own weights or decision paths. They are "
        caption += "rescaled to the calibrated risk."
        footnote = f"From {eli5.base:.1%}, all parts add up to {eli5.estimate:.1%}"
    else:
        subject, end_label = "A surrogate forest’s paths", "The surrogate’s risk"
        caption = "eli5 can’t read this kind of model, so it follows the decision paths of a small surrogate forest "
        caption += f"(held-out R² {eli5.surrogate_r2:.2f}). The model itself gives {patient.risk:.1%}."
        footnote = f"A surrogate forest gives {eli5.estimate:.1%}"
    is_poor_fit = eli5.surrogate_r2 is not None and eli5.surrogate_r2 < _MIN_SURROGATE_R2
    return ExplanationView(
        answer=f"{subject} add up to {eli5.estimate:.1%}. {_describe_largest(eli5, labels)}",
        chart=lambda: plot_waterfall(eli5, labels, max_count, "Starting point", end_label),
        caption=caption,
        table=_build_contribution_table(eli5, labels),
        cautions=("The surrogate fits this model poorly, so these contributions are approximate.",) * is_poor_fit,
        footnote=footnote,
    )


def _build_qlattice_view(formula: Attribution, patient: Patient, overview: Overview, max_count: int) -> ExplanationView:
    labels = get_contribution_labels(formula, patient, overview)
    return ExplanationView(
        answer=f"A separate, short formula gives {formula.estimate:.1%}, where the model gives {patient.risk:.1%}. "
        + _describe_largest(formula, labels),
        chart=lambda: plot_waterfall(formula, labels, max_count, "The formula’s average", "The formula’s risk"),
        caption=f"The formula is a simple model of its own, not a description of yours. {QLATTICE.licence}",
        table=_build_contribution_table(formula, labels),
        footnote=f"A separate formula gives {formula.estimate:.1%}",
    )


_VIEW_BUILDERS: dict[str, Callable[[Any, Patient, Overview, int], ExplanationView]] = {
    "shap": _build_shap_view,
    "lime": _build_lime_view,
    "anchors": _build_anchors_view,
    "eli5": _build_eli5_view,
    "qlattice": _build_qlattice_view,
}


def _describe_largest(explanation: Attribution, labels: Mapping[str, str]) -> str:
    for name in rank_variables(explanation.importances)[:1]:
        points = 100 * explanation.contributions[name]
        size = f"{abs(points):.{choose_decimal_count([points])}f}"
        return f"“{labels[name]}” counts most, and {'adds' if points > 0 else 'takes off'} {size} points."
    return "No known value moves it."


def _convert_to_points(explanation: Attribution, labels: Mapping[str, str]) -> dict[str, float]:
    return {labels[name]: 100 * contribution for name, contribution in explanation.contributions.items()}


def _build_contribution_table(explanation: Attribution, labels: Mapping[str, str]) -> pd.DataFrame:
    return build_magnitude_table(_convert_to_points(explanation, labels), "This person", RISK_CHANGE_LABEL)
