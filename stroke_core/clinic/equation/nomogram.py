"""The scales of a nomogram, for an equation whose terms each depend on one input."""

from dataclasses import dataclass

import numpy as np

from stroke_core.clinic.equation.evaluator import EquationEvaluator
from stroke_core.clinic.equation.predictor import EquationPredictor
from stroke_core.clinic.equation.schema import Equation, Input, LinearPredictor, Term

MAX_INPUT_COUNT = 30
MAX_POINTS = 100.0  # of the input with the widest effect
_GRID_SIZE = 201
_RISK_GRID_SIZE = 61


@dataclass(frozen=True, eq=False)
class InputScale:
    """The `points` of an input at each of `values`: a dense grid, or the indices of its valid levels."""

    column_index: int
    values: np.ndarray
    points: np.ndarray


@dataclass(frozen=True, eq=False)
class PointScales:
    """One linear predictor, which equals `offset` plus `unit` times the total points."""

    inputs: list[InputScale]
    offset: float
    unit: float
    totals: np.ndarray  # a grid from 0 to the highest possible total


@dataclass(frozen=True, eq=False)
class Nomogram:
    """`scales` has the event's linear predictor, then that of death if the equation has one.

    `risks` are calibrated, and have one axis for the `totals` of each of `scales`.
    """

    scales: list[PointScales]
    risks: np.ndarray


def is_additive(equation: Equation) -> bool:
    """Return whether each input of `equation` has one effect, whatever the values of the others."""
    terms = (term for predictor in equation.linear_predictors for term in predictor.terms)
    has_interactions = any(len(_list_input_names(equation, term)) > 1 for term in terms)
    return not (has_interactions or equation.by or equation.points)


def build_nomogram(predictor: EquationPredictor) -> Nomogram | None:
    """Return the nomogram of `predictor`, or None if it is not additive or has over `MAX_INPUT_COUNT` inputs."""
    equation = predictor.equation
    if not is_additive(equation) or len(equation.inputs) > MAX_INPUT_COUNT:
        return None
    scales = [_build_point_scales(predictor, each) for each in equation.linear_predictors]
    grids = np.meshgrid(*(scale.offset + scale.unit * scale.totals for scale in scales), indexing="ij")
    linear_predictors = np.column_stack([grid.ravel() for grid in grids])
    risks = _apply_link(equation, linear_predictors).reshape(grids[0].shape)
    return Nomogram(scales, predictor.calibration.apply(risks))


def list_input_values(predictor: EquationPredictor, index: int, grid_size: int) -> np.ndarray:
    """Return the valid levels of input `index`, or `grid_size` values across its usual range."""
    if predictor.columns[index].levels:
        return predictor.list_candidate_values(index)
    low, high = predictor.get_reference_range(index)
    valid_range = predictor.equation.inputs[predictor.columns[index].name].valid
    return np.linspace(*((low, high) if low < high or not valid_range else valid_range), grid_size)


def _build_point_scales(predictor: EquationPredictor, linear_predictor: LinearPredictor) -> PointScales:
    evaluator, example, effects = EquationEvaluator(predictor.equation), predictor.make_example(), []
    baseline = evaluator.evaluate_linear_predictor(example[None], linear_predictor)[0]
    for index in range(len(predictor.columns)):
        values = list_input_values(predictor, index, _GRID_SIZE)
        X = np.tile(example, (len(values), 1))
        X[:, index] = values
        effects.append((index, values, evaluator.evaluate_linear_predictor(X, linear_predictor) - baseline))
    unit = max(np.ptp(effect) for *_, effect in effects) / MAX_POINTS or 1.0
    inputs = [InputScale(index, values, (effect - effect.min()) / unit) for index, values, effect in effects]
    grid_size = _RISK_GRID_SIZE if predictor.equation.competing else _GRID_SIZE
    totals = np.linspace(0, sum(scale.points.max() for scale in inputs), grid_size)
    return PointScales(inputs, baseline + sum(effect.min() for *_, effect in effects), unit, totals)


def _apply_link(equation: Equation, linear_predictors: np.ndarray) -> np.ndarray:
    """Evaluate `equation` with each of its linear predictors replaced by an input."""

    def pass_through(name: str) -> dict[str, object]:
        return {"intercept": 0.0, "terms": (Term(factors=(name,), coefficient=1.0),)}

    competing = equation.competing and equation.competing.model_copy(update=pass_through("competing"))
    inputs = dict.fromkeys(("event", "competing"), Input())
    link = equation.model_copy(
        update=pass_through("event") | {"competing": competing, "inputs": inputs, "variables": {}}
    )
    return EquationEvaluator(link).predict_risk(linear_predictors, equation.outcome.horizon_years)


def _list_input_names(equation: Equation, term: Term) -> set[str]:
    return {name for factor in term.factors for name in equation.resolve_factor(factor).input_names}
