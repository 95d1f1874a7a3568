import json
import shlex

import pytest
from typer.testing import CliRunner

from stroke_core.cli import build_cli
from stroke_core.cli.data_options import DataOptions
from stroke_core.cli.errors import format_error
from stroke_core.cohort.mapping import Mapping
from stroke_core.errors import InputError
from tests.ingestion.samples import load_content, simulate_follow_up, simulate_frame

FRAME = simulate_frame()


@pytest.fixture
def inspect(tmp_path):
    FRAME.to_csv(tmp_path / "cohort.csv", index=False)
    arguments = ["inspect", str(tmp_path / "cohort.csv")]
    return lambda *options: CliRunner().invoke(build_cli(), [*arguments, *options], catch_exceptions=False).stdout


def test_json_output_has_counts_columns_and_findings(inspect):
    report = json.loads(inspect("--json", "--exclude", "town,income"))

    assert (report["rows"], report["events"], report["outcome"]) == (200, FRAME["stroke"].sum(), "stroke")
    used = [
        (column["name"], column["kind"], column["missing"])
        for column in report["columns"]
        if column["role"] == "predictor"
    ]
    assert used == [("age", "number", 0), ("sex", "binary", 0), ("bmi", "number", 20), ("smoker", "binary", 0)]
    assert report["findings"][0]["code"] == "identifier"


def test_text_output_starts_with_summary(inspect):
    assert inspect().startswith(f"200 participants, {FRAME['stroke'].sum()} with a stroke")


def test_invalid_option_error_names_the_option(inspect):
    with pytest.raises(InputError, match=r"horizon.*greater than 0"):
        inspect("--horizon", "0")


def test_options_override_study_file():
    base = Mapping(outcome="status", exclude=("town",), follow_up={"time": "days"})

    mapping = DataOptions(positive=['1,"yes, twice"'], death="status=2,3").to_mapping(base)

    assert mapping == base.copy_with(
        positive=["1", "yes, twice"], follow_up={"time": "days", "death": {"status": ["2", "3"]}}
    )


def test_column_options_are_parsed():
    options = DataOptions(missing=["-9", "aspirin=U,X,grade=7"], limits=["sbp=50,300"], label=["y=Bleed"], death="")

    assert options.to_mapping() == Mapping(
        missing_codes=["-9"],
        follow_up={"death": ""},
        columns={
            "aspirin": {"missing_codes": ["U", "X"]},
            "grade": {"missing_codes": ["7"]},
            "sbp": {"limits": [50, 300]},
            "y": {"label": "Bleed"},
        },
    )


def test_each_answer_to_a_question_is_printed_as_a_working_option(tmp_path):
    frame = simulate_follow_up().drop(columns="last_days")
    frame.assign(death=frame["death"] + 1).to_csv(tmp_path / "cohort.csv", index=False)
    arguments = ["inspect", str(tmp_path / "cohort.csv"), "--horizon", "5", "--json"]

    question = CliRunner().invoke(build_cli(), arguments).exception

    answers = [shlex.split(line)[:2] for line in format_error(question, ["--death"]).splitlines()[2:]]
    assert answers == [["--death", "death=1"], ["--death", "death=2"], ["--death", ""]]
    counts = [json.loads(CliRunner().invoke(build_cli(), [*arguments, *answer]).stdout)["lost"] for answer in answers]
    assert counts[1] == load_content(frame, horizon=5).is_censored.sum() < counts[2]
