"""The leaderboard, and the views of one pipeline's performance."""

import streamlit as st

from stroke_core.formatting import format_list
from stroke_core.reports import captions, figures, performance_sections
from stroke_core.reports.generalizability import build_site_section, build_temporal_section
from stroke_core.reports.incidence_section import build_pipeline_incidence_section
from stroke_core.reports.run_report import RunReport
from stroke_core.reports.score_section import list_uncomputed_scores
from stroke_core.reports.subgroup_section import build_subgroup_section
from stroke_core.ui.components import show_blocks, show_figure, show_headline
from stroke_core.ui.display import escape_markdown
from stroke_core.ui.selection import select_option, select_options

_MAX_OVERLAID_CURVES = 6


def show_leaderboard(report: RunReport) -> None:
    ranking = figures.plot_ranking(report)
    series = figures.build_model_series(report, figures.get_complete_comparators(report))
    roc = figures.plot_roc(series, report.threshold)
    ranking.layout.height = roc.layout.height = max(ranking.layout.height, roc.layout.height)
    left, right = st.columns([4, 3], gap="large")
    with left:
        show_figure("Ranking of the pipelines", captions.describe_ranking(report), ranking)
    with right:
        show_figure("ROC curve", captions.ROC, roc)
    show_blocks(performance_sections.build_leaderboard_section(report))
    if scores := list_uncomputed_scores(report):
        names = format_list(score.predictor.label for score in scores)
        st.caption(escape_markdown(f"Not computed: {names}. Compare says what each lacks, and lets you state it."))
    if report.failed:
        st.subheader("Failed pipelines")
        for result in report.failed:
            st.markdown(f"**{escape_markdown(result.label)}** failed: {escape_markdown(result.failure)}")
    if notes := report.run.read_record().notes:
        st.subheader("Notes on this run")
        st.markdown("\n".join(f"- {escape_markdown(note)}" for note in notes))


def select_curves(report: RunReport) -> list[figures.ModelSeries]:
    """Return the pipeline in focus in `report`, and the models that the user selects to overlay."""
    others = {pair[0].id: pair for pair in report.ranked + report.comparators if pair[0].id != report.result.id}
    selected_ids = select_options(
        "beside",
        {key: result.label + ("" if result.pipeline else " (comparator)") for key, (result, _) in others.items()},
        "Overlay",
        default=[result.id for result, _ in figures.get_complete_comparators(report)],
        scope=report.run.id,
        max_selections=_MAX_OVERLAID_CURVES,
        placeholder="Other pipelines and comparators",
    )
    return figures.build_model_series(report, [others[key] for key in selected_ids])


def show_curves(report: RunReport) -> None:
    show_headline(captions.summarize_calibration(report.metrics, report.noun))
    series = select_curves(report)
    show_blocks(performance_sections.build_curves_section(series, report.metrics, report.threshold, report.noun))


def show_times(report: RunReport) -> None:
    if report.result.incidence:
        show_blocks(build_pipeline_incidence_section(report))
        return
    labels = [result.label for result, _ in report.ranked if result.incidence]
    remedy = (
        f"Select {format_list(labels[:3], 'or')} as the pipeline."
        if labels
        else "Train a model such as Cox regression."
    )
    st.info(escape_markdown(f"{report.result.label} is a classifier, which predicts at one horizon only. {remedy}"))


def show_threshold(report: RunReport) -> None:
    show_blocks(performance_sections.build_threshold_section(report))


def show_sites(report: RunReport) -> None:
    show_blocks(build_site_section(report))


def show_later_entrants(report: RunReport) -> None:
    show_blocks(build_temporal_section(report))


def show_subgroups(report: RunReport) -> None:
    cohort, headline_container = report.cohort, st.container()
    # Indices stand for the columns, so that no name from the user's file enters the URL.
    columns = {str(index): column for index, column in enumerate(cohort.predictors)}
    default_keys = (key for concept in ("sex", "age") for key, column in columns.items() if column.concept == concept)
    selected_key = select_option(
        "by",
        {key: column.title for key, column in columns.items()},
        "Subgroups of",
        default=next(default_keys, None),
        scope=report.run.cohort_id,
        widget=st.selectbox,
        width=360,
    )
    blocks = build_subgroup_section(cohort, report.predictions, columns[selected_key], report.threshold, report.noun)
    show_blocks(blocks, headline_container)
