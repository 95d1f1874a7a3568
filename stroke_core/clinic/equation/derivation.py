"""The equation of a fitted regression model, in the predictors' own units."""

from typing import Any

import numpy as np

from stroke_core.clinic.equation.schema import (
    Baseline,
    CalibrationLine,
    CompetingRisk,
    Equation,
    EquationOutcome,
    Factor,
    Imputation,
    ImputationModel,
    Input,
    LinearPredictor,
    Term,
)
from stroke_core.clinic.model_bundle import ModelBundle
from stroke_core.cohort.schema import Column
from stroke_core.errors import InputError
from stroke_core.methods.additive import AdditiveTerms, get_additive_terms, get_clipping_range
from stroke_core.methods.classifiers.spline_basis import evaluate_splines
from stroke_core.methods.imputers.fills import CentralValueImputer
from stroke_core.methods.imputers.matching import MatchingImputer
from stroke_core.methods.imputers.terms import TermLayout
from stroke_core.training.calibration import Calibration
from stroke_core.training.model import RiskModel

_COEFFICIENT_DIGITS = 10
_SHORT_KNOT_DIGITS = 6


def derive_equation(bundle: ModelBundle) -> Equation:
    """Return the equation that gives the risks of `bundle`, whose classifier is a regression model.

    If its imputer has no closed form, the equation gives a risk only to patients without missing values.
    """
    model = bundle.model
    if model.pipeline.ratio_name is None:
        raise InputError(
            f"{model.pipeline.label} has no equation. Logistic, spline, Cox and Fine–Gray models have one.",
            parameter="pipeline_id",
        )
    event, *competing = (_convert_terms(model, terms) for terms in get_additive_terms(model.classifier))
    sections: dict[str, Any] = {"link": "logistic"}
    if model.max_horizon_years is not None:
        years, survival = model.classifier.times_[1:], _tabulate_survival(model.classifier.cumulative_hazards_)
        sections["link"] = "cause_specific" if competing else "survival"
        sections["baseline"] = Baseline(years=years.tolist(), survival=survival[0], interpolate=True)
        if competing:
            sections["competing"] = CompetingRisk(**dict(competing[0]), survival=survival[1])
    if model.calibration != Calibration():
        line = {name: _round(getattr(model.calibration, name)) for name in CalibrationLine.model_fields}
        sections["calibration"] = CalibrationLine(**line)
    card = bundle.card
    return Equation(
        name=card.name,
        note=card.note,
        source=f"{card.method}, fitted to {card.cohort} "
        f"({card.subject_count:,} participants, {card.event_count:,} events).",
        teaching=card.teaching,
        threshold=_round(model.threshold),
        excludes=tuple(str(column.concept) for column in bundle.eligibility_columns),
        outcome=EquationOutcome(**model.outcome.model_dump(include=set(EquationOutcome.model_fields))),
        inputs=_convert_inputs(bundle),
        imputation=_convert_imputer(model.preprocessor.imputer, model.columns),
        **dict(event),
        **sections,
    )


def _convert_terms(model: RiskModel, additive: AdditiveTerms) -> LinearPredictor:
    """Undo the scaling and one-hot encoding. Each categorical column's first level becomes its reference."""
    preprocessor, intercept, terms = model.preprocessor, additive.offset, []
    minimum, maximum = get_clipping_range(model.classifier) or np.outer([-1, 1], np.full(len(additive.slopes), np.inf))
    curves = {index: (coefficients, knots) for index, coefficients, knots in additive.curves}
    for column_index, column in enumerate(model.columns):
        indices = np.flatnonzero(preprocessor.source_column_indices == column_index).tolist()
        if column.levels:
            indicators = np.arange(len(column.levels))[:, None] == preprocessor.level[indices]
            own_curves = [(offset, *curves[index]) for offset, index in enumerate(indices) if index in curves]
            clipped = np.clip(indicators.astype(float), minimum[indices], maximum[indices])
            effects = evaluate_splines(clipped, 0.0, additive.slopes[indices], own_curves)
            intercept += effects[0]
            levels = zip(column.levels[1:], effects[1:] - effects[0], strict=True)
            terms += [_create_term(effect, input=column.name, level=level) for level, effect in levels]
            continue
        (index,) = indices
        centre, scale, slope = preprocessor.centre[index], preprocessor.scale[index], additive.slopes[index]
        factor: dict[str, Any] = {"input": column.name}
        if not np.isnan(floor := preprocessor.log_floor[index]):
            factor |= {"log": True, "shift": float(floor == 0), "min": _round(np.log(floor + (floor == 0)))}
        if np.isfinite(minimum[index]):
            factor["min"], factor["max"] = _unscale(np.array([minimum[index], maximum[index]]), centre, scale)
        cubic_terms = []
        if index in curves:
            # A natural cubic spline is its first piece's tangent plus one truncated cubic for each piece.
            coefficients, knots = curves[index]
            intercept += coefficients[3, 0] - coefficients[2, 0] * knots[0]
            slope += coefficients[2, 0]
            jumps = np.diff(coefficients[0], prepend=0) / scale**3
            cubic_terms = [
                _create_term(jump, **factor | {"min": knot, "center": knot, "power": 3})
                for jump, knot in zip(jumps, _unscale(knots[:-1], centre, scale), strict=True)
            ]
        intercept -= slope * centre / scale
        terms += [_create_term(slope / scale, **factor), *cubic_terms]
    return LinearPredictor(intercept=_round(intercept), terms=tuple(terms))


