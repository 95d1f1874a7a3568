"""Editing a cohort gives what loading its file with the same options gives."""

import numpy as np
import pytest
from typer.testing import CliRunner

from stroke_core.api.cohorts import edit_cohort
from stroke_core.cli import build_cli
from stroke_core.cohort.questions import Question
from stroke_core.errors import InputError
from stroke_core.ingestion.editing import FileRequiredError, apply_mapping
from tests.ingestion.samples import get_column, load_content, simulate_frame

RANDOM = np.random.default_rng(1)
FRAME = simulate_frame(400).assign(
    follow_up_years=RANDOM.uniform(0.5, 12, 400).round(2),
    height=RANDOM.normal(170, 8, 400).round(),
    score=RANDOM.integers(0, 40, 400),
    grade=RANDOM.choice(["Low", "High", "X"], 400),
)
COHORT = load_content(FRAME, horizon=5, exclude=["town"])


@pytest.mark.parametrize(
    "changes",
    [
        {"horizon": 10},
        {"horizon": 2.5, "exclude": ["s*er", "INCOME"]},
        {"exclude": ["bmi", "income", "height", "score"]},
        {"labels": {"stroke": "First stroke", "income": "Pay"}},
        {"units": {"income": "€", "bmi": "kg/m2", "height": "in"}},
        {"missing_codes": {"score": [0, 39], "grade": ["x"]}},
    ],
)
def test_edited_cohort_equals_the_reloaded_one(changes):
    edited = edit_cohort(COHORT, **changes)
    reloaded = load_content(FRAME, **edited.mapping.model_dump())
    assert edited.mapping != COHORT.mapping
    assert (edited.predictors, edited.outcome) == (reloaded.predictors, reloaded.outcome)
    assert edited.fingerprint == reloaded.fingerprint


def test_excluded_column_is_not_stored(workspace):
    cohort_id = workspace.add_cohort(edit_cohort(COHORT, exclude=["grade"]))
    stored = workspace.load_cohort(cohort_id)
    assert "grade" not in stored.frame
    assert get_column(stored, "grade").levels == ()


@pytest.mark.parametrize(
    "changes",
    [
        {"exclude": []},
        {"include": ["patient_id"]},
        {"horizon": None},
        {"positive": ["0"]},
        {"columns": {"score": {"kind": "category"}}},
        {"columns": {"follow_up_years": {"missing_codes": ["9"]}}},
    ],
)
def test_change_that_needs_unstored_values_asks_for_the_file(changes):
    with pytest.raises(FileRequiredError, match="file again"):
        apply_mapping(COHORT, COHORT.mapping.copy_with(**changes))


def test_unknown_unit_or_column_is_rejected():
    with pytest.raises(Question, match="no known unit"):
        edit_cohort(COHORT, units={"height": "hands"})
    with pytest.raises(InputError, match="Did you mean 'height'"):
        edit_cohort(COHORT, labels={"heigth": "Stature"})


def test_code_that_marks_events_is_reported_as_informative_missingness():
    cohort = load_content(
        FRAME.assign(score=np.where((FRAME["stroke"] == 1) & (FRAME.index % 3 == 0), 20, FRAME["score"]))
    )
    edited = edit_cohort(cohort, missing_codes={"score": [20]})
    assert [finding.column for finding in edited.findings if finding.code == "gaps_tied_to_outcome"] == ["score"]


def test_commands_rename_edit_and_train_on_a_saved_cohort(workspace):
    def invoke_cli(*arguments):
        return CliRunner().invoke(build_cli(), arguments, catch_exceptions=False).stdout.strip()

    first_id = workspace.add_cohort(COHORT)
    assert invoke_cli("edit", first_id, "--name", "Register") == first_id
    second_id = invoke_cli("edit", first_id, "--horizon", "10", "--missing", "score=0,1", "--label", "score=Points")
    invoke_cli("edit", second_id, "--name", workspace.load_cohort(second_id).name + "b")
    invoke_cli("run", "--cohort", second_id, "--classifiers", "decision_tree", "--folds", "2")
    run = workspace.list_runs()[0]
    assert (run.cohort_id, run.load_cohort().name) == (second_id, "Register, version 2b")
    assert run.load_cohort().frame["score"].min() == 2
    with pytest.raises(InputError, match="strokelab edit"):
        invoke_cli("run", "--cohort", second_id, "--horizon", "3")
