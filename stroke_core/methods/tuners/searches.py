"""Tuners. A candidate whose loss is not finite counts as the worst."""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from stroke_core.errors import InputError
from stroke_core.methods.declaration import Context, Setting, Settings, Tuning, Value
from stroke_core.methods.optimisers.ant_lion import ant_lion

CandidateLosses = Callable[[list[Settings]], Sequence[float]]
Tuner = Callable[[Sequence[Setting], CandidateLosses], Tuning]

MAX_GRID_POINTS = 10_000


def build_null_tuner(context: Context) -> Tuner:
    return lambda space, losses: Tuning({}, ())


def build_grid_tuner(context: Context) -> Tuner:
    def tune(space: Sequence[Setting], losses: CandidateLosses) -> Tuning:
        grids = {setting.name: setting.grid for setting in space if setting.grid}
        points = math.prod(len(grid) for grid in grids.values())
        if points > MAX_GRID_POINTS:
            raise InputError(f"The grid has {points:,} points; it can have {MAX_GRID_POINTS:,}. List fewer values.")
        candidates = [dict(zip(grids, values, strict=True)) for values in itertools.product(*grids.values())]
        return _select_best_candidate(candidates, losses) if grids else Tuning({}, ())

    return tune


def build_random_tuner(context: Context, candidates: int) -> Tuner:
    def tune(space: Sequence[Setting], losses: CandidateLosses) -> Tuning:
        space = _filter_searchable(space)
        points = np.random.default_rng(context.seed).uniform(-1, 1, (candidates, len(space)))
        return (
            _select_best_candidate([_decode_point(point, space) for point in points], losses)
            if space
            else Tuning({}, ())
        )

    return tune


def build_ant_lion_tuner(context: Context, agents: int, rounds: int) -> Tuner:
    def tune(space: Sequence[Setting], losses: CandidateLosses) -> Tuning:
        space = _filter_searchable(space)
        if not space:
            return Tuning({}, ())
        score, edge = _memoize_losses(losses), np.ones(len(space))
        optimum = ant_lion(
            lambda points: score([_decode_point(point, space) for point in points]),
            *(-edge, edge, agents, rounds, context.seed),
        )
        return Tuning(_decode_point(optimum.position, space), optimum.history)

    return tune


def _select_best_candidate(candidates: list[Settings], losses: CandidateLosses) -> Tuning:
    scores = _memoize_losses(losses)(candidates)
    return Tuning(candidates[int(scores.argmin())], tuple(np.minimum.accumulate(scores).tolist()))


def _memoize_losses(losses: CandidateLosses) -> Callable[[list[Settings]], np.ndarray]:
    cache: dict[tuple[Value, ...], float] = {}

    def score(candidates: list[Settings]) -> np.ndarray:
        keys = [tuple(candidate.values()) for candidate in candidates]
        new = {key: candidate for key, candidate in zip(keys, candidates, strict=True) if key not in cache}
        if new:
            cache.update(zip(new, losses(list(new.values())), strict=True))
        return np.array([cache[key] if math.isfinite(cache[key]) else math.inf for key in keys])

    return score


def _filter_searchable(space: Sequence[Setting]) -> list[Setting]:
    return [setting for setting in space if setting.search or setting.grid]


def _decode_point(point: np.ndarray, space: Sequence[Setting]) -> Settings:
    """Return the settings of `space` at `point`, whose coordinates run from -1 to 1."""
    return {setting.name: _decode_value((at + 1) / 2, setting) for at, setting in zip(point, space, strict=True)}


def _decode_value(fraction: float, setting: Setting) -> Value:
    if not setting.search:
        return setting.grid[min(int(fraction * len(setting.grid)), len(setting.grid) - 1)]
    is_integer = isinstance(setting.default, int)
    low, high = setting.search
    end = high + 1 if is_integer else high  # so that the largest integer is as likely as the others
    value = low * (end / low) ** fraction if setting.log else low + (end - low) * fraction
    return int(min(value, high)) if is_integer else float(np.clip(float(f"{value:.3g}"), low, high))
