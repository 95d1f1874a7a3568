"""The views of a cohort on the Data page, whether it is saved or still being reviewed."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import streamlit as st

from stroke_core.cohort import descriptive_statistics
from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.schema import Column
from stroke_core.errors import Finding
from stroke_core.formatting import format_count
from stroke_core.plots import cohort as figures
from stroke_core.ui.data.column_editor import compute_table_height
from stroke_core.ui.data.follow_up import show_follow_up
from stroke_core.ui.display import escape_markdown, show_chart, show_table
from stroke_core.ui.selection import select_option, select_options

_VIEWS = {
    "findings": "Findings",
    "columns": "Columns",
    "flow": "Participant flow",
    "characteristics": "Characteristics",
    "outcome": "By outcome",
    "follow_up": "Follow-up",
    "gaps": "Missing values",
    "correlations": "Correlations",
}
# Most urgent first. Any other finding says what was done.
_WARNING_CODES = (
    "too_few_strokes",
    "excel_dates",
    "used_against_advice",
    "no_horizon",
    "case_control",
    "other_outcomes",
    "stray_text",
    "impossible_values",
    "outliers",
    "unknown_unit",
    "unused_table",
    "ambiguous_numbers",
    "short_rows",
    "repeated_name",
    "no_follow_up",
    "small_sample",
    "numbers_and_words",
    "gaps_tied_to_outcome",
    "teaching_data",
)
_ROUTINE_CODES = ("missing_codes", "empty_column", "constant_column", "many_levels")
_MAX_FINDINGS = 6
_MAX_POINTS = 4_000


def show_summary(cohort: Cohort) -> None:
    st.subheader(escape_markdown(descriptive_statistics.summarize_cohort(cohort)), anchor=False)


def show_views(cohort: Cohort, show_columns: Callable[[], None]) -> None:
    view = select_option(
        "view",
        {key: label for key, label in _VIEWS.items() if key != "follow_up" or cohort.target.duration is not None},
    )
    if view == "columns":
        show_columns()
        return
    views = {
        "findings": _show_findings,
        "flow": _show_participant_flow,
        "characteristics": _show_characteristics,
        "outcome": _show_distributions,
        "follow_up": show_follow_up,
        "gaps": _show_missing_values,
        "correlations": _show_correlations,
    }
    views[view](cohort)


def _show_findings(cohort: Cohort) -> None:
    warnings = sorted(
        (finding for finding in cohort.findings if finding.code in _WARNING_CODES),
        key=lambda finding: _WARNING_CODES.index(finding.code),
    )
    handled = sorted(
        (finding for finding in cohort.findings if finding.code not in _WARNING_CODES),
        key=lambda finding: finding.code in _ROUTINE_CODES,
    )
    left, right = st.columns(2, border=True)
    with left:
        _show_finding_list(":orange[:material/warning:] Worth checking", warnings, "Nothing needs your attention.")
    with right:
        _show_finding_list(
            ":green[:material/check_circle:] Taken care of", handled, "Every column can be used as it is."
        )


def _show_finding_list(heading: str, findings: list[Finding], empty_text: str) -> None:
    st.markdown(f"**{heading}**")
    lines = [f"- {escape_markdown(finding.message)}" for finding in findings]
    st.markdown("\n".join(lines[:_MAX_FINDINGS]) or empty_text)
    if rest := lines[_MAX_FINDINGS:]:
        st.expander(f"{len(rest):,} more").markdown("\n".join(rest))


def _show_participant_flow(cohort: Cohort) -> None:
    outcome_counts = {name: int(rows.sum()) for name, rows in descriptive_statistics.split_by_outcome(cohort).items()}
    if cohort.is_censored.any():
        outcome_counts["Censored"] = int(cohort.is_censored.sum())
    participants = format_count(cohort.subject_count, "participant")
    st.markdown(f"Of {cohort.flow[0][1]:,} rows, {len(cohort.y):,} are eligible. They belong to {participants}.")
    show_chart(figures.plot_participant_flow(cohort.flow, outcome_counts), "Participant flow")
    show_table(pd.DataFrame([*cohort.flow, *outcome_counts.items()], columns=["Step", "Rows"]), "Participant flow")


def _show_characteristics(cohort: Cohort) -> None:
    st.markdown(
        "Numbers show the median and quartiles, and categories the count and percentage, among rows with a value. "
        "A standardised difference above 0.1 sets the two groups apart."
    )
    table = descriptive_statistics.tabulate_characteristics(cohort)
    show_table(table, "Characteristics by outcome", height=compute_table_height(len(table)))


def _select_columns(
    cohort: Cohort, columns: Sequence[Column], parameter: str, noun: str, default_count: int, max_count: int
) -> list[Column]:
    """The URL holds the columns' indices, so that no name from the user's file enters it."""
    differences = descriptive_statistics.compute_standardised_differences(cohort)
    ranked = sorted(enumerate(columns), key=lambda pair: -differences[pair[1].name])
    label_counts = Counter(column.label for column in columns)
    options = {
        str(index): column.label if label_counts[column.label] == 1 else f"{column.label} ({column.name})"
        for index, column in ranked
    }
    selected = select_options(
        parameter,
        options,
        f"{noun}, starting with those that differ most between the outcomes",
        default=list(options)[:default_count],
        scope=cohort.fingerprint,
        max_selections=max_count,
        placeholder="Choose columns",
    )
    return [columns[int(index)] for index in selected]


def _show_distributions(cohort: Cohort) -> None:
    selected = _select_columns(cohort, cohort.predictors, "plotted", "Columns", 4, 12)
    binary = {str(index): column for index, column in enumerate(cohort.predictors) if len(column.levels) == 2}
    labels = {"outcome": cohort.outcome.label} | {key: column.label for key, column in binary.items()}
    by = select_option("compared", labels, "Compare by", scope=cohort.fingerprint, widget=st.selectbox, width=360)
    if by in binary:
        groups = descriptive_statistics.split_by_level(cohort, binary[by])
    else:
        groups = descriptive_statistics.split_by_outcome(cohort)
    for index, column in enumerate(selected):
        if index % 2 == 0:
            containers = st.columns(2, gap="large")
        if column.levels:
            figure = figures.plot_level_fractions(
                descriptive_statistics.tabulate_levels(cohort, column, groups), column.label
            )
        else:
            values = cohort.frame[column.name].to_numpy()
            observed = {
                name: values[descriptive_statistics.sample_indices(rows & ~np.isnan(values), _MAX_POINTS)]
                for name, rows in groups.items()
            }
            figure = figures.plot_violins(observed, column.title)
        with containers[index % 2]:
            show_chart(
                figure, f"{column.label} by {labels[by] if by in binary else 'outcome'}", key=f"by_outcome:{index}"
            )
    if max(rows.sum() for rows in groups.values()) > _MAX_POINTS:
        st.caption(f"A violin is drawn from a sample of up to {_MAX_POINTS:,} rows.")


def _show_missing_values(cohort: Cohort) -> None:
    is_missing = np.isnan(cohort.X)
    if not is_missing.any():
        st.markdown("No value is missing in the columns that models use.")
        return
    fractions, incomplete_column_count = (
        descriptive_statistics.tabulate_missingness(cohort),
        int(is_missing.any(axis=0).sum()),
    )
    st.markdown(
        f"{is_missing.mean():.1%} of values are missing, in {format_count(incomplete_column_count, 'column')}; "
        f"{1 - is_missing.any(axis=1).mean():.0%} of rows are complete."
        + (
            f" The map shows the {len(fractions)} columns with the most missing values."
            if incomplete_column_count > len(fractions)
            else ""
        )
    )
    show_chart(figures.plot_missingness(fractions), "Missing values")


def _show_correlations(cohort: Cohort) -> None:
    ordered = [column for column in cohort.predictors if len(column.levels) <= 2]
    if selected := _select_columns(cohort, ordered, "correlated", "Numeric and binary columns", 14, 50):
        correlations = descriptive_statistics.compute_correlations(cohort, [column.name for column in selected])
        show_chart(figures.plot_correlations(correlations), "Correlations")
