"""SHAP values of the calibrated risk, for any model, in the patient's own variables.

Against one background row, only the variables in which the patient differs from it can contribute. Each such game is
solved separately: exactly where the budget allows, otherwise from antithetic permutations. The contributions add up to
the risk in either case. All coalitions are scored in one call.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from math import comb

import numpy as np

from stroke_core.explain.sample_budget import scale_sample_count
from stroke_core.training.model import RiskModel

EVALUATION_BUDGET = 40_000  # predictions for one patient
BACKGROUND_SIZE = 100
_MIN_BACKGROUND_SIZE = 10


@dataclass(frozen=True, eq=False)
class ShapleyValues:
    """`base + contributions.sum() == risk`, all as probabilities."""

    base: float
    risk: float
    contributions: np.ndarray  # one for each of the model's columns
    exact: bool


def compute_model_shapley_values(
    model: RiskModel, patient: np.ndarray, background: np.ndarray, budget: int = EVALUATION_BUDGET
) -> ShapleyValues:
    """Return the Shapley values of `model` for the row `patient` against `background`, within `budget` predictions.

    A missing value contributes exactly 0, because its imputed value is also given to the background.
    """
    known, others = impute_with_background(model, patient, background)
    return compute_shapley_values(model.predict_encoded_risk, known, others, scale_sample_count(model, budget))


def impute_with_background(model: RiskModel, patient: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `patient` and `others` imputed by `model`, all with the patient's imputed values where it has them."""
    known = model.preprocessor.impute(patient[None])[0]
    filled = model.preprocessor.impute(others) if np.isnan(others).any() else others
    return known, np.where(np.isnan(patient), known, filled)


def select_background(samples: np.ndarray, risks: np.ndarray, count: int = BACKGROUND_SIZE) -> np.ndarray:
    """Return `count` of `samples`, evenly spaced by `risks`, so that their mean risk is close to the overall mean."""
    return select_evenly_spaced(samples[np.argsort(risks, kind="stable")], count)


def compute_shapley_values(
    predict: Callable[[np.ndarray], np.ndarray],
    patient: np.ndarray,
    background: np.ndarray,
    budget: int = EVALUATION_BUDGET,
) -> ShapleyValues:
    """Return the Shapley values of `predict` for `patient` against `background`, neither with missing values."""
    cheapest = 2 * max(1.0, (background != patient).sum(axis=1).mean())
    background = select_evenly_spaced(background, max(_MIN_BACKGROUND_SIZE, int(budget / cheapest)))
    differs = background != patient
    sizes = differs.sum(axis=1)
    coalition_limit = _get_coalition_limit(sizes, budget)
    # Variables that differ become a game's players in random order, so that no two games share permutations.
    shuffle = np.random.default_rng(0).random(differs.shape) + ~differs
    player_indices = np.minimum(shuffle.argsort(axis=1).argsort(axis=1), sizes[:, None])

    games = [(sizes == size, *_build_game(int(size), coalition_limit)) for size in np.unique(sizes)]
    mixed = [
        np.where(coalitions[:, player_indices[rows]], patient, background[rows]).reshape(-1, len(patient))
        for rows, coalitions, _ in games
    ]
    risks = np.asarray(predict(np.concatenate([patient[None], *mixed])), dtype=float)

    risk, base, contributions, start = risks[0], 0.0, np.zeros(len(patient)), 1
    for (rows, coalitions, weights), samples in zip(games, mixed, strict=True):
        payoffs = risks[start : start + len(samples)].reshape(len(coalitions), -1)
        start += len(samples)
        by_player = payoffs.T @ weights[:-1] + risk * weights[-1]
        contributions += np.take_along_axis(by_player, player_indices[rows], axis=1).sum(axis=0)
        base += payoffs[0].sum()
    exact = _is_enumerable(int(sizes.max()), coalition_limit)
    return ShapleyValues(float(base) / len(background), float(risk), contributions / len(background), exact)


def select_evenly_spaced(rows: np.ndarray, count: int) -> np.ndarray:
    """Return at most `count` of `rows`, at even steps."""
    if len(rows) <= count:
        return rows
    return rows[((np.arange(count) + 0.5) * len(rows) / count).astype(int)]


def _is_enumerable(size: int, coalition_limit: int) -> bool:
    return size <= 2 or 2**size <= coalition_limit


def _get_coalition_limit(sizes: np.ndarray, budget: int) -> int:
    """Return the largest number of coalitions for one game that keeps all games of `sizes` within `budget`."""
    needed = 2.0 ** np.minimum(sizes, 30)
    coalition_limit = 4
    while coalition_limit < needed.max() and np.minimum(needed, 2 * coalition_limit).sum() <= budget:
        coalition_limit *= 2
    return coalition_limit


@lru_cache(maxsize=128)
def _build_game(size: int, coalition_limit: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the coalitions to score, the empty one first, and the weights that map payoffs to Shapley values.

    The weights have one more row, for the full coalition, which is the patient. Both have one more column, a dummy
    player for the variables that do not differ.
    """
    if size == 0:
        return np.zeros((1, 1), dtype=bool), np.zeros((2, 1))
    coalitions, weights = (
        _enumerate_coalitions(size)
        if _is_enumerable(size, coalition_limit)
        else _sample_antithetic_permutations(size, coalition_limit)
    )
    return np.pad(coalitions[:-1], ((0, 0), (0, 1))), np.pad(weights, ((0, 0), (0, 1)))


def _enumerate_coalitions(size: int) -> tuple[np.ndarray, np.ndarray]:
    coalitions = (np.arange(2**size)[:, None] >> np.arange(size) & 1).astype(bool)
    members = coalitions.sum(axis=1, keepdims=True)
    chance = np.array([*(1 / (size * comb(size - 1, before)) for before in range(size)), 0.0])
    return coalitions, np.where(coalitions, chance[members - 1], -chance[members])


def _sample_antithetic_permutations(size: int, coalition_limit: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(size)
    forward = [rng.permutation(size) for _ in range(max(1, coalition_limit // (2 * size)))]
    turns = np.array([*forward, *(size - 1 - turn for turn in forward)])[:, None, :]
    joined = np.arange(size + 1)[None, :, None]
    changes = ((turns == joined - 1).astype(float) - (turns == joined)).reshape(-1, size) / len(turns)
    coalitions, which = np.unique((turns < joined).reshape(-1, size), axis=0, return_inverse=True)
    weights = np.zeros(coalitions.shape)
    np.add.at(weights, which.ravel(), changes)
    return coalitions, weights
