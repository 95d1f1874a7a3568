"""Short summaries of local explanations, for showing the five methods side by side."""

from dataclasses import dataclass
from functools import singledispatch

from stroke_core.explain.agreement import rank_variables
from stroke_core.explain.anchors import Anchor
from stroke_core.explain.example_patients import Patient
from stroke_core.explain.overview import Overview
from stroke_core.explain.records import Attribution, Explanation
from stroke_core.explain.registry import EXPLAINERS
from stroke_core.plots.explanations import choose_decimal_count, format_signed, truncate_label
from stroke_core.reports.explanation_patient import build_patient_view, get_contribution_labels

_MAX_LINES = 3


@dataclass(frozen=True)
class CardLine:
    text: str
    raises: bool
    points: str = ""
    length: float = 0.0  # of its bar, as a fraction of the longest


@dataclass(frozen=True)
class MethodCard:
    method: str
    question: str
    lines: tuple[CardLine, ...]
    footnote: str


def build_method_card(method: str, explanation: Explanation, patient: Patient, overview: Overview) -> MethodCard:
    """Return the card for `explanation`, which `method` gave for `patient`."""
    explainer, view = EXPLAINERS[method], build_patient_view(method, explanation, patient, overview)
    return MethodCard(explainer.label, explainer.question, _build_lines(explanation, patient, overview), view.footnote)


@singledispatch
def _build_lines(explanation: Explanation, patient: Patient, overview: Overview) -> tuple[CardLine, ...]:
    raise TypeError(f"{type(explanation).__name__} has no card.")


@_build_lines.register
def _build_rule_lines(anchor: Anchor, patient: Patient, overview: Overview) -> tuple[CardLine, ...]:
    rule = list(anchor.rule) or ["Anyone"]
    if len(rule) > _MAX_LINES + 1:
        rule = [*rule[:_MAX_LINES], f"and {len(rule) - _MAX_LINES} more conditions"]
    return tuple(CardLine(truncate_label(condition), anchor.high_risk) for condition in rule)


@_build_lines.register
def _build_contribution_lines(attribution: Attribution, patient: Patient, overview: Overview) -> tuple[CardLine, ...]:
    labels = get_contribution_labels(attribution, patient, overview)
    names = rank_variables(attribution.importances)[:_MAX_LINES]
    points = {name: 100 * attribution.contributions[name] for name in names}
    decimal_count, largest = choose_decimal_count(list(points.values())), max(map(abs, points.values()), default=1)
    return tuple(
        CardLine(truncate_label(labels[name]), size > 0, format_signed(size, decimal_count), abs(size) / largest)
        for name, size in points.items()
    )
