"""An assessment in a clinician's words, identical on the page, on paper and in a note."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stroke_core.clinic.assessment import Assessment, Status, find_anticoagulated
from stroke_core.clinic.form_input import get_form_order
from stroke_core.clinic.predictor import RiskPredictor
from stroke_core.clinic.units import apply_display_unit
from stroke_core.clinic.what_if import Counterfactual, WhatIfCurve
from stroke_core.cohort.schema import Column
from stroke_core.formatting import format_threshold

ASSOCIATION = "These are associations among similar people, not the effects of treatment."
ON_ANTICOAGULANT = "The figure is for people who take no anticoagulant, so it overstates this person's risk."
DEATHS_NOT_MARKED = (
    "The model's data did not record deaths, so the figure ignores the chance of dying of something else first. "
    "It overstates the risk, most of all for older or frail people."
)
_MAX_DRIVER_COUNT = 5
_MAX_LISTED_COUNT = 8
_TREATMENTS = ("bp_treated", "anticoagulated", "statin")
_SAMPLED_MEANINGS = ("enriched", "case_control")


class Driver(NamedTuple):
    subject: str  # such as "Age: 72 years"
    effect: str  # such as "adds 4.1"
    size: float  # signed, and 1 or -1 for the largest


class Notice(NamedTuple):
    """What is shown instead of a `RiskStatement`."""

    title: str
    text: str


@dataclass(frozen=True)
class RiskStatement:
    figure: str
    meaning: str  # the text that follows the risk value in a sentence
    interval: str  # empty if there is none, or if the figure is a rank
    details: tuple[str, ...]
    in_hundred: int
    hundred_caption: str
    cautions: tuple[str, ...]
    teaching: bool


def format_risk(risk: float) -> str:
    """Return the probability `risk` as a percentage without false precision."""
    if risk < 0.001:
        return "<0.1%"
    if risk > 0.99:
        return ">99%"
    return f"{risk:.1%}" if risk < 0.0995 else f"{risk:.0%}"


def format_input(column: Column, value: float) -> str:
    """Return the encoded `value` of `column` as text, such as "Age: 72 years"."""
    return f"{column.label}: {column.format_value(value)}"


def describe_estimand(predictor: RiskPredictor) -> str:
    """Return what the figure of `predictor` estimates, as a noun phrase."""
    meaning, cohort = predictor.outcome.meaning, _get_cohort_name(predictor)
    if meaning == "future":
        return f"risk of {_get_event_noun(predictor)} {_describe_period(predictor)}"
    if meaning == "past":
        return f"share of similar people in {cohort} who have already had {_describe_event(predictor)}"
    restriction = ", true of that sample only" if meaning in _SAMPLED_MEANINGS else ""
    return f"share of similar people in {cohort} with a recorded {_get_event_noun(predictor)}{restriction}"


def describe_missing(predictor: RiskPredictor, columns: Sequence[Column]) -> str:
    """Return the labels of the missing inputs `columns` in the order of the form, with their alternatives."""
    alternatives = "".join(f" or {column.label.lower()}" for column in predictor.auxiliary_columns)
    ordered = sorted(columns, key=get_form_order)
    return "; ".join(column.label + (alternatives if column.concept == "egfr" else "") for column in ordered)


def build_notice(assessment: Assessment) -> Notice:
    """Return why `assessment`, whose status is not SCORED, has no figure, with its range if it has one."""
    predictor = assessment.predictor
    if assessment.status == Status.EMPTY:
        return Notice("The answer appears here", "Enter what you know. Nothing that you type is stored.")
    if assessment.status == Status.CONTRADICTORY:
        return Notice("Check the form", assessment.reason)
    if assessment.status == Status.EXCLUDED:
        title = f"This {predictor.noun} is not for this person"
        return Notice(title, f"{assessment.reason} No figure is given, since it could mislead.")
    text = f"Fill in: {describe_missing(predictor, assessment.missing_columns)}."
    if assessment.risk_range:
        span = "{} to {}".format(*map(format_risk, assessment.risk_range))
        if assessment.points_range:
            span += " ({:g} to {:g} points)".format(*assessment.points_range)
        text += f" Until then, the {describe_estimand(predictor)} could be anywhere from {span}."
    return Notice("No single figure yet", text)


def build_risk_statement(assessment: Assessment) -> RiskStatement:
    """Return the wording of `assessment`, whose status is SCORED."""
    predictor, risk = assessment.predictor, assessment.risk
    kind, noun, event = predictor.outcome.meaning, _get_event_noun(predictor), _describe_event(predictor)
    figure, meaning, cohort = format_risk(risk), describe_estimand(predictor), _get_cohort_name(predictor)
    frequency = f"would be expected to have {event} {_describe_period(predictor)}"
    details = [*_describe_other_outputs(assessment), *_describe_comparison(assessment)]
    interval = "95% interval {} to {}".format(*map(format_risk, assessment.interval)) if assessment.interval else ""
    if kind == "past":
        meaning, frequency = (
            f"of similar people in {cohort} have already had {event}",
            f"in that cohort have had {event}",
        )
        details.append("This describes what has happened. It is not a forecast.")
    elif kind in _SAMPLED_MEANINGS:
        meaning, frequency = f"of similar people in {cohort} had {event}", f"in that sample had {event}"
        caveat = f"true of that sample only: people with {event} are over-represented in it."
        if predictor.population:
            rank = predictor.population.get_percentile(risk)
            details.insert(0, f"That is {figure}{f' ({interval})' if interval else ''}, {caveat}")
            figure = f"Top {100 - rank}%" if rank >= 50 else f"Lowest {rank + 1}%"
            meaning, interval = f"for {noun} risk in {cohort}", ""
        else:
            details.insert(0, f"That is {caveat}")
    elif kind != "future":
        meaning = f"of similar people in {cohort} have a recorded {noun}"
        frequency = f"in that cohort have a recorded {noun}"
        details.append(f"The cohort doesn't say whether the {noun} came before or after its measurements.")
    if predictor.leads_with_points:
        figure, meaning = _format_points(assessment.points), f"({figure} {meaning})"
    if not assessment.interval:
        details.append(f"This {predictor.noun} has no uncertainty interval.")
    count = round(100 * risk)
    return RiskStatement(
        figure=figure,
        meaning=meaning,
        interval=interval,
        details=tuple(details),
        in_hundred=count,
        hundred_caption=f"Of 100 people like this, {f'about {count}' if count else 'fewer than 1'} {frequency}.",
        cautions=tuple(_list_cautions(assessment)),
        teaching=predictor.is_for_teaching,
    )


def describe_drivers(assessment: Assessment) -> tuple[str, list[Driver]]:
    """Return the baseline of the contributions in `assessment` as a sentence, and the largest contributions."""
    predictor, patient = assessment.predictor, assessment.patient
    if predictor.leads_with_points:
        effects, basis = predictor.compute_item_points(patient), "Points in the score."
        min_effect, max_count, number_format = 1e-9, len(effects), "g"
    else:
        shapley, baseline = predictor.compute_contributions(patient)
        effects = 100 * shapley.contributions
        basis = f"In percentage points, starting from {format_risk(shapley.base)} for {baseline}."
        min_effect, max_count, number_format = max(0.05, 0.03 * np.abs(effects).max()), _MAX_DRIVER_COUNT, ".1f"
    drivers, caveat = [], ""
    for index in np.argsort(-np.abs(effects), kind="stable")[:max_count]:
        if abs(effect := effects[index]) >= min_effect:
            if predictor.columns[index].concept in _TREATMENTS and effect * (2 * patient[index] - 1) > 0:
                caveat = " Being treated marks a higher risk; it is not a reason to stop."
            text = f"{'adds' if effect > 0 else 'takes off'} {abs(effect):{number_format}}"
            subject = format_input(assessment.display_columns[index], patient[index])
            drivers.append(Driver(subject, text, effect / np.abs(effects).max()))
    return basis + caveat, drivers


def describe_counterfactual(counterfactual: Counterfactual, threshold: float, units: Mapping[str, str]) -> str:
    """Return `counterfactual`, which was searched for with `threshold`, as a sentence in `units`."""
    columns = [apply_display_unit(change.column, units) for change in counterfactual.changes]
    changes = "; ".join(
        f"{format_input(column, change.before)} → {column.format_value(change.after)}"
        for column, change in zip(columns, counterfactual.changes, strict=True)
    )
    limit = format_threshold(threshold)
    if counterfactual.is_below_threshold:
        reached = format_risk(counterfactual.risk)
        return f"Smallest plausible change to come under {limit} — {changes}. People like that have {reached}."
    lowest = f" The lowest is {format_risk(counterfactual.risk)}, with {changes}." if changes else ""
    return f"No plausible change comes under {limit}.{lowest}"


def describe_paradoxical_curves(curves: Sequence[WhatIfCurve]) -> str:
    """Return a caution about the `curves` on which the healthier value has the higher risk, or ""."""
    labels = ", ".join(curve.column.label for curve in curves if curve.is_paradoxical)
    cause = "as happens when the people most at risk are already ill or treated. That is no reason to aim for it."
    return f"In these data a less healthy value goes with a lower figure ({labels}), {cause}" if labels else ""


def list_entered_inputs(assessment: Assessment) -> list[tuple[Column, float]]:
    """Return the known inputs of `assessment` with their encoded values, in the order of the form."""
    pairs = zip(assessment.display_columns, assessment.inputs, strict=True)
    return sorted((pair for pair in pairs if not np.isnan(pair[1])), key=lambda pair: get_form_order(pair[0]))


def _get_event_noun(predictor: RiskPredictor) -> str:
    """Return the name of the event, avoiding a survey label such as "Ever told of a stroke"."""
    outcome = predictor.outcome
    is_name = outcome.label.casefold().endswith("stroke") and len(outcome.label.split()) <= 2
    return outcome.noun if not outcome.is_stroke else outcome.label.lower() if is_name else "stroke"


def _describe_event(predictor: RiskPredictor) -> str:
    noun = _get_event_noun(predictor)
    return f"{'an' if noun.lstrip("'")[:1].lower() in 'aeiou' else 'a'} {noun}"


def _get_cohort_name(predictor: RiskPredictor) -> str:
    """Return the cohort's name for display to a patient, with a generic phrase in place of a file name."""
    name = predictor.card.cohort if predictor.card else ""
    if predictor.outcome.meaning in _SAMPLED_MEANINGS:
        return "the model's sample"
    return name.partition(",")[0] if name and not re.search(r"\.\w+$", name) else "the model's cohort"


