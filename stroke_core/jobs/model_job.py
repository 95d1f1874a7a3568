"""A run's pipeline, fitted on all rows and stored with its card and its uncertainty."""

from collections import Counter
from dataclasses import replace

import numpy as np

from stroke_core.clinic.model_bundle import ModelBundle, build_model_bundle
from stroke_core.clinic.model_card import MAX_NAME_LENGTH, ModelCard, get_cohort_card_fields
from stroke_core.clinic.uncertainty import BUDGET_SECONDS, estimate_uncertainty
from stroke_core.cohort.cohort import Cohort
from stroke_core.evaluation.metrics import estimate_auc
from stroke_core.evaluation.ranking import rank_results
from stroke_core.jobs.queue import perform_job
from stroke_core.methods.declaration import Settings
from stroke_core.methods.registry import get_method
from stroke_core.persistence.errors import DiskFullError, ReadOnlyError
from stroke_core.persistence.files import make_private_directory, remove_file, write_atomically
from stroke_core.persistence.job_table import MODEL_JOB, UNCERTAINTY_JOB
from stroke_core.persistence.model_files import serialize_model
from stroke_core.training.model import RiskModel
from stroke_core.training.results import PipelineResult
from stroke_core.training.study import DEFAULT_IMPUTER, PipelineSpec, Study
from stroke_core.workspace.model_store import (
    StaleModelError,
    get_run_model_path,
    read_stored_bundle,
    retain_user_bundle,
)
from stroke_core.workspace.stored_run import StoredRun

_INFORMATIVE_MISSINGNESS_CODE = "gaps_tied_to_outcome"


def store_model(run: StoredRun, pipeline_id: str) -> None:
    """Fit the pipeline on all rows and store it, unless it is stored."""
    if not get_run_model_path(run, pipeline_id).exists():
        _write_bundle(run, pipeline_id, _fit_bundle(run, pipeline_id))


def store_uncertainty(run: StoredRun, pipeline_id: str, seconds: float = BUDGET_SECONDS) -> None:
    """Add bootstrap intervals to the stored model, within about `seconds` of processor time.

    Each refit repeats every step except tuning, and uses the hyperparameters that the folds chose most often.
    """
    from stroke_core.training.final_model import fit_model

    bundle = ensure_model_bundle(run, pipeline_id)
    if bundle.uncertainty:
        return
    cohort, study, best_params = run.load_cohort(), run.study, _find_most_common_params(run.get_result(pipeline_id))

    def refit_model(rows: np.ndarray) -> RiskModel:
        return fit_model(cohort, study, bundle.model.pipeline, rows, best_params)

    uncertainty = estimate_uncertainty(bundle.model, cohort, refit_model, study.seed, seconds)
    _write_bundle(run, pipeline_id, replace(bundle, uncertainty=uncertainty))


def ensure_model_bundle(run: StoredRun, pipeline_id: str | None = None) -> ModelBundle:
    """Return the model of `pipeline_id`, by default the best pipeline. The first call fits it in this process.

    In a workspace that can't be written, it is fitted without being stored.
    """
    pipeline_id = pipeline_id or run.best().id
    status = run.get_job_status(MODEL_JOB, pipeline_id)
    if status is None or status.state != "finished":
        run.get_result(pipeline_id)
        try:
            perform_job(run, MODEL_JOB, pipeline_id)
        except ReadOnlyError, DiskFullError:
            if not get_run_model_path(run, pipeline_id).exists():
                return _fit_bundle(run, pipeline_id)
    return read_stored_bundle(run, pipeline_id)


def discard_stale_model(run: StoredRun, pipeline_id: str) -> None:
    """Delete the pipeline's stored model if it is unusable, so that the next request fits it again."""
    try:
        read_stored_bundle(run, pipeline_id)
    except StaleModelError:
        remove_file(get_run_model_path(run, pipeline_id))
        for job_type in (MODEL_JOB, UNCERTAINTY_JOB):
            run.get_job(job_type, pipeline_id).requeue()


def select_clinical_result(run: StoredRun) -> PipelineResult:
    """Return the best pipeline in which a missing value can't act as evidence, or failing that the best."""
    ranked = (result for result, _ in rank_results(run.results()))
    return next((result for result in ranked if not _find_informative_missingness(run, result)), None) or run.best()


def make_default_imputer_study(run: StoredRun, pipeline: PipelineSpec) -> tuple[PipelineSpec, Study]:
    """Return `pipeline` with the default imputer, and a study of that pipeline alone."""
    study = run.study.changed(
        name=f"{run.name[:170]}, with the default imputer",
        selectors=(pipeline.selector,),
        imputers=(DEFAULT_IMPUTER,),
        resamplers=(pipeline.resampler,),
        classifiers=(pipeline.classifier,),
        audit=False,
    )
    return study.pipelines[0], study


def _fit_bundle(run: StoredRun, pipeline_id: str) -> ModelBundle:
    from stroke_core.training.final_model import fit_model

    cohort, result = run.load_cohort(), run.get_result(pipeline_id)
    assert result.pipeline is not None and result.predictions is not None
    model = fit_model(cohort, run.study, result.pipeline)
    X = cohort.X[:, [cohort.predictors.index(column) for column in model.columns]]
    card = _build_model_card(run, cohort, result, model)
    return build_model_bundle(model, card, X, result.predictions.row, result.predictions.risk)


def _write_bundle(run: StoredRun, pipeline_id: str, bundle: ModelBundle) -> None:
    path = get_run_model_path(run, pipeline_id)
    make_private_directory(path.parent.parent)
    write_atomically(path, serialize_model(bundle))
    retain_user_bundle(run, pipeline_id, bundle)


def _build_model_card(run: StoredRun, cohort: Cohort, result: PipelineResult, model: RiskModel) -> ModelCard:
    assert result.predictions is not None
    validation, imputer = run.study.validation, get_method("imputers", model.pipeline.imputer)
    scheme = "a held-out sample" if validation.scheme == "hold_out" else validation.label
    informative_names = _find_informative_missingness(run, result)
    return ModelCard(
        name=f"{run.name} · {cohort.name}"[:MAX_NAME_LENGTH],
        method=result.label,
        **get_cohort_card_fields(cohort),
        validation=scheme,
        auc=estimate_auc(result.predictions),
        calibrated=run.study.calibrate,
        keeps_rows=imputer.keeps_rows or _stores_training_rows(model.pipeline.classifier),
        informative_missing_labels=tuple(column.label for column in model.columns if column.name in informative_names),
        study=run.study.to_toml(),
        run_id=run.id,
        pipeline_id=result.id,
    )


def _find_informative_missingness(run: StoredRun, result: PipelineResult) -> set[str | None]:
    if result.pipeline is None or not get_method("imputers", result.pipeline.imputer).imputes_constant:
        return set()
    return {finding.column for finding in run.load_cohort().findings if finding.code == _INFORMATIVE_MISSINGNESS_CODE}


def _stores_training_rows(classifier: str) -> bool:
    method = get_method("classifiers", classifier)
    return method.keeps_rows or any(_stores_training_rows(member) for member in method.members)


def _find_most_common_params(result: PipelineResult) -> Settings:
    choices = Counter(tuple(sorted(split.best_params.items())) for split in result.splits)
    return dict(choices.most_common(1)[0][0])
