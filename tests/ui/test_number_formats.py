"""A number has the same text wherever it is shown, and agrees with its download."""

import io
import shutil

import pandas as pd
import pyarrow as pa
import pytest

from stroke_core.formatting import format_threshold
from stroke_core.reports.spreadsheet import to_csv
from tests.ui.headless import run_page


@pytest.fixture(autouse=True)
def _copied_workspace(finished_run, tmp_path, monkeypatch):
    monkeypatch.setattr("stroke_core.jobs.queue.ensure_worker", lambda home: None)
    monkeypatch.setenv("STROKELAB_HOME", str(shutil.copytree(finished_run.database.directory, tmp_path / "home")))


def read_displayed_table(table):
    displayed = pa.ipc.open_stream(table.proto.arrow_data.styler.display_values).read_pandas()
    return displayed.set_axis(table.value.columns, axis="columns")


@pytest.mark.parametrize("threshold", [0.030325, 0.07, 0.15])
def test_tiles_tables_lists_and_download_agree(finished_run, threshold):
    page = run_page("results", run=finished_run.id, threshold=str(threshold))
    tiles = {tile.label: tile.value for tile in page.metric}
    displayed = read_displayed_table(page.dataframe[0]).iloc[0]
    downloaded = pd.read_csv(io.StringIO(to_csv(page.dataframe[0].value))).iloc[0]
    columns = {"Sensitivity": f"Sensitivity at {format_threshold(threshold)}", "Specificity": "Specificity"}
    for label, column in columns.items():
        assert tiles[label] == displayed[column] == f"{downloaded[column]:.1%}"
    assert tiles["AUC"] == displayed["AUC"] == f"{downloaded['AUC']:.3f}"

    train_page = run_page("train", run=finished_run.id)
    assert list(train_page.table[0].value.iloc[0][["AUC", "Calibration slope"]]) == [
        tiles["AUC"],
        tiles["Calibration slope"],
    ]
    assert any(f"Best AUC] **{tiles['AUC']}**" in text.value for text in train_page.markdown)
