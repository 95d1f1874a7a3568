"""The scores that a run could not compare with, and the form that adds them in a new run."""

import streamlit as st

from stroke_core.cohort.schema import Column
from stroke_core.reports.blocks import Heading, Paragraph
from stroke_core.reports.methods_text import list_candidates
from stroke_core.reports.run_report import RunReport
from stroke_core.reports.score_section import build_uncomputed_table, list_uncomputed_scores
from stroke_core.ui.components import show_blocks
from stroke_core.ui.display import escape_markdown
from stroke_core.ui.results.launch import launch_variant
from stroke_core.ui.state import Draft, open_draft


def show_score_options(report: RunReport) -> None:
    """List the published scores that `report` lacks, and offer a run with stated inputs or with a score column."""
    study, scores, draft = report.run.study, list_uncomputed_scores(report), open_draft("scores", report.run.id)
    if scores:
        table = build_uncomputed_table(scores)  # as paragraphs, since a grid clips long cells
        show_blocks([Heading(table.title), *(Paragraph(reason, name) for name, reason in table.to_text().to_numpy())])
    with st.expander("Compare with another score"):
        absent = {column.name: column for score in scores for column in score.absent_columns}
        assume = {}
        if absent:
            st.markdown("State one value, for every participant, of each input that a published score lacks.")
            with st.container(horizontal=True, vertical_alignment="bottom"):
                assume = {name: text for name, column in absent.items() if (text := _ask_value(column, draft))}
        titles = {column.name: column.title for column in list_candidates(report) if not column.levels}
        names = st.multiselect(
            "A score in the cohort's own file",
            list(titles),
            format_func=titles.__getitem__,
            key=draft.bind("columns", [], titles),
            help="Points or probabilities. The pipelines are then trained without the column.",
            width=520,
        )
        is_clicked = st.button("Run with these scores", type="primary")
        if is_clicked and not (assume or names):
            st.warning("State a value or select a column.")
        elif is_clicked:
            changes = {"assume": study.assume | assume, "scores": (*study.scores, *names)}
            launch_variant(report, study.changed(**changes, name=f"{study.name[:170]}, with scores"), "compare")


def _ask_value(column: Column, draft: Draft) -> str:
    label, key = escape_markdown(column.title), draft.bind(f"value:{column.name}", "")
    if column.levels:
        return st.selectbox(
            label, ["", *column.levels], format_func=lambda level: level or "Not stated", key=key, width=230
        )
    return st.text_input(label, key=key, placeholder="Not stated", width=230).strip()
