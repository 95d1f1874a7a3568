"""Aggregate summaries of a model's development cohort, which identify no participant."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, ConfigDict

from stroke_core.clinic.reasons import append_reason, make_empty_reasons
from stroke_core.cohort.schema import Column

MIN_PEER_COUNT = 20
_QUANTILES = np.linspace(0, 1, 101)


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class VariableSummary(_Record):
    """The distribution of one variable. A categorical variable has only `is_level_observed`."""

    limits: tuple[float, float] = (0, 0)  # the lowest and highest values, rounded outwards
    reference_range: tuple[float, float] = (0, 0)  # the middle 95%
    is_level_observed: tuple[bool, ...] = ()  # whether anyone had each level


class PeerGroup(_Record):
    """The participants of one age band and sex."""

    ages: tuple[int, int] | None  # the first year in the band, and the first beyond it
    sex: str | None
    subject_count: int
    risk: float


class PopulationSummary(_Record):
    variables: tuple[VariableSummary, ...]  # one for each of the model's columns
    risk_quantiles: tuple[float, ...]  # the risk at each percentile
    peer_groups: tuple[PeerGroup, ...]

    def get_out_of_range_reasons(self, X: np.ndarray, columns: Sequence[Column]) -> np.ndarray:
        """Return for each encoded row of `columns` in `X` which values the development cohort lacks, or ""."""
        reasons = make_empty_reasons(len(X))
        for column, summary, values in zip(columns, self.variables, X.T, strict=True):
            for level in np.flatnonzero(np.logical_not(summary.is_level_observed)):
                unseen = f"{column.label}: the model learnt from nobody recorded as '{column.levels[level]}'."
                append_reason(reasons, values == level, unseen)
            if not column.levels:
                low, high = summary.limits
                beyond = f"{column.label}: the model learnt only from values of {low:g} to {column.format_value(high)}."
                append_reason(reasons, (values < low) | (values > high), beyond)
        return reasons

    def get_percentile(self, risk: float) -> int:
        """Return the percentage of the cohort whose risk is below `risk`, from 0 to 99."""
        return int(np.clip(np.searchsorted(self.risk_quantiles, risk) - 1, 0, 99))

    def find_peer_group(self, age: float | None, sex: str | None) -> PeerGroup | None:
        """Return the most specific peer group for `age` and the level `sex`, if there is one."""
        for peers in self.peer_groups:
            in_band = peers.ages is None or (age is not None and peers.ages[0] <= age < peers.ages[1])
            if in_band and peers.sex in (None, sex):
                return peers
        return None


def summarize_population(
    X: np.ndarray, columns: Sequence[Column], rows: np.ndarray, risks: np.ndarray
) -> PopulationSummary:
    """Summarize `X`, the cohort encoded by `columns`. `risks` are the out-of-fold risks of `rows`."""
    return PopulationSummary(
        variables=tuple(_summarize_variable(column, values) for column, values in zip(columns, X.T, strict=True)),
        risk_quantiles=tuple(np.quantile(risks, _QUANTILES)),
        peer_groups=tuple(_summarize_peer_groups(X, columns, rows, risks)),
    )


def _summarize_variable(column: Column, values: np.ndarray) -> VariableSummary:
    values = values[~np.isnan(values)]
    if column.levels:
        return VariableSummary(is_level_observed=tuple(np.isin(np.arange(len(column.levels)), values).tolist()))
    if not len(values):
        return VariableSummary()
    low, high = values.min(), values.max()
    digits = 1 - int(np.floor(np.log10(high - low))) if high > low else 6
    step = 10.0**-digits
    limits = (
        min(low, round(np.floor(low / step) * step, digits)),
        max(high, round(np.ceil(high / step) * step, digits)),
    )
    return VariableSummary(limits=limits, reference_range=tuple(np.quantile(values, [0.025, 0.975]).round(digits + 1)))


def _summarize_peer_groups(
    X: np.ndarray, columns: Sequence[Column], rows: np.ndarray, risks: np.ndarray
) -> list[PeerGroup]:
    """Return groups by age and sex, then by age alone for a patient whose sex is unknown or rare."""
    indices = {column.concept: index for index, column in enumerate(columns)}
    width = 5 if len(X) >= 2000 else 10
    bands: dict[tuple[int, int] | None, np.ndarray] = {None: np.ones(len(rows), dtype=bool)}
    if "age" in indices and not columns[indices["age"]].levels:
        starts = X[rows, indices["age"]] // width * width
        bands = {(int(start), int(start) + width): starts == start for start in np.unique(starts[~np.isnan(starts)])}
    sexes: dict[str | None, np.ndarray | bool] = {}
    if "sex" in indices:
        sexes = {level: X[rows, indices["sex"]] == code for code, level in enumerate(columns[indices["sex"]].levels)}
    return [
        PeerGroup(ages=ages, sex=sex, subject_count=subject_count, risk=risks[in_band & of_sex].mean())
        for sex, of_sex in (sexes | {None: True}).items()
        for ages, in_band in bands.items()
        if (subject_count := len(np.unique(rows[in_band & of_sex]))) >= MIN_PEER_COUNT
    ]
