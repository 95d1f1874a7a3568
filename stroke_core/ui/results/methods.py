"""Comparisons of methods, and what each step fitted."""

import streamlit as st

from stroke_core.evaluation.metric_specs import METRICS, get_metric_label
from stroke_core.evaluation.split_metrics import compute_split_metrics
from stroke_core.formatting import format_count
from stroke_core.methods.registry import get_method
from stroke_core.plots.method_comparison import plot_convergence, plot_grouped_bars, plot_metric_grid
from stroke_core.reports import figures, method_tables
from stroke_core.reports.run_report import RunReport
from stroke_core.ui.components import show_figure, show_result_table
from stroke_core.ui.context import get_workspace
from stroke_core.ui.display import escape_markdown, show_chart, show_csv_download
from stroke_core.ui.results.performance import select_curves
from stroke_core.ui.selection import select_option

_MAX_BARS = 25


def show_methods(report: RunReport) -> None:
    topics = {
        "measures": ("All metrics", _show_metrics, True),
        "training": ("Training against held-out rows", _show_apparent_performance, True),
        "grid": ("Classifier by step", _show_grid, bool(method_tables.get_varied_steps(report))),
        "roc": ("Mean ROC", _show_mean_roc, len(report.result.splits) > 1),
        "variables": (
            "Variables",
            _show_variables,
            bool(method_tables.get_split_details_by_method(report, "selector")),
        ),
        "classes": ("Class counts", _show_classes, True),
        "tuning": ("Settings and tuning", _show_tuning, True),
        "cost": ("Time and memory", _show_cost, True),
    }
    labels = {key: label for key, (label, _, applies) in topics.items() if applies}
    topic = select_option("topic", labels, "Topic", widget=st.selectbox, width=360)
    topics[topic][1](report)


def _show_metrics(report: RunReport) -> None:
    split_count = len(report.result.splits)
    forms = {"splits": f"Mean ± SD over {split_count} splits", "pooled": "Pooled, with 95% CIs"}
    if (
        split_count > 1
        and select_option("form", forms, "Form", widget=st.radio, horizontal=True, label_visibility="collapsed")
        == "splits"
    ):
        show_result_table(method_tables.build_split_summary(report), "Mean and SD of all metrics")
        st.caption(
            "The SD shows how much the splits differ. It is no confidence interval, since they share training rows."
        )
    else:
        show_result_table(method_tables.build_pooled_summary(report), "All metrics with intervals")


def _show_apparent_performance(report: RunReport) -> None:
    from stroke_core.ui.results.publish import load_bundle_or_show_status

    if (bundle := load_bundle_or_show_status(get_workspace().run(report.run.id), report.result.id)) is None:
        return
    with st.spinner("Scoring the training rows…"):
        table = method_tables.build_apparent_performance_table(report, bundle.model)
    sample = f" ({method_tables.MAX_APPARENT_ROWS:,} of them)" * (
        len(report.cohort.y) > method_tables.MAX_APPARENT_ROWS
    )
    st.markdown(
        f"The final model, scored on the rows that trained it{sample}. The difference from the held-out rows shows "
        "overfitting; only the held-out figures estimate performance in new patients."
    )
    with st.container(width=820):
        show_result_table(table, "Training against held-out rows")


def _show_grid(report: RunReport) -> None:
    steps = method_tables.get_varied_steps(report)
    available = compute_split_metrics(report.predictions, report.threshold)
    names = {
        key: get_metric_label(key, report.noun, report.threshold)
        for key in method_tables.PAPER_METRICS
        if key in available
    }
    key = select_option("measure", names, "Metric", widget=st.selectbox, width=360)
    for step in steps:
        table = method_tables.build_cross_table(report, step, key)
        caption = f"{method_tables.describe_grid(report, step, names[key])} Darker is better. "
        caption += "An empty cell failed, is unfinished or is undefined." if table.isna().any(axis=None) else ""
        show_figure(
            f"Classifier × {step}", caption, plot_metric_grid(table, METRICS[key].format, METRICS[key].lower_is_better)
        )
        show_csv_download(
            table.reset_index(names="Classifier"), f"{names[key]} by classifier and {step}", type="tertiary"
        )


def _show_mean_roc(report: RunReport) -> None:
    figure = figures.plot_mean_roc(select_curves(report))
    with st.container(width=640):
        show_figure("Mean ROC curve", "The mean of the splits' curves. The band is one standard deviation.", figure)


