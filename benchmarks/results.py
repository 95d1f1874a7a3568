"""How long the Results page takes with many pipelines or many participants.

    python benchmarks/results.py [--browser]

The predictions are synthetic, since only their size matters here. Script times leave out imports and drawing;
--browser also times the page in Chromium, from the key or click until the new figure is on screen.
"""

import itertools
import os
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.metrics import roc_auc_score

sys.path.insert(0, str(Path(__file__).parents[1]))

from stroke_core.api.run import Run
from stroke_core.api.workspace import Workspace
from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.evaluation.metrics import estimate_auc
from stroke_core.evaluation.ranking import leaderboard
from stroke_core.jobs.queue import claim_job
from stroke_core.methods.registry import REGISTRY
from stroke_core.persistence.files import make_private_directory
from stroke_core.persistence.result_files import clear_result_cache, write_result
from stroke_core.training.assembly import gather_predictions
from stroke_core.training.results import PipelineResult
from stroke_core.training.splits import create_outer_splits
from stroke_core.training.study import Study
from tests.ui.headless import run_page

VIEWS = ("leaderboard", "threshold", "curves", "subgroups", "compare", "methods")


def create_synthetic_run(workspace: Workspace, row_count: int, selector_count: int, classifier_count: int) -> Run:
    cohort, random = simulate_cohort(row_count), np.random.default_rng(0)
    study = Study(
        name=f"{selector_count * classifier_count} pipelines",
        selectors=tuple(itertools.islice(REGISTRY["selectors"], selector_count)),
        classifiers=tuple(itertools.islice(REGISTRY["classifiers"], classifier_count)),
    )
    run, splits = workspace.create_run(workspace.add_cohort(cohort), study), create_outer_splits(cohort, study)
    signal = 0.07 * (cohort.X[:, 0] - 65) + 0.035 * (cohort.X[:, 2] - 135) - 2
    entries = [(each.id, each.label, each) for each in study.pipelines]
    with claim_job(run.get_job(), restart=True):
        for entry in [*entries, ("age", "Age alone", None), ("logistic", "Plain logistic regression", None)]:
            risks = [expit(random.normal(signal[split.test], 0.4)) for split in splits]
            write_result(
                make_private_directory(run.directory / "results"),
                PipelineResult(*entry, gather_predictions(cohort, splits, risks)),
            )
    return run


def measure_time(work: Callable[[], object]) -> tuple[float, float]:
    wall, processor = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - processor


def print_times(label: str, *times: tuple[float, float]) -> None:
    wall, processor = map(statistics.median, zip(*times, strict=True))
    print(f"  {label:<42}{wall:7.3f} s ({processor:.3f} s of processor)", flush=True)


def time_scripts(run: Run) -> None:
    print(f"{run.name} on {len(run.load_cohort().y):,} rows")
    clear_result_cache()
    print_times("first opening, nothing cached", measure_time(lambda: run_page("results", run=run.id)))
    print_times("polling the live leaderboard", *(measure_time(lambda: leaderboard(run)) for _ in range(5)))
    for view in VIEWS:
        page = run_page("results", run=run.id, view=view)
        assert not page.exception, page.exception
        print_times(
            f"a new threshold in {view}", *(measure_time(page.slider[0].set_value(at).run) for at in (8.0, 9.0, 10.0))
        )


def time_bootstrap_loop(run: Run, sample_count: int = 1000) -> None:
    predictions, random = run.best().predictions, np.random.default_rng(0)
    assert predictions is not None
    y, risk = predictions.y, predictions.risk
    samples = (random.integers(len(y), size=len(y)) for _ in range(sample_count))
    peer = measure_time(lambda: [roc_auc_score(y[sample], risk[sample]) for sample in samples])
    seconds = measure_time(lambda: estimate_auc(predictions.take(np.arange(len(y)))))
    print(f"One AUC interval: {seconds[0] * 1000:.1f} ms; {sample_count:,} draws with scikit-learn: {peer[0]:.2f} s")


def time_in_browser(directory: Path, run: Run, other: Run) -> None:
    from playwright.sync_api import sync_playwright

    from tests.browser.driver import create_browser_page, launch_browser, start_server, visit_page, wait_until_idle

    with start_server(directory) as server, sync_playwright() as playwright:
        page = create_browser_page(launch_browser(playwright), server.url, [])
        visit_page(page, f"/results?run={other.id}")
        for demo in (each for each in Workspace().list_runs() if each.is_demo):
            demo.get_job().cancel()
        page.get_by_role("combobox", name="Run").click()
        print(f"{run.name} in Chromium")
        started = time.perf_counter()
        page.get_by_role("option", name=run.name).click()
        page.get_by_text(f"best of {run.name}").wait_for()
        page.get_by_text("The first 8 of").wait_for()
        print(f"  first opening, nothing cached: {time.perf_counter() - started:.3f} s")
        for view in ("Leaderboard", "Threshold"):
            page.get_by_test_id("stMain").get_by_role("radio", name=view, exact=True).click()
            wait_until_idle(page)
            times = [_time_threshold_change(page) for _ in range(5)]
            print(f"  a new threshold in {view.lower()}: {statistics.median(times):.3f} s", flush=True)


def _time_threshold_change(page: Any) -> float:
    page.wait_for_timeout(700)
    before = page.get_by_text(re.compile("^at a threshold of")).inner_text()
    page.get_by_role("slider").focus()
    started = time.perf_counter()
    page.keyboard.press("ArrowRight")
    page.wait_for_function("text => !document.body.innerText.includes(text)", arg=before, timeout=20_000)
    return time.perf_counter() - started


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        os.environ["STROKELAB_HOME"] = f"{directory}/home"
        workspace = Workspace()
        small, wide = create_synthetic_run(workspace, 500, 1, 2), create_synthetic_run(workspace, 5110, 4, 13)
        run_page("results", run=small.id)
        time_scripts(wide)
        time_bootstrap_loop(wide)
        if "--browser" in sys.argv:
            time_in_browser(Path(directory), wide, small)
        else:
            time_scripts(create_synthetic_run(workspace, 320_000, 1, 5))


if __name__ == "__main__":
    main()
