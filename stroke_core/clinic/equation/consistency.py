"""Checks that the sections of an equation agree with each other."""

from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from math import isfinite

from stroke_core.clinic.equation.schema import Equation, Factor, Input
from stroke_core.cohort.concepts import CONCEPTS, NO_YES
from stroke_core.cohort.schema import Column
from stroke_core.errors import InputError

_SECTIONS_BY_LINK = {
    "logistic": (),
    "survival": ("baseline",),
    "cause_specific": ("baseline", "competing"),
    "points": ("points",),
}


def check_equation(equation: Equation) -> None:
    """Raise `InputError` for the first inconsistency in `equation`, naming its key."""
    columns = {name: spec.to_column(name) for name, spec in equation.inputs.items()}
    for key, problem in _list_problems(equation, columns):
        raise InputError(f"Equation key '{key}': {problem}.")


def _list_problems(equation: Equation, columns: dict[str, Column]) -> Iterator[tuple[str, str]]:
    for name, spec in equation.inputs.items():
        yield from ((f"inputs.{name}", problem) for problem in _check_input(spec, columns[name], columns.values()))
    for concept in equation.excludes:
        if concept not in CONCEPTS or CONCEPTS[concept].levels != NO_YES:
            allowed = ", ".join(key for key, each in CONCEPTS.items() if each.levels == NO_YES)
            yield "excludes", f"expected any of {allowed}; got '{concept}'"
        if any(column.concept == concept for column in columns.values()):
            yield "excludes", f"'{concept}' is an input, so give it valid_levels instead"
    if equation.by is not None and not (equation.by in columns and columns[equation.by].levels):
        yield "by", f"expected an input with levels; got '{equation.by}'"
    for name in equation.variables.keys() & columns.keys():
        yield f"variables.{name}", "an input has the same name"
    for section in ("baseline", "competing", "points"):
        is_required = section in _SECTIONS_BY_LINK[equation.link]
        if is_required != (getattr(equation, section) is not None):
            yield section, f"link '{equation.link}' {'requires' if is_required else 'does not take'} this section"
    yield from _check_terms(equation, columns)
    yield from _check_tables(equation, columns)
    yield from _check_imputation(equation, columns)


def _check_input(spec: Input, column: Column, columns: Iterable[Column]) -> Iterator[str]:
    if column.concept and column.concept not in CONCEPTS:
        yield f"concept is one of {', '.join(CONCEPTS)}; got '{column.concept}'"
    if (concept := CONCEPTS.get(column.concept or "")) and spec.concept is None:
        if bool(column.levels) != bool(concept.levels):
            yield f'its concept has {"" if concept.levels else "no "}levels; give concept = "" for another variable'
        if column.unit not in concept.units:
            yield f"unit is one of {list(concept.units)}; got '{column.unit}'"
    if len(set(column.levels)) < len(column.levels):
        yield f"levels must differ; got {list(column.levels)}"
    values = [value for value in (spec.reference, spec.example, spec.imputed) if value is not None]
    for value in (*values, *(spec.valid_levels or ())):
        if value not in column.levels if column.levels else isinstance(value, str):
            yield f"expected {f'one of {list(column.levels)}' if column.levels else 'a number'}; got {value!r}"
    for bounds in filter(None, (spec.valid, spec.usual, spec.limits)):
        if column.levels or not bounds[0] <= bounds[1]:
            yield f"a range is [lowest, highest], for a numeric input; got {list(bounds)}"
    if not (column.levels or column.limits or (spec.valid and all(map(isfinite, spec.valid)))):
        yield "give valid = [lowest, highest], so that the range of risks for an unknown value can be computed"
    concepts = {each.concept for each in columns}
    if spec.from_creatinine and not (column.concept == "egfr" and {"age", "sex"} <= concepts - {None}):
        yield "from_creatinine is for egfr, in an equation with the inputs age and sex"


