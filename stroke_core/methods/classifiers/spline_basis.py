"""The natural cubic spline basis of the additive regression models."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from scipy.interpolate import CubicSpline, PPoly
from scipy.linalg import eigh

from stroke_core.methods.declaration import MAX_SPLINE_COLUMNS

# A column index, the piecewise polynomial coefficients of its nonlinear part, and its knots.
Curve = tuple[int, np.ndarray, np.ndarray]

_MAX_KNOT_ROWS = 20_000
_OUTER_KNOT_QUANTILE = 0.005


@dataclass(frozen=True, eq=False)
class SplineBasis:
    """One standardised linear term per column, followed by the nonlinear terms of the columns in `bases`.

    Each column is first clipped to `minimum` and `maximum`: its outer knots, or else its training range.
    """

    minimum: np.ndarray
    maximum: np.ndarray
    centres: np.ndarray
    scales: np.ndarray
    bases: dict[int, PPoly]

    @property
    def penalty_groups(self) -> np.ndarray:
        """0 for each linear term and 1 for each nonlinear term."""
        return np.repeat([0, 1], [len(self.centres), sum(basis.c.shape[2] for basis in self.bases.values())])

    def expand(self, X: np.ndarray) -> np.ndarray:
        """Return the design matrix of `X`, in its dtype."""
        design = np.empty((len(X), len(self.penalty_groups)), dtype=X.dtype)
        linear_terms = self._clip(X, out=design[:, : X.shape[1]])
        for column, terms in self._get_nonlinear_slices().items():
            design[:, terms] = self.bases[column](linear_terms[:, column])
        linear_terms -= self.centres
        linear_terms /= self.scales
        return design

    def collapse(self, coefficients: np.ndarray) -> tuple[float, np.ndarray, list[Curve]]:
        """Return the offset, slopes and curves for which `evaluate_splines` equals `expand(X) @ coefficients`."""
        slopes = coefficients[: len(self.centres)] / self.scales
        curves = [
            (column, self.bases[column].c @ coefficients[terms], self.bases[column].x)
            for column, terms in self._get_nonlinear_slices().items()
        ]
        return -float(self.centres @ slopes), slopes, curves

    def _clip(self, X: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        return np.clip(X, self.minimum.astype(X.dtype), self.maximum.astype(X.dtype), out=out)

    def _get_nonlinear_slices(self) -> dict[int, slice]:
        ends = len(self.centres) + np.cumsum([0, *(basis.c.shape[2] for basis in self.bases.values())])
        return dict(zip(self.bases, map(slice, ends, ends[1:], strict=False), strict=False))


def fit_spline_basis(X: np.ndarray, y: np.ndarray, weights: np.ndarray, n_knots: int) -> SplineBasis:
    """Place up to `n_knots` knots per column at quantiles of `X`, weighted by the positive `weights`.

    The binary outcome `y` only decides which columns get nonlinear terms when more than `MAX_SPLINE_COLUMNS` could.
    """
    rows = slice(None, None, 1 + len(X) // _MAX_KNOT_ROWS)
    bases = _build_bases(X[rows], y[rows], weights[rows], n_knots)
    minimum, maximum = X.min(axis=0).astype(float), X.max(axis=0).astype(float)
    for column, basis in bases.items():
        minimum[column], maximum[column] = basis.x[0], basis.x[-1]
    unscaled = SplineBasis(minimum, maximum, np.zeros(X.shape[1]), np.ones(X.shape[1]), bases)
    centres, scales = _compute_scaling(unscaled._clip(X[rows]), weights[rows], maximum - minimum)
    return replace(unscaled, centres=centres, scales=scales)


def evaluate_splines(clipped: np.ndarray, offset: float, slopes: np.ndarray, curves: Sequence[Curve]) -> np.ndarray:
    """Return the linear predictor of rows that are already `clipped` to the basis's range."""
    predictor = clipped @ slopes + offset
    for column, coefficients, knots in curves:
        predictor += PPoly.construct_fast(coefficients, knots)(clipped[:, column])
    return predictor


def _compute_scaling(X: np.ndarray, weights: np.ndarray, ranges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return column means and standard deviations. A lower bound on the latter keeps rare levels penalised."""
    centres = np.average(X, axis=0, weights=weights)
    deviations = np.sqrt(np.average((X - centres) ** 2, axis=0, weights=weights))
    return centres.astype(X.dtype), np.where(ranges > 0, np.maximum(deviations, ranges / 10), np.inf).astype(X.dtype)


def _build_bases(X: np.ndarray, y: np.ndarray, weights: np.ndarray, n_knots: int) -> dict[int, PPoly]:
    """Return bases for the columns most linearly correlated with `y`. Selecting on nonlinear terms would bias them."""
    centres, scales = _compute_scaling(X, weights, np.ptp(X, axis=0))
    order = np.argsort(-np.abs((weights * y) @ (X - centres) / scales), kind="stable")
    bases = ((int(column), _build_nonlinear_basis(X[:, column].astype(float), weights, n_knots)) for column in order)
    return dict(sorted(islice(((column, basis) for column, basis in bases if basis), MAX_SPLINE_COLUMNS)))


def _build_nonlinear_basis(values: np.ndarray, weights: np.ndarray, n_knots: int) -> PPoly | None:
    """Return splines that are orthogonal to the linear term and to each other, scaled inversely to their roughness.

    Return None if fewer than a third of `values` lie strictly inside their range, as for an indicator.
    """
    if np.average((values > values.min()) & (values < values.max()), weights=weights) < 1 / 3:
        return None
    distinct, codes = np.unique(values, return_inverse=True)
    cumulative_weights = np.bincount(codes, weights).cumsum()
    quantiles = np.linspace(_OUTER_KNOT_QUANTILE, 1 - _OUTER_KNOT_QUANTILE, n_knots)
    knots = distinct[np.searchsorted(cumulative_weights, quantiles * cumulative_weights[-1])]
    knots = knots[np.diff(knots, prepend=-np.inf) > 1e-3 * np.ptp(knots)]
    if len(knots) < 3:
        return None
    cardinal = CubicSpline(knots, np.eye(len(knots)), bc_type="natural")
    at_rows = cardinal(np.clip(values, knots[0], knots[-1])) * np.sqrt(weights / weights.sum())[:, None]
    # Simpson's rule is exact for the square of a second derivative that is linear between knots.
    points = np.concatenate([knots[:-1], (knots[:-1] + knots[1:]) / 2, knots[1:]])
    curvature = cardinal(points, 2) * np.sqrt(np.outer([1, 4, 1], np.diff(knots)).reshape(-1, 1))
    roughness, eigenvectors = eigh(curvature.T @ curvature, at_rows.T @ at_rows)
    return PPoly(cardinal.c @ (eigenvectors[:, 2:] * np.sqrt(roughness[2] / roughness[2:])), knots)
