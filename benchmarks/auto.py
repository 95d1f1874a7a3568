"""`auto` against the best of five scikit-learn and CatBoost models, on the same ten folds of five cohorts.

STROKELAB_TEST_DATA=DIRECTORY python benchmarks/auto.py [COHORT ...]
"""

import os
import sys
import warnings
from pathlib import Path

import numpy as np
from catboost import CatBoostClassifier
from scipy.special import logit
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer, StandardScaler

from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.mapping import Mapping
from stroke_core.evaluation.logistic import fit_logistic_line
from stroke_core.ingestion.builtin import builtin_cohort
from stroke_core.ingestion.loading import load_cohort
from stroke_core.training.cross_validation import validate_study
from stroke_core.training.splits import Split, create_outer_splits
from stroke_core.training.study import Study

FILES = {
    "kaggle": ("kaggle/healthcare-dataset-stroke-data.csv", Mapping()),
    "framingham-10": ("framingham/frmgham2.csv", Mapping(horizon=10)),
    "framingham-20": ("framingham/frmgham2.csv", Mapping(horizon=20)),
    "mri": ("chs/mri.csv", Mapping()),
}
STUDY = Study(classifiers=("auto",)).changed(validation={"folds": 10})


def load_named_cohort(name: str) -> Cohort:
    if name == "nhanes":
        return builtin_cohort(all_columns=True)
    file, mapping = FILES[name]
    return load_cohort(Path(os.environ["STROKELAB_TEST_DATA"]) / file, mapping)


def predict_peer_risks(cohort: Cohort, split: Split) -> dict[str, np.ndarray]:
    """Return each peer model's risks for the test rows of `split`, after median or mode imputation."""
    train = split.train[~cohort.is_censored[split.train]]
    is_category = np.array([bool(column.levels) for column in cohort.predictors])
    risks = {}

    def fit_peer(name: str, model: object, *shape: object) -> None:
        numbers = make_pipeline(SimpleImputer(strategy="median"), *shape)
        indicators = OneHotEncoder(drop="if_binary", handle_unknown="ignore", sparse_output=False)
        categories = make_pipeline(SimpleImputer(strategy="most_frequent"), indicators)
        columns = make_column_transformer((numbers, ~is_category), (categories, is_category))
        pipeline = make_pipeline(columns, StandardScaler(), model).fit(cohort.X[train], cohort.y[train])
        risks[name] = pipeline.predict_proba(cohort.X[split.test])[:, 1]

    def build_ridge() -> LogisticRegressionCV:
        penalties = np.logspace(-3.5, -0.5, 7)
        return LogisticRegressionCV(
            Cs=penalties, cv=3, scoring="neg_log_loss", l1_ratios=(0,), max_iter=500, use_legacy_attributes=False
        )

    fit_peer("logistic", LogisticRegression(max_iter=1_000))
    fit_peer("ridge", build_ridge())
    fit_peer("spline ridge", build_ridge(), SplineTransformer(n_knots=3, degree=2))
    fit_peer(
        "catboost", CatBoostClassifier(250, 0.03, 3, logging_level="Silent", allow_writing_files=False, thread_count=1)
    )
    return risks | {"mean of those two": (risks["spline ridge"] + risks["catboost"]) / 2}


def compare_with_peers(name: str) -> None:
    cohort = load_named_cohort(name)
    predictions = next(result for result in validate_study(cohort, STUDY) if result.pipeline).predictions
    assert predictions is not None
    splits = create_outer_splits(cohort, STUDY)
    assert (np.concatenate([split.test for split in splits]) == predictions.row).all()
    folds = [predict_peer_risks(cohort, split) for split in splits]
    peers = {
        peer: roc_auc_score(
            predictions.y, np.concatenate([fold[peer] for fold in folds]), sample_weight=predictions.weight
        )
        for peer in folds[0]
    }
    # On the Kaggle file median imputation reveals to trees which BMIs were missing, which inflates their AUC.
    best_peer_auc = max(list(peers.values())[: 3 if name == "kaggle" else None])
    auc = roc_auc_score(predictions.y, predictions.risk, sample_weight=predictions.weight)
    _, slope = fit_logistic_line(logit(predictions.risk), predictions.y, predictions.weight)
    print(
        f"{name}, {cohort.y.sum()} strokes: auto {auc:.4f}, mark {best_peer_auc:.4f}, "
        f"difference {auc - best_peer_auc:+.4f}, calibration slope {slope:.2f}"
    )
    print("   ", ", ".join(f"{peer} {value:.4f}" for peer, value in peers.items()), flush=True)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Found unknown categories")
    for name in sys.argv[1:] or [*FILES, "nhanes"]:
        compare_with_peers(name)