def _check_terms(equation: Equation, columns: dict[str, Column]) -> Iterator[tuple[str, str]]:
    predictors = list(zip(("", "competing."), equation.linear_predictors, strict=False))
    for number, model in enumerate(equation.imputation.models if equation.imputation else (), 1):
        predictors.append((f"imputation.models, number {number}, ", model))
    for prefix, predictor in predictors:
        yield from _check_levels(f"{prefix}intercept", predictor.intercept, equation, columns)
        for number, term in enumerate(predictor.terms, 1):
            key = f"{prefix}terms, number {number}"
            yield from _check_levels(key, term.coefficient, equation, columns)
            for factor in map(equation.resolve_factor, term.factors):
                yield from ((key, problem) for problem in _check_factor(factor, equation, columns))


def _check_imputation(equation: Equation, columns: dict[str, Column]) -> Iterator[tuple[str, str]]:
    if equation.imputation is None:
        return
    for name in (name for name, spec in equation.inputs.items() if spec.imputed is None):
        yield f"inputs.{name}", "the section imputation requires the key imputed, as the starting value"
    for model in equation.imputation.models:
        if any(isinstance(value, dict) for value in (model.intercept, *(term.coefficient for term in model.terms))):
            yield "imputation.models", f"the model of '{model.input}' takes one number for each coefficient"
    for name, models in groupby(equation.imputation.models, lambda model: model.input):
        if name not in columns:
            yield "imputation.models", f"expected one of {', '.join(columns)}; got '{name}'"
        levels, modelled = columns[name].levels, [model.level for model in models]
        is_complete = len(modelled) == 1 if len(levels) <= 2 else sorted(map(str, modelled)) == sorted(levels)
        if not (is_complete and set(modelled) <= set(levels or [None])):
            expected = f"consecutive models for {list(levels)}" if len(levels) > 2 else "one model"
            yield "imputation.models", f"'{name}' takes {expected}; got the levels {modelled}"


def _check_factor(factor: Factor, equation: Equation, columns: dict[str, Column]) -> Iterator[str]:
    for name in factor.input_names:
        if name not in columns:
            yield f"expected one of {', '.join([*columns, *equation.variables])}; got '{name}'"
    levels = columns[factor.input].levels
    if factor.level not in (levels or (None,)):
        yield f"'{factor.input}' takes {f'a level of {list(levels)}' if levels else 'no level'}; got {factor.level!r}"
    if levels and factor != Factor(input=factor.input, level=factor.level):
        yield f"a level of '{factor.input}' takes no numeric transformation"
    if factor.minus and columns[factor.minus].levels:
        yield f"minus names a numeric input; got '{factor.minus}'"
    if factor.scale == 0 or factor.times == 0:
        yield "scale and times must not be 0"


def _check_tables(equation: Equation, columns: dict[str, Column]) -> Iterator[tuple[str, str]]:
    baseline, points, years = equation.baseline, equation.points, equation.outcome.horizon_years
    tables = []
    if baseline:
        tables.append(("baseline.survival", baseline.survival, baseline.years))
        if not (years in baseline.years or (years and baseline.interpolate and years <= baseline.years[-1])):
            yield "outcome.horizon_years", f"expected one of baseline.years; got {years}"
        if equation.competing:
            tables.append(("competing.survival", equation.competing.survival, baseline.years))
    if points:
        tables.append(("points.risk", points.risk, points.totals))
        for name in set(points.variants.values()) - columns.keys():
            yield "points.variants", f"expected one of {', '.join(columns)}; got '{name}'"
    for key, table, index in tables:
        yield from _check_levels(key, table, equation, columns)
        if any(first >= second for first, second in pairwise(index)):
            yield key.partition(".")[0], "years and totals must increase"
        for values in table.values() if isinstance(table, dict) else [table]:
            if len(values) != len(index):
                yield key, f"expected {len(index)} values; got {len(values)}"
            if key != "points.risk" and any(first < second for first, second in pairwise(values)):
                yield key, "survival must not increase with time"


def _check_levels(key: str, value: object, equation: Equation, columns: dict[str, Column]) -> Iterator[tuple[str, str]]:
    if not isinstance(value, dict):
        return
    if equation.by is None:
        yield key, 'a value for each level requires the key by, such as by = "sex"'
    elif set(value) != set(levels := columns[equation.by].levels):
        yield key, f"expected a value for each of {list(levels)}; got {list(value)}"
