"""Our Anchors against alibi's, on the same model and patients. It needs `strokelab install alibi`.

    python benchmarks/anchors.py [COHORT.csv ...] [--classifier auto] [--patients 50]

The built-in cohort is always measured. One evaluator computes both engines' precision, on 10,000 new
samples, and coverage. Each engine's set-up is timed once; starting alibi is not timed.
alibi reaches the model through a pipe, whose overhead is measured and subtracted from its time.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from stroke_core.explain.alibi import search_alibi_rules
from stroke_core.explain.anchors import MIN_PRECISION, AnchorSearch
from stroke_core.explain.background import BackgroundData
from stroke_core.explain.engines.engine import ALIBI
from stroke_core.ingestion.builtin import builtin_cohort
from stroke_core.ingestion.loading import load_cohort
from stroke_core.training.final_model import fit_model
from stroke_core.training.study import PipelineSpec, load_study


def search_with_strokelab(background, patients):
    search = AnchorSearch(background)
    return [(anchor.conditions, anchor.precision) for anchor in map(search.explain, patients)]


def search_with_alibi(background, patients, calls):
    model = background.model

    def is_high(X):
        calls.append(X.nbytes)
        return model.predict_encoded_risk(X) >= model.threshold

    return search_alibi_rules(
        is_high, background.samples, patients, [len(column.levels or ()) for column in model.columns]
    )


def measure_time(work, *arguments, **named):
    start = time.perf_counter()
    return work(*arguments, **named), time.perf_counter() - start


def compare_engines(cohort, classifier, count):
    model = fit_model(cohort, load_study("quick"), PipelineSpec("none", "hot_deck", "none", classifier))
    background = BackgroundData(model, model.preprocessor.impute(cohort.X))  # alibi accepts no NaN
    patients, evaluator, calls = background.samples[:count], AnchorSearch(background), []
    print(f"{cohort.name}, {classifier}, {count} patients")
    search_with_alibi(background, patients[:1], [])
    rules, seconds = {}, {}
    rules["ours"], seconds["ours"] = measure_time(search_with_strokelab, background, patients)
    rules["alibi"], seconds["alibi"] = measure_time(search_with_alibi, background, patients, calls)
    _, pipe = measure_time(replace(ALIBI, script=Path(__file__).with_name("ipc_overhead.py")).search, len, sizes=calls)
    seconds["alibi"] -= pipe
    for engine, engine_rules in rules.items():
        evaluated = [
            evaluator.evaluate_rule(rule, patient, 10_000)
            for (rule, _), patient in zip(engine_rules, patients, strict=True)
        ]
        print(
            f"  {engine:6}{seconds[engine]:6.2f} s; reached 95%: "
            f"{sum(anchor.is_precise for anchor in evaluated)} by the evaluator, "
            f"{sum(claimed >= MIN_PRECISION for _, claimed in engine_rules)} by its own estimate; "
            f"mean coverage {np.mean([anchor.coverage for anchor in evaluated]):.3f}; "
            f"mean conditions {np.mean([len(anchor.rule) for anchor in evaluated]):.1f}"
        )
    print(f"  {seconds['alibi'] / seconds['ours']:.1f}× faster, without the pipe's {pipe:.2f} s", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", nargs="*", type=Path)
    parser.add_argument("--classifier", default="auto")
    parser.add_argument("--patients", type=int, default=50)
    options = parser.parse_args()
    with threadpool_limits(1):
        for cohort in (*map(load_cohort, options.cohorts), builtin_cohort()):
            compare_engines(cohort, options.classifier, options.patients)
