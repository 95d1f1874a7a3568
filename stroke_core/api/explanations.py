"""Explaining a run's model, or its risk for one participant."""

from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any

from stroke_core.api.run import Run
from stroke_core.errors import InputError, check_choice, check_type
from stroke_core.explain.example_patients import Patient
from stroke_core.explain.registry import EXPLAINER_LABELS, EXPLAINERS
from stroke_core.jobs.explanation_job import PipelineExplanations as PipelineExplanations
from stroke_core.persistence.job_table import EXPLANATION_JOB as EXPLANATION_JOB
from stroke_core.reports.explanation_model import build_model_view
from stroke_core.reports.explanation_patient import build_patient_view
from stroke_core.reports.explanation_view import ExplanationView

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go


@dataclass(frozen=True, eq=False, repr=False)
class ExplanationReport:
    """One method's explanation. `details` is the method's own record; `patient` is None for the whole model."""

    method: str
    details: Any
    patient: Patient | None
    view: ExplanationView
    source: PipelineExplanations

    @property
    def summary(self) -> str:
        """The main result, in one sentence."""
        return self.view.answer

    @property
    def notes(self) -> list[str]:
        """Warnings about how far the explanation can be relied on."""
        return list(self.view.cautions)

    @property
    def table(self) -> pd.DataFrame:
        """The values that `plot` draws."""
        return self.view.table

    def plot(self) -> go.Figure:
        """Return the method's main figure."""
        return self.view.chart()

    def __repr__(self) -> str:
        subject = "" if self.patient is None else f", row {self.patient.row}"
        return f"<ExplanationReport: {EXPLAINER_LABELS[self.method]} on {self.source.result.label!r}{subject}>"


def explain_model(
    run: Run, method: str = "shap", *, row: int | None = None, pipeline_id: str | None = None, engine: str | None = None
) -> ExplanationReport:
    """Explain a run's model, or its risk for one row of the cohort.

    Args:
        run: A run with a finished pipeline.
        method: "shap", "lime", "anchors", "eli5" or "qlattice".
        row: A row of `cohort.frame`, counted from 0. Without it, the whole model is explained.
        pipeline_id: By default the best pipeline.
        engine: With `row`, the package "shap" or "alibi" in place of the built-in engine of SHAP or Anchors.
    """
    check_type("run", run, Run, "a Run, from run_study or Workspace.run")
    check_type("row", row, Integral | None, "an integer")
    check_choice("method", method, EXPLAINER_LABELS)
    if engine is not None and (row is None or engine not in EXPLAINERS[method].engines):
        raise InputError(
            f"An engine needs a row, and is 'shap' for the method shap or 'alibi' for anchors; got {engine!r}.",
            parameter="engine",
        )
    source = PipelineExplanations(run, pipeline_id)
    patient = None if row is None else source.get_cohort_patient(int(row))
    if patient is None or EXPLAINERS[method].uses_global_explanation:
        source.compute(method)  # also retries a stored failure
    if patient is None:
        details = source.explain_model(method)
        return ExplanationReport(method, details, None, build_model_view(method, details, source.overview), source)
    if engine:
        details = EXPLAINERS[method].engines[engine](source.background, patient.values)
    else:
        details = source.explain_patient(method, patient)
    return ExplanationReport(
        method, details, patient, build_patient_view(method, details, patient, source.overview), source
    )
