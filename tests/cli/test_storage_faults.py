"""Every command, on a workspace that is damaged, read-only or on a full disk."""

import errno
import io
import json
import os
import random
import re
import shutil
import sys
from contextlib import redirect_stderr, redirect_stdout
from types import SimpleNamespace

import pytest

from stroke_core import cli
from stroke_core.api import saved_models, training
from stroke_core.api.workspace import Workspace
from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.jobs.model_job import store_uncertainty
from tests.training.helpers import InProcessExecutor

REMEDY = re.compile(r"Resume the run|Add it again|Fit it again|Restore|Delete '|save it again|Choose one")
BEST_PIPELINE, OTHER_PIPELINE = "none.pmm.none.logistic", "none.pmm.none.decision_tree"


class ClosableExecutor(InProcessExecutor):
    def close(self):
        pass


def run_command(*arguments):
    """Return the exit code and the output. An exception that would print a traceback propagates."""
    stdout, stderr = io.TextIOWrapper(io.BytesIO()), io.StringIO()
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(stdout), redirect_stderr(stderr):
        patch.setattr(sys, "argv", ["strokelab", *map(str, arguments)])
        patch.setattr(sys, "stdin", io.StringIO())
        patch.setattr(training, "open_executor", lambda scheduler: ClosableExecutor())
        with pytest.raises(SystemExit) as exit_info:
            cli.main()
    stdout.seek(0)
    return SimpleNamespace(code=exit_info.value.code, stdout=stdout.read(), stderr=stderr.getvalue())


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """A workspace with one file of every kind, and the arguments of each command that uses it."""
    directory = tmp_path_factory.mktemp("faults")
    for seed, name in enumerate(("cohort.csv", "other.csv")):
        cohort = simulate_cohort(250, seed)
        cohort.frame[["age", "systolic_bp", "smoker"]].assign(stroke=cohort.y).to_csv(directory / name, index=False)
    train = ("run", "--data", directory / "cohort.csv", "--classifiers", "logistic,decision_tree", "--folds", 2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STROKELAB_HOME", str(directory / "home"))
        run = Workspace().run(json.loads(run_command(*train, "--json").stdout)["run"])
        assert run.best().id == BEST_PIPELINE
        store_uncertainty(run, BEST_PIPELINE, seconds=0.01)
        saved_models.publish_model(Workspace(), run, BEST_PIPELINE, "Ward model")
        commands = {
            "predict": ("predict", run.id, directory / "other.csv"),
            "predict published": ("predict", "Ward model", directory / "other.csv"),
            "explain": ("explain", run.id, "--method", "shap", "--json"),
            "validate": ("validate", run.id, directory / "other.csv", "--json"),
            "export": ("export", run.id, "-o", directory / "model.strokelab"),
            "report": ("report", run.id, "-o", directory / "report.html"),
            "equation": ("equation", run.id, "--json"),
            "compare": ("compare", run.id, "--json"),
            "list": ("list", "--json"),
            "resume": ("resume", run.id),
            "run": train,
            "delete": ("delete", run.cohort_id),
        }
        expected = {
            name: run_command(*commands[name]).stdout
            for name in ("predict", "predict published", "explain", "equation")
        }
    return SimpleNamespace(directory=directory, run=run, commands=commands, expected=expected)


@pytest.fixture
def copy_workspace(template, tmp_path, monkeypatch):
    def copy(name="home"):
        monkeypatch.setenv("STROKELAB_HOME", str(tmp_path / name))
        return shutil.copytree(template.directory / "home", tmp_path / name)

    return copy


def truncate_file(path, fraction=0.5):
    os.truncate(path, int(path.stat().st_size * fraction))


def test_each_damaged_file_leaves_every_command_correct_or_naming_a_remedy(template, copy_workspace, request):
    generator, original = random.Random(request.config.getoption("--damage-seed")), template.directory / "home"
    paths = sorted(path.relative_to(original) for path in original.rglob("*") if path.is_file())
    cached_tasks = [path for path in paths if "pieces" in path.parts]
    paths = [path for path in paths if path not in cached_tasks[1:] and "locks" not in path.parts]
    for index, relative_path in enumerate(paths):
        path = copy_workspace(str(index)) / relative_path
        if generator.random() < 0.5:
            path.unlink()
        else:
            truncate_file(path, generator.random())
        for name, arguments in template.commands.items():
            outcome = run_command(*arguments)
            context = f"{name} with {relative_path} damaged: {outcome.stderr}"
            if outcome.code == 0:
                assert outcome.stdout == template.expected.get(name, outcome.stdout), context
            else:
                assert outcome.code == 2, context
                assert REMEDY.search(outcome.stderr), context


@pytest.mark.parametrize(
    ("pattern", "remedy"),
    [
        ("cohorts/*/predictors.parquet", "run"),
        ("cohorts/*/cohort.json", "run"),
        ("runs/*/record.json", "resume"),
        (f"runs/*/results/{OTHER_PIPELINE}.predictions.parquet", "resume"),
    ],
)
def test_the_named_remedy_repairs_the_damage(template, copy_workspace, pattern, remedy):
    truncate_file(next(copy_workspace().glob(pattern)))
    assert run_command(*template.commands["report"]).code == 2
    own_model = run_command(*template.commands["predict"], "--pipeline", BEST_PIPELINE)
    assert own_model.stdout == template.expected["predict"]
    assert run_command(*template.commands[remedy]).code == 0
    assert run_command(*template.commands["report"]).code == 0


def test_removed_model_is_refitted_only_on_request(template, copy_workspace):
    next(copy_workspace().glob("runs/*/pipelines/*/model.strokelab")).unlink()
    outcome = run_command(*template.commands["predict"])
    assert (outcome.code, "--refit" in outcome.stderr) == (2, True)
    assert run_command(*template.commands["predict"], "--refit").code == 0


@pytest.mark.parametrize("damage", [os.unlink, lambda path: truncate_file(path, 0)], ids=["removed", "empty"])
def test_lost_index_is_rebuilt_with_names_and_owners(template, copy_workspace, damage):
    home = copy_workspace()
    Workspace().rename_run(template.run.id, "Renamed")
    expected = run_command("list", "--json").stdout
    damage(home / "workspace.sqlite")
    assert run_command("list", "--json").stdout == expected
    assert json.loads(expected)["runs"][0]["name"] == "Renamed"
    assert Workspace(home, "another user").list_runs() == []


def test_full_disk_exits_2_and_keeps_earlier_files(template, copy_workspace, monkeypatch):
    def fail_to_sync(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    home, exported = copy_workspace(), template.directory / "model.strokelab"
    exported.write_bytes(b"an earlier export")
    monkeypatch.setattr(os, "fsync", fail_to_sync)
    for name in ("run", "resume", "export"):
        outcome = run_command(*template.commands[name])
        assert (outcome.code, "space" in outcome.stderr) == (2, True), outcome.stderr
    assert exported.read_bytes() == b"an earlier export"
    assert not list(home.rglob("*.partial"))
    assert run_command(*template.commands["predict"]).stdout == template.expected["predict"]


@pytest.mark.parametrize("factor", ["1e308", "1e-320", "inf"])
def test_extreme_unit_factor_exits_2(template, copy_workspace, factor):
    copy_workspace()
    outcome = run_command(*template.commands["validate"], "--unit", f"age={factor}")
    assert (outcome.code, "factor" in outcome.stderr) == (2, True)
