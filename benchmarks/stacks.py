"""`xai-stack` on one split, against a plain imbalanced-learn script with `n_jobs=2`.

    python benchmarks/stacks.py KAGGLE_FILE [--trees N] [--selectors A,B]

Both sides get N trees in the forest and in AdaBoost (the preset has 1,000). The script receives each selector's
variables untimed, and neither side calibrates.
"""

import argparse
import time
import warnings
from contextlib import closing

import numpy as np
from catboost import CatBoostClassifier
from imblearn.over_sampling import BorderlineSMOTE
from imblearn.pipeline import make_pipeline
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier, StackingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from timing import start_warm_executor, time_study
from xgboost import XGBClassifier

from stroke_core import load_cohort, load_study
from stroke_core.training.final_model import fit_model
from stroke_core.training.splits import create_outer_splits


def build_reference_models(settings):
    models = {
        "random_forest": RandomForestClassifier(**settings["random_forest"], n_jobs=2),
        "logistic": LogisticRegression(),
        "decision_tree": DecisionTreeClassifier(**settings["decision_tree"]),
        "knn": KNeighborsClassifier(**settings["knn"], n_jobs=2),
        "svm_linear": SVC(kernel="linear", probability=True),
        "svm_sigmoid": SVC(kernel="sigmoid", probability=True),
        "adaboost": AdaBoostClassifier(**settings["adaboost"]),
        "catboost": CatBoostClassifier(
            **settings["catboost"], verbose=False, allow_writing_files=False, thread_count=1
        ),
        "lightgbm": LGBMClassifier(**settings["lightgbm"], verbose=-1, n_jobs=1),
        "xgboost": XGBClassifier(**settings["xgboost"], n_jobs=1),
    }
    for key, members in {
        "stack_1": ("logistic", "decision_tree", "random_forest", "knn"),
        "stack_2": ("adaboost", "catboost", "lightgbm", "xgboost"),
        "final_stack": ("stack_1", "stack_2"),
    }.items():
        models[key] = StackingClassifier(
            [(member, models[member]) for member in members], LogisticRegression(), cv=5, n_jobs=2
        )
    return models


def run_reference_script(cohort, split, variables, settings):
    encode = make_column_transformer(
        (OneHotEncoder(drop="if_binary", handle_unknown="ignore"), make_column_selector(dtype_include="category")),
        remainder=SimpleImputer(strategy="median"),
        sparse_threshold=0,
    )
    train, test = (cohort.frame.iloc[rows][variables] for rows in (split.train, split.test))
    aucs = []
    for model in build_reference_models(settings).values():
        pipeline = make_pipeline(encode, MinMaxScaler(), BorderlineSMOTE(random_state=0), model)
        risk = pipeline.fit(train, cohort.y[split.train]).predict_proba(test)[:, 1]
        aucs.append(roc_auc_score(cohort.y[split.test], risk))
    return aucs


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--selectors", default="pearson,mutual_information,pso,harris_hawks")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    cohort, study = load_cohort(arguments.file), load_study("xai-stack")
    settings = study.settings["classifiers"]
    settings |= {key: settings[key] | {"n_estimators": arguments.trees} for key in ("random_forest", "adaboost")}
    study = study.changed(selectors=arguments.selectors.split(","), validation={"repeats": 1}, calibrate=False)
    with closing(start_warm_executor("catboost", "xgboost", "lightgbm", "imblearn")) as workers:
        timing = time_study(cohort, study, workers)
    print(
        f"StrokeLab: {timing.seconds:.0f} s, {timing.fit_count} fits, "
        f"median AUC {timing.leaderboard['auc'].median():.3f}",
        flush=True,
    )

    (split,) = create_outer_splits(cohort, study)
    selected_columns = [
        fit_model(cohort, study, p, split.train).columns for p in study.pipelines if p.classifier == "logistic"
    ]
    start = time.perf_counter()
    aucs = [
        run_reference_script(cohort, split, [column.name for column in columns], settings)
        for columns in selected_columns
    ]
    seconds = time.perf_counter() - start
    print(f"Script: {seconds:.0f} s, median AUC {np.median(aucs):.3f}; {seconds / timing.seconds:.1f} times as long")
