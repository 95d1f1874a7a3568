"""Listing, renaming, submitting and deleting cohorts and runs."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from stroke_core import leaderboard
from stroke_core.api import saved_models
from stroke_core.api.deletion import plan_deletion
from stroke_core.api.workspace import Workspace
from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.errors import InputError
from stroke_core.jobs.training_job import train_in_process
from stroke_core.training.study import Study
from tests.training.helpers import InProcessExecutor, train_run_in_process

STUDY = Study(imputers=("median",), validation={"folds": 2})


@pytest.fixture(autouse=True)
def worker_requests(monkeypatch):
    requests = []
    monkeypatch.setattr("stroke_core.jobs.queue.ensure_worker", requests.append)
    return requests


@pytest.fixture
def run(workspace):
    return train_run_in_process(workspace, simulate_cohort(300), STUDY)


def test_summary_shows_new_names_outcome_methods_auc_and_status(workspace, run):
    workspace.rename_run(run.id, "  First   try ")
    workspace.rename_cohort(run.cohort_id, "Clinic A")
    (summary,) = workspace.summarize_runs()
    assert (summary.name, summary.cohort_name, summary.outcome.horizon_years) == ("First try", "Clinic A", 10)
    assert (len(summary.methods), summary.methods[0], summary.status.state) == (2, "Logistic regression", "finished")
    assert summary.best_auc == leaderboard(run)["auc"][0]
    assert workspace.add_cohort(simulate_cohort(300)) == run.cohort_id
    assert run.load_cohort().name == "Clinic A"
    with pytest.raises(InputError, match="1 to 200 characters; got 0"):
        workspace.rename_run(run.id, " ")
    with pytest.raises(InputError, match="no run"):
        Workspace(workspace.home, "another user").rename_run(run.id, "Mine")


def test_simultaneous_submissions_make_one_run(workspace):
    cohort_id = workspace.add_cohort(simulate_cohort(300))
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: workspace.submit_run(cohort_id, STUDY), range(4)))
    assert len({run.id for run in runs}) == len(workspace.list_runs()) == 1
    assert workspace.submit_run(cohort_id, STUDY.changed(seed=1)).id != runs[0].id


def test_finished_run_can_be_submitted_again(workspace):
    cohort_id = workspace.add_cohort(simulate_cohort(300))
    first = workspace.submit_run(cohort_id, STUDY)
    train_in_process(first, InProcessExecutor())
    assert workspace.submit_run(cohort_id, STUDY).id != first.id


def test_reading_a_queued_run_starts_no_process(workspace, worker_requests, monkeypatch):
    run = workspace.submit_run(workspace.add_cohort(simulate_cohort(300)), STUDY)
    worker_requests.clear()
    monkeypatch.setattr(subprocess, "Popen", None)
    assert (run.get_status().state, run.results(), len(workspace.summarize_runs())) == ("queued", [], 1)
    assert worker_requests == []


def test_run_stores_its_hyperparameters_and_splits(run):
    assert "C = 1.0" in (run.directory / "study.toml").read_text()
    predictions = run.best().predictions
    assert (run.directory / "splits.npz").exists()
    for index, split in enumerate(run.load_splits()):
        assert list(split.test) == list(predictions.row[predictions.split == index])
        assert sorted([*split.train, *split.test]) == list(range(300))


def test_run_whose_pipelines_all_failed_is_not_finished(workspace):
    status = train_run_in_process(
        workspace, simulate_cohort(300), STUDY.changed(screening={"log": ["noise"]})
    ).get_status()
    assert (status.state, "negative values" in status.cause) == ("failed", True)


def test_deletion_names_everything_that_it_removes(workspace, run):
    deletion = plan_deletion(workspace, run.cohort_id)
    assert deletion.description == "the cohort 'Simulated cohort', with 1 run and 0 saved models"
    assert len(workspace.list_runs()) == 1
    deletion.execute()
    assert (workspace.list_runs(), workspace.list_cohorts(include_builtin=False)) == ([], [])
    with pytest.raises(InputError, match="no cohort, run or saved model"):
        plan_deletion(workspace, run.id)


def test_format_1_workspace_with_an_empty_index_is_refused_and_its_cohort_can_be_repaired(tmp_path):
    for name in ("empty", "damaged"):
        shutil.unpack_archive(Path(__file__).parents[1] / "fixtures" / "format-1-full-workspace.zip", tmp_path / name)
    (tmp_path / "empty" / "workspace.sqlite").write_bytes(b"")
    with pytest.raises(InputError, match=r"Restore workspace\.sqlite"):
        Workspace(tmp_path / "empty")

    workspace = Workspace(tmp_path / "damaged")
    run = workspace.list_runs()[0]
    cohort = run.load_cohort()
    (workspace.home / "cohorts" / run.cohort_id / "outcomes.parquet").unlink()
    with pytest.raises(InputError, match="Add it again"):
        run.load_cohort()
    assert workspace.add_cohort(cohort) == run.cohort_id
    assert run.load_cohort().fingerprint == cohort.fingerprint


def test_saving_the_same_model_twice_stores_it_once(workspace, run):
    content = saved_models.serialize_for_export(workspace, run.model())
    for _ in range(2):
        saved_models.publish_model(workspace, run, run.best().id, "Ward model")
        saved_models.import_model(workspace, content, "model.strokelab")
    kinds = [listing.kind for listing in workspace.model_repository.list_visible()]
    assert sorted(kinds) == ["imported", "published"]


def test_demo_runs_are_queued_once_and_shared(workspace):
    other = Workspace(workspace.home, "another user")
    assert workspace.ensure_demo().id == other.ensure_demo().id == "demo"
    assert [(run.id, run.status.state) for run in other.summarize_runs()] == [
        ("demo", "queued"),
        ("demo-audit", "queued"),
    ]
