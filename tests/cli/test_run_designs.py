import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

from stroke_core import InputError, Mapping, Study, load_cohort, predict_risk
from stroke_core.cli import build_cli
from stroke_core.cli.run import print_run
from stroke_core.reports.run_report import build_run_report
from stroke_core.reports.score_section import list_uncomputed_scores
from stroke_core.reports.study_report import render_study_report
from tests.training.helpers import train_run_in_process

ASSUMED = {"atrial_fibrillation": "no", "cardiovascular_disease": "No"}


@pytest.fixture(scope="module")
def frame():
    rng, row_count = np.random.default_rng(0), 900
    frame = pd.DataFrame({name: rng.choice(["No", "Yes"], row_count) for name in ("bp_treated", "smoker", "diabetes")})
    frame = frame.assign(age=rng.uniform(45, 84, row_count).round(1), sex=rng.choice(["Female", "Male"], row_count))
    frame = frame.assign(systolic_bp=rng.normal(135, 15, row_count).round(), centre=rng.choice(list("ABC"), row_count))
    risk = expit(-2 + 0.06 * (frame["age"] - 65) + 0.03 * (frame["systolic_bp"] - 135))
    frame["local_risk"], frame["points"] = risk.where(frame.index % 9 > 0), (frame["age"] // 5).astype(float)
    return frame.assign(stroke=(rng.random(row_count) < risk).astype(int))


def load_frame(frame):
    return load_cohort(
        frame, Mapping(outcome="stroke", site="centre", include=["local_risk"], columns={"points": {"kind": "number"}})
    )


def test_flags_set_the_study_and_json_has_the_documented_keys(frame, workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "stroke_core.api.training.run_study", lambda load, study, **_: train_run_in_process(workspace, load(), study)
    )
    frame.drop(columns=["local_risk", "points"]).to_csv(tmp_path / "cohort.csv", index=False)
    options = "--site centre --validation by_site --added systolic_bp --classifiers logistic --json"
    options += "".join(f" --assume {name}={value}" for name, value in ASSUMED.items())
    result = CliRunner().invoke(
        build_cli(), ["run", "--data", str(tmp_path / "cohort.csv"), *options.split()], catch_exceptions=False
    )
    document = json.loads(result.stdout)
    (best,) = document["results"]
    assert [(site["site"], site["subject_count"]) for site in best["sites"]] == sorted(
        frame["centre"].value_counts().items()
    )
    assert {"event_count", "auc", "calibration_slope", "observed_expected"} < best["sites"][0].keys()
    assert best["pooled"]["auc_prediction_low"] < best["pooled"]["auc_low"] < best["pooled"]["auc"]
    assert [list(each) for each in document["comparisons"]] == [["against", "difference", "low", "high", "p_value"]] * 2
    assert [each["against"] for each in document["comparisons"]] == ["age", "framingham-2017"]
    added = document["added_value"]
    assert added["low"] < added["difference"] < added["high"]
    formula = "stroke ~ age + sex + bp_treated + smoker + diabetes"
    full, reduced = (smf.logit(formula + term, frame).fit(disp=0).llf for term in (" + systolic_bp", ""))
    assert added["p_value"] == pytest.approx(stats.chi2.sf(2 * (full - reduced), 1))


def test_score_that_lacks_inputs_is_listed_with_them(frame, workspace):
    report = build_run_report(train_run_in_process(workspace, load_frame(frame), Study()))
    absent = {score.key: {column.name for column in score.absent_columns} for score in list_uncomputed_scores(report)}
    assert absent["framingham-2017"] == ASSUMED.keys()


def test_stated_values_and_score_columns_become_comparators(frame, workspace, capsys):
    study = Study(assume=ASSUMED, scores=["local_risk", "points"], validation={"scheme": "by_site"})
    run = train_run_in_process(workspace, load_frame(frame), study)
    comparators = {result.label.lower(): result.predictions for result in run.yardsticks()}
    score = next(result.predictions for result in run.yardsticks() if result.id == "framingham-2017")
    expected = predict_risk("framingham-2017", frame.drop(columns="stroke").assign(**ASSUMED))["risk"]
    assert sorted(score.row) == expected.dropna().index.tolist()
    assert score.risk == pytest.approx(expected[score.row].to_numpy(), abs=1e-4)
    local, points = comparators["local risk"], comparators["points"]
    assert (len(local.row), local.risk) == (800, pytest.approx(frame["local_risk"][local.row].to_numpy()))
    assert roc_auc_score(points.y, points.risk) == pytest.approx(
        roc_auc_score(frame["stroke"], frame["points"]), abs=0.02
    )
    assert not {"local_risk", "points"} & set(run.best().splits[0].kept)
    text = render_study_report(build_run_report(run))
    for expected_text in (
        "“Atrial fibrillation: No”",
        "was used as given",
        "Only the 800 participants",
        "cohort lacks:",
    ):
        assert expected_text in text
    print_run(run, as_json=False)
    assert "95% prediction interval" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("assume", "message"),
    [
        ({"atrial_fibrillation": "maybe"}, "must be No or Yes"),
        ({"age": 60}, "got 'age'"),
        ({"egfr": "1e9"}, "a number from"),
    ],
)
def test_invalid_stated_value_is_refused(frame, workspace, assume, message):
    with pytest.raises(InputError, match=message):
        train_run_in_process(workspace, load_frame(frame), Study(assume=assume))
