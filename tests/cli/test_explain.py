import json

import pytest
from typer.testing import CliRunner

from stroke_core.cli import build_cli
from stroke_core.errors import InputError
from stroke_core.explain.registry import EXPLAINER_LABELS
from tests.explain.stored import LOGISTIC, compute_explanations


@pytest.fixture
def explain(finished_run, monkeypatch):
    monkeypatch.setenv("STROKELAB_HOME", str(finished_run.database.directory))
    compute_explanations(finished_run)

    def invoke(*options):
        arguments = ["explain", finished_run.id, "--pipeline", LOGISTIC, *options]
        return CliRunner().invoke(build_cli(), arguments, catch_exceptions=False).stdout

    return invoke


def test_local_shap_values_sum_to_model_risk(explain, finished_run):
    document = json.loads(explain("--method", "shap", "--row", "3", "--json"))
    assert document["classifier"] == "logistic"
    assert list(document["contributions"]) == list(finished_run.load_cohort().frame)
    assert document["base"] + sum(document["contributions"].values()) == pytest.approx(document["risk"], abs=1e-6)
    assert document["risk"] == pytest.approx(
        finished_run.model(LOGISTIC).risk(finished_run.load_cohort().frame)[3], abs=1e-6
    )


def test_local_anchor_has_readable_rule(explain):
    document = json.loads(explain("--method", "anchors", "--row", "0", "--json"))
    assert any(words.startswith("Age") and words.endswith("years") for words in document["rule"])
    assert document["precision"] >= 0.95
    assert 0 < document["coverage"] < 1


@pytest.mark.parametrize("method", EXPLAINER_LABELS)
def test_every_method_reports_age_globally_and_locally(explain, method):
    assert "age" in json.loads(explain("--method", method, "--json"))["ranking"][:2]
    assert json.loads(explain("--method", method, "--row", "1", "--json"))["row"] == 1
    assert "Age" in explain("--method", method)
    assert "Age" in explain("--method", method, "--row", "1")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--row", "800"), "numbered 0 to 799; got 800"),
        (("--row", "-1"), "numbered 0 to 799; got -1"),
        (("--method", "tea"), "one of shap, lime"),
        (("--engine", "alibi", "--row", "0"), "for anchors"),
    ],
)
def test_invalid_option_error_names_the_cause(explain, options, message):
    with pytest.raises(InputError, match=message):
        explain(*options)
