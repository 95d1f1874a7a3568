"""LIME: a linear model of the risk, fitted to synthetic samples around one patient."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from stroke_core.cohort.schema import Column
from stroke_core.explain.background import BackgroundData
from stroke_core.explain.conditions import QuantileBinner
from stroke_core.explain.records import Attribution, GlobalExplanation
from stroke_core.explain.sample_budget import scale_sample_count
from stroke_core.explain.shapley import impute_with_background

_SAMPLE_COUNT = 5_000
_PATIENT_COUNT = 30
_QUARTILES = 4


class LocalLimeExplanation(Attribution):
    """Each contribution is the effect of meeting one of `conditions`."""

    conditions: dict[str, str]
    r2: float = Field(serialization_alias="fit")  # weighted, of the linear model

    def get_labels(self, value_labels: dict[str, str]) -> dict[str, str]:
        return self.conditions


class GlobalLimeExplanation(GlobalExplanation):
    importances: dict[str, float]  # mean absolute weight
    r2: float = Field(serialization_alias="fit")  # the median over the patients
    patient_count: int = Field(serialization_alias="people")


def explain_lime_locally(
    background: BackgroundData, patient: np.ndarray, columns: Sequence[Column] = ()
) -> LocalLimeExplanation:
    """Explain `patient`, with conditions formatted by `columns`. A missing value stays imputed and has no weight."""
    from lime.lime_tabular import LimeTabularExplainer

    model = background.model
    observed_indices = np.flatnonzero(~np.isnan(patient))
    if len(observed_indices) == 0:
        return LocalLimeExplanation(base=background.predict_risk(patient), contributions={}, conditions={}, r2=1.0)
    known, samples = impute_with_background(model, patient, background.samples)
    binner = QuantileBinner(model.columns, samples, _QUARTILES)
    background_bins, patient_bins = binner.transform(samples), binner.transform(known[None])[0]

    # lime is given every variable as bins, and a sampled bin becomes an observed value from it. Its own draws are
    # fractional for counts, and are 0 for any bin that holds a single value.
    def predict_from_bins(drawn: np.ndarray) -> np.ndarray:
        rng = np.random.default_rng(0)
        synthetic = np.tile(known, (len(drawn), 1))
        for column_index, requested_bins in zip(observed_indices, drawn[1:].T.astype(int), strict=True):
            sizes = np.bincount(background_bins[:, column_index])
            sorted_indices = (sizes.cumsum() - sizes)[requested_bins] + rng.integers(sizes[requested_bins])
            synthetic[1:, column_index] = np.sort(samples[:, column_index])[sorted_indices]
        return model.predict_encoded_risk(synthetic)

    explainer = LimeTabularExplainer(
        background_bins[:, observed_indices].astype(float),
        mode="regression",
        categorical_features=range(len(observed_indices)),
        discretize_continuous=False,
        feature_selection="none",
        random_state=0,
    )
    explanation = explainer.explain_instance(
        patient_bins[observed_indices].astype(float),
        predict_from_bins,
        num_samples=scale_sample_count(model, _SAMPLE_COUNT, 1_500),
    )
    weights = {int(observed_indices[index]): float(weight) for index, weight in explanation.local_exp[1]}
    return LocalLimeExplanation(
        base=float(explanation.intercept[1]),
        contributions={background.names[column_index]: weight for column_index, weight in weights.items()},
        conditions={
            background.names[column_index]: binner.build_condition(column_index, patient_bins[[column_index]]).describe(
                (columns or model.columns)[column_index]
            )
            for column_index in weights
        },
        r2=float(explanation.score),
    )


def explain_lime_globally(background: BackgroundData) -> GlobalLimeExplanation:
    """Return the mean absolute LIME weights over patients of `background` from low to high risk."""
    rows = background.select_rows_across_risks(scale_sample_count(background.model, _PATIENT_COUNT, 10))
    explanations = [explain_lime_locally(background, patient) for patient in background.X[rows]]
    return GlobalLimeExplanation(
        importances={
            name: float(np.mean([abs(explanation.contributions.get(name, 0)) for explanation in explanations]))
            for name in background.names
        },
        r2=float(np.median([explanation.r2 for explanation in explanations])),
        patient_count=len(explanations),
    )
