"""The examples in the README and the docs work as written."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

import stroke_core
from stroke_core.cli import build_cli
from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.paths import APP_DIRECTORY
from stroke_core.training.study import Study, parse_study
from tests.training.helpers import InProcessExecutor

PAGES = {path.name: path for path in [APP_DIRECTORY / "README.md", *sorted(APP_DIRECTORY.glob("docs/*.md"))]}
# The script of version 0.1.0's docs, which must keep working.
RELEASED_SCRIPT = """
import stroke_core as strokelab

cohort = strokelab.load_cohort("cohort.csv", strokelab.Mapping(outcome="stroke"))
study = strokelab.load_study("quick").changed(classifiers=["logistic", "auto"], validation={"folds": 3})
run = strokelab.run_study(cohort, study)

print(strokelab.leaderboard(run)[["label", "auc", "auc_low", "auc_high"]])
risks = run.model().risk(cohort.frame.head())
"""


def list_blocks(page, language):
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", PAGES[page].read_text("utf-8"), re.DOTALL | re.MULTILINE)
    return [text for block_language, text in blocks if block_language == language]


def list_commands():
    """The arguments of each `strokelab` command in a code block, without its comment or redirection."""
    text = "".join(block for page in PAGES for language in ("", "sh") for block in list_blocks(page, language))
    commands = re.findall(r"(?:^|bin/| )strokelab ([^>\n]+)", text.replace("\\\n", " "), re.MULTILINE)
    return [shlex.split(command, comments=True) for command in dict.fromkeys(commands)]


def is_runnable(arguments):
    """Whether the command needs nothing but the `example_directory`, and no preset's full budget."""
    supplied = {"cohort.csv", "other-cohort.csv", "patients.csv", "predictions.csv", "study.toml"}
    inputs = {word for word in arguments if re.search(r"\.(csv|xlsx|xpt|zip|rda|parquet|toml)$", word, re.IGNORECASE)}
    if arguments[0] == "run":
        return inputs == {"cohort.csv"} and set(arguments[1:]) <= {"--data", "cohort.csv", "--audit", "--json"}
    return arguments[0] in ("explain", "export", "predict", "report", "validate") and inputs <= supplied


@pytest.fixture(scope="module")
def example_directory(tmp_path_factory):
    """The working directory, with the files that the examples name and a workspace of its own."""
    directory = tmp_path_factory.mktemp("examples")
    for name, seed in (("cohort.csv", 0), ("other-cohort.csv", 1)):
        cohort = simulate_cohort(300, seed)
        cohort.frame.assign(stroke=cohort.y).to_csv(directory / name, index=False)
    simulate_cohort(5, 2).frame.to_csv(directory / "patients.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory)
        patch.setenv("STROKELAB_HOME", str(directory / "home"))
        patch.setattr("stroke_core.api.models._INTERVAL_SECONDS", 0.05)
        patch.setattr(InProcessExecutor, "close", lambda self: None, raising=False)
        patch.setattr("stroke_core.api.training.open_executor", lambda *arguments, **options: InProcessExecutor())
        yield directory


@pytest.fixture(scope="module")
def run_id(example_directory):
    return stroke_core.run_study(stroke_core.load_cohort("cohort.csv"), Study()).id


@pytest.mark.parametrize("arguments", list_commands(), ids=" ".join)
def test_command_example_parses(arguments):
    typer.main.get_group(build_cli()).commands[arguments[0]].make_context(arguments[0], arguments[1:])


@pytest.mark.parametrize("arguments", list(filter(is_runnable, list_commands())), ids=" ".join)
def test_command_example_runs(arguments, run_id):
    arguments = [run_id if word in ("RUN", "MODEL") else word for word in arguments]
    small_budget = ["--classifiers", "logistic"] if arguments[0] == "run" else []
    result = CliRunner().invoke(build_cli(), arguments + small_budget, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    assert result.stdout or Path(arguments[arguments.index("-o") + 1]).stat().st_size


@pytest.mark.parametrize("page", [page for page in PAGES if list_blocks(page, "toml")])
def test_toml_examples_parse(page):
    for block in list_blocks(page, "toml"):
        keys = set(tomllib.loads(block))
        if keys & set(Study.model_fields) - {"name", "format", "summary"}:
            assert parse_study(block).pipelines


@pytest.mark.parametrize("page", [page for page in PAGES if "import " in "".join(list_blocks(page, "python"))])
def test_python_examples_run(page, example_directory, monkeypatch):
    """A block without an import is a fragment of source code."""
    monkeypatch.setattr("stroke_core.ingestion.builtin.builtin_cohort", lambda: simulate_cohort(300))
    namespace = {}
    for block in list_blocks(page, "python"):
        if "import " in block:
            exec(block, namespace)
    if page == "python.md":
        assert len(list_blocks(page, "python")[0].splitlines()) < 30
        assert namespace["scored"]["risk"].between(0, 1).all()
        assert (example_directory / "report.html").exists()


def test_released_script_runs(example_directory):
    namespace = {}
    exec(RELEASED_SCRIPT, namespace)
    assert [0 < risk < 1 for risk in namespace["risks"]] == [True] * 5


def test_every_public_function_is_documented():
    text = PAGES["python.md"].read_text("utf-8")
    assert [name for name in stroke_core.__all__ if name.islower() and f"`{name}(" not in text] == []


def test_relative_links_resolve():
    for page in PAGES.values():
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
