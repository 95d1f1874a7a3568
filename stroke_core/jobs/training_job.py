"""Training a stored run. Every finished task and result is stored, so an interrupted run resumes where it stopped."""

import math
import statistics
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from stroke_core.cohort.cohort import Cohort
from stroke_core.execution.cache import TaskCache
from stroke_core.execution.executors import Executor, count_available_cores
from stroke_core.execution.scheduler import Progress
from stroke_core.execution.versions import get_library_versions
from stroke_core.jobs.queue import claim_job
from stroke_core.jobs.score_comparators import evaluate_scores
from stroke_core.persistence import run_files
from stroke_core.persistence.errors import DamagedFileError
from stroke_core.persistence.files import make_private_directory
from stroke_core.persistence.result_files import write_result
from stroke_core.persistence.run_files import RunRecord
from stroke_core.training.added_value import run_added_value_test
from stroke_core.training.cost_estimate import CostEstimate, estimate_study_cost
from stroke_core.training.cross_validation import describe_approximations, validate_study
from stroke_core.training.screening import describe_skipped_steps
from stroke_core.training.splits import Split, create_outer_splits
from stroke_core.training.study import Study
from stroke_core.workspace.run_store import RunRepository
from stroke_core.workspace.run_summary import compute_best_auc
from stroke_core.workspace.stored_run import StoredRun

ProgressCallback = Callable[[float], None]

_REPORT_INTERVAL_SECONDS = 0.3
_MIN_TIMED_SECONDS = 10.0  # estimated; a shorter run's time is mostly imports
_TIMED_RUN_COUNT = 10


@dataclass
class _TrainingMonitor:
    """Reports one attempt's progress, and stops it on cancellation or at its deadline."""

    run: StoredRun
    initial_record: RunRecord
    on_progress: ProgressCallback | None
    start_time: float = field(default_factory=lambda: time.monotonic())
    report_time: float = -math.inf
    progress: Progress = field(default_factory=Progress)
    is_cancelled: bool = False

    @property
    def is_past_deadline(self) -> bool:
        return time.monotonic() >= self.start_time + (self.run.study.budget_minutes or math.inf) * 60

    def should_continue(self, progress: Progress) -> bool:
        self.progress = progress
        if time.monotonic() > self.report_time + _REPORT_INTERVAL_SECONDS:
            self.report_time = time.monotonic()
            self.is_cancelled = not self.run.get_job().report_progress(progress.fraction)
            if self.on_progress:
                self.on_progress(progress.fraction)
        return not self.is_cancelled and not self.is_past_deadline

    def write_record(self, *notes: str, best_auc: float | None = None) -> None:
        record, progress = self.initial_record.model_copy(deep=True), self.progress
        record.fit_count += progress.fit_count
        record.seconds += time.monotonic() - self.start_time
        record.notes += notes
        record.best_auc = best_auc
        if progress.estimated_seconds > _MIN_TIMED_SECONDS and not record.scheduler:
            record.time_factor = progress.elapsed_seconds / progress.estimated_seconds
        run_files.write_record(self.run.directory, record)


def train_in_process(run: StoredRun, executor: Executor, on_progress: ProgressCallback | None = None) -> None:
    """Train or resume `run` on `executor`, without the workspace's worker. `on_progress` receives a fraction."""
    with claim_job(run.get_job(), restart=True) as is_claimed:
        if is_claimed:
            execute_training(run, executor, on_progress)


def resume_in_process(
    run: StoredRun, executor: Executor, scheduler: str | None, on_progress: ProgressCallback | None = None
) -> None:
    """As `train_in_process`, and record that the work is now on `scheduler`, or on this machine for None."""
    with claim_job(run.get_job(), restart=True):
        run_files.write_record(run.directory, read_record_or_default(run).model_copy(update={"scheduler": scheduler}))
        execute_training(run, executor, on_progress)


def execute_training(run: StoredRun, executor: Executor, on_progress: ProgressCallback | None = None) -> bool:
    """Train a run whose job the caller has claimed. Return False if it stopped early, so tasks may still be running."""
    cohort, study = run.load_cohort(), run.study
    record = _start_record(run, cohort, executor)
    monitor = _TrainingMonitor(run, record, on_progress)
    monitor.write_record()
    splits = _ensure_splits(run, cohort)
    results_directory = make_private_directory(run_files.get_results_directory(run.directory))
    cache = TaskCache(
        make_private_directory(run_files.get_cache_directory(run.directory)),
        _list_cache_directories(RunRepository(run.database, run.owner, StoredRun), run.cohort_id),
    )
    for result in validate_study(cohort, study, executor, cache, monitor.should_continue, splits):
        write_result(results_directory, result)
        record.add_gpu_methods(key for split in result.splits for key in split.gpu_methods)
        if result.pipeline is None and result.id == "logistic" and result.predictions:
            for score_result in evaluate_scores(cohort, study, splits, result.predictions):
                write_result(results_directory, score_result)
            if study.added and record.added_value_test is None:
                record.added_value_test = run_added_value_test(cohort, study)
        monitor.write_record()
    is_complete = math.isclose(monitor.progress.fraction, 1)
    if monitor.is_cancelled or is_complete:
        monitor.write_record(best_auc=compute_best_auc(run))
        return is_complete
    note = f"The time budget ended the run with {len(run.results())} of {len(study.pipelines)} pipelines finished."
    monitor.write_record(note, best_auc=compute_best_auc(run))
    run.get_job().finish("timed_out")
    return False


def read_record_or_default(run: StoredRun) -> RunRecord:
    """Return the run's record, or a new one if it is damaged."""
    try:
        return run.read_record()
    except DamagedFileError:
        return RunRecord()


def estimate_training_cost(runs: RunRepository, cohort_id: str, cohort: Cohort, study: Study) -> CostEstimate:
    """Estimate `study`'s cost without the tasks that `runs` have cached, at the speed that those runs achieved."""
    records = map(read_record_or_default, runs.list_runs()[:_TIMED_RUN_COUNT])
    time_factor = statistics.median([1, *(record.time_factor for record in records if record.time_factor)])
    cache = TaskCache(Path(), _list_cache_directories(runs, cohort_id))
    return estimate_study_cost(cohort, study, count_available_cores(), cache, time_factor)


def _start_record(run: StoredRun, cohort: Cohort, executor: Executor) -> RunRecord:
    record, study = read_record_or_default(run), run.study
    record.worker_count, record.versions = executor.worker_count, get_library_versions()
    record.notes = describe_skipped_steps(cohort.predictors, study.screening) + describe_approximations(cohort, study)
    return record


def _ensure_splits(run: StoredRun, cohort: Cohort) -> list[Split]:
    """Return the run's splits, creating them if needed. A resumed run reuses them, so its results stay paired."""
    with suppress(DamagedFileError):
        if splits := run_files.read_splits(run.directory):
            return splits
    splits = create_outer_splits(cohort, run.study)
    run_files.write_splits(run.directory, splits, len(cohort.y))
    return splits


def _list_cache_directories(runs: RunRepository, cohort_id: str) -> list[Path]:
    return [run_files.get_cache_directory(run.directory) for run in runs.list_runs(cohort_id)]
