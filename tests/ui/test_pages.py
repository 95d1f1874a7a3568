"""Every page, with nothing in the workspace and with a finished run."""

import shutil

import pytest

from stroke_core.api.workspace import Workspace
from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.jobs.explanation_job import PipelineExplanations
from stroke_core.paths import APP_DIRECTORY
from stroke_core.ui.navigation import PAGES
from tests.ui.headless import run_page

# An element that the page has only when it shows its content. The others must show a chart.
CONTENT_ELEMENTS = {
    "data": "subheader",
    "train": "metric",
    "workspace": "menu_button",
    "patient": "button_group",
    "patient-list": "dataframe",
}


@pytest.fixture(autouse=True)
def _no_worker(monkeypatch):
    monkeypatch.setattr("stroke_core.jobs.queue.ensure_worker", lambda home: None)


@pytest.fixture(scope="module")
def explained_home(finished_run, tmp_path_factory):
    """A copy, because pages queue work that other tests' workers would take up."""
    finished_run.model()
    home = shutil.copytree(finished_run.database.directory, tmp_path_factory.mktemp("pages") / "home")
    PipelineExplanations(Workspace(home).run(finished_run.id)).compute("shap")
    return str(home)


def list_errors(app):
    return [element.value for element in (*app.exception, *app.error)]


def test_navigation_lists_every_page():
    assert {script.stem.replace("_", "-") for script in (APP_DIRECTORY / "pages").glob("*.py")} == set(PAGES)


@pytest.mark.parametrize("demo_queued", [False, True])
@pytest.mark.parametrize("path", PAGES)
def test_empty_page_offers_a_next_step(path, demo_queued, workspace):
    if demo_queued:
        workspace.ensure_demo()
    app = run_page(path)
    assert list_errors(app) == []
    assert any(app.get(kind) for kind in ("page_link", "progress", "button", "file_uploader"))


@pytest.mark.parametrize("path", [path for path in PAGES if path != "home"])
def test_page_shows_a_finished_run(path, finished_run, explained_home, monkeypatch):
    monkeypatch.setenv("STROKELAB_HOME", explained_home)
    cohort_id = finished_run.cohort_id
    if path == "validate":
        cohort_id = Workspace().add_cohort(simulate_cohort(400, seed=1))
    app = run_page(path, run=finished_run.id, cohort=cohort_id)
    assert list_errors(app) == []
    assert app.get(CONTENT_ELEMENTS.get(path, "plotly_chart"))
    assert not app.get("progress")


def test_unknown_run_id_is_not_substituted(explained_home, monkeypatch):
    monkeypatch.setenv("STROKELAB_HOME", explained_home)
    app = run_page("results", run="unknown")
    assert "not in your workspace" in app.warning[0].value
    assert not app.dataframe
