"""An equation's regression imputation of missing values."""

from itertools import groupby

import numpy as np

from stroke_core.clinic.equation.evaluator import EquationEvaluator
from stroke_core.clinic.equation.schema import Equation


def apply_imputation_models(
    equation: Equation, evaluator: EquationEvaluator, X: np.ndarray, is_missing: np.ndarray
) -> None:
    """Replace in place the values of `X` that `is_missing` marks, which start at their inputs' `imputed` values."""
    assert equation.imputation
    indices = {name: index for index, name in enumerate(equation.inputs)}
    steps = [(name, list(models)) for name, models in groupby(equation.imputation.models, lambda model: model.input)]
    for _ in range(equation.imputation.rounds):
        for name, models in steps:
            if not len(rows := np.flatnonzero(is_missing[:, indices[name]])):
                continue
            incomplete = X[rows]
            predicted = np.array([evaluator.evaluate_linear_predictor(incomplete, model) for model in models])
            if levels := equation.inputs[name].to_column(name).levels:
                codes = np.array([levels.index(str(model.level)) for model in models])
                is_binary = len(models) == 1
                values = (
                    np.where(predicted[0] > 0.5, codes[0], 1 - codes[0])
                    if is_binary
                    else codes[predicted.argmax(axis=0)]
                )
            else:
                values = predicted[0].clip(models[0].min, models[0].max)
            X[rows, indices[name]] = values
