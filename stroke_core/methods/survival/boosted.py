"""Cause-specific hazards learned by gradient boosting."""

import numpy as np
from xgboost import XGBRegressor

from stroke_core.methods.survival.base import SurvivalEstimator, SurvivalTargets


class BoostedCox(SurvivalEstimator):
    """One XGBoost model of the Cox partial likelihood for each cause. The parameters have XGBoost's meanings."""

    def __init__(
        self,
        n_estimators: int = 150,
        max_depth: int = 2,
        learning_rate: float = 0.05,
        horizon: float | None = None,
        max_time: float | None = None,
        random_state: int = 0,
        n_jobs: int = 1,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.learning_rate = learning_rate
        self.horizon = horizon
        self.max_time = max_time
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit_hazards(self, X: np.ndarray, targets: SurvivalTargets) -> np.ndarray:
        if np.ptp(targets.weights) > 0:
            raise ValueError("sample_weight must be constant: XGBoost does not weight the risk sets.")
        # XGBoost reads a negative label as censored, so 0 is unusable; ranks also survive its 32-bit labels.
        time_rank = 1 + np.unique(targets.duration, return_inverse=True)[1]
        params = {name: value for name, value in self.get_params().items() if name not in ("horizon", "max_time")}
        self.boosters_, baselines = [], []
        for likelihood in targets.create_cause_likelihoods():
            label = -time_rank
            label[likelihood.event_rows] *= -1
            booster = XGBRegressor(
                objective="survival:cox",
                base_score=1,
                min_child_weight=5,
                reg_lambda=10,
                subsample=0.6,
                colsample_bynode=0.5,
                max_bin=32,
                **params,
            ).fit(X, label)
            self.boosters_.append(booster)
            state = likelihood.evaluate(booster.predict(X, output_margin=True).astype(float))
            baselines.append(self._tabulate_baseline(likelihood, state))
        return np.array(baselines)

    def _predict_log_hazards(self, X: np.ndarray) -> np.ndarray:
        return np.column_stack([booster.predict(X, output_margin=True) for booster in self.boosters_]).astype(float)
