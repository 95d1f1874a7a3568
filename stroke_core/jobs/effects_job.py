"""The ratios and confidence intervals of a run's regression pipeline."""

from contextlib import suppress

from stroke_core.jobs.model_job import ensure_model_bundle
from stroke_core.jobs.queue import perform_job
from stroke_core.persistence.effect_files import read_effects, write_effects
from stroke_core.persistence.errors import DiskFullError, ReadOnlyError
from stroke_core.persistence.job_table import EFFECTS_JOB
from stroke_core.training.effects import Effects
from stroke_core.workspace.stored_run import StoredRun

MAX_EFFECT_COLUMNS = 500  # the time to pool every contrast is cubic in the number of columns


def store_effects(run: StoredRun, pipeline_id: str) -> None:
    """Estimate and store the effects of the pipeline, if it has an equation and they are not stored."""
    directory = run.get_pipeline_directory(pipeline_id)
    if read_effects(directory) is None and (effects := _estimate_effects(run, pipeline_id)):
        write_effects(directory, effects)


def ensure_effects(run: StoredRun, pipeline_id: str) -> Effects | None:
    """Return the pipeline's effects, estimated here if not stored. None if it has no equation or is too wide."""
    directory = run.get_pipeline_directory(pipeline_id)
    if read_effects(directory) is None:
        with suppress(ReadOnlyError, DiskFullError):
            perform_job(run, EFFECTS_JOB, pipeline_id)
    return read_effects(directory) or _estimate_effects(run, pipeline_id)


def _estimate_effects(run: StoredRun, pipeline_id: str) -> Effects | None:
    pipeline = run.get_result(pipeline_id).pipeline
    if pipeline is None or pipeline.ratio_name is None:
        return None
    from stroke_core.training.effect_estimation import estimate_effects

    model = ensure_model_bundle(run, pipeline_id).model
    return None if len(model.columns) > MAX_EFFECT_COLUMNS else estimate_effects(run.load_cohort(), run.study, model)
