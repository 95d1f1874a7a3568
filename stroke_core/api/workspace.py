"""One user's cohorts, runs and saved models."""

import secrets
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from stroke_core.api.run import Run
from stroke_core.errors import InputError
from stroke_core.jobs import queue
from stroke_core.jobs.supervisor import has_pending_jobs
from stroke_core.persistence.database import Database, get_default_workspace_directory
from stroke_core.persistence.errors import DamagedFileError
from stroke_core.persistence.job_table import TRAINING_JOB
from stroke_core.training.study import Study, load_study
from stroke_core.workspace.cohort_store import (
    BUILTIN_COHORT_IDS,
    DEMO_COHORT_ID,
    SIMULATED_COHORT_ID,
    CohortRepository,
    CohortSummary,
)
from stroke_core.workspace.job_store import acquire_lock
from stroke_core.workspace.model_store import ModelRepository
from stroke_core.workspace.run_store import RunRepository
from stroke_core.workspace.run_summary import RunSummary, summarize_run
from stroke_core.workspace.stored_run import SHARED_OWNER

if TYPE_CHECKING:
    from stroke_core.cohort.cohort import Cohort
    from stroke_core.training.cost_estimate import CostEstimate

_SUBMISSION_LOCK = "submission"


class Workspace:
    """The directory `home`, by default STROKELAB_HOME, as the user `owner` sees it."""

    def __init__(self, home: Path | str | None = None, owner: str = "local") -> None:
        if owner == SHARED_OWNER:
            raise InputError("owner must not be empty.")
        self.database = Database(Path(home) if home else get_default_workspace_directory())
        self.home, self.owner = self.database.directory, owner
        self.model_repository = ModelRepository(self.database, owner)
        self._cohorts = CohortRepository(self.database, owner)
        self._runs = RunRepository(self.database, owner, Run)

    def __repr__(self) -> str:
        return f"Workspace({str(self.home)!r})"

    def add_cohort(self, cohort: Cohort) -> str:
        """Store `cohort` and return its id. The same cohort gets the same id, so its runs share finished fits."""
        return self._cohorts.add(cohort)

    def list_cohorts(self, *, include_builtin: bool = True) -> list[CohortSummary]:
        """Return the user's cohorts, newest first, and then the built-in ones."""
        return self._cohorts.list_summaries(include_builtin=include_builtin)

    def summarize_cohort(self, cohort_id: str) -> CohortSummary:
        """Return the name, counts and outcome of the cohort `cohort_id`."""
        return self._cohorts.summarize(cohort_id)

    def get_cohort_name(self, cohort_id: str) -> str:
        """Return the name of the cohort `cohort_id`, without reading its files."""
        if cohort_id == SIMULATED_COHORT_ID:
            return "Simulated CHS"
        return "NHANES" if cohort_id in BUILTIN_COHORT_IDS else self._cohorts.get_entry(cohort_id).name

    def load_cohort(self, cohort_id: str) -> Cohort:
        """Return the stored or built-in cohort `cohort_id`."""
        return self._cohorts.load(cohort_id)

    def rename_cohort(self, cohort_id: str, name: str) -> None:
        """Give the cohort `cohort_id` a new `name`."""
        self._cohorts.rename(cohort_id, name)

    def delete_cohort(self, cohort_id: str) -> None:
        """Delete the cohort `cohort_id`, with its runs and their models."""
        self._cohorts.get_entry(cohort_id)
        for run in self.list_runs(cohort_id):
            self.delete_run(run.id)
        self._cohorts.delete(cohort_id)

    def run(self, run_id: str) -> Run:
        """Return the stored run `run_id`."""
        return self._runs.get(run_id)

    def find_run(self, run_id: str) -> Run | None:
        """Return the stored run `run_id`, or None if this user has no such run."""
        return self._runs.find(run_id)

    def list_runs(self, cohort_id: str | None = None) -> list[Run]:
        """Return the user's runs, newest first, and then the demo runs. `cohort_id` keeps those on one cohort."""
        return self._runs.list_runs(cohort_id)

    def summarize_runs(self, cohort_id: str | None = None) -> list[RunSummary]:
        """Return the cohort, outcome, methods, best AUC and status of each run that `list_runs` gives."""
        runs = self.list_runs(cohort_id)
        cohorts = {key: self.summarize_cohort(key) for key in {run.cohort_id for run in runs}}
        return [summarize_run(run, cohorts[run.cohort_id]) for run in runs]

    def estimate_run(self, cohort_id: str, study: Study) -> CostEstimate:
        """Return the fits and seconds that `study` would take on a cohort, given what earlier runs have cached."""
        from stroke_core.jobs.training_job import estimate_training_cost

        return estimate_training_cost(self._runs, cohort_id, self.load_cohort(cohort_id), study)

    def create_run(self, cohort_id: str, study: Study, scheduler: str | None = None) -> Run:
        """Check and store a run of `study` on a cohort, without starting it. `scheduler` is a Dask address."""
        return self._runs.add(
            secrets.token_hex(6), cohort_id, self._prepare_study(cohort_id, study, scheduler), scheduler
        )

    def submit_run(self, cohort_id: str, study: Study, scheduler: str | None = None) -> Run:
        """Queue a run for the worker. If an equal run is still active, return that one instead."""
        study = self._prepare_study(cohort_id, study, scheduler)
        with acquire_lock(self.database, _SUBMISSION_LOCK, timeout=-1):
            run = self._find_active_run(cohort_id, study, scheduler)
            run = run or self._runs.add(secrets.token_hex(6), cohort_id, study, scheduler)
            queue.request_job(run, TRAINING_JOB)
        return run

    def rename_run(self, run_id: str, name: str) -> None:
        """Give the run `run_id` a new `name`."""
        self._runs.rename(run_id, name)

    def delete_run(self, run_id: str) -> None:
        """Stop and delete the run `run_id`, with its cached tasks and its models, published ones included."""
        run = self.run(run_id)
        run.check_not_demo()
        queue.cancel_jobs(run)
        self.model_repository.delete_run_models(run)
        self._runs.delete(run)

    def ensure_demo(self) -> Run:
        """Queue the demo and the audit that the tour shows, and start the worker for any job that is pending."""
        demo = self._ensure_shared_run("demo", name="Demo")
        self.ensure_demo_audit()
        if has_pending_jobs(self.database):
            self.start_worker()
        return demo

    def ensure_demo_audit(self) -> Run:
        """Queue one oversampled pipeline, which is validated both with and without leakage."""
        return self._ensure_shared_run(
            "demo-audit",
            name="Demo of leakage",
            summary="A random forest after oversampling, validated honestly and with the leak.",
            resamplers=("borderline_smote",),
            classifiers=("random_forest",),
            audit=True,
        )

    def start_worker(self) -> None:
        """Start the worker, so that it has loaded its libraries before a run is submitted."""
        queue.ensure_worker(self.database)

    def _prepare_study(self, cohort_id: str, study: Study, scheduler: str | None) -> Study:
        from stroke_core.clinic.cohort_scores import check_assumed_values
        from stroke_core.training.cross_validation import check_study
        from stroke_core.training.placement import check_device
        from stroke_core.training.resolution import resolve_study

        cohort = self.load_cohort(cohort_id)
        check_study(cohort, study)
        check_assumed_values(cohort, study.assume)
        if not scheduler:
            check_device(study)
        return resolve_study(study.changed(data=cohort.mapping), cohort)

    def _find_active_run(self, cohort_id: str, study: Study, scheduler: str | None) -> Run | None:
        for run in self.list_runs(cohort_id):
            if not run.is_demo and (status := run.get_job().get_status()) and status.is_active:
                with suppress(DamagedFileError):
                    if run.study == study and run.read_record().scheduler == scheduler:
                        return run
        return None

    def _ensure_shared_run(self, run_id: str, **changes: object) -> Run:
        if (run := self.find_run(run_id)) is None:
            study = self._prepare_study(DEMO_COHORT_ID, load_study("quick").changed(device="cpu", **changes), None)
            run = self._runs.add(run_id, DEMO_COHORT_ID, study, is_shared=True)
        queue.request_job(run, TRAINING_JOB)
        return run
