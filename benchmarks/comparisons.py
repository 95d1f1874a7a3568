"""The size and the power of the paired test of AUCs.

    python benchmarks/comparisons.py [TRIALS]

Size: two pipelines are cross-validated on separate, equally informative sets of predictors, so neither is better.
Power: with STROKELAB_TEST_DATA set, logistic regression is tested against age alone on Framingham, under ten seeds.
"""

import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from lightgbm import LGBMClassifier
from scipy.special import ndtri
from sklearn.base import ClassifierMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from stroke_core import Mapping, Study, load_cohort
from stroke_core.evaluation.model_comparison import compare_models
from stroke_core.evaluation.paired_tests import SIGNIFICANCE_LEVEL, compare_aucs
from stroke_core.evaluation.predictions import Predictions, build_test_set_predictions
from stroke_core.evaluation.ranking import rank_results, select_scorable
from stroke_core.training.cross_validation import validate_study

FOLD_COUNT, COLUMN_COUNT = 5, 8
CLASSIFIERS = {
    "logistic": LogisticRegression(),
    "tree": DecisionTreeClassifier(max_depth=4, min_samples_leaf=20),
    "boosted trees": LGBMClassifier(n_estimators=25, num_leaves=6, max_bin=31, n_jobs=1, verbose=-1),
}


def cross_validate(classifier: ClassifierMixin, y: np.ndarray, max_auc: float, rng: np.random.Generator) -> Predictions:
    X = rng.normal(y[:, None] * np.sqrt(2 / COLUMN_COUNT) * ndtri(max_auc), size=(len(y), COLUMN_COUNT))
    fold, risk = np.arange(len(y)) % FOLD_COUNT, np.empty(len(y))
    for index in range(FOLD_COUNT):
        model = clone(classifier).fit(X[fold != index], y[fold != index])
        risk[fold == index] = model.predict_proba(X[fold == index])[:, 1]
    return replace(build_test_set_predictions(y, risk), split=fold)


def measure_size(trial_count: int) -> None:
    rng, y = np.random.default_rng(0), (np.arange(1000) < 100).astype(int)
    for name, classifier in CLASSIFIERS.items():
        for max_auc in (0.5, 0.65, 0.8):
            models = [cross_validate(classifier, y, max_auc, rng) for _ in range(trial_count)]
            # Each model is paired with five others, which are independent of it.
            p_values = [
                compare_aucs(model, models[index - lag]).p_value
                for index, model in enumerate(models)
                for lag in range(1, 6)
            ]
            rate = np.mean(np.less(p_values, SIGNIFICANCE_LEVEL))
            print(f"{name}, AUC up to {max_auc:.2f}: rejected {rate:.1%}", flush=True)


def measure_power(path: Path) -> None:
    cohort = load_cohort(path, Mapping(horizon=10))
    for seed in range(10):
        results = list(validate_study(cohort, Study(seed=seed)))
        ranked = rank_results(result for result in results if result.pipeline)
        comparison = compare_models(ranked, select_scorable(result for result in results if result.id == "age"))
        (test,) = comparison.comparator_tests
        print(
            f"seed {seed}: {test.best_auc:.3f} against {test.comparator_auc.value:.3f}, p {test.difference.p_value:.4f}"
        )


if __name__ == "__main__":
    if directory := os.environ.get("STROKELAB_TEST_DATA"):
        measure_power(Path(directory) / "framingham" / "frmgham2.csv")
    measure_size(int(sys.argv[1]) if len(sys.argv) > 1 else 300)
