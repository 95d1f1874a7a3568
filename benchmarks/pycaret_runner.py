"""PyCaret's half of `ten_classifiers.py`, for an environment of its own. Prints its seconds, after imports."""

import sys
import time

import catboost  # noqa: F401
import lightgbm  # noqa: F401
import pandas as pd
import xgboost  # noqa: F401
from pycaret.classification import ClassificationExperiment
from sklearn.model_selection import PredefinedSplit

MODELS = ["lr", "knn", "nb", "dt", "rf", "ada", "gbc", "xgboost", "lightgbm", "catboost"]

frame = pd.read_csv(sys.argv[1])
folds = PredefinedSplit(frame.pop("fold"))
start = time.perf_counter()
experiment = ClassificationExperiment()
# A minimal test set, so that every row is cross-validated.
options = {"index": False, "normalize": True, "session_id": 0, "verbose": False, "system_log": False}
experiment.setup(frame, target="outcome", test_data=frame.head(10), fold_strategy=folds, **options)
experiment.compare_models(MODELS, sort="AUC", verbose=False, errors="raise")
print(time.perf_counter() - start, experiment.pull()["AUC"].max())
