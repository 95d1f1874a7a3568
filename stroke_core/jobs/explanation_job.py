"""A pipeline's explanations: stored by method for the model and its example patients, and live for anyone else."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from threading import Condition
from typing import Any

import numpy as np
from cachetools import LRUCache, cached

from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.schema import Column
from stroke_core.errors import InputError
from stroke_core.evaluation.predictions import Predictions
from stroke_core.explain.background import BackgroundData
from stroke_core.explain.example_patients import Patient
from stroke_core.explain.explainer import Explainer, ModelContext, PatientContext
from stroke_core.explain.held_out import HeldOutFit
from stroke_core.explain.overview import Overview, build_overview, get_cohort_patient
from stroke_core.explain.records import Explanation, Record
from stroke_core.explain.registry import EXPLAINER_LABELS, EXPLAINERS
from stroke_core.jobs.model_job import ensure_model_bundle
from stroke_core.persistence.errors import DamagedFileError, ReadOnlyError
from stroke_core.persistence.explanation_files import (
    DOCUMENT_TYPES,
    MethodExplanations,
    read_explanation,
    write_explanation,
)
from stroke_core.training.model import RiskModel
from stroke_core.workspace.stored_run import StoredRun


def store_explanations(run: StoredRun, pipeline_id: str) -> None:
    """Compute and store each method that is not stored, or that failed before."""
    explanations = PipelineExplanations(run, pipeline_id)
    for method in EXPLAINERS:
        explanations.compute(method)


class PipelineExplanations[RunType: StoredRun]:
    """The explanations of the finished pipeline `pipeline_id` of `run`; by default its best."""

    def __init__(self, run: RunType, pipeline_id: str | None = None) -> None:
        self.run = run
        self.result = run.get_result(pipeline_id)
        self._directory = run.get_pipeline_directory(self.result.id)

    def read_stored(self, method: str) -> MethodExplanations | None:
        """Return the stored results of `method`, or None if it has not been run."""
        return read_explanation(self._directory, method)

    @cached_property
    def overview(self) -> Overview:
        """The model's columns and example patients, which are stored before any method's results."""
        if (overview := read_explanation(self._directory, "overview")) is None:
            overview = build_overview(self.background, self.run.load_cohort(), self._predictions)
            self._store_document("overview", overview)
        return overview

    @property
    def background(self) -> BackgroundData:
        return next(iter(self._explainers.values())).background

    def set_display_columns(self, columns: Sequence[Column]) -> None:
        """Format patients' values with `columns`, which are the model's in the user's units. Nothing is stored."""
        self.overview = self.overview.model_copy(update={"columns": tuple(columns)})

    def compute(self, method: str) -> MethodExplanations:
        """Return the results of `method`, computed in this process unless they are stored without a failure."""
        if (results := self.read_stored(method)) and not results.failure:
            return results
        examples, explainer = self.overview.examples, self._explainers[method]
        try:
            of_model = explainer.explain_model(ModelContext(self.run.load_cohort(), lambda: self._held_out))
            context = PatientContext(self.background.model.columns, lambda: of_model)
            of_examples = {kind: explainer.explain_patient(each.values, context) for kind, each in examples.items()}
            results = DOCUMENT_TYPES[method](model=of_model, patients=of_examples)
        except DamagedFileError:
            raise
        except Exception as error:  # one library's failure must not stop the other methods
            results = DOCUMENT_TYPES[method](failure=_describe_error(error))
        self._store_document(method, results)
        return results

    def explain_model(self, method: str) -> Any:
        """Return the global explanation by `method`, or raise `InputError` if it failed."""
        results = self.read_stored(method) or self.compute(method)
        if results.failure:
            raise InputError(f"{EXPLAINER_LABELS[method]} could not explain this model. {results.failure}")
        return results.model

    def explain_patient(self, method: str, patient: Patient) -> Explanation:
        """Return the explanation of `patient` by `method`. Nothing about the patient is stored."""
        results = self.read_stored(method)
        for kind, example in self.overview.examples.items():
            if results and not results.failure and example.row == patient.row:
                return results.patients[kind]
        explainer = self._explainers[method]
        of_model = self.explain_model(method) if explainer.uses_global_explanation else None
        try:
            return explainer.explain_patient(patient.values, PatientContext(self.overview.columns, lambda: of_model))
        except Exception as error:
            raise InputError(f"{explainer.label} could not explain this person. {_describe_error(error)}") from None

    def get_cohort_patient(self, row: int) -> Patient:
        """Return the participant in `row` of the cohort."""
        return get_cohort_patient(self.background, self.run.load_cohort(), self._predictions, row)

    def make_patient(self, values: np.ndarray) -> Patient:
        """Return a patient for `values`, an encoded row of the model's columns."""
        return Patient(values=values, risk=self.background.predict_risk(values))

    @cached_property
    def _explainers(self) -> dict[str, Explainer]:
        return _build_explainers(ensure_model_bundle(self.run, self.result.id).model, self.run.load_cohort())

    def _store_document(self, name: str, value: Record) -> None:
        with suppress(ReadOnlyError):
            write_explanation(self._directory, name, value)

    @property
    def _predictions(self) -> Predictions:
        assert self.result.predictions is not None
        return self.result.predictions

    @cached_property
    def _held_out(self) -> HeldOutFit:
        """The pipeline refitted on the training rows of the first split, with that split's tuned hyperparameters."""
        from stroke_core.training.final_model import fit_model

        assert self.result.pipeline is not None
        cohort, study = self.run.load_cohort(), self.run.study
        split = self.run.load_splits()[0]
        best_params = self.result.splits[0].best_params or None
        model = fit_model(cohort, study, self.result.pipeline, split.train, best_params)
        return HeldOutFit(model, cohort, split.train, split.test)


def _describe_error(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {str(error)[:300]}"


@cached(LRUCache(4), condition=Condition())
def _build_explainers(model: RiskModel, cohort: Cohort) -> dict[str, Explainer]:
    background = BackgroundData.from_cohort(model, cohort)
    return {key: explainer_type(background) for key, explainer_type in EXPLAINERS.items()}