def _show_variables(report: RunReport) -> None:
    details = method_tables.get_split_details_by_method(report, "selector")
    if len(details) > 1:
        fractions = method_tables.compute_selection_frequencies(report)
        left, right = st.columns(2, gap="large")
        with left:
            caption = "The proportion of splits in which each selector kept each variable."
            caption += f" The first {_MAX_BARS} are shown." if len(fractions) > _MAX_BARS else ""
            show_figure("What each selector kept", caption, plot_metric_grid(fractions.head(_MAX_BARS), ".0%"))
            show_csv_download(fractions.reset_index(names="Variable"), "What each selector kept", type="tertiary")
        with right:
            agreement = method_tables.compute_selector_agreement(report)
            caption = "Of the variables that either selector kept in a split, the proportion that both did."
            show_figure("How far selectors agree", caption, plot_metric_grid(agreement, ".0%"))
            show_csv_download(agreement.reset_index(names="Selector"), "How far selectors agree", type="tertiary")
    default_selector = method_tables.get_step_label(report.result, "selector")
    selector = select_option(
        "selector",
        {label: label for label in details},
        "Selector",
        default=default_selector,
        widget=st.selectbox,
        width=360,
    )
    ranking = method_tables.build_variable_ranking(details[selector], report)
    top = ranking.frame.head(_MAX_BARS)
    labels = list(top["Variable"])
    left, right = st.columns(2, gap="large")
    with left:
        selected_fractions = {name: top[name] for name in top if name.endswith("kept it")}
        caption = "Selection is repeated on each split's training rows."
        show_figure(
            "Selection frequency",
            caption,
            plot_grouped_bars(labels, selected_fractions, "Proportion that kept it", as_percent=True),
        )
    with right:
        if "Mean score" in top:
            best = ranking.frame.nlargest(_MAX_BARS, "Mean score")
            scores = plot_grouped_bars(
                list(best["Variable"]), {"Mean score": best["Mean score"]}, "Mean score over the splits"
            )
            show_figure("Ranking", "The selector's own score; higher is more useful.", scores)
        if histories := [split.selection_history for split in details[selector] if split.selection_history]:
            show_figure("The search", "A curve that has gone flat had enough rounds.", plot_convergence(histories))
    show_result_table(ranking, f"Variables by {selector}")


def _show_classes(report: RunReport) -> None:
    counts = method_tables.build_class_count_table(report)
    series = {name: counts.frame[name] for name in counts.formats}
    caption = "Only training rows are ever resampled. Held-out rows keep the cohort's own balance."
    show_figure(
        "Class counts",
        caption,
        plot_grouped_bars(list(counts.frame["Training rows"]), series, "Training rows in a split, on average"),
    )
    show_result_table(counts, "Class counts")


def _show_tuning(report: RunReport) -> None:
    result, study = report.result, report.run.study
    if histories := [split.tuning_history for split in result.splits if split.tuning_history]:
        caption = f"{get_method('tuners', study.tuner).label}, run afresh inside each split's training rows."
        show_figure("The tuner's convergence", caption, plot_convergence(histories))
    if not (tuned_settings := method_tables.build_tuned_settings_table(result)).empty:
        st.subheader("Tuned hyperparameters")
        show_result_table(tuned_settings, "Tuned hyperparameters")
    else:
        st.markdown(f"{escape_markdown(result.label)} was not tuned. It ran with the settings below.")
    if not (fixed := method_tables.build_fixed_settings_table(report)).empty:
        st.subheader("Fixed hyperparameters")
        show_result_table(fixed, "Fixed hyperparameters")
    if not (remarks := method_tables.build_remarks_table(result)).empty:
        st.subheader("What the classifier reports")
        show_result_table(remarks, "What the classifier reports")


def _show_cost(report: RunReport) -> None:
    record, costs = report.run.read_record(), method_tables.build_cost_table(report)
    st.markdown(
        f"The run trained {format_count(record.fit_count, 'model')} in {record.seconds:,.1f} seconds on the "
        f"{record.device.upper()}."
    )
    top = costs.frame.head(_MAX_BARS)
    show_chart(
        plot_grouped_bars(list(top["Pipeline"]), {"Seconds": top["Total seconds"]}, "Seconds, all splits"),
        "Training time",
    )
    st.caption(
        "Each pipeline's own classifier fits, inner ones included. Shared steps, and a stack's members, are left out."
    )
    show_result_table(costs, "Time and memory")
