"""Assembling task values into predictions, split details and models."""

from typing import Any

import numpy as np

from stroke_core.cohort.cohort import Cohort
from stroke_core.evaluation.incidence import IncidencePredictions, create_incidence_predictions
from stroke_core.evaluation.predictions import Predictions
from stroke_core.methods.declaration import Selection
from stroke_core.training.calibration import Calibration, fit_calibration
from stroke_core.training.fitting import FitResult, ValidationTargets
from stroke_core.training.model import RiskModel
from stroke_core.training.results import SplitDetails
from stroke_core.training.screening import ScreenedFold
from stroke_core.training.split_tasks import ResampledTargets
from stroke_core.training.splits import Split
from stroke_core.training.steps import ClassCounts, PreprocessedFold
from stroke_core.training.study import PipelineSpec


def fit_inner_calibration(inner: FitResult, targets: ValidationTargets) -> Calibration:
    """Fit the calibration of the `inner` out-of-fold probabilities to `targets`."""
    return fit_calibration(inner.probability, targets.y, targets.weights)


def apply_calibration(outer: FitResult, calibration: Calibration) -> np.ndarray:
    """Return the risks of the held-out rows of `outer` after `calibration`."""
    return calibration.apply(outer.probability)


def gather_predictions(
    outcomes: Cohort | ResampledTargets, splits: list[Split], risks: list[np.ndarray], weights: np.ndarray | None = None
) -> Predictions:
    """Join the `risks` of the test rows of `splits` with their `outcomes` and `weights`, omitting censored rows."""
    row = np.concatenate([split.test for split in splits])
    sizes = [len(split.test) for split in splits]
    return Predictions(
        row=row,
        split=np.repeat(np.arange(len(splits)), sizes),
        repeat=np.repeat([split.repeat for split in splits], sizes),
        group=outcomes.groups[row],
        y=outcomes.y[row],
        weight=(outcomes.weights if weights is None else weights)[row],
        risk=np.concatenate(risks),
    ).take(~outcomes.is_censored[row])


def apply_calibration_over_time(outer: FitResult, calibration: Calibration) -> np.ndarray:
    """Return the cumulative incidence of the held-out rows of `outer` after `calibration`."""
    assert outer.incidence is not None
    return calibration.apply_over_time(outer.incidence, outer.probability)


def gather_incidence(
    cohort: Cohort, times: tuple[float, ...], weights: np.ndarray, splits: list[Split], risks: list[np.ndarray]
) -> IncidencePredictions:
    """Join the `risks` at `times` of the test rows of `splits` with their follow-up and censoring `weights`."""
    test_rows, repeats = [split.test for split in splits], [split.repeat for split in splits]
    return create_incidence_predictions(cohort, times, weights, test_rows, risks, repeats)


def get_column_names(fold: ScreenedFold) -> list[str]:
    return [column.name for column in fold.columns]


def describe_split(
    names: list[str], selection: Selection, counts: list[ClassCounts], fit_results: list[FitResult]
) -> SplitDetails:
    """Summarise one split. `fits` holds the outer fit, followed by the inner fits if the pipeline uses them."""
    before, after = counts
    return SplitDetails(
        training_row_count=before.non_event_count + before.event_count,
        kept=[names[index] for index in selection.kept],
        scores=dict(zip(names, selection.scores, strict=False)),
        frequency=dict(zip(names, selection.frequency, strict=False)),
        selection_history=list(selection.history),
        classes_before=(before.non_event_count, before.event_count),
        classes_after=(after.non_event_count, after.event_count),
        best_params=fit_results[-1].best_params,
        tuning_history=list(fit_results[-1].history),
        remarks=list(fit_results[0].remarks),
        gpu_methods=list(fit_results[0].gpu_methods),
        seconds=sum(fit.seconds for fit in fit_results),
        memory_mb=max(fit.memory_mb for fit in fit_results),
    )


def combine_outputs(
    details: list[SplitDetails], predictions: Predictions, incidence: IncidencePredictions | None
) -> dict[str, Any]:
    """Return the fields of a finished `PipelineResult`."""
    return {"predictions": predictions, "splits": tuple(details), "incidence": incidence}


def assemble_model(
    cohort: Cohort,
    pipeline: PipelineSpec,
    fold: ScreenedFold,
    selection: Selection,
    preprocessed: PreprocessedFold,
    outer: FitResult,
    calibration: Calibration,
) -> RiskModel:
    """Combine the fitted steps of `pipeline` on a split without held-out rows."""
    assert preprocessed.preprocessor is not None
    return RiskModel(
        pipeline=pipeline,
        columns=tuple(fold.columns[index] for index in selection.kept),
        outcome=cohort.outcome,
        threshold=cohort.event_rate,
        preprocessor=preprocessed.preprocessor,
        classifier=outer.model,
        calibration=calibration,
    )
