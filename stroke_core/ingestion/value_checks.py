"""Findings about the values of a predictor."""

import math

import numpy as np

from stroke_core.cohort.concepts import CONCEPTS
from stroke_core.cohort.schema import Column
from stroke_core.errors import Finding
from stroke_core.formatting import format_count, format_list, format_quoted
from stroke_core.ingestion.column_names import infer_concept
from stroke_core.ingestion.parsing import ParsedColumn
from stroke_core.io.raw_column import RawColumn
from stroke_core.io.raw_table import format_row_numbers

_OUTLIER_SAMPLE_SIZE = 1000
_NORMAL_IQR = 1.349


def describe_excel_dates(raw: RawColumn, row_numbers: np.ndarray) -> str:
    return (
        f"Excel turned {raw.counts[raw.is_date].sum():,} of its numbers into dates, such as "
        f"{_describe_examples(raw, raw.is_date, row_numbers, 1)}. "
        "Use the original file, or import it into Excel with the right decimal mark."
    )


def report_values(
    parsed: ParsedColumn, column: Column, row_numbers: np.ndarray, inferred_codes: tuple[str, ...]
) -> list[Finding]:
    """Return the findings about the values in `parsed`, of which `inferred_codes` were read as missing."""
    raw, messages = parsed.raw, {}

    def describe(mask: np.ndarray) -> str:
        count = format_count(int(raw.counts[mask].sum()), "value")
        return f"{count} such as {_describe_examples(raw, mask, row_numbers, 3)}"

    is_excel_date = parsed.is_invalid & raw.is_date
    if is_excel_date.any():
        messages["excel_dates"] = f"has damaged values. {describe_excel_dates(raw, row_numbers)} They count as missing."
    if (is_invalid := parsed.is_invalid & ~is_excel_date).any():
        messages["stray_text"] = (
            f"should be {' or '.join(column.levels) or 'a number'}, but has {describe(is_invalid)}. They count as "
            "missing; correct them, or declare them as missing-value codes of this column only."
        )
    if column.limits and parsed.is_out_of_range.any():
        messages["impossible_values"] = (
            f"has {format_count(int(raw.counts[parsed.is_out_of_range].sum()), 'value')} outside "
            f"{column.limits[0]:g}–{column.limits[1]:g} "
            f"({format_row_numbers(row_numbers[parsed.is_out_of_range[raw.codes]])}). They count as missing; correct "
            "them, or check the unit."
        )
    if inferred_codes:
        messages["missing_codes"] = (
            f"has {format_list(inferred_codes)}, apart from its other values. That is read as a code for a missing "
            "value."
        )
    if column.levels:
        is_text = ~raw.is_number & ~raw.is_missing
        if (
            column.kind == "category"
            and not column.spellings
            and raw.counts[raw.is_number].sum() > raw.counts[is_text].sum() > 0
        ):
            messages["numbers_and_words"] = (
                f"has a few numbers and also {_describe_examples(raw, is_text, row_numbers, 3)}, so it is read as "
                "categories. If those words mean a missing value, declare them as codes of this column only."
            )
        return [Finding(code, f"Column '{column.name}' {message}", column.name) for code, message in messages.items()]
    if raw.is_ambiguous.any():
        messages["ambiguous_numbers"] = (
            f"has {describe(raw.is_ambiguous)}, where the comma is read as separating thousands. "
            "If it is a decimal comma, set the decimal mark."
        )
    if (is_bound := ~np.isnan(raw.bounds)).any():
        messages["bounded_values"] = f"has {describe(is_bound)}. Each is read as the value of its bound."
    if not column.limits and (is_outlier := _find_outliers(parsed)).any():
        messages["outliers"] = (
            f"has {describe(is_outlier)}, far outside the range of its other values. They are kept; if they are "
            "errors, correct them or set the column's limits."
        )
    concept = CONCEPTS.get(infer_concept(column.name) or "")
    if concept and concept.unit and column.unit not in ("", *concept.units):
        messages["unknown_unit"] = (
            f"is in {column.unit}, which is no known unit of {concept.label.lower()}, so it is read as a plain number "
            f"without limits. Is it in {format_list(concept.units, 'or')}? If so, set its unit."
        )
    return [Finding(code, f"Column '{column.name}' {message}", column.name) for code, message in messages.items()]


def report_informative_missingness(name: str, missing_counts: np.ndarray, total_counts: np.ndarray) -> list[Finding]:
    """Return a finding if the event rate differs twofold by whether `name` is missing. Counts are by outcome."""
    observed_counts = total_counts - missing_counts
    missing_count, observed_count = missing_counts.sum(), observed_counts.sum()
    if min(missing_count, observed_count) < 20:
        return []
    missing_rate, observed_rate, rate = (
        counts[1] / counts.sum() for counts in (missing_counts, observed_counts, total_counts)
    )
    standard_error = math.sqrt(rate * (1 - rate) * (1 / missing_count + 1 / observed_count))
    is_testable = min(missing_count, observed_count) * rate >= 5 or min(missing_counts[1], observed_counts[1]) >= 5
    low, high = sorted((missing_rate, observed_rate))
    if not is_testable or high - low <= 3.9 * standard_error or high < 2 * low:
        return []
    message = (
        f"Missing values in '{name}' are associated with the outcome: {missing_rate:.1%} of the {missing_count:,} rows "
        f"without a value have it, against {observed_rate:.1%} of the rest. Keep the default imputer; a constant such "
        "as the median would let a model learn from the missingness."
    )
    return [Finding("gaps_tied_to_outcome", message, name)]


def _describe_examples(raw: RawColumn, mask: np.ndarray, row_numbers: np.ndarray, max_count: int) -> str:
    return f"{format_quoted(raw.list_values(mask, max_count))} ({format_row_numbers(row_numbers[mask[raw.codes]])})"


def _find_outliers(parsed: ParsedColumn) -> np.ndarray:
    """Return which distinct values are gross outliers. A positive measurement may be skewed, so its ratios decide."""
    values, codes = parsed.values, parsed.raw.codes
    sample = values[codes[:: max(1, len(codes) // _OUTLIER_SAMPLE_SIZE)]]
    sample = np.sort(sample[~np.isnan(sample)])
    is_outlier = np.zeros(len(values), dtype=bool)
    if len(sample) < 50 or len(values) <= 10:
        return is_outlier
    lower, median, upper = sample[len(sample) * np.arange(1, 4) // 4]
    if upper == lower:
        return is_outlier
    distances = np.abs(values - median) / ((upper - lower) / _NORMAL_IQR)
    if lower > 0:
        max_ratio = max(4.0, math.exp(min(8 * math.log(upper / lower) / _NORMAL_IQR, 50)))
        is_outlier = (distances > 5.5) & ((values > median * max_ratio) | (values < median / max_ratio)) & (values != 0)
    elif lower < 0:
        is_outlier = distances > 50
    return is_outlier & (parsed.raw.counts[is_outlier].sum() <= 0.05 * len(codes))