def _describe_period(predictor: RiskPredictor) -> str:
    years = predictor.outcome.horizon_years
    period = f"within {_format_years(years)}" if years else "during the cohort's follow-up"
    condition = "if nobody died first" if predictor.outcome.is_net_risk else ""
    return ", ".join(filter(None, (period, predictor.outcome_qualifier, condition)))


def _format_years(years: float) -> str:
    return "a year" if years == 1 else f"{years:g} years"


def _format_points(total: float) -> str:
    return f"{total:g} point{'' if total == 1 else 's'}"


def _describe_other_outputs(assessment: Assessment) -> list[str]:
    predictor, patient, sentences = assessment.predictor, assessment.patient, []
    if predictor.has_points and not predictor.leads_with_points:
        sentences.append(f"The score is {_format_points(assessment.points)}.")
    for variant, omitted in predictor.point_variants.items():
        index = [column.name for column in predictor.columns].index(omitted)
        total = assessment.points - predictor.compute_item_points(patient)[index]
        sentences.append(f"{variant}, which leaves out {predictor.columns[index].label.lower()}: {total:g}.")
    for years in predictor.other_horizons:
        risk = predictor.select_horizon(years).predict_encoded_risk(patient[None])[0]
        sentences.append(f"Within {_format_years(years)}: {format_risk(risk)}.")
    return sentences


