import io

import pandas as pd
import pytest
from typer.testing import CliRunner

from stroke_core.cli import build_cli
from stroke_core.clinic.scores import SCORES
from tests.clinic.worked_examples import EXAMPLES


def predict_rows(tmp_path, key, rows, *options):
    pd.DataFrame(rows).to_csv(tmp_path / "patients.csv", index=False)
    arguments = ["predict", key, str(tmp_path / "patients.csv"), *options]
    result = CliRunner().invoke(build_cli(), arguments, catch_exceptions=False)
    return pd.read_csv(io.StringIO(result.stdout)), result.stderr


@pytest.mark.parametrize("key", SCORES)
def test_command_gives_worked_examples(workspace, tmp_path, key):
    examples = [example for example in EXAMPLES if example.key == key]
    table, _ = predict_rows(tmp_path, key, [example.values for example in examples])
    for example, row in zip(examples, table.itertuples(), strict=True):
        assert example.matches(row.risk)
        assert example.points is None or row.points == example.points


def test_options_map_the_file_and_the_mapping_is_reported(workspace, tmp_path):
    values = {name: value for name, value in EXAMPLES[0].values.items() if name != "systolic_bp"}
    rows = [values | {"sex": 1, "kPa": 18, "Ward": "B"}]
    options = "--column", "systolic_bp=kPa", "--unit", "systolic_bp=7.5", "--level", "sex:1=Male"
    table, messages = predict_rows(tmp_path, "framingham-2017", rows, *options)
    assert EXAMPLES[0].matches(table["risk"][0])
    assert "sex is read from sex (1 as Male).\nsystolic_bp is read from kPa (times 7.5)." in messages
    assert "Unused columns: 'Ward'." in messages

    sooner, _ = predict_rows(tmp_path, "framingham-2017", rows, *options, "--horizon", "5")
    assert (sooner["horizon_years"][0], round(sooner["risk"][0], 4)) == (5, 0.0060)
