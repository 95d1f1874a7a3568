"""On every page, choices survive a reload, Back and a new tab, actions run once, and a deleted item is not replaced."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import pytest
from playwright.sync_api import expect

from stroke_core.api.explanations import PipelineExplanations
from stroke_core.api.saved_models import list_models
from stroke_core.api.workspace import Workspace
from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.jobs.supervisor import WORKER_LOCK
from stroke_core.training.study import Study
from stroke_core.ui.navigation import PAGES
from stroke_core.workspace.job_store import acquire_lock
from tests.browser.driver import (
    click_navigation_link,
    list_errors,
    navigate_in_history,
    select_from_list,
    skip_demo,
    start_server,
    visit_page,
    wait_until_idle,
)
from tests.training.helpers import train_run_in_process

_READ_CHOICES = """() => [...document.querySelectorAll(
    'input:not([type=file]), [aria-checked=true], [aria-pressed=true], .stMultiSelect, .tour-topic'
)].map(element => element.type == 'checkbox' ? element.checked : element.value || element.textContent)"""


def click_option(page, name):
    page.get_by_test_id("stMain").get_by_text(name, exact=True).first.click()
    wait_until_idle(page)


def enter_text(page, label, text):
    page.get_by_label(label).and_(page.locator("input")).fill(text)
    page.keyboard.press("Enter")
    wait_until_idle(page)


def choose_on_train(page):
    select_from_list(page, "Imputers", "Median")
    page.get_by_text("More options").click()
    enter_text(page, "Seed", "17")


def choose_on_results(page):
    select_from_list(page, "Pipeline", re.compile(r"^(?!.*best)"))
    enter_text(page, "Target sensitivity", "90")
    click_option(page, "Performance")
    select_from_list(page, "Overlay", re.compile(r"^(?!.*comparator|Select)"))


def choose_on_validate(page):
    page.get_by_text("Columns and units").click()
    select_from_list(page, re.compile("^Systolic"), "No column")


def choose_on_explain_patient(page):
    click_option(page, "Any row")
    enter_text(page, "Row, counted from 0", "12")


def press_page_down(page):
    for key in ("PageDown", "PageDown", "PageDown", "PageUp"):
        page.keyboard.press(key)
        wait_until_idle(page)
    expect(page.locator(".tour-topic")).to_contain_text("What drives the model")


def launch_with_unsent_name(page, workspace):
    """The name is still being typed when the button is clicked."""
    page.get_by_text("More options").click()
    page.get_by_role("textbox", name="Name of the run").fill("Typed last")
    page.get_by_role("button", name=re.compile("Train$")).first.dblclick()
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    (run,) = [run for run in workspace.list_runs() if run.get_status().is_active]
    assert (run.name, run.study.seed, run.study.imputers) == ("Typed last", 17, ("pmm", "median"))
    cohort_label = page.get_by_role("combobox", name="Cohort").input_value()
    page.get_by_role("button", name="Cancel").dblclick()
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
    wait_until_idle(page)
    assert run.get_status().state == "cancelled"
    assert page.get_by_role("combobox", name="Cohort").input_value() == cohort_label


def publish_with_unsent_name(page, workspace):
    select_from_list(page, "Pipeline", "best")
    click_option(page, "Model")
    click_option(page, "Publish")
    page.get_by_role("textbox", name="Name").fill("Ward model")
    page.get_by_role("button", name="Publish").last.dblclick()
    expect(page.get_by_text("Published as Ward model")).to_be_visible()
    wait_until_idle(page)
    assert [listing.name for listing in list_models(workspace) if listing.kind == "published"] == ["Ward model"]
    assert list_errors(page) == []


def save_recalibration(page, workspace):
    page.get_by_role("button", name="Save as a new model").dblclick()
    expect(page.get_by_text("Saved as")).to_be_visible()
    wait_until_idle(page)
    assert [listing.kind for listing in list_models(workspace)].count("recalibrated") == 1


def rename_run(page, workspace):
    page.get_by_role("button", name="More").first.click()
    page.get_by_role("menuitem", name="Rename").click()
    page.get_by_role("textbox", name="Name").fill("Renamed")
    page.get_by_role("button", name="Save the name").dblclick()
    expect(page.get_by_text("Renamed", exact=True)).to_be_visible()
    assert [run.name for run in workspace.list_runs()].count("Renamed") == 1


@dataclass
class Scenario:
    query: str  # {run}, {cohort} and {other_cohort} are ids
    choose: Callable = lambda page: None
    act: Callable = lambda page, workspace: None
    deletion_text: str = "not in your workspace|withdrawn"


SCENARIOS = {
    "data": Scenario("cohort={cohort}", lambda page: click_option(page, "Characteristics")),
    "train": Scenario("cohort={cohort}", choose_on_train, launch_with_unsent_name),
    "results": Scenario("run={run}", choose_on_results, publish_with_unsent_name),
    "validate": Scenario("run={run}&cohort={other_cohort}", choose_on_validate, save_recalibration),
    "workspace": Scenario("", lambda page: enter_text(page, "Search", "selected"), rename_run, "None of the"),
    "explain-model": Scenario("run={run}", lambda page: select_from_list(page, "Variable", "Systolic")),
    "explain-patient": Scenario("run={run}", choose_on_explain_patient),
    "present": Scenario("run={run}", press_page_down),
    "patient": Scenario("model={run}"),
    "patient-list": Scenario("model={run}"),
}


@pytest.fixture(scope="module")
def idle_server(browser, tmp_path_factory):
    """Its worker never starts, so launched runs stay queued."""
    with start_server(tmp_path_factory.mktemp("state")) as server:
        skip_demo(server.workspace_directory)
        with acquire_lock(Workspace(server.workspace_directory).database, WORKER_LOCK, timeout=0):
            yield server


def test_every_page_has_a_scenario():
    assert SCENARIOS.keys() == PAGES.keys() - {"home"}


@pytest.mark.parametrize(
    "path", [pytest.param(path, marks=() if path in ("train", "results") else pytest.mark.slow) for path in SCENARIOS]
)
def test_nothing_is_swapped_lost_or_doubled(path, idle_server, open_page):
    workspace, scenario = Workspace(idle_server.workspace_directory), SCENARIOS[path]
    cohort = replace(simulate_cohort(400), name="Selected cohort")
    run = train_run_in_process(workspace, cohort, Study(classifiers=("logistic", "naive_bayes")))
    run.model()
    if path in ("explain-model", "explain-patient", "present"):
        PipelineExplanations(run).compute("shap")
    other_cohort_id = workspace.add_cohort(simulate_cohort(400, seed=1))
    page = open_page(idle_server)
    visit_page(page, f"/{path}?{scenario.query.format(run=run.id, cohort=run.cohort_id, other_cohort=other_cohort_id)}")
    scenario.choose(page)
    choices, url = page.evaluate(_READ_CHOICES), page.url

    def assert_choices_are_kept(tab):
        wait_until_idle(tab)
        assert (tab.evaluate(_READ_CHOICES), tab.url, list_errors(tab)) == (choices, url, [])

    train_run_in_process(workspace, replace(cohort, name=f"Newer than {path}"), Study())  # now first in every list
    page.reload()
    assert_choices_are_kept(page)
    if path != "present":  # it has no sidebar
        click_navigation_link(page, "Home")
        page.go_back()
        assert_choices_are_kept(page)
        click_navigation_link(page, "Home")
        click_navigation_link(page, PAGES[path].title)
        wait_until_idle(page)
        assert page.evaluate(_READ_CHOICES) == choices
    second_tab = page.context.new_page()
    second_tab.goto(url)
    assert_choices_are_kept(second_tab)
    scenario.act(page, workspace)

    navigate_in_history(second_tab, "/workspace?view=cohorts")
    second_tab.locator(f".st-key-more-{run.cohort_id} button").click()
    second_tab.get_by_role("menuitem", name="Delete").click()
    second_tab.get_by_role("button", name="Delete permanently").dblclick()
    expect(second_tab.get_by_role("dialog")).to_be_hidden()
    wait_until_idle(second_tab)
    assert (workspace.find_run(run.id), list_errors(second_tab)) == (None, [])
    page.bring_to_front()
    navigate_in_history(page, page.url)
    expect(page.get_by_text(re.compile(scenario.deletion_text)).first).to_be_visible()
    assert page.locator(".js-plotly-plot, .stMetric").count() == 0
    assert "Traceback" not in idle_server.read_log()
