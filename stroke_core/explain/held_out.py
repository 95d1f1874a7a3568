"""A pipeline refitted on one split, for explanations that need held-out rows."""

from dataclasses import dataclass

import numpy as np

from stroke_core.cohort.cohort import Cohort
from stroke_core.evaluation.metrics import compute_auc
from stroke_core.evaluation.predictions import build_test_set_predictions
from stroke_core.explain.background import select_model_columns
from stroke_core.training.model import RiskModel


@dataclass(frozen=True, eq=False)
class LabelledSamples:
    """Imputed rows with an observed outcome."""

    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray

    def compute_auc(self, risk: np.ndarray) -> float:
        """Return the weighted AUC of `risk`, which has one entry for each row."""
        return compute_auc(build_test_set_predictions(self.y, risk, self.weights))


@dataclass(frozen=True, eq=False)
class HeldOutFit:
    """A pipeline fitted on one split's training rows alone."""

    model: RiskModel
    cohort: Cohort
    train: np.ndarray
    test: np.ndarray

    def sample_training_rows(self, max_count: int) -> LabelledSamples:
        """Return a seeded sample of up to `max_count` training rows."""
        weights = self.cohort.estimate_weights(self.train)
        kept = np.random.default_rng(0).permutation(np.flatnonzero(weights > 0))[:max_count]
        return self._select_samples(self.train[kept], weights[kept])

    def sample_test_rows(self, max_count: int) -> LabelledSamples:
        """Return up to `max_count` test rows. Events are kept first, which reduces the AUC's variance without bias."""
        rows = np.random.default_rng(0).permutation(self.test[~self.cohort.is_censored[self.test]])
        case_rows = rows[self.cohort.y[rows] == 1][: max_count // 2]
        rows = np.concatenate([case_rows, rows[self.cohort.y[rows] == 0][: max_count - len(case_rows)]])
        return self._select_samples(rows, self.cohort.weights[rows])

    def _select_samples(self, rows: np.ndarray, weights: np.ndarray) -> LabelledSamples:
        X = select_model_columns(self.cohort, self.model.columns)[rows]
        return LabelledSamples(self.model.preprocessor.impute(X), self.cohort.y[rows], weights)
