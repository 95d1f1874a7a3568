"""Clinic latency: one patient's risk and drivers, a list of 100,000, and the interval's coverage.

python benchmarks/clinic.py [--coverage COHORTS]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from stroke_core.api.models import predict_risk
from stroke_core.api.training import run_study
from stroke_core.api.workspace import Workspace
from stroke_core.clinic.assessment import assess_patient
from stroke_core.clinic.risk_statement import build_risk_statement, describe_drivers
from stroke_core.clinic.scores import SCORES
from stroke_core.clinic.uncertainty import estimate_uncertainty
from stroke_core.clinic.what_if import compute_what_if_curves
from stroke_core.cohort.schema import decode
from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.ingestion.builtin import builtin_cohort
from stroke_core.jobs.model_job import read_stored_bundle, store_uncertainty
from stroke_core.reports.spreadsheet import to_csv
from stroke_core.training.final_model import fit_model
from stroke_core.training.study import PipelineSpec, Study, load_study
from tests.browser.driver import (
    CHROMIUM,
    create_browser_page,
    launch_browser,
    start_server,
    visit_page,
    wait_until_idle,
)
from tests.clinic.model_bundles import compute_true_risk

MEASURE_LATENCY = """() => {
    const read = () => [".sl-figure", ".sl-driver"].map(part => document.querySelector(part).textContent);
    const before = read(), changed = [];
    let start;
    document.addEventListener("keydown", event => { start = event.timeStamp }, {once: true, capture: true});
    window.waited = new Promise(resolve => new MutationObserver((_, observer) => {
        read().forEach((text, part) => { if (text != before[part]) changed[part] ??= performance.now() - start });
        if (changed[0] && changed[1]) { observer.disconnect(); resolve(changed) }
    }).observe(document.body, {subtree: true, childList: true}));
}"""
MEASURE_FIRST_FIGURE = """() => {
    let start;
    document.addEventListener("click", event => { start = event.timeStamp }, {once: true, capture: true});
    window.waited = new Promise(resolve => new MutationObserver(() => {
        if (document.querySelector(".sl-figure")) resolve(performance.now() - start);
    }).observe(document.body, {subtree: true, childList: true}));
}"""
PATIENT_COUNT = 100_000
COMMAND = [sys.executable, "-c", "from stroke_core.cli import main; main()"]


def measure_time(label, work, repeats=1):
    times = []
    for _ in range(repeats):
        wall, processor = time.perf_counter(), time.process_time()
        result = work()
        times.append((time.perf_counter() - wall, time.process_time() - processor))
    wall, processor = np.max(times, axis=0)
    print(f"{label:<62}{wall:7.3f} s ({processor:.3f} s of processor){f', slowest of {repeats}' * (repeats > 1)}")
    return result


def benchmark_one_patient(bundle):
    inputs = bundle.make_example_inputs()
    inputs[bundle.find_input_index("bmi")] = np.nan
    measure_time(
        "Risk, interval and range with a missing value (target 0.3 s)",
        lambda: build_risk_statement(assess_patient(bundle, inputs)),
        10,
    )
    measure_time("Drivers (target 1 s)", lambda: describe_drivers(assess_patient(bundle, inputs)), 10)
    measure_time("What-if curves", lambda: compute_what_if_curves(bundle, inputs), 10)


def benchmark_speed(directory):
    workspace, cohort = Workspace(directory / "home"), builtin_cohort()
    environment = os.environ | {"STROKELAB_HOME": str(workspace.home)}
    run = run_study(cohort, load_study("quick").changed(classifiers=("auto",)), workspace=workspace)
    store_uncertainty(run, run.best().id, seconds=0.01)
    bundle = read_stored_bundle(run, run.best().id)
    print(f"{bundle.card.method}, on the built-in cohort")
    benchmark_one_patient(bundle)

    random = np.random.default_rng(0)
    X = np.column_stack([random.choice(values, PATIENT_COUNT) for values in cohort.X.T])
    decode(X, cohort.predictors).to_csv(directory / "patients.csv", index=False)
    scored = measure_time(
        f"Read and score {PATIENT_COUNT:,} (target 5 s)", lambda: predict_risk(bundle, directory / "patients.csv")
    )
    measure_time("Write them as CSV", lambda: to_csv(scored))
    predict = [*COMMAND, "predict", run.id, directory / "patients.csv"]
    measure_time(
        "strokelab predict, start to end",
        lambda: subprocess.run(predict, env=environment, capture_output=True, check=True),
    )

    if CHROMIUM:
        benchmark_browser(directory, run.id)


def benchmark_browser(directory, model):
    """Time from pressing Enter until the new risk is displayed. The first visit starts the demo's training."""
    with start_server(directory) as server, sync_playwright() as playwright:
        page = create_browser_page(launch_browser(playwright), server.url, [])
        visit_page(page, f"/patient?model={model}")
        page.get_by_role("button", name="Example patient").click()
        demo, times = Workspace(server.workspace_directory).run("demo"), {True: [], False: []}
        while len(times[False]) < 8:
            wait_until_idle(page)
            page.get_by_role("textbox", name="Age").fill(str(45 if sum(map(len, times.values())) % 2 else 79))
            page.evaluate(MEASURE_LATENCY)
            page.keyboard.press("Enter")
            times[demo.get_status().is_active].append(page.evaluate("window.waited"))
        benchmark_phone(page)
    for training, label in ((True, "while the demo trains"), (False, "while its background tasks run")):
        if times[training]:
            risk, drivers = np.median(times[training], axis=0) / 1000
            print(
                f"In Chromium, {label}: risk {risk:.2f} s, drivers {drivers:.2f} s (median of {len(times[training])})"
            )


