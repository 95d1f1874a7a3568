"""Ten classifiers at their libraries' defaults, on ten folds: StrokeLab, the bare fits and PyCaret.

    python benchmarks/ten_classifiers.py [FILE] [--pycaret PYTHON]

Without a file it uses all-column NHANES. PYTHON belongs to an environment with pycaret, xgboost and catboost.
"""

import argparse
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from catboost import CatBoostClassifier
from joblib import Parallel, delayed
from lightgbm import LGBMClassifier
from sklearn.ensemble import AdaBoostClassifier, GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier
from timing import start_warm_executor, time_study
from xgboost import XGBClassifier

from stroke_core import Study, builtin_cohort, load_cohort
from stroke_core.training.final_model import fit_model
from stroke_core.training.splits import create_outer_splits

LIBRARY_MODELS = {
    "catboost": CatBoostClassifier(thread_count=1, verbose=False, allow_writing_files=False),
    "gradient_boosting": GradientBoostingClassifier(),
    "random_forest": RandomForestClassifier(),
    "adaboost": AdaBoostClassifier(),
    "xgboost": XGBClassifier(n_jobs=1),
    "lightgbm": LGBMClassifier(n_jobs=1, verbose=-1),
    "decision_tree": DecisionTreeClassifier(),
    "knn": KNeighborsClassifier(),
    "logistic": LogisticRegression(max_iter=1000),
    "naive_bayes": GaussianNB(),
}
STUDY = Study(
    imputers=("mean",),
    classifiers=tuple(LIBRARY_MODELS),
    calibrate=False,
    device="cpu",
    validation={"folds": 10},
    settings={
        "classifiers": {
            "random_forest": {"min_samples_leaf": 1, "max_samples": 0},
            "naive_bayes": {"var_smoothing": 1e-9},
            "catboost": {"iterations": 1000, "learning_rate": 0, "depth": 6, "border_count": 254},
        }
    },
)


def fit_and_predict(model, x, y, train, test):
    return model.fit(x[train], y[train]).predict_proba(x[test])


def time_library_fits(cohort, splits):
    x = fit_model(cohort, STUDY, STUDY.pipelines[-1]).preprocessor.transform(cohort.X)
    with Parallel(n_jobs=-1, batch_size=1) as parallel:
        warmup_indices = np.concatenate([np.flatnonzero(cohort.y == value)[:5] for value in (0, 1)])
        parallel(
            delayed(fit_and_predict)(m, x, cohort.y, warmup_indices, warmup_indices)
            for m in LIBRARY_MODELS.values()
            for _ in range(6)
        )
        start = time.perf_counter()
        parallel(
            delayed(fit_and_predict)(m, x, cohort.y, s.train, s.test) for m in LIBRARY_MODELS.values() for s in splits
        )
        return time.perf_counter() - start


def time_pycaret(python, cohort, splits):
    fold = np.zeros(len(cohort.y), dtype=int)
    for fold_index, split in enumerate(splits):
        fold[split.test] = fold_index
    with tempfile.TemporaryDirectory() as directory:
        frame = cohort.frame.set_axis([f"v{index}" for index in range(cohort.frame.shape[1])], axis=1)
        for name in frame.select_dtypes("category"):
            frame[name] = frame[name].cat.rename_categories([f"l{i}" for i in range(len(frame[name].cat.categories))])
        frame.assign(outcome=cohort.y, fold=fold).to_csv(Path(directory) / "cohort.csv", index=False)
        script = Path(__file__).resolve().with_name("pycaret_runner.py")
        process = subprocess.run(
            [python, script, "cohort.csv"], cwd=directory, stdout=subprocess.PIPE, text=True, check=True
        )
    return map(float, process.stdout.split()[-2:])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?")
    parser.add_argument("--pycaret")
    arguments = parser.parse_args()
    cohort = load_cohort(arguments.file) if arguments.file else builtin_cohort(all_columns=True)
    splits = create_outer_splits(cohort, STUDY)
    with closing(start_warm_executor("catboost", "xgboost", "lightgbm", "sklearn.ensemble")) as workers:
        timing = time_study(cohort, STUDY, workers)
    print(
        f"StrokeLab: {timing.seconds:.1f} s, best AUC {timing.leaderboard['auc'].max():.3f}",
        flush=True,
    )
    bare = time_library_fits(cohort, splits)
    print(f"Bare fits: {bare:.1f} s; StrokeLab takes {timing.seconds / bare:.2f} times as long", flush=True)
    if arguments.pycaret:
        seconds, best = time_pycaret(arguments.pycaret, cohort, splits)
        print(
            f"PyCaret: {seconds:.1f} s, best AUC {best:.3f}; StrokeLab is {seconds / timing.seconds:.2f} times as fast"
        )
