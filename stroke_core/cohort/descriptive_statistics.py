"""Tables that describe a cohort. Censored rows belong to neither outcome class."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.concepts import NO_YES
from stroke_core.cohort.schema import Column
from stroke_core.formatting import format_count

_MAX_SAMPLE_SIZE = 20_000


def summarize_cohort(cohort: Cohort) -> str:
    """Return two sentences with the counts of participants, events and predictors."""
    outcome, row_count = cohort.outcome, len(cohort.y)
    size = format_count(cohort.subject_count, "participant")
    size = size if cohort.subject_count == row_count else f"{row_count:,} rows of {size}"
    event = "a stroke" if outcome.label == "Stroke" else f"the outcome '{outcome.label}'"
    event = f"{event} in the past" if outcome.meaning == "past" else event
    within = f" within {outcome.horizon_years:g} years" if outcome.horizon_years else ""
    weighted = f", allowing for {cohort.is_censored.sum():,} censored" if cohort.is_censored.any() else ""
    return (
        f"{size}, {cohort.y.sum():,}{' rows' * (cohort.subject_count < row_count)} with {event}{within} "
        f"({cohort.event_rate:.1%}{weighted}). "
        f"Models can use {format_count(len(cohort.predictors), 'column')} of {len(cohort.columns):,}."
    )


def split_by_outcome(cohort: Cohort) -> dict[str, np.ndarray]:
    """Return a row mask for each outcome class, by its label."""
    label = cohort.outcome.label
    return {
        "No stroke" if label == "Stroke" else f"Without {cohort.outcome.noun}": (cohort.y == 0) & ~cohort.is_censored,
        label: cohort.y == 1,
    }


def sample_indices(mask: np.ndarray, max_count: int = _MAX_SAMPLE_SIZE) -> np.ndarray:
    """Return the indices of a fixed sample of up to `max_count` rows where `mask` is true."""
    indices = np.flatnonzero(mask)
    return (
        indices
        if len(indices) <= max_count
        else np.sort(np.random.default_rng(0).choice(indices, max_count, replace=False))
    )


def compute_standardised_differences(cohort: Cohort) -> pd.Series:
    """Return each predictor's absolute standardised mean difference, descending; for a category, its largest."""
    groups = [cohort.X[sample_indices(rows)] for rows in split_by_outcome(cohort).values()]
    differences = {}
    for index, column in enumerate(cohort.predictors):
        non_events, events = (_encode_observed(group[:, index], column) for group in groups)
        if not len(non_events) or not len(events):
            differences[column.name] = 0.0
            continue
        pooled_deviation = np.sqrt((non_events.var(axis=0) + events.var(axis=0)) / 2)
        distance = np.abs(events.mean(axis=0) - non_events.mean(axis=0))
        differences[column.name] = float(np.max(distance / np.where(pooled_deviation > 0, pooled_deviation, np.inf)))
    return pd.Series(differences).sort_values(ascending=False, kind="stable")


def _encode_observed(values: np.ndarray, column: Column) -> np.ndarray:
    observed = values[~np.isnan(values), None]
    return (observed == np.arange(len(column.levels))).astype(float) if column.levels else observed


def split_by_level(cohort: Cohort, column: Column) -> dict[str, np.ndarray]:
    """Return the mask of the rows of `cohort` with each level of `column`, by the level's name."""
    return {f"{column.label}: {level}": (cohort.frame[column.name] == level).to_numpy() for level in column.levels}


def tabulate_levels(cohort: Cohort, column: Column, groups: dict[str, np.ndarray]) -> pd.DataFrame:
    """Return the count and fraction of each level of `column` within each mask in `groups`, among rows with a value."""
    values, parts = cohort.X[:, cohort.predictors.index(column)], []
    for name, rows in groups.items():
        counts = np.bincount(values[rows & ~np.isnan(values)].astype(int), minlength=len(column.levels))
        parts.append(
            pd.DataFrame(
                {"outcome": name, "level": column.levels, "count": counts, "share": counts / (counts.sum() or 1)}
            )
        )
    return pd.concat(parts, ignore_index=True)