def benchmark_phone(page):
    """Enter a new patient for the default score at a phone's width, and time the last tap until the first figure."""
    page.set_viewport_size({"width": 390, "height": 844})
    visit_page(page, "/patient?model=framingham-2017")
    latencies = []
    for _ in range(5):
        page.get_by_role("button", name="Clear").click()
        wait_until_idle(page)
        for label, text in (("Age", "72"), ("Systolic", "150")):
            page.get_by_role("textbox", name=label).fill(text)
        *first_buttons, last_button = (
            page.get_by_test_id("stButtonGroup").filter(has_text=column.label).get_by_text(column.levels[0], exact=True)
            for column in SCORES["framingham-2017"].columns
            if column.levels
        )
        for button in first_buttons:
            button.click()
        wait_until_idle(page)
        page.evaluate(MEASURE_FIRST_FIGURE)
        last_button.click()
        latencies.append(page.evaluate("window.waited") / 1000)
    print(f"At a phone's width, after 2 numbers and {len(first_buttons) + 1} taps: risk {np.median(latencies):.2f} s")


def simulate_coverage(cohort_count):
    """Print the coverage of the risk interval of logistic regression, the simulated cohorts' true model."""
    X = np.nan_to_num(simulate_cohort(200, seed=10_000).X, nan=27)
    truth = compute_true_risk(X)
    for refit_count in (5, 25):
        covered = []
        for seed in range(cohort_count):
            cohort = simulate_cohort(1500, seed)
            refit = partial(fit_model, cohort, Study(), PipelineSpec("none", "hot_deck", "none", "logistic"))
            model = refit()
            uncertainty = estimate_uncertainty(model, cohort, refit, seed, max_refit_count=refit_count)
            low, high = uncertainty.predict_interval(model, X, model.predict_encoded_risk(X))
            covered.append(np.mean((low <= truth) & (truth <= high)))
        error = np.std(covered) / np.sqrt(cohort_count)
        print(f"95% interval from {refit_count} refits covers {np.mean(covered):.1%} (standard error {error:.1%})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--coverage", type=int, metavar="COHORTS", help="simulate the interval's coverage instead")
    options = parser.parse_args()
    if options.coverage:
        simulate_coverage(options.coverage)
    else:
        with tempfile.TemporaryDirectory() as directory:
            benchmark_speed(Path(directory))
