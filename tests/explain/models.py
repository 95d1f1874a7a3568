"""Models whose true structure is known."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import expit

from stroke_core.cohort.simulation import simulate_cohort
from stroke_core.explain.background import BackgroundData
from stroke_core.explain.held_out import HeldOutFit
from stroke_core.training.final_model import fit_model
from stroke_core.training.splits import create_outer_splits
from stroke_core.training.study import PipelineSpec, Study

PLANTED = {"age", "systolic_bp", "smoker"}
AGE, SEX, PRESSURE, SMOKER, BMI, REGION, NOISE = range(7)
NAN = float("nan")


def make_patient(age=80, sex=1, pressure=160, smoker=1, bmi=27, region=0, noise=0):
    return np.array([age, sex, pressure, smoker, bmi, region, noise], dtype=float)


@cache
def get_cohort():
    return simulate_cohort(2000)


@cache
def get_fitted_background(classifier="logistic"):
    return BackgroundData.from_cohort(
        fit_model(get_cohort(), Study(), PipelineSpec("none", "hot_deck", "none", classifier)), get_cohort()
    )


@cache
def get_held_out_fit():
    study = Study()
    split = create_outer_splits(get_cohort(), study)[0]
    return HeldOutFit(
        fit_model(get_cohort(), study, study.pipelines[0], split.train), get_cohort(), split.train, split.test
    )


@dataclass
class FunctionModel:
    """A model whose risk is a function of the encoded row. Missing values are imputed as in a fitted model."""

    function: object
    threshold: float = 0.2

    def __post_init__(self):
        model = get_fitted_background().model
        self.columns, self.preprocessor, self.pipeline = model.columns, model.preprocessor, model.pipeline
        self.classifier = model.classifier

    def predict_encoded_risk(self, X):
        return self.function(self.preprocessor.impute(X).T)


def make_function_background(function, threshold=0.2):
    return BackgroundData(FunctionModel(function, threshold), get_cohort().X)


def compute_interaction_risk(x):
    """Every variable but noise matters, up to four at a time."""
    together = (x[AGE] > 70) * x[SMOKER] * (x[REGION] == 0) * (x[BMI] > 26)
    return expit(-2 + 0.06 * (x[AGE] - 65) + 0.03 * (x[PRESSURE] - 135) * x[SEX] + 2 * together)
