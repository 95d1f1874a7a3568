"""Each classifier's hyperparameter search space, and the fit count of searching it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stroke_core.methods.declaration import Setting, Settings
from stroke_core.methods.registry import check_settings, get_method
from stroke_core.training.fitting import group_candidates_by_fit
from stroke_core.training.steps import MethodConfig
from stroke_core.training.study import Study


def get_tuning_space(study: Study, key: str) -> list[Setting]:
    """Return the settings that `study` tunes for classifier `key`; empty if it is not tuned."""
    if study.tuner == "none" or (study.tuned and key not in study.tuned):
        return []
    method = get_method("classifiers", key)
    if study.tuner != "grid":
        return [setting for setting in method.settings if setting.search or (setting.choices and setting.grid)]
    if key not in study.grids:
        return [setting for setting in method.settings if setting.grid]
    return [
        replace(setting, grid=tuple(check_settings(method, {setting.name: value})[setting.name] for value in values))
        for setting in method.settings
        if (values := study.grids[key].get(setting.name))
    ]


def count_tuner_fits(tuner: MethodConfig, classifier: MethodConfig, space: list[Setting]) -> int:
    """Return the maximum fit count per inner fold, found by running `tuner` over `space` with random losses."""
    tried: list[Settings] = []
    fit_count, generator = 0, np.random.default_rng(0)

    def compute_losses(candidates: Sequence[Settings]) -> np.ndarray:
        nonlocal fit_count
        fit_count += len(
            group_candidates_by_fit(classifier, [candidate for candidate in candidates if candidate not in tried])
        )
        tried.extend(candidates)
        return generator.uniform(0.1, 0.2, len(candidates))

    tuner.build_estimator()(space, compute_losses)
    return fit_count
