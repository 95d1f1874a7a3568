"""Fitting the final model of one pipeline."""

import numpy as np
from threadpoolctl import threadpool_limits

from stroke_core.cohort.cohort import Cohort
from stroke_core.errors import InputError
from stroke_core.execution.scheduler import Scheduler, TaskFailure
from stroke_core.methods.declaration import Settings
from stroke_core.training.model import RiskModel
from stroke_core.training.resolution import adapt_study, check_follow_up_methods
from stroke_core.training.study import PipelineSpec, Study
from stroke_core.training.task_graph import TaskGraphBuilder


def fit_model(
    cohort: Cohort,
    study: Study,
    pipeline: PipelineSpec,
    rows: np.ndarray | None = None,
    best_params: Settings | None = None,
) -> RiskModel:
    """Fit `pipeline` of `study` on `cohort` in this process, on the CPU, so that every host gives the same model.

    `rows` (default: all) may contain repeats. `best_params`, if given, replaces the hyperparameter search.
    """
    if pipeline not in study.pipelines:
        study = study.changed(classifiers=[pipeline.classifier], resamplers=[pipeline.resampler])
    check_follow_up_methods(adapt_study(study, cohort), cohort)
    if best_params is not None:
        study = study.override_settings("classifiers", pipeline.classifier, best_params).changed(tuner="none")
    with threadpool_limits(1):
        ((_, model),) = Scheduler(
            [TaskGraphBuilder(cohort, study.changed(device="cpu")).build_model_task(pipeline, rows)]
        ).run()
    if isinstance(model, TaskFailure):
        raise InputError(f"{pipeline.label} could not be fitted. {model.reason}")
    return model
