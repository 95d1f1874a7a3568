"""External validation of a model on another cohort."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from stroke_core.api.models import ModelSource, build_mapping_overrides, load_model, resolve_workspace
from stroke_core.api.outputs import check_output_path, write_output
from stroke_core.api.results import build_metrics_frame, build_plotters
from stroke_core.api.saved_models import ModelListing, find_source_run, save_recalibrated_model
from stroke_core.api.workspace import Workspace
from stroke_core.clinic.cohort_mapping import list_cohort_sources
from stroke_core.clinic.column_mapping import infer_column_mappings, override_column_mappings
from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.outcome_text import get_output_noun
from stroke_core.errors import check_choice, check_type
from stroke_core.evaluation.intervals import Estimate
from stroke_core.evaluation.ranking import check_threshold
from stroke_core.evaluation.thresholds import estimate_all_metrics
from stroke_core.external_validation.recalibration import recalibrate_model
from stroke_core.external_validation.validation import ExternalValidation, validate_externally
from stroke_core.reports.external_tables import summarize_validation
from stroke_core.reports.options import parse_thresholds, select_subgroups
from stroke_core.reports.spreadsheet import to_csv

if TYPE_CHECKING:
    import plotly.graph_objects as go


@dataclass(frozen=True, eq=False, repr=False)
class ValidationReport:
    """A model's performance on an external cohort. `details` has the predictions, case mix and column mappings."""

    details: ExternalValidation
    workspace: Workspace
    threshold: float

    @property
    def summary(self) -> str:
        """Discrimination and calibration, in two sentences."""
        return summarize_validation(self.details)

    @property
    def notes(self) -> list[str]:
        """The overlap with the training data, then each warning."""
        return [self.details.overlap_note, *self.details.warnings]

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """Every metric by key, with those of classification at `threshold`."""
        return estimate_all_metrics(self.details.predictions, self.threshold)

    @property
    def predictions(self) -> pd.DataFrame:
        """Each scored row's outcome, censoring weight and risk. This is patient-level data."""
        from stroke_core.reports.external_report import build_external_predictions

        return build_external_predictions(self.details)

    @property
    def metrics(self) -> pd.DataFrame:
        """Every metric, indexed by key, with its `value` and 95% CI (`low`, `high`)."""
        return build_metrics_frame(self.estimates)

    def plot(self, kind: str = "calibration") -> go.Figure:
        """Plot "calibration", "roc", "net_benefit", "precision_recall", "distribution" or "thresholds"."""
        from stroke_core.reports.figures import ModelSeries

        predictor = self.details.predictor
        series = [ModelSeries(predictor.label, self.details.predictions)]
        plotters = build_plotters(series, self.threshold, get_output_noun(predictor.outcome))
        check_choice("kind", kind, plotters)
        return plotters[kind]()

    def write(
        self,
        path: str | Path,
        *,
        subgroups: Sequence[str] | None = None,
        thresholds: Sequence[float | str] = (),
    ) -> Path:
        """Write the printable HTML report to `path`. `subgroups` and `thresholds` are as for `write_report`."""
        from stroke_core.reports.external_report import render_external_report

        path, columns = check_output_path(path), select_subgroups(self.details.cohort, subgroups)
        write_output(
            path, render_external_report(self.details, self.threshold, columns, parse_thresholds(thresholds)).encode()
        )
        return path

    def write_predictions(self, path: str | Path) -> None:
        """Write `predictions` to `path` as CSV that only its owner can read."""
        write_output(check_output_path(path, "predictions_path"), to_csv(self.predictions).encode(), is_private=True)

    def recalibrate(self, name: str) -> ModelListing:
        """Save a copy of the model, recalibrated to this cohort, as `name`. `load_model` takes the result's `key`."""
        return save_recalibrated_model(self.workspace, recalibrate_model(self.details), name)

    def __repr__(self) -> str:
        auc = self.details.metrics["auc"].value
        return f"<ValidationReport of {self.details.predictor.label!r} on {self.details.cohort.name!r}: AUC {auc:.3f}>"


def validate_model(
    model: ModelSource,
    cohort: Cohort,
    *,
    pipeline_id: str | None = None,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str | float] | None = None,
    levels: Mapping[str, str] | None = None,
    allow_absent: bool = False,
    threshold: float | None = None,
    workspace: Workspace | None = None,
) -> ValidationReport:
    """Test a model on another cohort, without the participants who were in its training data.

    Args:
        model, pipeline_id, workspace: As for `load_model`.
        cohort: The external cohort, with its outcome.
        columns: The cohort's column for a model's column, where it is not matched by name or concept.
        units: The cohort's unit for a model's column, or the factor that converts it.
        levels: The model's level for a value of the cohort, keyed by "COLUMN:VALUE".
        allow_absent: Continue although the cohort lacks inputs that the model needs.
        threshold: For sensitivity and the like, from 0 to 1; by default the model's own.
    """
    check_type("threshold", threshold, float | int | None, "a number")
    check_type("cohort", cohort, Cohort, "a Cohort, which load_cohort makes from a file or data frame")
    overrides, sources = build_mapping_overrides(columns, units, levels), list_cohort_sources(cohort)
    workspace = resolve_workspace(model, workspace)
    predictor = load_model(model, pipeline_id, workspace=workspace)
    inferred = infer_column_mappings(predictor.input_columns, sources)
    mappings = override_column_mappings(inferred, predictor.input_columns, sources, overrides)
    run = find_source_run(workspace, predictor)
    validation = validate_externally(predictor, cohort, mappings, allow_absent, run.load_cohort() if run else None)
    return ValidationReport(
        validation, workspace, predictor.threshold if threshold is None else check_threshold(threshold)
    )
