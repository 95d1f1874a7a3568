"""Our SHAP against `shap.Explainer` on the same pipeline, patients and background; then first-call latency.

    python benchmarks/shap_speed.py [COHORT.csv] [--classifier auto] [--patients 50]

Without a file it uses the built-in cohort. Errors are against exact values, in percentage points. The package's
first call, which compiles, is not timed.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from stroke_core.explain.background import BackgroundData
from stroke_core.explain.explainer import PatientContext
from stroke_core.explain.registry import EXPLAINERS
from stroke_core.explain.shap import build_library_explainer, compute_shap_values
from stroke_core.explain.shapley import EVALUATION_BUDGET
from stroke_core.ingestion.builtin import builtin_cohort
from stroke_core.ingestion.loading import load_cohort
from stroke_core.training.final_model import fit_model
from stroke_core.training.study import PipelineSpec, load_study


def measure_time(work):
    start, processor = time.perf_counter(), time.process_time()
    result = work()
    return result, np.array([time.perf_counter() - start, time.process_time() - processor])


def main(options):
    cohort = load_cohort(options.cohort) if options.cohort else builtin_cohort()
    model = fit_model(cohort, load_study("quick"), PipelineSpec("none", "hot_deck", "none", options.classifier))
    background = BackgroundData.from_cohort(model, cohort)
    print(f"{cohort.name}, {options.classifier}, {len(model.columns)} variables, {options.patients} patients")
    explainers = [EXPLAINERS[key](background) for key in ("shap", "lime", "anchors")]
    context = PatientContext(model.columns, lambda: None)
    for label, row in (("first", 0), ("second", 1)):
        _, seconds = measure_time(lambda row=row: [each.explain_patient(cohort.X[row], context) for each in explainers])
        print("  SHAP, LIME and Anchors for the {} patient: {:.2f} s ({:.2f} s CPU)".format(label, *seconds))

    patients = background.samples[: options.patients]
    library = build_library_explainer(background, background.shap_samples)
    library(patients[:1], silent=True, max_evals="auto")
    peer_values, their_seconds = measure_time(lambda: library(patients, silent=True).values)
    results = {
        f"shap.{type(library).__name__}": (peer_values, their_seconds),
        "ours, as for the whole model": measure_time(lambda: compute_shap_values(background, patients)),
        "ours, as for one patient": measure_time(lambda: compute_shap_values(background, patients, EVALUATION_BUDGET)),
    }
    exact = compute_shap_values(background, patients[:10], budget=2_000_000)
    for name, (values, seconds) in results.items():
        errors = 100 * np.abs(values[:10] - exact)
        print(
            f"  {name:30}{seconds[0]:6.2f} s ({seconds[1]:.2f} s CPU); error mean {errors.mean():.5f}, "
            f"largest {errors.max():.5f};",
            "{:.1f}× faster ({:.1f}× by CPU time)".format(*their_seconds / seconds),
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohort", nargs="?", type=Path)
    parser.add_argument("--classifier", default="auto")
    parser.add_argument("--patients", type=int, default=50)
    with threadpool_limits(1):
        main(parser.parse_args())
