"""A trained model with everything needed to use it on patients, and no row of its cohort."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from stroke_core.clinic.model_card import ModelCard, get_cohort_card_fields, normalize_name_and_note
from stroke_core.clinic.patient_list import predict_frame
from stroke_core.clinic.population import PopulationSummary, summarize_population
from stroke_core.clinic.predictor import PRIOR_STROKE, Comparison, RiskPredictor
from stroke_core.clinic.synthetic import generate_synthetic_samples
from stroke_core.clinic.uncertainty import Uncertainty
from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.concepts import create_concept_column
from stroke_core.cohort.schema import Column, Outcome, encode
from stroke_core.errors import InputError
from stroke_core.evaluation.metrics import estimate_auc
from stroke_core.evaluation.predictions import build_test_set_predictions
from stroke_core.explain.shapley import ShapleyValues, compute_model_shapley_values, select_background
from stroke_core.training.calibration import Calibration
from stroke_core.training.effects import Effects
from stroke_core.training.model import RiskModel
from stroke_core.training.study import DEFAULT_IMPUTER

if TYPE_CHECKING:
    import pandas as pd

BACKGROUND_SAMPLE_COUNT = 200
_SHAP_EVALUATION_BUDGET = 6000
_PLURAL_BY_SEX = {"Female": "women", "Male": "men", None: "people"}


@dataclass(frozen=True, eq=False, repr=False)
class ModelBundle(RiskPredictor):
    """What `run.model()` returns and a model file stores."""

    model: RiskModel
    # `field()` keeps these from inheriting the interface's default of None.
    card: ModelCard = field()
    population: PopulationSummary = field()
    background: np.ndarray = field()  # sorted from the lowest risk to the highest
    uncertainty: Uncertainty | None = None
    effects: Effects | None = None  # of a regression model, in an exported file

    def risk(self, frame: pd.DataFrame) -> np.ndarray:
        """Return the risk, from 0 to 1, for each row of `frame`.

        `frame` has the values as a file records them, or as in `cohort.frame`. It is parsed and checked as by
        `predict_risk`, and `InputError` is raised if any row gets no risk there.
        """
        return predict_frame(self, frame)

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        """Return `1 - risk(X)` and `risk(X)` as two columns, as a scikit-learn classifier does."""
        risk = self.risk(X)
        return np.column_stack([1 - risk, risk])

    def predict_cumulative_incidence(self, frame: pd.DataFrame, times: Iterable[float]) -> np.ndarray:
        """Return `risk(frame)` by each of `times`, in years, with shape (rows, times). Needs a time-to-event model."""
        return np.column_stack([predict_frame(self.select_horizon(float(years)), frame) for years in times])

    @property
    def label(self) -> str:
        return self.card.name

    @property
    def note(self) -> str:
        return self.card.note

    @property
    def is_for_teaching(self) -> bool:
        return self.card.teaching

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.model.columns

    @property
    def outcome(self) -> Outcome:
        return self.model.outcome

    @property
    def threshold(self) -> float:
        return self.model.threshold

    @property
    def calibration(self) -> Calibration:
        return self.model.calibration

    @cached_property
    def eligibility_columns(self) -> tuple[Column, ...]:
        is_predictor = any(PRIOR_STROKE in (column.concept, column.name) for column in self.columns)
        predicts_first_stroke = self.outcome.meaning == "future" and self.outcome.is_stroke and not is_predictor
        return (create_concept_column(PRIOR_STROKE),) if predicts_first_stroke else ()

    @cached_property
    def is_required(self) -> np.ndarray:
        return np.array([column.concept == "age" for column in self.columns])

    @property
    def can_impute(self) -> bool:
        return True

    @property
    def provenance(self) -> str:
        card = self.card
        ages = f" aged {card.ages[0]:g} to {card.ages[1]:g}" if card.ages else ""
        horizon = self.model.calibration_horizon_years
        auc_horizon = "" if horizon == self.outcome.horizon_years else f", at {horizon:g} years"
        fitness = (
            "For research and teaching, not for decisions about a patient."
            if card.teaching
            else "Not tested in your setting: validate it there before using it in care."
        )
        return (
            f"{card.method}, {'on' if card.is_recalibrated else 'from'} {card.cohort} "
            f"({card.subject_count:,} people{ages}, "
            f"{card.event_count:,} with {'stroke' if self.outcome.is_stroke else self.outcome.noun}). "
            f"AUC {card.auc[0]:.3f} ({card.auc[1]:.3f} to {card.auc[2]:.3f}) in {card.validation}{auc_horizon}"
            f"{'' if card.calibrated else '; not calibrated'}. {fitness}"
        )

    def predict_encoded_risk(self, X: np.ndarray) -> np.ndarray:
        return self.model.predict_encoded_risk(X)

    def predict_uncalibrated_risk(self, X: np.ndarray) -> np.ndarray:
        return replace(self.model, calibration=Calibration()).predict_encoded_risk(X)

    @property
    def max_horizon_years(self) -> float | None:
        return self.model.max_horizon_years

    def predict_encoded_incidence(self, X: np.ndarray, times: np.ndarray) -> np.ndarray:
        return self.model.predict_encoded_incidence(X, times)

    def find_horizon(self, years: float | None) -> RiskPredictor | None:
        """At another horizon there is no interval or peer group, as the stored ones describe the study's horizon."""
        if years is None or years == self.outcome.horizon_years or not 0 < years <= (self.max_horizon_years or 0):
            return super().find_horizon(years)
        model = replace(self.model, outcome=self.outcome.model_copy(update={"horizon_years": years}))
        risks = model.predict_encoded_risk(self.background)
        threshold = self.threshold * risks.mean() / self.predict_encoded_risk(self.background).mean()
        ranks = tuple(np.quantile(risks, np.linspace(0, 1, len(self.population.risk_quantiles))))
        population = self.population.model_copy(update={"risk_quantiles": ranks, "peer_groups": ()})
        return replace(self, model=replace(model, threshold=float(threshold)), population=population, uncertainty=None)

    def impute(self, X: np.ndarray) -> np.ndarray:
        return self.model.preprocessor.impute(X)

    def get_exclusion_reasons(self, X: np.ndarray) -> np.ndarray:
        return self.population.get_out_of_range_reasons(X, self.columns)

    def get_reference_range(self, index: int) -> tuple[float, float]:
        return self.population.variables[index].reference_range

    def list_candidate_values(self, index: int) -> np.ndarray:
        values = super().list_candidate_values(index)
        is_required_number = self.is_required[index] and not self.columns[index].levels
        return np.union1d(values, self.population.variables[index].limits) if is_required_number else values

    def compute_contributions(self, patient: np.ndarray) -> tuple[ShapleyValues, str]:
        values = compute_model_shapley_values(self.model, patient, self.background, _SHAP_EVALUATION_BUDGET)
        return values, "the cohort's average"

    def find_comparison(self, patient: np.ndarray) -> Comparison | None:
        age_index, sex_index = self.find_input_index("age"), self.find_input_index("sex")
        is_sex_known = sex_index is not None and not np.isnan(patient[sex_index])
        sex = (
            self.columns[sex_index].format_value(patient[sex_index]) if sex_index is not None and is_sex_known else None
        )
        peers = self.population.find_peer_group(None if age_index is None else patient[age_index], sex)
        if peers is None:
            return None
        plural = _PLURAL_BY_SEX.get(peers.sex, f"people recorded as {peers.sex}")
        ages = f" aged {peers.ages[0]} to {peers.ages[1] - 1}" if peers.ages else ""
        return Comparison(f"Average for {plural}{ages} in the cohort", peers.risk)

    def make_example(self) -> np.ndarray:
        """Return the medians and modes of the 5% of background samples with the highest risk."""
        example: list[float] = []
        for column, values in zip(self.columns, self.background[-BACKGROUND_SAMPLE_COUNT // 20 :].T, strict=True):
            median = np.quantile(values, 0.5, method="nearest")
            if column.levels:
                example.append(int(np.bincount(values.astype(int)).argmax()))
            else:
                example.append(round(median) if abs(median) >= 20 else float(f"{median:.2g}"))
        return np.array(example, dtype=float)

    @property
    def has_interval(self) -> bool:
        return self.uncertainty is not None

    def predict_interval(self, X: np.ndarray, risk: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        return self.uncertainty.predict_interval(self.model, X, risk) if self.uncertainty else None

    def replace_card(self, **changes: Any) -> ModelBundle:
        """Return a copy whose card has the fields `changes`."""
        return replace(self, card=self.card.model_copy(update=changes))

    def detach_from_run(self) -> ModelBundle:
        return self.replace_card(run_id="")

    def rename(self, name: str, note: str = "") -> ModelBundle:
        name, note = normalize_name_and_note(name, note)
        return self.replace_card(name=name, note=note)

    def replace_calibration(self, calibration: Calibration, cohort: Cohort) -> ModelBundle:
        """The copy has no interval, since the stored one omits the error of the new calibration."""
        if self.max_horizon_years and cohort.outcome.horizon_years != self.outcome.horizon_years:
            raise InputError(
                f"A time-to-event model is recalibrated at a horizon of up to {self.max_horizon_years:g} years, and "
                "the cohort needs follow-up times with such a horizon.",
                parameter="horizon",
            )
        model = replace(
            self.model.replace_calibration(calibration), outcome=cohort.outcome, threshold=cohort.event_rate
        )
        X, rows = encode(cohort.frame, model.columns), np.flatnonzero(~cohort.is_censored)
        risks = model.predict_encoded_risk(X)
        cohort_fields = get_cohort_card_fields(cohort)
        card = self.card.model_copy(
            update=cohort_fields
            | {
                "method": f"{self.card.method} fitted to {self.card.cohort} and recalibrated",
                "validation": "that cohort",
                "auc": tuple(estimate_auc(build_test_set_predictions(cohort.y, risks, cohort.weights, cohort.groups))),
                "calibrated": True,
                "is_recalibrated": True,
                "teaching": cohort_fields["teaching"] or self.card.teaching,
            }
        )
        bundle = build_model_bundle(model, card, X, rows, risks[rows])
        # Each variable's effect was still learnt from the first cohort, so its limits stay.
        return replace(bundle, population=bundle.population.model_copy(update={"variables": self.population.variables}))

    def require_uninformative_missingness(self) -> None:
        if labels := self.card.informative_missing_labels:
            pipeline = self.model.pipeline
            raise InputError(
                f"In this cohort, missing values of {', '.join(labels)} are associated with the "
                f"outcome, and '{pipeline.imputer}' imputes one constant for them. A patient's risk would change just "
                "for leaving the field blank, or for having that value. Use the same pipeline with the default "
                f"imputer: {replace(pipeline, imputer=DEFAULT_IMPUTER).id}."
            )


def build_model_bundle(
    model: RiskModel, card: ModelCard, X: np.ndarray, rows: np.ndarray, risks: np.ndarray
) -> ModelBundle:
    """Bundle `model` with summaries of `X`, the cohort in its columns. `risks` are out-of-fold risks of `rows`."""
    samples = generate_synthetic_samples(X, model.columns, 5 * BACKGROUND_SAMPLE_COUNT)
    background = select_background(samples, model.predict_encoded_risk(samples), BACKGROUND_SAMPLE_COUNT)
    return ModelBundle(model, card, summarize_population(X, model.columns, rows, risks), background)
