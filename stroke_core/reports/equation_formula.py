"""The complete formula of an equation and a worked patient, with enough digits to recompute every risk."""

from collections import defaultdict
from collections.abc import Mapping
from typing import cast

import numpy as np
import pandas as pd

from stroke_core.clinic.equation.evaluator import EquationEvaluator
from stroke_core.clinic.equation.predictor import EquationPredictor
from stroke_core.clinic.equation.schema import Equation, Factor, ImputationModel, LinearPredictor, Term
from stroke_core.cohort.outcome_text import get_output_noun
from stroke_core.evaluation.logistic import PROBABILITY_MARGIN
from stroke_core.formatting import format_number
from stroke_core.reports.blocks import Block, Code, Paragraph, Table

_MAX_PRINTED_IMPUTATION_MODELS = 40
_PREDICTOR_SYMBOLS = ("L", "D")


def build_formula_section(predictor: EquationPredictor) -> list[Block]:
    """Return every step from complete inputs of `predictor` to its risk."""
    equation = predictor.equation
    notation = "[…] is 1 if true and otherwise 0; clip(x, a, b) is x limited to the range from a to b."
    if any(equation.resolve_factor(each).power == 3 for term in equation.terms for each in term.factors):
        notation += " The cubic terms form natural cubic splines: each subtracts one knot, and clips at the last."
    return [
        Table("Variables of the equation", _tabulate_inputs(predictor)),
        Paragraph(_describe_sums(equation), "Linear predictor"),
        Table("Coefficients", _tabulate_coefficients(equation), notation),
        *_build_link_blocks(equation),
        Paragraph(_describe_calibration(equation, get_output_noun(predictor.outcome)), "Calibration"),
    ]


def build_worked_example_section(predictor: EquationPredictor) -> list[Block]:
    """Return the calculation of `predictor` for a fictitious patient."""
    equation, patient = predictor.equation, predictor.make_example()
    evaluator, X = EquationEvaluator(equation), patient[None]
    values = {column.name: column.format_value(value) for column, value in zip(predictor.columns, patient, strict=True)}
    labels = {column.name: column.label for column in predictor.columns}
    table: dict[tuple[str, ...], dict[str, float]] = defaultdict(lambda: defaultdict(float))
    totals = {}
    for symbol, each in zip(_PREDICTOR_SYMBOLS, equation.linear_predictors, strict=False):
        totals[symbol] = evaluator.evaluate_linear_predictor(X, each)[0]
        table[()][symbol] = evaluator.evaluate_linear_predictor(X, LinearPredictor(intercept=each.intercept))[0]
        for term in each.terms:
            names = dict.fromkeys(name for factor in evaluator.list_factors(term) for name in factor.input_names)
            table[tuple(names)][symbol] += evaluator.evaluate_term(term, X)[0]
    rows = [
        (" × ".join(labels[name] for name in names) or "Intercept", ", ".join(values[name] for name in names), sums)
        for names, sums in table.items()
    ]
    frame = pd.DataFrame(
        {"Variable": label, "Value": value} | {f"Adds to {key}": format_number(sums[key], ".4f") for key in totals}
        for label, value, sums in [*rows, ("Total", "", totals)]
    )
    uncalibrated, risk = predictor.predict_uncalibrated_risk(X)[0], predictor.predict_encoded_risk(X)[0]
    sums = " and ".join(f"{symbol} = {format_number(total, '.4f')}" for symbol, total in totals.items())
    stratum = f"{labels[equation.by]} is {values[equation.by]}, so " if equation.by else ""
    result = (
        f"{stratum}{sums}, which gives p = {uncalibrated:.5f} and a {get_output_noun(predictor.outcome)} of {risk:.2%}."
    )
    return [Table("A worked patient", frame, "The patient is fictitious."), Paragraph(result)]


def _format(value: float) -> str:
    return format_number(value, ".8g").replace("e−", "e-")


def _format_factor(factor: Factor) -> str:
    if factor.level is not None:
        return f"[{factor.input} = {factor.level}]"
    text = f"({factor.input} − {factor.minus})" if factor.minus else factor.input
    text = text if factor.times == 1 else f"{_format(factor.times)} × {text}"
    text = f"({text}{_format_addend(factor.shift)})" if factor.shift else text
    text = f"ln({text})" if factor.log else text
    if factor.min is not None and factor.max is not None:
        text = f"clip({text}, {_format(factor.min)}, {_format(factor.max)})"
    elif factor.min is not None:
        text = f"max({text}, {_format(factor.min)})"
    elif factor.max is not None:
        text = f"min({text}, {_format(factor.max)})"
    text = f"round({text})" if factor.round else text
    text = f"({text}{_format_addend(-factor.center)})" if factor.center else text
    text = text if factor.scale == 1 else f"({text} / {_format(factor.scale)})"
    if factor.power != 1:
        text = f"{text if text.endswith(')') or factor.times == 1 else f'({text})'}^{factor.power:g}"
    bounds = (("≥", factor.at_least), (">", factor.above), ("<", factor.below))
    conditions = [f"{text} {sign} {_format(bound)}" for sign, bound in bounds if bound is not None]
    return f"[{' and '.join(conditions)}]" if conditions else text


def _format_addend(value: float) -> str:
    return f" {'−' if value < 0 else '+'} {_format(abs(value))}"


def _format_term(equation: Equation, term: Term) -> str:
    return " × ".join(_format_factor(equation.resolve_factor(factor)) for factor in term.factors)