def _describe_comparison(assessment: Assessment) -> list[str]:
    if (comparison := assessment.predictor.find_comparison(assessment.patient)) is None:
        return []
    ratio = assessment.risk / max(comparison.risk, 1e-6)
    if ratio >= 1.15:
        relation = f"{ratio:.{1 if ratio < 10 else 0}f} times that"
    else:
        relation = "about the same" if ratio > 0.87 else "lower"
    return [f"{comparison.description}: {format_risk(comparison.risk)}. This is {relation}."]


def _list_cautions(assessment: Assessment) -> list[str]:
    cautions = [DEATHS_NOT_MARKED] if assessment.predictor.outcome.is_net_risk else []
    if assessment.imputed_values:
        listed = [format_input(column, value) for column, value in assessment.imputed_values[:_MAX_LISTED_COUNT]]
        unlisted_count = len(assessment.imputed_values) - len(listed)
        text = f"Assumed where blank — {'; '.join(listed)}{f'; and {unlisted_count} more' if unlisted_count else ''}."
        if assessment.risk_range:
            low, high = map(format_risk, assessment.risk_range)
            text += f" Other values {'would give the same figure' if low == high else f'could give {low} to {high}'}."
        cautions.append(text)
    if find_anticoagulated(assessment.predictor, assessment.inputs[None])[0]:
        cautions.append(ON_ANTICOAGULANT)
    return cautions
