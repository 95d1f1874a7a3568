"""One patient's answer as HTML, for the page and for paper, and as text for a note."""

from collections.abc import Sequence
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from stroke_core.clinic.assessment import Assessment
from stroke_core.clinic.model_overview import ModelSummary
from stroke_core.clinic.risk_statement import ASSOCIATION, Driver, RiskStatement, format_input, list_entered_inputs

STYLESHEET_PATH = Path(__file__).with_suffix(".css")
_MAX_PRINTED_VALUES = 23  # more would not fit one page


def render_answer(answer: RiskStatement) -> str:
    """Return the risk statement `answer` as HTML."""
    return str(_load_macros().answer(answer))


def render_drivers(basis: str, drivers: Sequence[Driver]) -> str:
    """Return `drivers` as HTML, with the `basis` that they are measured against."""
    return str(_load_macros().drivers(basis, drivers))


def render_notice(title: str, text: str) -> str:
    """Return the card that is shown when there is no figure."""
    return str(_load_macros().notice(title, text))


def render_other_models(summaries: Sequence[ModelSummary]) -> str:
    return str(_load_macros().other_models(summaries))


def render_sheet(
    assessment: Assessment, answer: RiskStatement, basis: str, drivers: Sequence[Driver], change: str
) -> str:
    """Return the one-page summary, which is visible only in print."""
    predictor = assessment.predictor
    values = [(column.label, column.format_value(value)) for column, value in list_entered_inputs(assessment)]
    return str(
        _load_macros().sheet(
            model=predictor.label,
            today=date.today().isoformat(),
            values=values[:_MAX_PRINTED_VALUES],
            more=max(0, len(values) - _MAX_PRINTED_VALUES),
            said=answer,
            basis=basis,
            listed=drivers,
            change=change,
            association=ASSOCIATION,
            source=_describe_source(assessment),
        )
    )


def format_note(assessment: Assessment, answer: RiskStatement, basis: str, drivers: Sequence[Driver]) -> str:
    """Return `assessment` and its `answer` as plain text for a clinical note."""
    interval = f" ({answer.interval})" if answer.interval else ""
    lines = [
        f"{assessment.predictor.label}, {date.today().isoformat()}: {answer.figure} {answer.meaning}{interval}.",
        " ".join(answer.details),
        f"Entered: {'; '.join(format_input(column, value) for column, value in list_entered_inputs(assessment))}.",
        *answer.cautions,
    ]
    if drivers:
        lines.append(f"Main drivers: {'; '.join(f'{each.subject} ({each.effect})' for each in drivers)}. {basis}")
    return "\n".join([*lines, _describe_source(assessment)])


def _describe_source(assessment: Assessment) -> str:
    predictor = assessment.predictor
    note = predictor.note
    return f"For: {note.rstrip('.')}. {predictor.provenance}" if note else predictor.provenance


@cache
def _load_macros() -> Any:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(Path(__file__).with_suffix(".html").read_text(encoding="utf-8")).module