def _split_by_level[Value](value: Value | Mapping[str, Value], equation: Equation, title: str) -> dict[str, Value]:
    """Return `value` under `title`, or under one title for each level if `equation` is stratified."""
    if equation.by is None:
        return {title: value}  # type: ignore[dict-item]
    levels = equation.inputs[equation.by].to_column(equation.by).levels
    return {f"{title}, {level}": value[level] if isinstance(value, Mapping) else value for level in levels}


def _tabulate_inputs(predictor: EquationPredictor) -> pd.DataFrame:
    rows = []
    for column, spec in zip(predictor.columns, predictor.equation.inputs.values(), strict=True):
        valid = " to ".join(map(_format, spec.valid)) if spec.valid else "any"
        default = (
            spec.imputed if isinstance(spec.imputed, str) else "none" if spec.imputed is None else _format(spec.imputed)
        )
        values = ", ".join(spec.valid_levels or column.levels) or valid
        rows.append({"Name": column.name, "Variable": column.title, "Valid values": values, "Default": default})
    frame = pd.DataFrame(rows)
    return frame if predictor.can_impute else frame.drop(columns="Default")


def _describe_sums(equation: Equation) -> str:
    text = "L is the intercept plus the sum of each coefficient times its term."
    return f"{text} D is the same sum with the coefficients for death." if equation.competing else text


def _tabulate_coefficients(equation: Equation) -> pd.DataFrame:
    columns: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for title, predictor in zip(("Coefficient", "Coefficient for death"), equation.linear_predictors, strict=False):
        entries = [(_format_term(equation, term), term.coefficient) for term in predictor.terms]
        for text, coefficient in [("Intercept", predictor.intercept), *entries]:
            for name, value in _split_by_level(coefficient, equation, title).items():
                columns[name][text] += value
    return pd.DataFrame(columns).fillna(0).map(_format).reset_index(names="Term")


def _build_link_blocks(equation: Equation) -> list[Block]:
    years, baseline = equation.outcome.horizon_years, equation.baseline
    if equation.points:
        risks = _split_by_level(equation.points.risk, equation, "p")
        frame = pd.DataFrame({"L, from": equation.points.totals} | risks).map(_format)
        return [
            Paragraph("p is read from the table at the highest total that L reaches.", "Probability"),
            Table("Risk by total", frame),
        ]
    if baseline is None:
        return [Paragraph("p = 1 / (1 + exp(−L)).", "Probability")]
    survival = {"Years": baseline.years} | _split_by_level(baseline.survival, equation, "S")
    if equation.competing:
        survival |= _split_by_level(equation.competing.survival, equation, "R")
    frame = pd.DataFrame(survival)
    last_index = int(np.searchsorted(baseline.years, years or 0))
    interpolation = "" if years in baseline.years else " Between two times, interpolate p linearly."
    if equation.competing is None:
        shown = frame.iloc[max(last_index - bool(interpolation), 0) : last_index + 1]
        return [
            Paragraph(
                f"By {years:g} years, p = 1 − S^exp(L), with the baseline survival S.{interpolation}", "Probability"
            ),
            Table("Baseline survival", shown.map(_format)),
        ]
    text = (
        "S and R are the baseline survival functions for the event and for death, and are 1 at time 0. For each "
        "interval that ends at a listed time, a = exp(L) × ln(S at its start / S at its end), and b = exp(D) × ln(R at "
        f"its start / R at its end). By {years:g} years, p is the sum over the intervals of exp(−C) × "
        "(1 − exp(−a − b)) × a / (a + b), where C is the sum of a + b over the earlier intervals."
        f"{interpolation}"
    )
    listing = frame.head(last_index + 1).to_string(
        index=False, formatters={"Years": "{:g}".format}, float_format="{:.8f}".format
    )
    return [Paragraph(text, "Probability"), Code(listing, column_count=2)]


def _describe_calibration(equation: Equation, noun: str) -> str:
    if (line := equation.calibration) is None:
        return f"None: the {noun} is p."
    return (
        f"With q = {PROBABILITY_MARGIN:g} + {1 - 2 * PROBABILITY_MARGIN:g} × p, the {noun} is 1 / (1 + exp(−z)), "
        f"where z = {_format(line.intercept)} + {_format(line.slope)} × ln(q / (1 − q))."
    )


def build_imputation_section(equation: Equation) -> list[Block]:
    """Return how `equation` imputes missing values."""
    label, imputation = "Missing values", equation.imputation
    if all(spec.imputed is None for spec in equation.inputs.values()):
        return [Paragraph("The equation imputes nothing, so it needs every variable.", label)]
    if imputation is None:
        return [Paragraph("A missing value is replaced by the variable's default.", label)]
    text = (
        "Start each missing value at its default. Then replace the missing values by their regressions, one variable "
        f"at a time in the listed order, and do so {imputation.rounds} times in all. A variable with one regression "
        "takes that level if the result exceeds 0.5; one with several takes the level with the highest result."
    )
    if len(imputation.models) > _MAX_PRINTED_IMPUTATION_MODELS:
        return [Paragraph(f"{text} The {len(imputation.models)} regressions are in the equation file.", label)]
    lines = [
        f"{_format_factor(Factor(input=model.input, level=model.level))} ← {_format_imputation_model(equation, model)}"
        for model in imputation.models
    ]
    return [Paragraph(text, label), Code("\n\n".join(lines))]


def _format_imputation_model(equation: Equation, model: ImputationModel) -> str:
    addends = (
        f"{_format_addend(cast(float, term.coefficient))} × {_format_term(equation, term)}" for term in model.terms
    )
    text = _format(cast(float, model.intercept)) + "".join(addends)
    return (
        text if model.min is None or model.max is None else f"clip({text}, {_format(model.min)}, {_format(model.max)})"
    )
