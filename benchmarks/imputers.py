"""Whether each imputer preserves an effect, and whether it turns missingness into evidence.

STROKELAB_TEST_DATA=DIRECTORY python benchmarks/imputers.py [--scale]

`--scale` also times one fold of 300,000 rows and 400 columns, 30% missing, against hot deck. It needs about 6 GB.
"""

import os
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import expit, logit

from stroke_core import Mapping, Study, load_cohort
from stroke_core.evaluation.metrics import compute_auc
from stroke_core.methods.declaration import Context
from stroke_core.methods.registry import get_method
from stroke_core.training.cross_validation import validate_study
from stroke_core.training.final_model import fit_model

IMPUTERS = ("pmm", "hot_deck", "median")
PREDICTORS = ("AGE", "SEX", "SYSBP", "CURSMOKE", "DIABETES")
MASK_COUNT = 20
DATA_DIRECTORY = Path(os.environ["STROKELAB_TEST_DATA"])


def fit_pressure_effect(cohort, imputer, seed):
    """Return the log odds ratio per 10 mmHg of an uncalibrated logistic model."""
    dropped = [column.name for column in cohort.predictors if column.name not in PREDICTORS]
    study = Study(imputers=[imputer], seed=seed, calibrate=False, screening={"drop": dropped})
    patients = cohort.frame.dropna().iloc[[0, 0]].assign(SYSBP=[130, 140])
    return np.diff(logit(fit_model(cohort, study, study.pipelines[0]).risk(patients)))[0]


def measure_retained_effect(cohort, imputer):
    """Return the mean effect with 40% of pressures missing, more often with age, over that of complete data."""
    age, effects = cohort.frame["AGE"], []
    for seed in range(MASK_COUNT):
        is_missing = np.random.default_rng(seed).random(len(age)) < expit((age - age.mean()) / age.std() / 2 - 0.43)
        masked = replace(cohort, frame=cohort.frame.assign(SYSBP=cohort.frame["SYSBP"].mask(is_missing)))
        effects.append(fit_pressure_effect(masked, imputer, seed))
    return np.mean(effects) / fit_pressure_effect(cohort, imputer, 0)


def measure_missingness_effect(cohort, imputer):
    """Return CatBoost's mean risk with BMI missing and at its median, over that with the patients' own BMI."""
    study = Study(imputers=[imputer], classifiers=["catboost"])
    model, patients = fit_model(cohort, study, study.pipelines[0]), cohort.frame.dropna(subset="bmi")
    risks = [model.risk(patients.assign(bmi=bmi)).mean() for bmi in (np.nan, patients["bmi"].median(), patients["bmi"])]
    return risks[0] / risks[2], risks[1] / risks[2]


def time_imputer(key, X, y):
    method, start = get_method("imputers", key), time.process_time()
    imputer = method.build(Context(levels=(0,) * X.shape[1]), **method.defaults)
    imputer.fit_transform(X[:240_000], y[:240_000])
    imputer.transform(X[240_000:])
    return time.process_time() - start


if __name__ == "__main__":
    framingham = load_cohort(DATA_DIRECTORY / "framingham/frmgham2.csv", Mapping(horizon=20))
    kaggle = load_cohort(DATA_DIRECTORY / "kaggle/healthcare-dataset-stroke-data.csv")
    for key in IMPUTERS:
        missing_ratio, median_ratio = measure_missingness_effect(kaggle, key)
        results = validate_study(kaggle, Study(imputers=[key], classifiers=["logistic", "spline_logistic"]))
        auc = max(compute_auc(result.predictions) for result in results if result.pipeline)
        print(
            f"{key}: {measure_retained_effect(framingham, key):.0%} of the log odds ratio; risk × {missing_ratio:.2f} "
            f"with BMI missing and × {median_ratio:.2f} at its median; best AUC {auc:.3f}",
            flush=True,
        )
    if "--scale" in sys.argv:
        rng = np.random.default_rng(0)
        X = rng.standard_normal((300_000, 400)) + rng.standard_normal((300_000, 1))
        y = (rng.random(len(X)) < expit(X[:, 0] / 2 - 3)).astype(int)
        X[rng.random(X.shape) < 0.3] = np.nan
        seconds, baseline = time_imputer("pmm", X, y), time_imputer("hot_deck", X, y)
        print(f"pmm: {seconds:.0f} processor seconds, {seconds / baseline:.1f} times hot deck's")
