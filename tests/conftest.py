import os
from pathlib import Path

import pytest

# Tests run in parallel, so the libraries' own thread pools would oversubscribe the cores.
for _variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(_variable, "1")


@pytest.fixture(scope="session")
def real_data():
    directory = os.environ.get("STROKELAB_TEST_DATA")
    if not directory:
        pytest.skip("STROKELAB_TEST_DATA does not name a directory of real cohorts")
    return Path(directory)


@pytest.fixture(autouse=True, scope="session")
def _isolated_workspace_directory(tmp_path_factory):
    os.environ["STROKELAB_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    from stroke_core.api.workspace import Workspace

    monkeypatch.setenv("STROKELAB_HOME", str(tmp_path / "home"))
    workspace = Workspace()
    yield workspace
    workspace.database.path.unlink(missing_ok=True)  # a worker exits when its workspace is gone


@pytest.fixture(scope="session")
def finished_run(tmp_path_factory):
    """Audited, on a simulated cohort. Its workspace is `finished_run.database.directory`."""
    from stroke_core.api.workspace import Workspace
    from stroke_core.cohort.simulation import simulate_cohort
    from stroke_core.training.study import Study
    from tests.training.helpers import train_run_in_process

    workspace = Workspace(tmp_path_factory.mktemp("finished"))
    study = Study(
        classifiers=("logistic", "catboost"), audit=True, settings={"classifiers": {"catboost": {"iterations": 40}}}
    )
    yield train_run_in_process(workspace, simulate_cohort(800), study)
    workspace.database.path.unlink(missing_ok=True)


def pytest_addoption(parser):
    parser.addoption("--damage-seed", type=int, default=0, help="chooses how each workspace file is damaged")
    parser.addoption("--worker-kills", type=int, default=2, help="how often the recovery test kills the worker")
