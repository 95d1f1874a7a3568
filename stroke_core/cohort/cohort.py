"""A cohort that is ready to model."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from stroke_core.cohort.mapping import Mapping
from stroke_core.cohort.schema import Column, Outcome, encode
from stroke_core.cohort.target import CENSORED, BinaryTarget, Target
from stroke_core.errors import Finding

if TYPE_CHECKING:
    from stroke_core.survival.censoring import CensoringFit

_ROW_FIELDS = ("groups", "subject_ids", "subject_id_hashes", "site", "entry_date")


def count_unique(ids: np.ndarray) -> int:
    """Return the number of distinct values among the non-negative integers `ids`."""
    return int(np.count_nonzero(np.bincount(ids)))


@dataclass(frozen=True, eq=False, repr=False)
class Cohort:
    """The eligible rows of a study, indexed from 0. Counts of participants use `subject_ids`; splits use `groups`."""

    name: str
    frame: pd.DataFrame  # parsed predictors: floats, and categoricals with the schema's levels
    columns: tuple[Column, ...]  # every column of the file, whatever its role
    outcome: Outcome
    target: Target
    groups: np.ndarray  # rows with the same value stay on one side of every split
    subject_ids: np.ndarray  # the same non-negative integer for all rows of one participant
    subject_id_hashes: np.ndarray | None = None  # a hash of each row's identifier, or 0 where it is missing
    site: np.ndarray | None = None  # each row's index in `site_names`
    site_names: tuple[str, ...] = ()
    entry_date: np.ndarray | None = None  # datetime64[D], or float64 where the file gives a number
    mapping: Mapping = field(default_factory=Mapping)
    findings: tuple[Finding, ...] = ()
    flow: tuple[tuple[str, int], ...] = ()  # each step of the participant flow, with the row count after it
    censoring: Literal["auto", "kaplan_meier"] = "auto"  # not stored; a study sets it while it runs

    def __post_init__(self) -> None:
        # Models keep the outcome but not the target, so the outcome carries what the target implies about deaths.
        is_net_risk = not self.target.has_marked_deaths and bool(self.is_censored.any())
        if self.outcome.is_net_risk != is_net_risk:
            object.__setattr__(self, "outcome", self.outcome.model_copy(update={"is_net_risk": is_net_risk}))

    def __repr__(self) -> str:
        return (
            f"Cohort({self.name!r}, row_count={len(self.y)}, event_count={self.y.sum()}, "
            f"predictor_count={len(self.predictors)}, horizon_years={self.outcome.horizon_years})"
        )

    @cached_property
    def predictors(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.role == "predictor")

    @cached_property
    def X(self) -> np.ndarray:
        """The encoded predictors; see `schema.encode`."""
        return encode(self.frame, self.predictors)

    @cached_property
    def _binary_target(self) -> BinaryTarget:
        return self.target.binarize(self.outcome.horizon_years)

    @property
    def y(self) -> np.ndarray:
        """1 for an event by the horizon; 0 otherwise, also for censored rows."""
        return self._binary_target.y

    @property
    def is_censored(self) -> np.ndarray:
        """True where the outcome at the horizon is unknown because follow-up ended earlier."""
        return self._binary_target.is_censored

    @property
    def truncated_duration(self) -> np.ndarray | None:
        """Years to the event, death, censoring or horizon, whichever came first. None without a horizon."""
        return self._binary_target.duration

    @cached_property
    def subject_count(self) -> int:
        return count_unique(self.subject_ids)

    def count_subjects(self, rows: np.ndarray) -> int:
        """Return the number of participants in `rows`, which are indices or a mask."""
        return count_unique(self.subject_ids[rows])

    def take(self, rows: np.ndarray) -> Cohort:
        """Return the cohort restricted to the indices `rows`."""
        arrays = {name: values[rows] for name in _ROW_FIELDS if (values := getattr(self, name)) is not None}
        frame = self.frame.iloc[rows].reset_index(drop=True)
        return replace(self, frame=frame, target=self.target.take(rows), **arrays)

    @cached_property
    def weights(self) -> np.ndarray:
        """Censoring weights for evaluation: 0 for censored rows, and 1 throughout when none is censored."""
        return self.censoring_fit.weights if self.censoring_fit else np.ones(len(self.y))

    @cached_property
    def censoring_fit(self) -> CensoringFit | None:
        """The censoring model behind `weights`; None without follow-up."""
        horizon = self.outcome.horizon_years
        return self.fit_censoring(np.arange(len(self.y)), horizon) if self.has_follow_up else None

    @property
    def has_follow_up(self) -> bool:
        """Whether the cohort has event times and a horizon."""
        return self.truncated_duration is not None

    def estimate_weights(self, rows: np.ndarray) -> np.ndarray:
        """Return censoring weights for the indices `rows`, estimated from those rows only."""
        return (
            self.fit_censoring(rows, self.outcome.horizon_years).weights if self.has_follow_up else np.ones(len(rows))
        )

    def fit_censoring(self, rows: np.ndarray, horizon: float | None) -> CensoringFit:
        """Fit the censoring model to the indices `rows`, up to `horizon` years or by default over all follow-up."""
        from stroke_core.survival.censoring import fit_censoring_model  # SciPy is slow to import
        from stroke_core.survival.covariates import Covariates

        target = self.target.take(rows)
        view = target.binarize(horizon)
        duration = target.duration if view.duration is None else view.duration
        is_censored = target.event_type == CENSORED if horizon is None else view.is_censored
        assert duration is not None
        if self.censoring == "kaplan_meier" or not is_censored.any():
            return fit_censoring_model(duration, is_censored)
        covariates = Covariates(self.X[rows], [len(column.levels) for column in self.predictors])
        return fit_censoring_model(duration, is_censored, covariates, None if self.site is None else self.site[rows])

    @cached_property
    def event_rate(self) -> float:
        return float(np.average(self.y, weights=self.weights))

    @cached_property
    def fingerprint(self) -> str:
        """A hash of everything that a model or a split can depend on."""
        digest = hashlib.sha256(json.dumps([(column.name, column.levels) for column in self.predictors]).encode())
        target = self.target
        optional = (target.duration, None if target.duration is None else target.event_type, self.site, self.entry_date)
        for values in (self.X, self.y, self.groups, self.weights, *optional):
            if values is not None:
                digest.update(np.ascontiguousarray(values.astype(float, copy=False)).data)
        return digest.hexdigest()

    def find_predictor(self, concept: str) -> Column | None:
        """Return the predictor that measures `concept`, such as "age"."""
        return next((column for column in self.predictors if column.concept == concept), None)
