"""Fitting any classifier on weighted, grouped rows."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import has_fit_parameter

from stroke_core.methods.declaration import Rows


def fit_classifier(estimator: Any, rows: Rows, basis_rows: Rows | None = None) -> Any:
    """Fit `estimator` to `rows` in place. Without `sample_weight` support, rows are repeated by their weights.

    A spline model places its knots on `basis_rows` if given, so that several fits can be pooled.
    """
    if rows.follow_up is not None:  # the partial likelihood accounts for censoring, so no weights apply
        rows = replace(rows, y=rows.follow_up, weights=np.ones(len(rows.y)))
    if not rows.weights.all():
        rows = select_rows(rows, np.flatnonzero(rows.weights))
    fit_params: dict[str, Any] = {}
    if basis_rows and has_fit_parameter(estimator, "basis_rows"):
        fit_params["basis_rows"] = basis_rows
    if np.ptp(rows.weights) > 0:
        if has_fit_parameter(estimator, "sample_weight"):
            fit_params["sample_weight"] = rows.weights / rows.weights.mean()
        else:
            rows = select_rows(rows, get_weighted_indices(rows.weights))
    if has_fit_parameter(estimator, "groups"):
        fit_params["groups"] = rows.groups
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        estimator.fit(rows.x, rows.y, **fit_params)
    if any(issubclass(warning.category, ConvergenceWarning) for warning in caught):
        estimator.remarks_ = [*getattr(estimator, "remarks_", []), "The solver stopped before it had converged."]
    return estimator


def select_rows(rows: Rows, indices: np.ndarray) -> Rows:
    follow_up = None if rows.follow_up is None else rows.follow_up[indices]
    return Rows(rows.x[indices], rows.y[indices], rows.weights[indices], rows.groups[indices], follow_up)


def get_weighted_indices(weights: np.ndarray) -> np.ndarray:
    """Return row indices, each repeated in proportion to its entry in `weights`, to within one repetition."""
    unit = max(weights.min(), weights.mean() / 2)  # at most twice as many rows
    ends = np.round(np.cumsum(weights / unit)).astype(int)
    return np.repeat(np.arange(len(weights)), np.diff(ends, prepend=0))
