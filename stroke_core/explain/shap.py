"""SHAP for one patient and for the whole model."""

from typing import Any

import numpy as np

from stroke_core.explain.background import BackgroundData
from stroke_core.explain.records import Array, Attribution, GlobalExplanation
from stroke_core.explain.sample_budget import scale_sample_count
from stroke_core.explain.shapley import EVALUATION_BUDGET, compute_model_shapley_values, impute_with_background

_PATIENT_COUNT = 300
_MIN_BUDGET = 4_000
_EXACT_VARIABLE_COUNT = 10  # up to this count, exact values for all samples are cheap
_MAX_CELL_COUNT = 40_000_000  # predictions times variables, which bounds the work on a wide cohort


class LocalShapExplanation(Attribution):
    exact: bool


class GlobalShapExplanation(GlobalExplanation):
    names: tuple[str, ...]
    values: Array  # rows by variables, encoded, with missing values
    contributions: Array  # the same shape, as probabilities

    @property
    def importances(self) -> dict[str, float]:
        return dict(zip(self.names, np.abs(self.contributions).mean(axis=0).tolist(), strict=True))


def explain_shap_locally(background: BackgroundData, patient: np.ndarray) -> LocalShapExplanation:
    """Return the SHAP values of the encoded row `patient` against `background`."""
    result = compute_model_shapley_values(background.model, patient, background.shap_samples)
    return LocalShapExplanation(
        base=result.base, contributions=background.key_by_name(result.contributions), exact=result.exact
    )


def explain_shap_globally(background: BackgroundData) -> GlobalShapExplanation:
    """Return the SHAP values of rows of `background` from low to high risk."""
    count = min(
        scale_sample_count(background.model, _PATIENT_COUNT, 100),
        _MAX_CELL_COUNT // (_get_budget_per_patient(background) * len(background.names)),
    )
    values = background.X[background.select_rows_across_risks(max(count, 40))]
    return GlobalShapExplanation(
        names=tuple(background.names), values=values, contributions=compute_shap_values(background, values)
    )


def compute_shap_values(background: BackgroundData, patients: np.ndarray, budget: int | None = None) -> np.ndarray:
    """Return one row of contributions for each of `patients`, with `budget` predictions for each."""
    budget = budget or _get_budget_per_patient(background)
    return np.array(
        [
            compute_model_shapley_values(background.model, patient, background.shap_samples, budget).contributions
            for patient in patients
        ]
    )


def _get_budget_per_patient(background: BackgroundData) -> int:
    return int(
        np.clip(
            EVALUATION_BUDGET * (_EXACT_VARIABLE_COUNT / len(background.names)) ** 2, _MIN_BUDGET, EVALUATION_BUDGET
        )
    )


def explain_with_shap_library(background: BackgroundData, patient: np.ndarray) -> LocalShapExplanation:
    """As `explain_shap_locally`, by the `shap` package, which compiles for some seconds on its first call."""
    known, samples = impute_with_background(background.model, patient, background.shap_samples)
    explainer = build_library_explainer(background, samples)
    result = explainer(known[None], silent=True, max_evals=max(1024, 4 * len(known) + 2))
    return LocalShapExplanation(
        base=float(result.base_values[0]),
        contributions=background.key_by_name(result.values[0]),
        exact=type(explainer).__name__ == "ExactExplainer",
    )


def build_library_explainer(background: BackgroundData, samples: np.ndarray) -> Any:
    """Return `shap.Explainer` for the whole pipeline of `background`, against `samples`."""
    import shap

    return shap.Explainer(background.model.predict_encoded_risk, samples, seed=0)
