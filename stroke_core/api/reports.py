"""Writing a run's report and the files that accompany it."""

from collections.abc import Sequence
from pathlib import Path

from stroke_core.api.equations import find_report_equation
from stroke_core.api.outputs import check_output_path, write_output
from stroke_core.api.results import open_run_report
from stroke_core.api.run import Run
from stroke_core.jobs.model_job import store_uncertainty
from stroke_core.reports.downloads import build_predictions_table
from stroke_core.reports.options import parse_thresholds, select_subgroups
from stroke_core.reports.spreadsheet import to_csv
from stroke_core.reports.study_report import render_study_report


def write_report(
    run: Run,
    path: str | Path,
    *,
    pipeline_id: str | None = None,
    threshold: float | None = None,
    subgroups: Sequence[str] | None = None,
    thresholds: Sequence[float | str] = (),
    stability: bool = False,
    predictions_path: str | Path | None = None,
    study_path: str | Path | None = None,
) -> Path:
    """Write the report of a run as one printable HTML file, which holds no patient's row, and return its path.

    The first call fits the model whose equation the report prints.

    Args:
        run: A run with a finished pipeline.
        path: The HTML file.
        pipeline_id: The pipeline in focus; by default the best.
        threshold: From 0 to 1; by default the cohort's event rate.
        subgroups: The predictors whose subgroups are assessed; by default sex and age.
        thresholds: Those of the table of several thresholds; by default round values near the event rate.
        stability: First refit the pipeline on bootstrap samples, for the instability plot, unless that is done.
        predictions_path: Where to write the out-of-fold predictions too, as CSV.
        study_path: Where to write the study file too, which repeats the run.
    """
    path = check_output_path(path)
    predictions_path = None if predictions_path is None else check_output_path(predictions_path, "predictions_path")
    study_path = None if study_path is None else check_output_path(study_path, "study_path")
    report = open_run_report(run, pipeline_id, threshold)
    columns, fractions = select_subgroups(report.cohort, subgroups), parse_thresholds(thresholds)
    if stability:
        store_uncertainty(run, report.result.id)
    equation = find_report_equation(run, report.result)
    write_output(path, render_study_report(report, columns, fractions, equation).encode())
    if predictions_path:
        write_output(predictions_path, to_csv(build_predictions_table(report)).encode(), is_private=True)
    if study_path:
        write_output(study_path, run.study.to_toml().encode())
    return path
