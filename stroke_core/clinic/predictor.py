"""The interface that trained models, equations and published scores share.

An encoded row has one float for each column: a number in the column's unit, or the index of a level. NaN is a
missing value. `X` is a matrix of such rows over `columns`, and `inputs` is one over `input_columns`.
"""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from stroke_core.cohort.schema import Column, Outcome
from stroke_core.errors import InputError

if TYPE_CHECKING:
    from stroke_core.clinic.model_card import ModelCard
    from stroke_core.clinic.population import PopulationSummary
    from stroke_core.cohort.cohort import Cohort
    from stroke_core.explain.shapley import ShapleyValues
    from stroke_core.training.calibration import Calibration

PRIOR_STROKE = "prior_stroke"
ANTICOAGULATED = "anticoagulated"
_SWEEP_POINT_COUNT = 5


class Comparison(NamedTuple):
    """The risk of the people with whom a patient is compared."""

    description: str
    risk: float


class RiskPredictor(ABC):
    """Predicts a risk from encoded rows, and describes its own inputs, population and capabilities."""

    # Known only for a model that was trained in StrokeLab.
    card: ModelCard | None = None
    population: PopulationSummary | None = None
    background: np.ndarray | None = None  # synthetic samples that resemble the development cohort

    def __repr__(self) -> str:
        return f"<{self.noun} '{self.label}' of {len(self.columns)} inputs>"

    @property
    @abstractmethod
    def label(self) -> str: ...

    @property
    @abstractmethod
    def note(self) -> str:
        """The intended population, as its publisher states it."""

    @property
    @abstractmethod
    def provenance(self) -> str:
        """Source, validation and fitness for use, in one paragraph."""

    @property
    @abstractmethod
    def is_for_teaching(self) -> bool:
        """Whether its development data cannot support a clinical decision."""

    @property
    @abstractmethod
    def outcome(self) -> Outcome: ...

    @property
    def outcome_qualifier(self) -> str:
        """A condition on the risk, such as "without anticoagulation"."""
        return ""

    @property
    @abstractmethod
    def threshold(self) -> float: ...

    @property
    @abstractmethod
    def calibration(self) -> Calibration:
        """The line that maps `predict_uncalibrated_risk` to `predict_encoded_risk`."""

    @property
    def noun(self) -> str:
        return "model" if self.can_impute else "score"

    # Inputs

    @property
    @abstractmethod
    def columns(self) -> tuple[Column, ...]:
        """The variables that enter the risk."""

    @property
    @abstractmethod
    def eligibility_columns(self) -> tuple[Column, ...]:
        """Yes/no variables that decide only whether the risk applies. A missing value is assumed to be No."""

    @property
    def auxiliary_columns(self) -> tuple[Column, ...]:
        """Variables from which a missing value of `columns` is derived, as eGFR is from creatinine."""
        return ()

    @property
    def input_columns(self) -> tuple[Column, ...]:
        return self.columns + self.eligibility_columns + self.auxiliary_columns

    @property
    @abstractmethod
    def is_required(self) -> np.ndarray:
        """For each of `columns`, whether a patient without its value gets a range instead of a risk."""

    @property
    @abstractmethod
    def can_impute(self) -> bool:
        """Whether it has imputation values, as a model fitted to a cohort does and a published score does not."""

    def find_input_index(self, concept: str) -> int | None:
        """Return the index in `input_columns` of the column for `concept`, such as "age"."""
        return next((index for index, column in enumerate(self.input_columns) if column.concept == concept), None)

    @abstractmethod
    def impute(self, X: np.ndarray) -> np.ndarray:
        """Return `X` with imputed values. A value that cannot be imputed stays NaN."""

    def fill_reference_values(self, X: np.ndarray) -> np.ndarray:
        """Return `impute(X)`, with the value of a person without risk factors where imputation is impossible."""
        return self.impute(X)

    @abstractmethod
    def get_exclusion_reasons(self, X: np.ndarray) -> np.ndarray:
        """Return for each row why its known values lie outside the predictor's population, or ""."""

    @abstractmethod
    def get_reference_range(self, index: int) -> tuple[float, float]:
        """Return the range that holds most people's value of the numeric column `index`."""

    def list_candidate_values(self, index: int) -> np.ndarray:
        """Return the values of column `index` over which the range of risks for a missing value is taken."""
        if levels := self.columns[index].levels:
            return np.arange(len(levels), dtype=float)
        return np.linspace(*self.get_reference_range(index), _SWEEP_POINT_COUNT)

    @abstractmethod
    def make_example(self) -> np.ndarray:
        """Return a synthetic patient, as a row of `columns`."""

    def make_example_inputs(self) -> np.ndarray:
        """Return `make_example()` as an eligible row of `input_columns`."""
        eligibility, auxiliary = np.zeros(len(self.eligibility_columns)), np.full(len(self.auxiliary_columns), np.nan)
        return np.concatenate([self.make_example(), eligibility, auxiliary])

    # Predictions

    @abstractmethod
    def predict_encoded_risk(self, X: np.ndarray) -> np.ndarray:
        """Return the risk of each row, without a population check. It is NaN where `impute` leaves a NaN."""

    @abstractmethod
    def predict_uncalibrated_risk(self, X: np.ndarray) -> np.ndarray:
        """Return the risk of each row before `calibration`."""

    @property
    def has_interval(self) -> bool:
        return False

    def predict_interval(self, X: np.ndarray, risk: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """Return the bounds of the 95% interval of each row's `risk`, or None without `has_interval`."""
        return None

    @abstractmethod
    def compute_contributions(self, patient: np.ndarray) -> tuple[ShapleyValues, str]:
        """Return each column's contribution to the risk of the row `patient`, and a description of the baseline.

        A missing value contributes 0.
        """

    @abstractmethod
    def find_comparison(self, patient: np.ndarray) -> Comparison | None:
        """Return the risk of comparable people of the age and sex of the row `patient`, if it is known."""

    @property
    def other_horizons(self) -> tuple[float, ...]:
        """Further horizons, in years, that a risk statement reports."""
        return ()

    def find_horizon(self, years: float | None) -> RiskPredictor | None:
        """Return this predictor for a horizon of `years`, or None if it gives no risk for that horizon."""
        return self if years == self.outcome.horizon_years else None

    @property
    def max_horizon_years(self) -> float | None:
        """The latest horizon of a predictor that gives a risk by any time; otherwise None."""
        return None

    def predict_encoded_incidence(self, X: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Return the risk of each row by each of `times`, with shape (rows, times)."""
        return np.column_stack([self.select_horizon(float(years)).predict_encoded_risk(X) for years in times])

    # Point scores

    @property
    def has_points(self) -> bool:
        return False

    @property
    def leads_with_points(self) -> bool:
        """Whether decisions use the total of points rather than the risk."""
        return False

    @property
    def point_variants(self) -> dict[str, str]:
        """The names of variants of the total, each with the name of the column that it omits."""
        return {}

    def compute_points(self, X: np.ndarray) -> np.ndarray:
        """Return each row's total. It is NaN without `has_points`, or where a value is missing."""
        return np.full(len(X), np.nan)

    def compute_item_points(self, patient: np.ndarray) -> np.ndarray:
        """Return the points that each column adds for the complete row `patient`; NaN without `has_points`."""
        return np.full(len(self.columns), np.nan)

    # Derived predictors

    @abstractmethod
    def rename(self, name: str, note: str = "") -> RiskPredictor:
        """Return a copy with the label `name` and the intended population `note`."""

    @abstractmethod
    def replace_calibration(self, calibration: Calibration, cohort: Cohort) -> RiskPredictor:
        """Return a copy with `calibration`, which was fitted on `cohort`. The cohort has this predictor's `columns`."""

    def detach_from_run(self) -> RiskPredictor:
        """Return this predictor without its link to a run, which is meaningful only in the run's workspace."""
        return self

    def require_uninformative_missingness(self) -> None:  # noqa: B027
        """Raise `InputError` if a missing value would count as evidence, which makes it unfit for patients."""

    def select_horizon(self, years: float) -> RiskPredictor:
        """Return `find_horizon(years)`, or raise `InputError` if there is none."""
        if predictor := self.find_horizon(years):
            return predictor
        if limit := self.max_horizon_years:
            message = (
                f"The follow-up behind {self.label} supports horizons above 0 and up to {limit:g} years; got {years:g}."
            )
            raise InputError(message, parameter="horizon")
        available = sorted(filter(None, (self.outcome.horizon_years, *self.other_horizons)))
        horizons = f"a horizon of {' or '.join(f'{each:g}' for each in available)} years" if available else "no horizon"
        raise InputError(f"{self.label} has {horizons}; got {years:g}.", parameter="horizon")
