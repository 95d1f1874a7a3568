"""An equation behind the `RiskPredictor` interface."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from stroke_core.clinic.equation.consistency import check_equation
from stroke_core.clinic.equation.evaluator import EquationEvaluator, find_breakpoints
from stroke_core.clinic.equation.imputation import apply_imputation_models
from stroke_core.clinic.equation.schema import CalibrationLine, Equation, Factor, Input
from stroke_core.clinic.model_card import normalize_name_and_note
from stroke_core.clinic.predictor import ANTICOAGULATED, Comparison, RiskPredictor
from stroke_core.clinic.reasons import append_reason, make_empty_reasons
from stroke_core.cohort.concepts import create_concept_column
from stroke_core.cohort.schema import Column, Outcome
from stroke_core.errors import InputError
from stroke_core.training.calibration import Calibration

if TYPE_CHECKING:
    from stroke_core.cohort.cohort import Cohort
    from stroke_core.explain.shapley import ShapleyValues

_DEMOGRAPHICS = ("age", "sex")
_CURVE_POINT_COUNT = 65
_MAX_LISTED_HORIZONS = 4


@dataclass(frozen=True, eq=False, repr=False)
class EquationPredictor(RiskPredictor):
    """A published score, or the equation of a fitted model."""

    equation: Equation

    def __post_init__(self) -> None:
        check_equation(self.equation)

    @property
    def label(self) -> str:
        return self.equation.name

    @property
    def note(self) -> str:
        return self.equation.note

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return tuple(spec.to_column(name) for name, spec in self.equation.inputs.items())

    @cached_property
    def outcome(self) -> Outcome:
        return Outcome(**self.equation.outcome.model_dump(exclude={"qualifier"}))

    @property
    def outcome_qualifier(self) -> str:
        return self.equation.outcome.qualifier

    @property
    def threshold(self) -> float:
        return self.equation.threshold

    @property
    def is_for_teaching(self) -> bool:
        return self.equation.teaching

    @cached_property
    def eligibility_columns(self) -> tuple[Column, ...]:
        concepts = (*self.equation.excludes, *[ANTICOAGULATED] * self.equation.assumes_no_anticoagulant)
        return tuple(map(create_concept_column, concepts))

    @cached_property
    def auxiliary_columns(self) -> tuple[Column, ...]:
        is_derived = any(spec.from_creatinine for spec in self.equation.inputs.values())
        return (create_concept_column("creatinine"),) if is_derived else ()

    @property
    def provenance(self) -> str:
        population = f"Made for {self.equation.population}." if self.equation.population else ""
        fitness = (
            "For research and teaching, not for decisions about a patient."
            if self.is_for_teaching
            else "Check that it suits your population before acting on it."
        )
        return " ".join(filter(None, (self.equation.source, population, fitness)))

    @cached_property
    def is_required(self) -> np.ndarray:
        return np.isnan(self._imputed_values) | [column.concept == "age" for column in self.columns]

    @property
    def can_impute(self) -> bool:
        return not np.isnan(self._imputed_values).all()

    def impute(self, X: np.ndarray) -> np.ndarray:
        imputed = np.where(is_missing := np.isnan(X), self._imputed_values, X)
        if self.equation.imputation and is_missing.any():
            apply_imputation_models(self.equation, self._evaluator, imputed, is_missing)
        return imputed

    def predict_encoded_risk(self, X: np.ndarray) -> np.ndarray:
        return self.calibration.apply(self.predict_uncalibrated_risk(X))

    def predict_uncalibrated_risk(self, X: np.ndarray) -> np.ndarray:
        X = self.impute(X)
        is_complete, risk = ~np.isnan(X).any(axis=1), np.full(len(X), np.nan)
        risk[is_complete] = self._evaluator.predict_risk(X[is_complete], self.outcome.horizon_years)
        return risk

    def get_exclusion_reasons(self, X: np.ndarray) -> np.ndarray:
        reasons = make_empty_reasons(len(X))
        for column, spec, values in zip(self.columns, self.equation.inputs.values(), X.T, strict=True):
            if spec.valid_levels:
                is_invalid = ~np.isnan(values) & ~np.isin(values, [column.levels.index(v) for v in spec.valid_levels])
                reason = f"{column.label}: the {self.noun} is only for {' or '.join(spec.valid_levels)}."
            elif spec.valid:
                low, high = spec.valid
                is_age = column.concept == "age"
                is_invalid = (values < low) | ((np.floor(values) if is_age else values) > high)
                span = f"{low:g} and over" if high == np.inf else f"{low:g} to {high:g}"
                reason = f"{column.label}: the {self.noun} was made for {f'{span} {column.unit}'.strip()}."
                reason = f"The {self.noun} was made for ages {span}." if is_age else reason
            else:
                continue
            append_reason(reasons, is_invalid, spec.invalid_reason or reason)
        if self.equation.points and (limit := self.equation.points.max) is not None:
            reason = f"The total is over {limit:g} points, a risk higher than the score's table gives."
            append_reason(reasons, (reasons == "") & (self.compute_points(X) > limit), reason)
        return reasons

    def get_reference_range(self, index: int) -> tuple[float, float]:
        return self._specs[index].usual or self._get_valid_range(index)

    def list_candidate_values(self, index: int) -> np.ndarray:
        """A term that is linear between breakpoints has its extremes at them; any other is sampled densely."""
        column, spec = self.columns[index], self._specs[index]
        if column.levels:
            return np.array([column.levels.index(level) for level in spec.valid_levels or column.levels], dtype=float)
        if not self.is_required[index]:
            return super().list_candidate_values(index)
        low, high = self._get_valid_range(index)
        uses = self._factors_by_input[column.name]
        is_curved = any(len(factors) > 1 or factors[0].log or factors[0].power != 1 for factors in uses)
        breakpoints = np.array([point for factors in uses for each in factors for point in find_breakpoints(each)])
        if not self.equation.points:  # a step beside a slope can have its extreme just before the step
            breakpoints = np.append(breakpoints, breakpoints - 2e-9)
        grid = np.linspace(low, high, _CURVE_POINT_COUNT if is_curved else 2)
        return np.unique(np.clip(np.append(grid, breakpoints), low, high))

    def fill_reference_values(self, X: np.ndarray) -> np.ndarray:
        X = self.impute(X)
        return np.where(np.isnan(X), self._reference_values, X)

    def compute_contributions(self, patient: np.ndarray) -> tuple[ShapleyValues, str]:
        from stroke_core.explain.shapley import compute_shapley_values

        known = self.impute(patient[None])[0]
        if (healthy := self._remove_risk_factors(known)) is not None:
            reference, description = healthy, "the same age and sex without risk factors"
        else:
            reference = np.where(np.isnan(self._imputed_values), self.make_example(), self._imputed_values)
            description = "a person with the typical values" if self.can_impute else "the example patient"
        background = np.where(np.isnan(patient), known, reference)[None]
        return compute_shapley_values(self.predict_encoded_risk, known, background), description

    def find_comparison(self, patient: np.ndarray) -> Comparison | None:
        healthy, sex_index = self._remove_risk_factors(self.impute(patient[None])[0]), self.find_input_index("sex")
        if healthy is None:
            return None
        sex = "" if sex_index is None else self.columns[sex_index].format_value(healthy[sex_index])
        noun = {"Female": "woman", "Male": "man"}.get(sex, "person")
        factors = "no other risk factor" if any(spec.valid_levels for spec in self._specs) else "no risk factors"
        return Comparison(
            f"For a {noun} of this age with {factors}", float(self.predict_encoded_risk(healthy[None])[0])
        )

    def make_example(self) -> np.ndarray:
        example = self.fill_reference_values(self._encode_key("example")[None])[0]
        for index in np.flatnonzero(np.isnan(example)).tolist():
            is_number = not self.columns[index].levels
            middle = float(f"{np.mean(self.get_reference_range(index)):.2g}") if is_number else None
            example[index] = self.list_candidate_values(index)[0] if middle is None else middle
        return example

    @property
    def has_points(self) -> bool:
        return self.equation.points is not None

    @property
    def leads_with_points(self) -> bool:
        return bool(self.equation.points and self.equation.points.lead)

    def compute_points(self, X: np.ndarray) -> np.ndarray:
        X = self.impute(X)
        return np.where(np.isnan(X).any(axis=1), np.nan, self._evaluator.evaluate_linear_predictor(np.nan_to_num(X)))

    def compute_item_points(self, patient: np.ndarray) -> np.ndarray:
        names, points = list(self.equation.inputs), np.zeros(len(self.columns))
        for term in self.equation.terms:
            indices = sorted({names.index(factor.input) for factor in self._evaluator.list_factors(term)})
            points[indices] += self._evaluator.evaluate_term(term, self.impute(patient[None]))[0] / len(indices)
        return points

    @property
    def point_variants(self) -> dict[str, str]:
        return self.equation.points.variants if self.equation.points else {}

    @property
    def other_horizons(self) -> tuple[float, ...]:
        baseline = self.equation.baseline
        if not baseline or self.equation.calibration or len(baseline.years) > _MAX_LISTED_HORIZONS:
            return ()
        return tuple(years for years in baseline.years if years != self.outcome.horizon_years)

    def find_horizon(self, years: float | None) -> EquationPredictor | None:
        if years == self.outcome.horizon_years:
            return self
        baseline = self.equation.baseline
        if not (years and baseline) or self.equation.calibration:  # a calibration holds at its own horizon only
            return None
        if years not in baseline.years and not (baseline.interpolate and 0 < years < baseline.years[-1]):
            return None
        return self._replace(outcome=self.equation.outcome.model_copy(update={"horizon_years": years}))

    def rename(self, name: str, note: str = "") -> EquationPredictor:
        name, note = normalize_name_and_note(name, note)
        return self._replace(name=name, note=note)

    def replace_calibration(self, calibration: Calibration, cohort: Cohort) -> EquationPredictor:
        equation, outcome = self.equation, cohort.outcome
        if equation.baseline and outcome.horizon_years != self.outcome.horizon_years:
            raise InputError(
                f"The equation is for a horizon of {self.outcome.horizon_years:g} years and has no baseline survival "
                "for this cohort's outcome, so it cannot be recalibrated to it.",
                parameter="horizon",
            )
        return self._replace(
            calibration=CalibrationLine(intercept=calibration.intercept, slope=calibration.slope),
            outcome=equation.outcome.model_copy(update=outcome.model_dump() | {"qualifier": ""}),
            threshold=cohort.event_rate,
            source=f"{equation.source} Recalibrated to {cohort.name}.".lstrip()[-2000:],
            teaching=equation.teaching or any(finding.code == "teaching_data" for finding in cohort.findings),
        )

    @cached_property
    def _evaluator(self) -> EquationEvaluator:
        return EquationEvaluator(self.equation)

    @cached_property
    def _specs(self) -> list[Input]:
        return list(self.equation.inputs.values())

    @cached_property
    def calibration(self) -> Calibration:
        line = self.equation.calibration
        return Calibration(line.intercept, line.slope) if line else Calibration()

    @cached_property
    def _imputed_values(self) -> np.ndarray:
        return self._encode_key("imputed")

    @cached_property
    def _reference_values(self) -> np.ndarray:
        return self._encode_key("reference")

    @cached_property
    def _factors_by_input(self) -> dict[str, list[list[Factor]]]:
        """For each input and each term that uses it, the term's factors of that input."""
        uses = defaultdict(list)
        for term in (term for predictor in self.equation.linear_predictors for term in predictor.terms):
            factors = self._evaluator.list_factors(term)
            for name in {name for factor in factors for name in factor.input_names}:
                uses[name].append([factor for factor in factors if name in factor.input_names])
        return uses

    def _encode_key(self, key: str) -> np.ndarray:
        values = (getattr(spec, key) for spec in self._specs)
        encoded = [
            column.levels.index(value) if isinstance(value, str) else value
            for column, value in zip(self.columns, values, strict=True)
        ]
        return np.array(encoded, dtype=float)

    def _get_valid_range(self, index: int) -> tuple[float, float]:
        column = self.columns[index]
        low, high = self._specs[index].valid or (-np.inf, np.inf)
        if column.concept == "age":
            high += 1 - 1e-9
        limits = column.limits or (low, high)
        return max(low, limits[0]), min(high, limits[1])

    def _remove_risk_factors(self, patient: np.ndarray) -> np.ndarray | None:
        """Return `patient` with every reference value, or None if an input other than age and sex has none."""
        is_demographic = np.array([column.concept in _DEMOGRAPHICS for column in self.columns])
        healthy = np.where(is_demographic, patient, self._reference_values)
        return None if np.isnan(healthy).any() else healthy

    def _replace(self, **changes: Any) -> EquationPredictor:
        return EquationPredictor(self.equation.model_copy(update=changes))