def tabulate_characteristics(cohort: Cohort, min_censored_count: int = 0) -> pd.DataFrame:
    """Return the baseline characteristics by outcome: median (quartiles) of numbers, and count (%) of levels.

    With fewer than `min_censored_count` censored rows, their column and the total are omitted, to protect them.
    """
    groups = {"All": np.ones(len(cohort.y), dtype=bool), **split_by_outcome(cohort)}
    if 0 < cohort.is_censored.sum() < min_censored_count:
        del groups["All"]
    elif cohort.is_censored.any():
        groups["Censored"] = cohort.is_censored
    differences, lines = compute_standardised_differences(cohort), []
    for values, column in zip(cohort.X.T, cohort.predictors, strict=True):
        is_missing = np.isnan(values)
        described = [_format_summary(values[rows & ~is_missing], column) for rows in groups.values()]
        titles = [f"{column.label}: {level}" for level in column.levels] or [column.title]
        if column.levels == NO_YES:
            titles, described = [column.label], [cells[1:] for cells in described]
        for index, (title, *cells) in enumerate(zip(titles, *described, strict=True)):
            column_cells = [f"{is_missing.sum():,} ({is_missing.mean():.0%})", f"{differences[column.name]:.2f}"]
            lines.append([title, *cells, *(["", ""] if index else column_cells)])
    headers = [f"{name} (n = {rows.sum():,})" for name, rows in groups.items()]
    return pd.DataFrame(lines, columns=["Characteristic", *headers, "Missing", "Standardised difference"])


def _format_summary(observed: np.ndarray, column: Column) -> list[str]:
    if not len(observed):
        return [""] * max(len(column.levels), 1)
    if column.levels:
        counts = np.bincount(observed.astype(int), minlength=len(column.levels))
        return [f"{count:,} ({count / len(observed):.1%})" for count in counts]
    low, median, high = (
        f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}" for value in np.percentile(observed, [25, 50, 75])
    )
    return [f"{median} ({low} to {high})"]


def tabulate_missingness(cohort: Cohort, max_columns: int = 40, bin_count: int = 120) -> pd.DataFrame:
    """Return the missing fraction of the `max_columns` least complete columns in `bin_count` ranges of rows."""
    is_missing = np.isnan(cohort.X)
    totals = is_missing.sum(axis=0)
    selected = [index for index in np.argsort(-totals, kind="stable")[:max_columns] if totals[index]]
    starts = np.unique(np.linspace(0, len(is_missing), bin_count, endpoint=False).astype(int))
    fractions = (
        np.add.reduceat(is_missing[:, selected], starts, axis=0, dtype=np.int64)
        / np.diff([*starts, len(is_missing)])[:, None]
    )
    titles = [f"{cohort.predictors[index].label} ({totals[index] / len(is_missing):.0%})" for index in selected]
    return pd.DataFrame(fractions.T, index=titles, columns=starts + 1)


def compute_correlations(cohort: Cohort, names: Sequence[str]) -> pd.DataFrame:
    """Return pairwise-complete Spearman correlations of the numeric or binary predictors `names` and the outcome."""
    rows = sample_indices(~cohort.is_censored)
    columns = {column.name: (index, column) for index, column in enumerate(cohort.predictors)}
    indices, selected = [columns[name][0] for name in names], [columns[name][1] for name in names]
    values = pd.DataFrame(np.column_stack([cohort.X[rows[:, None], indices], cohort.y[rows]]))
    titles = [
        f"{column.label}: {column.levels[1]}" if column.levels not in ((), NO_YES) else column.label
        for column in selected
    ]
    titles.append(cohort.outcome.label)
    return values.corr("spearman", min_periods=10).set_axis(titles, axis=0).set_axis(titles, axis=1)
