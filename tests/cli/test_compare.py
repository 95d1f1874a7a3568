import json

import pytest
from typer.testing import CliRunner

from stroke_core import InputError, Study, compare_pipelines, leaderboard
from stroke_core.api.workspace import Workspace
from stroke_core.cli import build_cli
from stroke_core.cohort.simulation import simulate_cohort
from tests.training.helpers import train_run_in_process


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    workspace, cohort = Workspace(tmp_path_factory.mktemp("compare")), simulate_cohort(700)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STROKELAB_HOME", str(workspace.home))
        yield (
            train_run_in_process(workspace, cohort, Study(classifiers=("logistic", "naive_bayes"))),
            train_run_in_process(workspace, cohort, Study(seed=1)),
            train_run_in_process(workspace, simulate_cohort(400), Study()),
        )


def invoke_compare(*arguments):
    result = CliRunner().invoke(build_cli(), ["compare", *arguments, "--json"], catch_exceptions=False)
    return json.loads(result.stdout)


def test_each_difference_is_that_of_the_aucs_shown(runs):
    board, rows = leaderboard(runs[0]).set_index("id")["auc"], invoke_compare(runs[0].id)["comparisons"]
    assert {board.index[1], "age"} <= {row["against"] for row in rows}
    for row in rows:
        assert row["difference"] == pytest.approx(board.iloc[0] - row["against_auc"])
        assert row["low"] <= row["difference"] <= row["high"]


def test_named_pair_is_antisymmetric(runs):
    best_id = runs[0].best().id
    (forward,) = invoke_compare(runs[0].id, "--pipelines", f"{best_id},age")["comparisons"]
    (reverse,) = invoke_compare(runs[0].id, "--pipelines", f"age,{best_id}")["comparisons"]
    assert (forward["low"], forward["p_value"]) == pytest.approx((-reverse["high"], reverse["p_value"]))
    assert forward["p_value"] == compare_pipelines(runs[0]).set_index("against").loc["age", "p_value"]


def test_two_runs_compare_their_best_pipelines(runs):
    document = invoke_compare(runs[0].id, runs[1].id)
    expected = leaderboard(runs[0])["auc"][0] - leaderboard(runs[1])["auc"][0]
    assert document["comparisons"][0]["difference"] == pytest.approx(expected)
    assert "different splits" in document["summary"]


def test_model_is_never_compared_with_itself(runs):
    assert compare_pipelines(runs[1])["against"].tolist() == ["age"]
    with pytest.raises(InputError, match="same model"):
        compare_pipelines(runs[1], pipelines=[runs[1].best().id, "logistic"])
    with pytest.raises(InputError, match="two different models"):
        compare_pipelines(runs[1], runs[1])


def test_bad_arguments_name_their_cause(runs):
    with pytest.raises(InputError, match="same participants"):
        compare_pipelines(runs[0], runs[2])
    with pytest.raises(InputError, match="two ids"):
        compare_pipelines(runs[0], pipelines=["age"])
    with pytest.raises(InputError, match=r"one of .*age.*; got 'nothing'"):
        compare_pipelines(runs[0], pipelines=["age", "nothing"])
