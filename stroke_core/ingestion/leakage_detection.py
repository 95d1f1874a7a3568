"""Detecting single columns that identify rows or reveal the outcome."""

import numpy as np

from stroke_core.cohort.schema import Column
from stroke_core.ingestion.column_names import is_identifier_name, is_row_number_name
from stroke_core.ingestion.parsing import ParsedColumn
from stroke_core.io.raw_column import RawColumn

_PURITY_THRESHOLD = 0.98
_LOG_SIGNIFICANCE_LEVEL = np.log(1e-7)


def detect_identifier(raw: RawColumn, column: Column) -> str:
    """Return why `raw` is an identifier, a row number or free text; or "" if it is none."""
    if is_identifier_name(raw.name):
        return "It is an identifier."
    value_count, row_count = int((~raw.is_missing).sum()), int(raw.counts[~raw.is_missing].sum())
    is_unique = value_count == row_count > 1
    if is_row_number_name(raw.name) and (is_unique or raw.name.startswith("Unnamed")):
        return "It is a row number." if is_unique and row_count > len(raw.codes) / 2 else "It has no name."
    if column.concept or row_count < 20 or value_count < 0.2 * row_count:
        return ""
    if not raw.is_number.any():
        return "It is an identifier or free text." if value_count > 0.5 * row_count and not raw.is_date.any() else ""
    numbers = raw.numbers[raw.codes]
    numbers = numbers[~np.isnan(numbers)]
    if len(numbers) < 20 or (numbers != numbers.round()).any():
        return ""
    steps = np.diff(numbers)
    if np.mean(steps == 1) > 0.9 or (steps > 0).all() or (steps < 0).all():
        return "It is a row number."
    # By the birthday problem, this many measurements within this range would repeat.
    expected_repeats = len(numbers) ** 2 / (2 * (np.ptp(numbers) + 1))
    return "It is an identifier: no two rows share a number." if is_unique and expected_repeats > 10 else ""


def count_outcomes(parsed: ParsedColumn, y: np.ndarray, is_observed: np.ndarray) -> np.ndarray:
    """Return the counts of non-events and events for each distinct value, among rows where `is_observed`."""
    pairs = parsed.raw.codes[is_observed] * 2 + y[is_observed]
    return np.bincount(pairs, minlength=2 * len(parsed.values)).reshape(-1, 2)


def detect_leakage(parsed: ParsedColumn, column: Column, counts: np.ndarray) -> str:
    """Return how `parsed` reveals the outcome, or "". `counts` are those of `count_outcomes`."""
    totals, is_missing = counts.sum(axis=0), parsed.raw.is_missing
    missing_counts = counts[is_missing].sum(axis=0)
    if _is_leaking_partition(np.array([missing_counts, totals - missing_counts]), totals).any():
        return (
            f"It gives the outcome away by being blank: it is filled in for {totals[1] - missing_counts[1]:,} of "
            f"{totals[1]:,} rows with the outcome, and {totals[0] - missing_counts[0]:,} of {totals[0]:,} without."
        )
    is_parsed = ~np.isnan(parsed.values)
    if column.concept not in (None, "prior_stroke", "cardiovascular_disease") or not is_parsed.any():
        return ""
    _, value_indices = np.unique(parsed.values[is_parsed], return_inverse=True)
    by_value = np.column_stack([np.bincount(value_indices, counts[is_parsed, outcome]) for outcome in (0, 1)])
    sizes = by_value.sum(axis=1)
    if column.levels:
        by_value = by_value[np.argsort(by_value[:, 1] / np.maximum(sizes, 1), kind="stable")]
        partitions = by_value[by_value.sum(axis=1) > 0]
    else:
        partitions = by_value[[sizes.argmax()]]  # a score that is zero for every non-event
    observed = by_value.sum(axis=0)
    if _is_leaking_partition(np.vstack([partitions, observed - partitions]), totals, observed).any() or _is_separating(
        by_value, bool(column.levels)
    ):
        return "It gives the outcome away: its value alone tells who had it."
    return ""


def _is_leaking_partition(partitions: np.ndarray, totals: np.ndarray, observed: np.ndarray | None = None) -> np.ndarray:
    """Return which of `partitions` hold almost only events, or almost all events and few non-events."""
    observed = totals if observed is None else observed
    non_event_counts, event_counts = partitions.T
    rate = max(observed[1], 1) / max(observed.sum(), 1)
    is_pure = (
        (event_counts >= _PURITY_THRESHOLD * (event_counts + non_event_counts))
        & (event_counts >= 0.2 * totals[1])
        & (event_counts * np.log(rate) < _LOG_SIGNIFICANCE_LEVEL)
    )
    false_positive_rate = np.maximum(non_event_counts, 1) / max(observed[0], 1)
    is_complete = (
        (event_counts >= 0.995 * totals[1])
        & (false_positive_rate <= 0.35)
        & (event_counts * np.log(false_positive_rate) < 2 * _LOG_SIGNIFICANCE_LEVEL)
    )
    return is_pure | is_complete


def _is_separating(ordered: np.ndarray, is_ordered_by_outcome: bool) -> bool:
    """Return whether the outcome counts `ordered` give an AUC that no baseline predictor reaches."""
    non_event_counts, event_counts = ordered.T
    if min(non_event_counts.sum(), event_counts.sum()) < max(10, 2 * len(ordered) * is_ordered_by_outcome):
        return False
    auc = np.sum(event_counts * (np.cumsum(non_event_counts) - non_event_counts / 2)) / (
        non_event_counts.sum() * event_counts.sum()
    )
    return bool(max(auc, 1 - auc) >= _PURITY_THRESHOLD)
