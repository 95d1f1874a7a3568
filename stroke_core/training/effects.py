"""Adjusted odds or hazard ratios of a regression model, in the predictors' own units."""

from collections.abc import Callable

import numpy as np
from pydantic import BaseModel, ConfigDict

from stroke_core.cohort.schema import Column

_CURVE_QUANTILES = (0.01, 0.99)
_CURVE_POINT_COUNT = 41


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Contrast(_Record):
    """Log ratios, with 95% confidence limits, for each of `values` of `column` against `reference`.

    Values are level indices for a categorical column. The limits are empty where no covariance is available.
    """

    column: str
    reference: float
    values: tuple[float, ...]
    log_ratios: tuple[float, ...]
    lower: tuple[float, ...] = ()
    upper: tuple[float, ...] = ()


class Effects(_Record):
    """The effects of a model's predictors before calibration, and how they were estimated."""

    # One per column: each level against the first observed one, or the upper against the lower quartile.
    contrasts: tuple[Contrast, ...]
    curves: tuple[Contrast, ...]  # one per numeric column: a grid of values against the median
    row_count: int
    event_count: int
    incomplete_row_count: int
    imputation_count: int  # 0 for complete data
    ridge_penalty: float | None  # None if the model learns its penalties
    has_robust_errors: bool


def list_contrasts(
    X: np.ndarray, columns: tuple[Column, ...], estimate_contrast: Callable[[int, float, np.ndarray], Contrast]
) -> tuple[tuple[Contrast, ...], tuple[Contrast, ...]]:
    """Return `Effects.contrasts` and `Effects.curves`, from `estimate_contrast(index, reference, values)`."""
    contrasts, curves = [], []
    for index, column in enumerate(columns):
        observed = X[~np.isnan(X[:, index]), index]
        if column.levels:
            reference, *others = np.unique(observed)
            contrasts.append(estimate_contrast(index, reference, np.array(others)))
            continue
        contrasts.append(estimate_contrast(index, (span := _find_span(observed, (0.25, 0.75)))[0], span[1:]))
        low, high = _find_span(observed, _CURVE_QUANTILES)
        grid = np.linspace(low, high, _CURVE_POINT_COUNT)
        curves.append(estimate_contrast(index, float(np.median(observed)), grid))
    return tuple(contrasts), tuple(curves)


def _find_span(values: np.ndarray, quantiles: tuple[float, float]) -> np.ndarray:
    """Return `quantiles` of `values` to four significant digits, widening to the whole range if they coincide."""
    for probabilities in (quantiles, (0.05, 0.95), _CURVE_QUANTILES):
        span = np.array([float(f"{value:.4g}") for value in np.quantile(values, probabilities)])
        if span[0] < span[1]:
            return span
    return np.array([values.min(), values.max()])
