"""From an upload to a patient's risk, with names that look like markup, and with no request beyond loopback."""

import re
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from stroke_core.api.workspace import Workspace
from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.evaluation.ranking import leaderboard
from stroke_core.explain.registry import EXPLAINER_LABELS
from stroke_core.reports.run_report import build_run_report
from stroke_core.ui.data.views import _VIEWS as DATA_VIEWS
from stroke_core.ui.present.steps import STEPS
from stroke_core.ui.results.views import VIEWS
from tests.browser.driver import (
    click_navigation_link,
    create_browser_page,
    list_errors,
    navigate_in_history,
    skip_demo,
    start_server,
    visit_page,
    wait_until,
    wait_until_idle,
)

# If read as markup, each of these makes a link or a picture whose address has "zz" in it.
FILE = "![f](zz) <a href='zz'>f.csv"
NUMBER = "<a href='zz'>n</a> ![n](zz)"
CATEGORY = "[c](zz) <img src=zz>"
LEVELS = ("<a href='zz'>e</a>", "![e](zz)", "www.zz.example")
RUN = "![r](zz) <a href='zz'>r</a> `[r](zz)` r@zz.example"
INJECTED = "a[*|href*=zz], img[src*=zz]:not([src^=data])"


def write_cohort(path):
    """The oddly named columns predict well, so that they appear wherever the main variables do."""
    cohort, random = simulate_cohort(1200), np.random.default_rng(0)
    frame = cohort.frame.drop(columns=["region", "noise", "bmi"]).assign(stroke=cohort.y)
    frame[NUMBER] = (random.normal(size=len(frame)) + cohort.y).round(2)
    frame[CATEGORY] = np.array(LEVELS)[random.binomial(2, 0.35 + 0.25 * cohort.y)]
    frame.to_csv(path, index=False)


@pytest.fixture(scope="module")
def trained(browser, tmp_path_factory):
    """A new server, and a run that was uploaded and started on its pages, with a refresh in the middle."""
    directory, external_requests = tmp_path_factory.mktemp("journey"), []
    write_cohort(directory / "cohort.csv")
    upload = {"name": FILE, "mimeType": "text/csv", "buffer": (directory / "cohort.csv").read_bytes()}
    with (
        start_server(directory) as server,
        create_browser_page(browser, server.url, external_requests).context as context,
    ):
        skip_demo(server.workspace_directory)
        page = context.pages[0]
        visit_page(page, "/data")  # a deep link as the server's first request
        expect(page.get_by_role("heading", name="Data", exact=True)).to_be_visible()
        assert page.get_by_text("Page not found").count() == 0
        page.locator("input[type=file]").first.set_input_files(upload)
        expect(page.get_by_role("button", name="Save and train")).to_be_visible()
        wait_until_idle(page)
        assert page.locator(INJECTED).count() == 0
        page.get_by_role("button", name="Save and train").click()

        page.get_by_text("More options").click()
        page.get_by_role("textbox", name="Name of the run").fill(RUN)
        page.keyboard.press("Enter")
        wait_until_idle(page)
        page.get_by_role("button", name=re.compile(r"Train$")).first.click()
        page.wait_for_url(re.compile(r"/train\?.*run="))
        run = Workspace(server.workspace_directory).list_runs()[0]
        assert run.get_status().is_active
        page.reload()
        expect(page.get_by_text("5 of 5 pipelines:")).to_be_visible()
        assert (run.name, run.get_status().state, run.id in page.url) == (RUN, "finished", True)
        assert (list_errors(page), external_requests) == ([], [])
        page.close()
        yield server, run


def test_trained_run_gives_roc_curve_shap_and_patient_risk(trained, open_page):
    server, run = trained
    page = open_page(server)
    visit_page(page, "/")
    click_navigation_link(page, "Results")
    page.get_by_role("radio", name="Performance").click()
    wait_until_idle(page)
    roc = page.get_by_role("figure", name="ROC curve")
    expect(roc.locator(".scatterlayer .trace").first).to_be_visible()
    drawn = "document.querySelector('[aria-label=\"ROC curve\"] .js-plotly-plot')?._fullData"
    curves = page.wait_for_function(f"{drawn}?.map(line => [[...line.x], [...line.y]])").json_value()
    areas = [abs(np.trapezoid(y, x)) for x, y in curves if len(x) > 10]
    best = leaderboard(run).iloc[0]
    assert best.auc > 0.7
    assert any(area == pytest.approx(best.auc, abs=0.005) for area in areas)
    roc.hover()
    with page.expect_download() as download:
        roc.get_by_label("Download as SVG").click()
    assert download.value.suggested_filename == "roc-curve.svg"
    assert Path(download.value.path()).read_text().startswith("<svg")

    click_navigation_link(page, "The model")
    expect(page.get_by_role("figure", name="SHAP beeswarm")).to_contain_text("Systolic")

    visit_page(page, f"/patient?run={run.id}")
    page.get_by_role("button", name="Example patient").click()
    risks = []
    for age in ("47", "83"):
        wait_until_idle(page)
        page.get_by_role("textbox", name=re.compile("^Age")).fill(age)
        page.keyboard.press("Enter")
        wait_until_idle(page)
        risks.append(float(re.search(r"([\d.]+)%", page.locator(".sl-figure").first.inner_text())[1]))
    younger, older = (risk / (100 - risk) for risk in risks)
    assert 4 < older / younger < 36  # the simulated odds ratio is 12
    assert "83" not in page.url.replace(run.id, "")
    assert list_errors(page) == []
    assert "Traceback" not in server.read_log()


@pytest.mark.slow
def test_markup_in_names_is_escaped_on_every_page(trained, open_page):
    server, run = trained
    wait_until(lambda: not run.request_job("explanations", run.best().id).is_active, "the explanations")
    report = build_run_report(run)
    queries_by_page = {
        "data": [f"view={view}" for view in DATA_VIEWS if view != "follow_up"],  # the cohort has none
        "train": [""],
        "results": [f"view={view.key}" for view in VIEWS if view.applies(report)],
        "validate": [""],
        "workspace": ["view=runs", "view=cohorts"],
        "explain-model": [f"view={view}" for view in (*EXPLAINER_LABELS, "agreement")],
        "explain-patient": [*(f"view={view}" for view in (*EXPLAINER_LABELS, "five")), "who=typed"],
        "present": [f"step={step}" for step in STEPS if step != "honest"],
        "patient": [""],
        "patient-list": [""],
    }
    page, failures, texts = open_page(server), {}, {}
    visit_page(page, "/")
    for path, queries in queries_by_page.items():
        for query in queries:
            navigate_in_history(page, f"/{path}?run={run.id}&cohort={run.cohort_id}&{query}")
            if path == "patient":
                page.get_by_role("button", name="Example patient").click()
                wait_until_idle(page)
            text = page.locator("body").text_content().replace("\u2060", "").lower()
            texts.setdefault(text, []).append(f"{path}?{query}")
            injected = page.locator(INJECTED).evaluate_all("all => all.map(one => one.parentElement.textContent)")
            if found := injected + list_errors(page):
                failures[f"{path}?{query}"] = found
    assert failures == {}
    assert [urls for urls in texts.values() if len(urls) > 1] == [], "A view did not open"
    assert [name for name in (RUN, NUMBER, CATEGORY, *LEVELS) if name.lower() not in "".join(texts)] == []
    assert "Traceback" not in server.read_log()
