import sqlite3
import stat
from contextlib import closing

import numpy as np
import pytest

from stroke_core.api.workspace import Workspace
from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.errors import InputError
from stroke_core.methods.devices import count_gpus
from stroke_core.training.study import Study, parse_study
from tests.training.helpers import train_run_in_process

STUDY = Study(name="'; DROP TABLE runs; -- ../x", validation={"folds": 2})


@pytest.fixture
def run(workspace):
    return train_run_in_process(workspace, simulate_cohort(300), STUDY)


def test_reopened_run_has_its_status_record_and_results(workspace, run):
    again = Workspace(workspace.home).run(run.id)
    assert (again.name, again.get_status().state, again.read_record().fit_count) == (STUDY.name, "finished", 10)
    assert again.best().id == "none.pmm.none.logistic"
    assert {"age", "logistic"} <= {result.id for result in again.yardsticks()}


def test_stored_study_reproduces_predictions_in_another_workspace(run, tmp_path):
    repeated = train_run_in_process(
        Workspace(tmp_path / "other"), simulate_cohort(300), parse_study(run.study.to_toml())
    )
    np.testing.assert_array_equal(repeated.best().predictions.risk, run.best().predictions.risk)


def test_other_owner_cannot_access_runs_cohorts_or_cache(workspace, run):
    other = Workspace(workspace.home, owner="someone else")
    assert other.list_runs() == []
    for attempt, key in [(other.run, run.id), (other.delete_run, run.id)]:
        with pytest.raises(InputError, match="no run"):
            attempt(key)
    for attempt in (other.load_cohort, other.delete_cohort, lambda key: other.submit_run(key, STUDY)):
        with pytest.raises(InputError, match="no cohort"):
            attempt(run.cohort_id)
    assert (
        train_run_in_process(other, simulate_cohort(300), STUDY).read_record().fit_count == run.read_record().fit_count
    )


def test_runs_share_cached_fits_and_are_deleted_independently(workspace, run):
    second = train_run_in_process(workspace, simulate_cohort(300), STUDY)
    assert second.read_record().fit_count == 0
    workspace.delete_run(run.id)
    assert workspace.estimate_run(run.cohort_id, STUDY).fit_count == 0
    workspace.delete_run(second.id)
    assert workspace.estimate_run(run.cohort_id, STUDY).fit_count == 10


def test_files_are_private_and_deleting_a_cohort_leaves_none(workspace, run):
    run.model()
    paths = [workspace.home, *workspace.home.rglob("*")]
    assert not [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077]
    workspace.delete_cohort(run.cohort_id)
    assert [path.name for path in workspace.home.rglob("*") if path.is_file()] == ["workspace.sqlite"]
    assert b"DROP TABLE" not in workspace.database.path.read_bytes()


def test_newer_workspace_format_is_refused_unchanged(workspace):
    with closing(sqlite3.connect(workspace.database.path)) as connection:
        connection.execute("PRAGMA user_version = 3")
    before = workspace.database.path.read_bytes()
    with pytest.raises(InputError, match="Upgrade StrokeLab"):
        Workspace(workspace.home)
    assert workspace.database.path.read_bytes() == before


@pytest.mark.skipif(count_gpus(), reason="this machine has a GPU")
def test_gpu_study_is_refused_before_submission_without_a_gpu(workspace):
    with pytest.raises(InputError, match="GPU"):
        workspace.submit_run(workspace.add_cohort(simulate_cohort(300)), Study(device="gpu"))
    assert workspace.list_runs() == []


def test_a_step_that_names_an_absent_column_is_reported(workspace):
    run = train_run_in_process(workspace, simulate_cohort(300), STUDY.changed(screening={"drop": ["work_type"]}))
    assert run.read_record().notes == ["Dropping 'work_type' was skipped: the cohort has no such predictor."]
