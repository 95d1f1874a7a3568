"""XGBoost, LightGBM and CatBoost, each imported only when it is used."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from stroke_core.methods.declaration import Context, Value

_CATBOOST_PENALTY, _CATBOOST_STEP_COUNT = 3.0, 10


def build_xgboost(context: Context, **settings: Any) -> Any:
    from xgboost import XGBClassifier

    device = "cuda" if context.device == "gpu" else "cpu"
    return XGBClassifier(random_state=context.seed, n_jobs=context.threads, device=device, verbosity=0, **settings)


def get_xgboost_device(booster: Any) -> str:
    """XGBoost falls back to the CPU when it cannot use the GPU, and records that in its configuration only."""
    config = json.loads(booster.get_booster().save_config())
    return "gpu" if config["learner"]["generic_param"]["device"].startswith("cuda") else "cpu"


def build_lightgbm(context: Context, **settings: Any) -> Any:
    from lightgbm import LGBMClassifier

    return LGBMClassifier(
        random_state=context.seed,
        n_jobs=context.threads,
        deterministic=True,
        force_col_wise=True,
        verbose=-1,
        **settings,
    )


def build_catboost(
    context: Context, learning_rate: float, l2_leaf_reg: float = _CATBOOST_PENALTY, **settings: Value
) -> Any:
    from catboost import CatBoostClassifier

    # The automatic learning rate works only with the library's own leaf estimation.
    step_count = settings.pop("leaf_estimation_iterations", None)
    step_count = step_count if learning_rate and step_count != _CATBOOST_STEP_COUNT else None
    return CatBoostClassifier(
        learning_rate=learning_rate or None,
        # Naming a penalty, even the default one, switches off the automatic learning rate.
        l2_leaf_reg=None if l2_leaf_reg == _CATBOOST_PENALTY else l2_leaf_reg,
        # From the event rate, one Newton step per leaf is enough. From even odds, a rare event needs several.
        boost_from_average=step_count == 1 or None,
        leaf_estimation_iterations=step_count,
        random_seed=context.seed,
        thread_count=context.threads,
        task_type=context.device.upper(),
        # By default CatBoost would reserve 95% of the memory of every GPU.
        **({"devices": "0", "gpu_ram_part": 0.5} if context.device == "gpu" else {}),
        logging_level="Silent",
        allow_writing_files=False,
        **settings,
    )


def predict_xgboost_stages(booster: Any, X: np.ndarray, tree_counts: Sequence[int]) -> list[np.ndarray]:
    return [booster.predict_proba(X, iteration_range=(0, count))[:, 1] for count in tree_counts]


def predict_lightgbm_stages(booster: Any, X: np.ndarray, tree_counts: Sequence[int]) -> list[np.ndarray]:
    return [booster.predict_proba(X, num_iteration=count)[:, 1] for count in tree_counts]


def predict_catboost_stages(booster: Any, X: np.ndarray, tree_counts: Sequence[int]) -> list[np.ndarray]:
    return [booster.predict_proba(X, ntree_end=count)[:, 1] for count in tree_counts]
