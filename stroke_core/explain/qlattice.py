"""QLattice: a separate, short formula for the outcome, which feyn finds and which is compared with the model."""

from typing import Any

import numpy as np
from pydantic import Field

from stroke_core.cohort.schema import Column
from stroke_core.errors import InputError
from stroke_core.evaluation.logistic import fit_logistic_line
from stroke_core.explain.engines.engine import QLATTICE
from stroke_core.explain.formula import Formula, Node
from stroke_core.explain.held_out import HeldOutFit, LabelledSamples
from stroke_core.explain.records import Array, Attribution, GlobalExplanation
from stroke_core.explain.shapley import compute_shapley_values, select_background

EPOCHS = 6
_MAX_SAMPLE_COUNT = 20_000
_MAX_INPUT_COUNT = 24
_MAX_CASE_COUNT = 1_000
_CONTROLS_PER_CASE = 4


class GlobalQLatticeExplanation(GlobalExplanation):
    formula: Formula
    background: Array  # training rows in the formula's columns
    importances: dict[str, float]  # mean absolute Shapley value of the formula
    # All on the same held-out rows, against the pipeline refitted without them.
    auc: float
    model_auc: float
    correlation: float  # Spearman's
    sample_count: int = Field(serialization_alias="people")
    risks: Array  # some of those rows: the model's risk, then the formula's

    def to_document(self) -> dict[str, Any]:
        return super().to_document() | {"formula": self.formula.text}


def explain_qlattice_globally(held_out: HeldOutFit, epochs: int = EPOCHS) -> GlobalQLatticeExplanation:
    """Search the training rows of `held_out` for `epochs` epochs, and evaluate the formula on its test rows."""
    from scipy.stats import spearmanr

    columns = held_out.model.columns
    training, test = held_out.sample_training_rows(_MAX_SAMPLE_COUNT), held_out.sample_test_rows(_MAX_SAMPLE_COUNT)
    inputs = _select_inputs(columns, training)
    best = QLATTICE.search(columns=_build_search_table(inputs, training), epochs=epochs)
    used = sorted({inputs[element["name"]].column_index for element in best if not element["children"]})
    log_odds = convert_to_node(best, 0, inputs, used)
    # The search oversampled events, so the intercept and slope are refitted on all training rows.
    intercept, slope = fit_logistic_line(log_odds.evaluate(training.X[:, used]), training.y, training.weights)
    formula = Formula(columns=tuple(columns[index] for index in used), log_odds=log_odds.rescale(slope, intercept))

    background = select_background(training.X[:, used], formula.predict_risk(training.X[:, used]))
    contributions = [
        compute_shapley_values(formula.predict_risk, sample, background).contributions for sample in background
    ]
    risks = np.column_stack([held_out.model.predict_encoded_risk(test.X), formula.predict_risk(test.X[:, used])])
    varies = np.ptp(risks, axis=0).all()
    return GlobalQLatticeExplanation(
        formula=formula,
        background=background,
        importances=_key_by_name(formula, np.abs(contributions).mean(axis=0)),
        auc=test.compute_auc(risks[:, 1]),
        model_auc=test.compute_auc(risks[:, 0]),
        correlation=float(spearmanr(risks[:, 0], risks[:, 1]).statistic) if varies else 0.0,
        sample_count=len(risks),
        risks=np.random.default_rng(0).permutation(risks)[:600],
    )


def explain_qlattice_locally(fitted: GlobalQLatticeExplanation, values: dict[str, float]) -> Attribution:
    """Return the Shapley values of the formula in `fitted` for `values`. A missing value contributes 0."""
    patient = np.array([values.get(column.name, np.nan) for column in fitted.formula.columns])
    is_missing = np.isnan(patient)
    known = np.where(is_missing, np.quantile(fitted.background, 0.5, axis=0, method="lower"), patient)
    shapley = compute_shapley_values(fitted.formula.predict_risk, known, np.where(is_missing, known, fitted.background))
    return Attribution(base=shapley.base, contributions=_key_by_name(fitted.formula, shapley.contributions))


def convert_to_node(model: list[dict[str, Any]], index: int, inputs: dict[str, Node], used: list[int]) -> Node:
    """Return element `index` of the feyn `model`, with feyn's input scaling merged into the weights.

    `inputs` has the node for each of feyn's input names, and `used` the indices of the formula's columns.
    """
    element = model[index]
    settings = element["settings"]
    children = tuple(convert_to_node(model, child, inputs, used) for child in element["children"])
    if element["function"] == "out-lr:1":
        return children[0].rescale(settings["w"], settings["bias"])
    if children:
        return Node(operation=element["function"].split(":")[0], children=children)
    weight, source = settings["scale"] * settings["w"], inputs[element["name"]]
    offset = settings["bias"] - weight * settings["scale_offset"]
    return Node(
        operation="input",
        column_index=used.index(source.column_index),
        level=source.level,
        weight=weight,
        offset=offset,
    )


def _select_inputs(columns: tuple[Column, ...], training: LabelledSamples) -> dict[str, Node]:
    """Return the numbers and level indicators that correlate most with the outcome in `training`."""
    candidates = [
        Node(operation="input", column_index=index, level=level)
        for index, column in enumerate(columns)
        for level in (range(len(column.levels) == 2, len(column.levels)) if column.levels else [None])
    ]
    varying = [node for node in candidates if np.ptp(node.evaluate(training.X)) > 0]
    if not varying:
        raise InputError("QLattice needs a variable that differs between participants.")
    varying.sort(key=lambda node: -abs(np.corrcoef(node.evaluate(training.X), training.y)[0, 1]))
    return {f"x{number}": node for number, node in enumerate(varying[:_MAX_INPUT_COUNT])}


def _build_search_table(inputs: dict[str, Node], samples: LabelledSamples) -> dict[str, list]:
    """Return a case-control subset of `samples`, on which gradient descent converges far sooner."""
    case_indices = np.flatnonzero(samples.y == 1)[:_MAX_CASE_COUNT]
    rows = np.concatenate([case_indices, np.flatnonzero(samples.y == 0)[: _CONTROLS_PER_CASE * len(case_indices)]])
    table = {name: node.evaluate(samples.X[rows]).tolist() for name, node in inputs.items()}
    return table | {"outcome": (samples.y[rows] == 1).tolist()}


def _key_by_name(formula: Formula, values: np.ndarray) -> dict[str, float]:
    return {column.name: float(value) for column, value in zip(formula.columns, values, strict=True)}