def _convert_inputs(bundle: ModelBundle) -> dict[str, Input]:
    imputer, inputs = bundle.model.preprocessor.imputer, {}
    has_closed_form = isinstance(imputer, CentralValueImputer | MatchingImputer)
    for index, (column, summary, example) in enumerate(
        zip(bundle.columns, bundle.population.variables, bundle.make_example(), strict=True)
    ):
        keys: dict[str, Any] = {"example": _decode_value(column, example)}
        if has_closed_form:
            keys["imputed"] = _decode_value(column, imputer.statistics_[index])
        if not column.levels:
            keys |= {"valid": summary.limits, "usual": summary.reference_range}
        elif not all(summary.is_level_observed):
            keys["valid_levels"] = tuple(
                level for level, seen in zip(column.levels, summary.is_level_observed, strict=True) if seen
            )
        inputs[column.name] = Input.from_column(column, **keys)
    return inputs


def _convert_imputer(imputer: Any, columns: tuple[Column, ...]) -> Imputation | None:
    if not isinstance(imputer, MatchingImputer):
        return None
    layout = TermLayout([len(column.levels) for column in columns])
    factors = [
        {"input": columns[index].name, "level": columns[index].levels[level] if level >= 0 else None}
        for index, level in zip(layout.column_indices, layout.levels, strict=True)
    ]
    models = []
    for term_index, (factor, index) in enumerate(zip(factors, layout.column_indices, strict=True)):
        predictors = zip(imputer.coef_[term_index], imputer.predictors_[index], strict=True)
        bounds = {} if factor["level"] is not None else {"min": imputer.minimum_[index], "max": imputer.maximum_[index]}
        models.append(
            ImputationModel(
                **factor | bounds,
                intercept=_round(imputer.intercept_[term_index]),
                terms=tuple(_create_term(value, **factors[other]) for value, other in predictors if value),
            )
        )
    return Imputation(rounds=imputer.prediction_rounds_, models=tuple(models))


def _tabulate_survival(cumulative_hazards: np.ndarray) -> list[tuple[float, ...]]:
    """Return each cause's baseline survival after time 0, which absorbs any hazard at time 0."""
    return [tuple(round(float(value), 12) for value in np.exp(-hazards[1:])) for hazards in cumulative_hazards]


def _create_term(coefficient: float, **factor_keys: Any) -> Term:
    factor = Factor(**factor_keys)
    is_plain_number = factor == Factor(input=factor.input)
    return Term(factors=(factor.input if is_plain_number else factor,), coefficient=_round(coefficient))


def _unscale(values: np.ndarray, centre: float, scale: float) -> list[float]:
    """Return `values` in natural units. One that is a short decimal up to float32 rounding becomes that decimal."""
    natural = values * scale + centre
    short = np.round(natural, _SHORT_KNOT_DIGITS - 1 - int(np.floor(np.log10(np.abs(natural).max() or 1)))) + 0.0
    is_short = ((short - centre) / scale).astype(np.float32) == values.astype(np.float32)
    return [_round(value) for value in np.where(is_short, short, natural)]


def _decode_value(column: Column, value: float) -> float | str:
    return column.levels[int(value)] if column.levels else _round(value)


def _round(value: float) -> float:
    return float(f"{value:.{_COEFFICIENT_DIGITS}g}")
