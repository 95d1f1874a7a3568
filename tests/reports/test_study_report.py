import html
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, roc_auc_score

from stroke_core.api.workspace import Workspace
from stroke_core.evaluation.intervals import Estimate
from stroke_core.evaluation.ranking import build_audit_table, leaderboard
from stroke_core.evaluation.subgroups import SampleSize
from stroke_core.reports import method_tables
from stroke_core.reports.downloads import build_all_metrics_table, build_predictions_table
from stroke_core.reports.methods_text import build_methods_paragraphs
from stroke_core.reports.run_report import build_run_report
from stroke_core.reports.study_report import render_study_report
from stroke_core.reports.subgroup_section import summarize_subgroups
from stroke_core.reports.tripod import ItemStatus, build_checklist
from stroke_core.training.study import parse_study
from tests.reports.runs import MARKUP_TEXT, create_edge_case_run, create_grid_run


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    return build_run_report(
        create_grid_run(Workspace(tmp_path_factory.mktemp("grid"))), "pearson.hot_deck.smote.logistic"
    )


def extract_body(report):
    return report[report.index("<body>") : report.index("<script>")]


def test_the_report_holds_the_study_and_what_repeats_it(grid):
    text = extract_body(render_study_report(grid))
    assert parse_study(html.unescape(re.search("<pre[^>]*>([^<]*)</pre>", text, re.S)[1])) == grid.run.study
    for fact in (
        grid.cohort.fingerprint,
        "scikit-learn",
        "It ran out of memory.",
        "Leaky AUC",
        "Classifier × selector",
    ):
        assert fact in text
    assert not re.search(r"(src|href)=|\bnan\b|\bNone\b(?!\.)", text)


def test_the_methods_say_what_ran(grid):
    text = " ".join(build_methods_paragraphs(grid).values())
    for fact in ("2-fold cross-validation, repeated 2 times", "SMOTE", "7 pipelines", "1 further pipeline failed"):
        assert fact in text
    assert "The hyperparameters of logistic regression were tuned" in text


def test_checklist_statuses_follow_the_run(grid):
    items = {item.number: item for item in build_checklist(grid, [grid.cohort.find_predictor("sex")])}
    numbers = {status: " ".join(key for key, item in items.items() if item.status is status) for status in ItemStatus}
    assert numbers == {
        ItemStatus.REPORTED: "7 10 11 12a 12b 12c 12e 12g 20a 20b 21 23a",
        ItemStatus.DRAFT: "1 2 4 5b 6b 8a 9a 9b 12d 13 14 15 16 18f 22 26 27a 27b",
        ItemStatus.OPEN: "3a 3b 3c 5a 6a 6c 8b 8c 9c 17 18a 18b 18c 18d 18e 19 23b 25 27c",
        ItemStatus.NOT_APPLICABLE: "12f 20c 24",
    }
    assert items["21"].text == f"600 participants, {grid.cohort.y.sum()} with the outcome."
    assert "SMOTE" in items["13"].text
    assert f"AUC {roc_auc_score(grid.predictions.y, grid.predictions.risk):.3f}" in items["23a"].text
    assert "by sex" in items["14"].text
    changed = {item.number: item for item in build_checklist(grid, [], has_equation=True)}
    assert changed["22"].status is ItemStatus.REPORTED
    assert changed["14"].text.startswith("No subgroup")


@pytest.mark.parametrize(
    ("slope", "expected"),
    [(Estimate(0.33, 0.05, 0.61), "too extreme for “A”"), (Estimate(0.33, -0.5, 1.2), "too few events to rule out")],
)
def test_subgroup_summary_never_calls_a_poor_slope_calibrated(slope, expected):
    row = {"group": "A", "size": SampleSize.IMPRECISE, "auc": Estimate(0.6, 0.5, 0.7), "calibration_slope": slope}
    sentence = summarize_subgroups(pd.DataFrame([row | {"observed_to_expected": Estimate(1, 0.7, 1.4)}]), "Age", "risk")
    assert "slope 0.33" in sentence
    assert expected in sentence


def test_a_case_control_report_names_no_risk_no_person_and_runs_no_markup(workspace):
    report = render_study_report(build_run_report(create_edge_case_run(workspace)))
    assert MARKUP_TEXT not in report
    assert "<img" not in extract_body(report)
    assert "777" not in re.sub(r"[0-9a-f]{12,}|0\.777", "", extract_body(report))
    assert not re.search(r"\brisks?\b(?! profile)", extract_body(report), re.I)
    assert "DeLong" in extract_body(report)


def test_downloaded_predictions_give_the_leaderboard(grid):
    predictions, board = build_predictions_table(grid), leaderboard(grid.run)
    assert len(board) == 7
    assert [roc_auc_score(predictions["stroke"], predictions[key]) for key in board["id"]] == pytest.approx(
        board["auc"]
    )
    assert build_all_metrics_table(grid).query("measure == 'accuracy'")["value"].tolist() == pytest.approx(
        board["accuracy"]
    )


def test_leaky_metrics_use_threshold_of_one_half(grid):
    row = build_audit_table(grid.run).set_index("id").loc[grid.result.id]
    leaky = grid.result.leaky
    assert (row["threshold"], row["leaky_threshold"]) == (grid.cohort.event_rate, 0.5)
    assert row["leaky_accuracy"] == pytest.approx(np.mean((leaky.risk >= 0.5) == leaky.y))


def test_paper_tables_average_over_splits(grid):
    parts = [grid.predictions.take(grid.predictions.split == split) for split in range(4)]
    areas = [roc_auc_score(part.y, part.risk) for part in parts]
    summary = method_tables.build_split_summary(grid).set_index("Pipeline")
    assert summary.loc[grid.result.label, "AUC"] == f"{np.mean(areas):.3f} ± {np.std(areas, ddof=1):.3f}"
    table = method_tables.build_cross_table(grid, "selector", "f1")
    assert table.shape == (2, 2)
    assert table.iloc[0, 0] == pytest.approx(np.mean([f1_score(part.y, part.risk >= grid.threshold) for part in parts]))


def test_method_tables_show_fitted_details(grid):
    assert method_tables.compute_selection_frequencies(grid).sum().tolist() == pytest.approx([3, 4])
    assert 0 < method_tables.compute_selector_agreement(grid).iloc[0, 1] <= 0.75
    before, after = method_tables.build_class_count_table(grid).frame[["No event", "Event"]].to_numpy()
    assert (before.sum(), after[0]) == (300, after[1])
    assert len(method_tables.build_tuned_settings_table(grid.result)) == 4
