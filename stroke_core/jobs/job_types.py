"""The jobs that follow training. Each is a `function(run, pipeline_id)`, imported when it is needed."""

import pkgutil

from stroke_core.persistence.job_table import EFFECTS_JOB, EXPLANATION_JOB, MODEL_JOB, UNCERTAINTY_JOB
from stroke_core.workspace.stored_run import StoredRun

# In the order in which they are queued for the best pipeline when the worker finishes training.
JOB_FUNCTIONS = {
    MODEL_JOB: "stroke_core.jobs.model_job:store_model",
    EFFECTS_JOB: "stroke_core.jobs.effects_job:store_effects",
    EXPLANATION_JOB: "stroke_core.jobs.explanation_job:store_explanations",
    UNCERTAINTY_JOB: "stroke_core.jobs.model_job:store_uncertainty",
}


def execute_job(job_type: str, run: StoredRun, pipeline_id: str) -> None:
    """Do the work of a job that the caller has claimed."""
    pkgutil.resolve_name(JOB_FUNCTIONS[job_type])(run, pipeline_id)
