"""Anchors from the optional alibi package."""

import re
from collections.abc import Callable

import numpy as np

from stroke_core.explain.anchors import MIN_PRECISION, Anchor, AnchorSearch
from stroke_core.explain.background import BackgroundData
from stroke_core.explain.conditions import Condition
from stroke_core.explain.engines.engine import ALIBI

_TERM = re.compile(r"(?:(?P<low>\S+) < )?x(?P<position>\d+) (?P<sign><=|>|=) (?P<value>\S+)")


def search_alibi_rules(
    is_high: Callable[[np.ndarray], np.ndarray], samples: np.ndarray, patients: np.ndarray, levels: list[int]
) -> list[tuple[list[Condition], float]]:
    """Return the rule for each of `patients`, with the precision that alibi reports.

    `is_high` classifies rows, `samples` is the background, and `levels` has each column's level count, or 0 for a
    number.
    """
    result = ALIBI.search(
        lambda drawn: is_high(np.frombuffer(drawn).reshape(-1, len(levels))).tobytes(),
        samples=samples.tobytes(),
        patients=patients.tolist(),
        levels=levels,
        precision=MIN_PRECISION,
    )
    return [([parse_term(term) for term in terms], reported_precision) for terms, reported_precision in result]


def search_alibi_conditions(background: BackgroundData, patient: np.ndarray) -> list[Condition]:
    """Return alibi's conditions for `patient`. alibi rounds cutoffs, so it is given ranks instead of values."""
    model = background.model
    samples = np.vstack([background.samples, model.preprocessor.impute(patient[None])])
    observed_indices = np.flatnonzero(~np.isnan(patient))  # a missing value stays imputed, so that no rule can use it
    if len(observed_indices) == 0:
        return []
    values, ranks = zip(*(np.unique(samples[:, index], return_inverse=True) for index in observed_indices), strict=True)
    ranked = np.column_stack(ranks).astype(float)

    def is_high(drawn: np.ndarray) -> np.ndarray:
        X = np.tile(samples[-1], (len(drawn), 1))
        for index, known, rank in zip(observed_indices, values, drawn.T, strict=True):
            X[:, index] = known[rank.astype(int)]
        return model.predict_encoded_risk(X) >= model.threshold

    levels = [len(known) if model.columns[at].levels else 0 for at, known in zip(observed_indices, values, strict=True)]
    [(conditions, _)] = search_alibi_rules(is_high, ranked[:-1], ranked[-1:], levels)
    return [_convert_ranks_to_values(condition, observed_indices, values) for condition in conditions]


def explain_with_alibi(background: BackgroundData, patient: np.ndarray) -> Anchor:
    """Return alibi's rule for `patient`, with precision and coverage measured as for the built-in search."""
    return AnchorSearch(background).evaluate_rule(search_alibi_conditions(background, patient), patient)


def parse_term(term: str) -> Condition:
    """Return the condition for `term`, which alibi wrote for variables named x0, x1 and so on."""
    match = _TERM.fullmatch(term)
    if match is None:
        raise ValueError("alibi gave a condition in an unknown form. StrokeLab needs alibi 0.9.6.")
    index, value = int(match["position"]), float(match["value"])
    if match["sign"] == "=":
        return Condition(column_index=index, levels=(int(value),))
    if match["sign"] == ">":
        return Condition(column_index=index, above=value)
    return Condition(column_index=index, above=float(match["low"]) if match["low"] else None, up_to=value)


def _convert_ranks_to_values(
    condition: Condition, observed_indices: np.ndarray, values: tuple[np.ndarray, ...]
) -> Condition:
    by_rank = values[condition.column_index]
    above, up_to = (None if rank is None else float(by_rank[int(rank)]) for rank in (condition.above, condition.up_to))
    levels = tuple(int(by_rank[rank]) for rank in condition.levels)
    return Condition(
        column_index=int(observed_indices[condition.column_index]), above=above, up_to=up_to, levels=levels
    )
