import re

import pandas as pd
import pytest
from sklearn.metrics import recall_score, roc_auc_score

from stroke_core import InputError, get_predictions, validate_model, write_report
from stroke_core.cohort.simulation import simulate_cohort


def read_table(path, title):
    text = path.read_text(encoding="utf-8")
    start = text.rindex("<table>", 0, text.index(f"{title}.</b>"))
    rows = re.findall(r"<tr>(.*?)</tr>", text[start : text.index("</table>", start)])
    header, *cells = (re.findall(r"<t[dh][^>]*>(.*?)</t[dh]>", row) for row in rows)
    return pd.DataFrame(cells, columns=header).set_index(header[0])


def test_report_has_the_requested_subgroups_and_thresholds(finished_run, tmp_path):
    path = write_report(
        finished_run, tmp_path / "report.html", threshold=0.1, subgroups=["noise"], thresholds=["7.5%", 0.3]
    )
    table, predictions = read_table(path, "Classification at several thresholds"), get_predictions(finished_run)
    assert table.index.tolist() == ["7.5%", "10%", "30%"]
    sensitivity = recall_score(predictions["stroke"], predictions[finished_run.best().id] >= 0.075)
    assert table.loc["7.5%", "Sensitivity"].startswith(f"{sensitivity:.1%}")
    assert read_table(path, "Performance by Noise").loc["Participants"].astype(int).sum() == 800
    assert "Performance by Sex" not in path.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "options", [{"subgroups": ["absent"]}, {"thresholds": [5]}, {"thresholds": ["many"]}, {"thresholds": 0.1}]
)
def test_invalid_option_is_named_and_writes_nothing(finished_run, tmp_path, options):
    with pytest.raises(InputError) as raised:
        write_report(finished_run, tmp_path / "report.html", **options)
    assert (raised.value.parameters, list(tmp_path.iterdir())) == (tuple(options), [])


def test_external_report_and_predictions_agree(finished_run, tmp_path):
    cohort = simulate_cohort(700, seed=5)
    validation = validate_model(finished_run, cohort, threshold=0.2)
    validation.write_predictions(tmp_path / "predictions.csv")
    predictions, path = pd.read_csv(tmp_path / "predictions.csv"), validation.write(tmp_path / "external.html")
    assert predictions["stroke"].tolist() == cohort.y[predictions["row"]].tolist()
    assert f"with {predictions['stroke'].sum()} events" in path.read_text(encoding="utf-8")
    auc = roc_auc_score(predictions["stroke"], predictions["risk"])
    assert read_table(path, "Discrimination and calibration").loc["AUC", "Value"] == f"{auc:.3f}"
    sensitivity = recall_score(predictions["stroke"], predictions["risk"] >= 0.2)
    assert validation.metrics.loc["sensitivity", "value"] == pytest.approx(sensitivity)
    assert read_table(path, "Metrics at a threshold of 20%").loc["Sensitivity", "Value"] == f"{sensitivity:.1%}"
