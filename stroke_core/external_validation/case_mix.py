"""Differences in case mix between a validation cohort and the development cohort."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from stroke_core.cohort.schema import Column

NOTABLE_DIFFERENCE = 0.2  # in standard deviations


def compare_case_mix(columns: Sequence[Column], development: np.ndarray, validation: np.ndarray) -> pd.DataFrame:
    """Return the mean, SD and standardised difference in `development` and `validation` for each number and level."""
    rows = []
    for column, first, second in zip(columns, development.T, validation.T, strict=True):
        observed = [values[~np.isnan(values)] for values in (first, second)]
        if not all(map(len, observed)):
            continue
        missing_fractions = {"development_blank": np.isnan(first).mean(), "validation_blank": np.isnan(second).mean()}
        if not column.levels:
            rows.append(_summarize_variable(column.title, False, *observed) | missing_fractions)
        for code in range(len(column.levels) == 2, len(column.levels)):
            label = column.label if column.levels[code] == "Yes" else f"{column.label}: {column.levels[code]}"
            rows.append(_summarize_variable(label, True, observed[0] == code, observed[1] == code) | missing_fractions)
    return pd.DataFrame(rows)


def _summarize_variable(label: str, is_proportion: bool, first: np.ndarray, second: np.ndarray) -> dict[str, object]:
    difference, pooled_sd = second.mean() - first.mean(), np.sqrt((first.var() + second.var()) / 2)
    return {
        "label": label,
        "is_share": is_proportion,
        "development": first.mean(),
        "development_sd": first.std(),
        "validation": second.mean(),
        "validation_sd": second.std(),
        "difference": difference / pooled_sd if pooled_sd else 0.0 if difference == 0 else np.nan,
    }
