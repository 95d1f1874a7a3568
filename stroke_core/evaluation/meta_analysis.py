"""Random-effects meta-analysis, with Paule and Mandel's estimate of the between-study variance."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from stroke_core.evaluation.intervals import Z


class PooledEstimate(NamedTuple):
    """A pooled mean with its 95% CI, and the 95% prediction interval for a new study."""

    value: float
    low: float
    high: float
    prediction_low: float  # NaN with fewer than three studies
    prediction_high: float
    tau: float  # the between-study standard deviation, on the scale of pooling


def pool_estimates(values: np.ndarray, errors: np.ndarray) -> PooledEstimate:
    """Pool `values` with the standard `errors`, ignoring undefined ones. With fewer than two, every field is NaN."""
    is_defined = np.isfinite(values) & np.isfinite(errors) & (errors > 0)
    values, variances = values[is_defined], errors[is_defined] ** 2
    if len(values) < 2:
        return PooledEstimate(*[np.nan] * len(PooledEstimate._fields))
    tau_squared = _estimate_between_variance(values, variances)
    weights = 1 / (variances + tau_squared)
    mean, variance = float(np.average(values, weights=weights)), float(1 / weights.sum())
    margin = Z * variance**0.5
    spread = float(stdtrit(len(values) - 2, 0.975)) * (tau_squared + variance) ** 0.5 if len(values) > 2 else np.nan
    return PooledEstimate(mean, mean - margin, mean + margin, mean - spread, mean + spread, tau_squared**0.5)


def _estimate_between_variance(values: np.ndarray, variances: np.ndarray) -> float:
    """Return the variance at which the generalised Q statistic equals its degrees of freedom, or 0."""
    from scipy.optimize import brentq  # slow to import

    def compute_excess(tau_squared: float) -> float:
        weights = 1 / (variances + tau_squared)
        return float(weights @ (values - np.average(values, weights=weights)) ** 2) - (len(values) - 1)

    return float(brentq(compute_excess, 0, 2 * np.var(values, ddof=1))) if compute_excess(0) > 0 else 0.0
