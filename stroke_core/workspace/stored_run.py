"""Read access to one run: a study on a cohort, with its status and results."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from stroke_core.errors import InputError
from stroke_core.persistence import run_files
from stroke_core.persistence.database import Database
from stroke_core.persistence.errors import DamagedFileError
from stroke_core.persistence.index import RunEntry, get_entry_directory
from stroke_core.persistence.job_table import TRAINING_JOB, JobKey
from stroke_core.training.study import Study
from stroke_core.workspace.cohort_store import load_stored_cohort
from stroke_core.workspace.job_store import Job, JobStatus

if TYPE_CHECKING:
    from stroke_core.cohort.cohort import Cohort
    from stroke_core.training.results import PipelineResult
    from stroke_core.training.splits import Split

SHARED_OWNER = ""  # the owner of the demo runs


@dataclass(frozen=True, eq=False)
class StoredRun:
    """A run whose owner has been checked. Its methods only read: none starts a process or fits a model."""

    database: Database = field(repr=False)
    id: str
    owner: str = field(repr=False)
    cohort_id: str = field(repr=False)
    name: str
    created: float = field(repr=False)

    @classmethod
    def from_entry(cls, database: Database, entry: RunEntry) -> Self:
        """Return the run that a row of the index describes."""
        return cls(database, entry.id, entry.owner, entry.cohort_id, entry.name, entry.created)

    @property
    def directory(self) -> Path:
        return get_entry_directory(self.database, RunEntry, self.id)

    @property
    def is_demo(self) -> bool:
        return self.owner == SHARED_OWNER

    @cached_property
    def study(self) -> Study:
        """The study as it ran, with the hyperparameters of every method that it uses."""
        return run_files.read_study(self.directory)

    def load_cohort(self) -> Cohort:
        """Return the cohort that the run was trained on."""
        return load_stored_cohort(self.database, self.cohort_id)

    def read_record(self) -> run_files.RunRecord:
        """Return the record of what ran: fits, time, devices and library versions."""
        return run_files.read_record(self.directory)

    def load_splits(self) -> list[Split]:
        """Return the outer splits. Those of a run in format 1 are computed from its seed."""
        from stroke_core.training.splits import create_outer_splits

        return run_files.read_splits(self.directory) or create_outer_splits(self.load_cohort(), self.study)

    def get_job(self, job_type: str = TRAINING_JOB, pipeline_id: str = "") -> Job:
        """Return the training job, or the job of `job_type` for a pipeline."""
        return Job(self.database, JobKey(self.id, job_type, pipeline_id), self.owner)

    def get_job_status(self, job_type: str, pipeline_id: str) -> JobStatus | None:
        """Return the status of a pipeline's job, or None if it was never requested."""
        return self.get_job(job_type, pipeline_id).get_status()

    def get_status(self) -> JobStatus:
        """Return the status of training. "finished" means that every result is readable, and one has predictions."""
        from stroke_core.persistence.result_files import read_result_failure

        status = self.get_job().get_status() or JobStatus("interrupted", cause="It was stopped before it began.")
        if status.state != "finished":
            return status
        try:
            pipelines = self.study.pipelines
            self.read_record()
        except DamagedFileError as error:
            return JobStatus("failed", cause=str(error))
        failures = {key: read_result_failure(self._results_directory, key) for key in self._list_result_ids()}
        if damaged_count := list(failures.values()).count(None):
            cause = f"Stored results are missing or damaged ({damaged_count} of {len(failures)}). Resume the run."
            return JobStatus("interrupted", 1 - damaged_count / len(failures), cause)
        if all(failures.get(pipeline.id) for pipeline in pipelines):
            return JobStatus("failed", 1.0, f"Every pipeline failed. {pipelines[0].label}: {failures[pipelines[0].id]}")
        return status

    def results(self) -> list[PipelineResult]:
        """Return the pipelines that have finished or failed, in the study's order.

        A pipeline whose stored result is damaged is listed as failed, with the remedy.
        """
        result_ids = self._list_result_ids()
        return [self._read_result(pipeline.id) for pipeline in self.study.pipelines if pipeline.id in result_ids]

    def yardsticks(self) -> list[PipelineResult]:
        """Return the comparators: age alone, plain logistic regression and the scores that apply."""
        from stroke_core.training.results import REDUCED_PREFIX

        comparator_ids = self._list_result_ids() - {pipeline.id for pipeline in self.study.pipelines}
        return [self._read_result(key) for key in sorted(comparator_ids) if not key.startswith(REDUCED_PREFIX)]

    def find_reduced_result(self, pipeline_id: str) -> PipelineResult | None:
        """Return the result of `pipeline_id` without the study's added predictors, if it has finished or failed."""
        from stroke_core.training.results import REDUCED_PREFIX

        result_id = REDUCED_PREFIX + pipeline_id
        return self._read_result(result_id) if result_id in self._list_result_ids() else None

    def best(self) -> PipelineResult:
        """Return the finished pipeline with the highest AUC. It needs every stored result to be readable."""
        from stroke_core.evaluation.ranking import rank_results
        from stroke_core.persistence.result_files import read_result

        results = [read_result(self._results_directory, result.id) for result in self.results()]
        if ranked := rank_results(results):
            return ranked[0][0]
        reason = f" {results[0].label} failed: {results[0].failure}" if results else ""
        raise InputError(f"No pipeline of this run has finished.{reason}")

    def get_result(self, pipeline_id: str | None = None) -> PipelineResult:
        """Return the result of the finished pipeline `pipeline_id`, by default the best."""
        from stroke_core.persistence.result_files import read_result

        if not pipeline_id:
            return self.best()
        stored_ids = self._list_result_ids()
        available_ids = [pipeline.id for pipeline in self.study.pipelines if pipeline.id in stored_ids]
        if pipeline_id not in available_ids:
            raise InputError(f"The run has no finished pipeline '{pipeline_id}'. It has: {', '.join(available_ids)}.")
        result = read_result(self._results_directory, pipeline_id)
        if result.failure:
            raise InputError(f"{result.label} failed: {result.failure}")
        return result

    def get_pipeline_directory(self, pipeline_id: str) -> Path:
        """Return the directory of a pipeline's model and explanations, which may not exist yet."""
        self.check_pipeline(pipeline_id)
        return run_files.get_pipeline_directory(self.directory, pipeline_id)

    def check_pipeline(self, pipeline_id: str) -> None:
        """Raise `InputError` unless the study has a pipeline with `pipeline_id`."""
        if all(pipeline.id != pipeline_id for pipeline in self.study.pipelines):
            raise InputError(f"The run has no pipeline '{pipeline_id}'.")

    def check_not_demo(self) -> None:
        """Raise `InputError` for a demo run, which every user shares."""
        if self.is_demo:
            raise InputError("The demo belongs to everyone, so it can't be renamed, cancelled or deleted.")

    @property
    def _results_directory(self) -> Path:
        return run_files.get_results_directory(self.directory)

    def _list_result_ids(self) -> set[str]:
        """Those that are stored, and those that a finished run must have."""
        from stroke_core.persistence.result_files import list_result_ids

        status = self.get_job().get_status()  # first, since training may finish while the directory is listed
        expected = self.study.pipelines if status and status.state == "finished" else ()
        return {*list_result_ids(self._results_directory), *(pipeline.id for pipeline in expected)}

    def _read_result(self, result_id: str) -> PipelineResult:
        from stroke_core.persistence.result_files import read_result
        from stroke_core.training.results import PipelineResult

        try:
            return read_result(self._results_directory, result_id)
        except DamagedFileError as error:
            pipeline = next((pipeline for pipeline in self.study.pipelines if pipeline.id == result_id), None)
            return PipelineResult(result_id, pipeline.label if pipeline else result_id, pipeline, failure=str(error))
