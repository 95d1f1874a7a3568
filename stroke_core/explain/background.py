"""A model with the background data against which its predictions are explained."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.schema import Column
from stroke_core.explain.sample_budget import scale_sample_count
from stroke_core.explain.shapley import select_background, select_evenly_spaced
from stroke_core.training.model import RiskModel

_MAX_SAMPLE_COUNT = 6_000


def select_model_columns(cohort: Cohort, columns: Sequence[Column]) -> np.ndarray:
    """Return the encoded matrix of `cohort`, restricted to `columns`."""
    names = [column.name for column in cohort.predictors]
    return cohort.X[:, [names.index(column.name) for column in columns]]


@dataclass(frozen=True, eq=False)
class BackgroundData:
    model: RiskModel
    X: np.ndarray  # the whole cohort in the model's columns, with missing values

    @classmethod
    def from_cohort(cls, model: RiskModel, cohort: Cohort) -> BackgroundData:
        return cls(model, select_model_columns(cohort, model.columns))

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.model.columns]

    @cached_property
    def rows(self) -> np.ndarray:
        """The indices of a seeded sample of the cohort, in random order."""
        return np.random.default_rng(0).permutation(len(self.X))[
            : scale_sample_count(self.model, _MAX_SAMPLE_COUNT, 2_000)
        ]

    @cached_property
    def samples(self) -> np.ndarray:
        """The sampled rows, imputed."""
        return self.model.preprocessor.impute(self.X[self.rows])

    @cached_property
    def risks(self) -> np.ndarray:
        return self.model.predict_encoded_risk(self.samples)

    @cached_property
    def shap_samples(self) -> np.ndarray:
        return select_background(self.samples, self.risks)

    def select_rows_across_risks(self, count: int) -> np.ndarray:
        """Return `count` row indices, evenly spaced from the lowest risk to the highest."""
        return select_evenly_spaced(self.rows[np.argsort(self.risks, kind="stable")], count)

    def predict_risk(self, patient: np.ndarray) -> float:
        """Return the risk of the encoded row `patient`."""
        return float(self.model.predict_encoded_risk(patient[None])[0])

    def key_by_name(self, values: np.ndarray) -> dict[str, float]:
        """Return `values`, which has one entry for each of the model's columns, by column name."""
        return dict(zip(self.names, values.tolist(), strict=True))
