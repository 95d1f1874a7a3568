"""The time-to-event models: speed beside R's riskRegression, scaling, and `auto` against single models.

    python benchmarks/time_to_event.py peer DIRECTORY [--rscript PATH]
    python benchmarks/time_to_event.py auto DIRECTORY
    python benchmarks/time_to_event.py scaling

DIRECTORY holds framingham/frmgham2.csv, nafld/nafld1.csv and nafld/nafld3.csv. Times are processor seconds on one
thread, without imports. R needs the packages riskRegression and cmprsk.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from stroke_core import Mapping, Study, load_cohort
from stroke_core.evaluation.metrics import compute_auc, estimate_calibration_slope
from stroke_core.execution.scheduler import Scheduler
from stroke_core.methods.declaration import Context
from stroke_core.methods.registry import REGISTRY
from stroke_core.methods.survival.linear import FineGray
from stroke_core.training.cross_validation import validate_study
from stroke_core.training.task_graph import TaskGraphBuilder

SURVIVAL_KEYS = [key for key, method in REGISTRY["classifiers"].items() if method.uses_follow_up]


def load_framingham(directory, horizon):
    return load_cohort(directory / "framingham" / "frmgham2.csv", Mapping(horizon=horizon))


def load_nafld(directory, horizon):
    """Return the stroke-free participants, with diagnoses up to entry as predictors."""
    baseline = pd.read_csv(directory / "nafld" / "nafld1.csv", index_col="id")
    first_days = pd.read_csv(directory / "nafld" / "nafld3.csv").pivot_table("days", "id", "event", "min")
    first_days = first_days.reindex(baseline.index)
    stroke_day = first_days.pop("stroke")
    frame = baseline[["age", "male", "bmi"]].join((first_days <= 0).astype(int))
    frame = frame.assign(
        stroke=stroke_day.notna(), death=baseline["status"], days=stroke_day.fillna(baseline["futime"])
    )
    mapping = Mapping(outcome="stroke", horizon=horizon, follow_up={"time": "days", "death": {"death": ["1"]}})
    return load_cohort(frame[~(stroke_day <= 0)], mapping)


def measure_seconds(function, *arguments):
    start = time.process_time()
    value = function(*arguments)
    return time.process_time() - start, value


def validate_cox(cohort, times):
    study = Study(
        classifiers=["cox"],
        imputers=["median"],
        calibrate=False,
        censoring="kaplan_meier",
        times=times,
        validation={"folds": 10},
        settings={"classifiers": {"cox": {"penalty": 0}}},
    )
    ((_, fields),) = Scheduler([TaskGraphBuilder(cohort, study).build_validation_task(study.pipelines[0])]).run()
    return fields["incidence"], fields["incidence"].metrics


def compare_with_r(options):
    cohorts = {
        "Framingham": (load_framingham(options.directory, 10), (5, 10, 20)),
        "nafld": (load_nafld(options.directory, 5), (1, 5, 10)),
    }
    validate_cox(*cohorts["Framingham"])  # imports
    for name, (cohort, times) in cohorts.items():
        cox_seconds, (incidence, metrics) = measure_seconds(validate_cox, cohort, times)
        X = pd.DataFrame(cohort.X).add_prefix("x")
        y = pd.DataFrame({"event": cohort.target.event_type, "duration": cohort.target.duration})
        fine_gray_seconds, _ = measure_seconds(FineGray(penalty=0).fit, X.fillna(X.median()), y)
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory) / "rows.csv"
            X.join(y).assign(fold=pd.Series(incidence.split, incidence.row)).to_csv(path, index=False)
            command = [options.rscript, Path(__file__).with_suffix(".R"), path, *map(str, times)]
            r_cox_seconds, r_fine_gray_seconds, *r_aucs = map(float, subprocess.check_output(command).split())
        print(
            f"{name}: ten-fold Cox {cox_seconds:.2f} s, R {r_cox_seconds / cox_seconds:.1f} times as long; "
            f"Fine–Gray {fine_gray_seconds:.3f} s, R {r_fine_gray_seconds / fine_gray_seconds:.0f} times as long; "
            f"AUC at {times} years {metrics['auc'].round(3).tolist()}, R {np.round(r_aucs, 3).tolist()}"
        )


def compare_auto(options):
    study = Study(classifiers=["logistic", "spline_logistic", "random_forest", "catboost", *SURVIVAL_KEYS, "auto"])
    for load, horizon in ((load_framingham, 10), (load_framingham, 20), (load_nafld, 5)):
        results = validate_study(load(options.directory, horizon), study)
        predictions = {result.pipeline.classifier: result.predictions for result in results if result.pipeline}
        auto = predictions.pop("auto")
        best = max(predictions, key=lambda key: compute_auc(predictions[key]))
        print(
            f"{load.__name__.removeprefix('load_')} at {horizon} years: auto {compute_auc(auto):.4f} (slope "
            f"{estimate_calibration_slope(auto).value:.2f}), {best} {compute_auc(predictions[best]):.4f}"
        )


def measure_scaling(options):
    def fit_and_predict(key, X, y):
        method = REGISTRY["classifiers"][key]
        method.build(Context(horizon=5), **method.defaults).fit(X, y).predict_proba(X[: len(X) // 4])

    seconds = {}
    for row_count in (500, 5_000, 50_000, 500_000):  # the first only loads the libraries
        generator = np.random.default_rng(0)
        X = generator.normal(size=(row_count, 12)).astype(np.float32)
        times = generator.exponential(np.exp([2, 4, 3] - X[:, :3] * [0, 0.5, 0.7]))
        y = {"event": times.argmin(axis=1), "duration": times.min(axis=1)}
        repeats = range(3 if row_count <= 50_000 else 1)
        seconds[row_count] = {
            key: min(measure_seconds(fit_and_predict, key, X, y)[0] for _ in repeats) for key in SURVIVAL_KEYS
        }
    table = pd.DataFrame(seconds).iloc[:, 1:]
    print(table.join((table / table.shift(axis=1)).iloc[:, 1:].add_prefix("growth to ")).round(2))


if __name__ == "__main__":
    commands = {"peer": compare_with_r, "auto": compare_auto, "scaling": measure_scaling}
    parser = argparse.ArgumentParser()
    parser.add_argument("command", choices=commands)
    parser.add_argument("directory", nargs="?", type=Path)
    parser.add_argument("--rscript", default="Rscript")
    options = parser.parse_args()
    with threadpool_limits(1):
        commands[options.command](options)
