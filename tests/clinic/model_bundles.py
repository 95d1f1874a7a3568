"""Small trained models for the clinic's tests."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.special import expit

from stroke_core.clinic.model_bundle import build_model_bundle
from stroke_core.clinic.model_card import ModelCard, get_cohort_card_fields
from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.ingestion.loading import load_cohort
from stroke_core.training.final_model import fit_model
from stroke_core.training.study import PipelineSpec, Study


def compute_true_risk(X):
    """Return the risk that generated the simulated cohort's outcomes."""
    age, _, pressure, smoker = X.T[:4]
    return expit(-2.2 + 0.07 * (age - 65) + 0.035 * (pressure - 135) + smoker)


def fit_bundle(cohort, classifier="logistic", imputer="hot_deck", study=None):
    model = fit_model(cohort, study or Study(), PipelineSpec("none", imputer, "none", classifier))
    card = ModelCard(
        name="Test model",
        method=model.pipeline.label,
        validation="a test",
        auc=(0.8, 0.7, 0.9),
        calibrated=True,
        keeps_rows=False,
        **get_cohort_card_fields(cohort),
    )
    return build_model_bundle(model, card, cohort.X, np.arange(len(cohort.y)), model.risk(cohort.frame))


@cache
def get_simulated_bundle(meaning="future", classifier="logistic"):
    cohort = simulate_cohort(1000)
    return fit_bundle(replace(cohort, outcome=cohort.outcome.model_copy(update={"meaning": meaning})), classifier)


def encode_inputs(predictor, **values):
    """Return an encoded row of the predictor's inputs, with NaN for those not in `values`."""
    assert values.keys() <= {column.name for column in predictor.input_columns}
    return np.array(
        [
            column.levels.index(value) if isinstance(value := values.get(column.name, np.nan), str) else value
            for column in predictor.input_columns
        ],
        dtype=float,
    )


def make_cohort_with_informative_missingness():
    cohort = simulate_cohort(600)
    frame = cohort.frame.assign(stroke=cohort.y)
    frame.loc[(cohort.y == 1) & (np.arange(600) % 2 == 0), "bmi"] = np.nan
    return load_cohort(frame)
