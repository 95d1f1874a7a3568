"""The report, the files that reproduce it, and the model."""

from collections.abc import Callable

import streamlit as st

from stroke_core.formatting import format_threshold
from stroke_core.reports.downloads import build_all_metrics_table, build_predictions_table
from stroke_core.reports.run_report import RunReport
from stroke_core.reports.spreadsheet import to_csv
from stroke_core.ui.context import get_workspace
from stroke_core.ui.display import escape_markdown, make_file_stem
from stroke_core.ui.report_options import select_report_options
from stroke_core.ui.results.equation import request_report_equation
from stroke_core.ui.state import open_draft


def show_report(report: RunReport) -> None:
    from stroke_core.reports.methods_text import build_methods_paragraphs
    from stroke_core.reports.study_report import render_study_report

    stem = make_file_stem(report.run.name)
    subgroups, thresholds = select_report_options(report.cohort, open_draft("report", report.run.cohort_id))
    load_equation = request_report_equation(report)
    files: list[tuple[str, str, str, str, Callable[[], str]]] = [
        (
            "Report",
            f"One printable file with methods, figures and the TRIPOD+AI checklist, at a threshold of "
            f"{format_threshold(report.threshold)}. It holds no patient's row.",
            "report.html",
            "text/html",
            lambda: render_study_report(report, subgroups, thresholds or (), load_equation() if load_equation else ""),
        ),
        (
            "Study file",
            "Every setting and the seed. Run on the same data, it gives the same numbers.",
            "study.toml",
            "application/toml",
            report.run.study.to_toml,
        ),
        (
            "Predictions",
            "Each held-out row's outcome and what every pipeline gave it. This is patient-level data.",
            "predictions.csv",
            "text/csv",
            lambda: to_csv(build_predictions_table(report)),
        ),
        (
            "Metrics",
            "Every metric of every pipeline with its 95% CI, in full precision.",
            "metrics.csv",
            "text/csv",
            lambda: to_csv(build_all_metrics_table(report)),
        ),
    ]
    for column, (title, description, suffix, mime, build_content) in zip(
        st.columns(len(files), border=True), files, strict=True
    ):
        column.subheader(title)
        column.caption(description)
        column.container(height="stretch", vertical_alignment="bottom").download_button(
            f"Download {title.lower()}",
            build_content,
            f"{stem}-{suffix}",
            mime,
            type="primary" if title == "Report" else "secondary",
            key=f"download-{suffix}",
            disabled=title == "Report" and (thresholds is None or load_equation is None),
            on_click="ignore",
            width="stretch",
        )
    st.subheader("Methods, as they ran")
    with st.container(width=820):
        for heading, text in build_methods_paragraphs(report).items():
            st.markdown(f"**{heading}.** {escape_markdown(text)}")


def show_publish(report: RunReport) -> None:
    from stroke_core.ui.results.publish import show_publish_panel

    show_publish_panel(get_workspace().run(report.run.id), report.result.id)
