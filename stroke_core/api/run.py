"""A run, with the operations that queue a job or fit a model."""

from typing import TYPE_CHECKING

from stroke_core.jobs import queue
from stroke_core.persistence.job_table import TRAINING_JOB
from stroke_core.workspace.job_store import JobStatus
from stroke_core.workspace.stored_run import StoredRun

if TYPE_CHECKING:
    from stroke_core.clinic.model_bundle import ModelBundle
    from stroke_core.training.results import PipelineResult
    from stroke_core.training.study import PipelineSpec, Study


class Run(StoredRun):
    """One study on one cohort, from `run_study` or `Workspace.run`."""

    def model(self, pipeline_id: str | None = None) -> ModelBundle:
        """Return the pipeline `pipeline_id`, by default the best, fitted on all rows. The first call fits it."""
        from stroke_core.jobs.model_job import ensure_model_bundle

        return ensure_model_bundle(self, pipeline_id)

    def read_stored_model(self, pipeline_id: str) -> ModelBundle:
        """Return the model that the pipeline's "model" job stored. Raises `InputError` if it no longer loads."""
        from stroke_core.workspace.model_store import read_stored_bundle

        return read_stored_bundle(self, pipeline_id)

    def discard_stale_model(self, pipeline_id: str) -> None:
        """Delete the pipeline's stored model if it no longer loads, so that the next request fits it again."""
        from stroke_core.jobs.model_job import discard_stale_model

        discard_stale_model(self, pipeline_id)

    def select_clinical_result(self) -> PipelineResult:
        """Return the best pipeline in which a missing value can't act as evidence, or failing that the best."""
        from stroke_core.jobs.model_job import select_clinical_result

        return select_clinical_result(self)

    def make_default_imputer_study(self, pipeline: PipelineSpec) -> tuple[PipelineSpec, Study]:
        """Return `pipeline` with the default imputer, and a study of that pipeline alone."""
        from stroke_core.jobs.model_job import make_default_imputer_study

        return make_default_imputer_study(self, pipeline)

    def cancel(self) -> None:
        """Stop training. The pipelines that have finished are kept."""
        self.check_not_demo()
        self.get_job().cancel()

    def resume(self) -> None:
        """Queue training again. It computes only what is not stored."""
        queue.retry_job(self, TRAINING_JOB)

    def request_job(self, job_type: str, pipeline_id: str) -> JobStatus:
        """Queue a pipeline's "model", "effects", "explanations" or "uncertainty" job once, and return its status."""
        return queue.request_job(self, job_type, pipeline_id)

    def retry_job(self, job_type: str, pipeline_id: str) -> JobStatus:
        """Queue a pipeline's job again, even if it has failed or finished."""
        return queue.retry_job(self, job_type, pipeline_id)

    def perform_job(self, job_type: str, pipeline_id: str) -> None:
        """Run a pipeline's job in this process."""
        queue.perform_job(self, job_type, pipeline_id)
