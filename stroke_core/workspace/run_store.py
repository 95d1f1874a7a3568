"""The repository of one user's runs and the shared demo runs."""

import time
from dataclasses import dataclass, replace

from stroke_core.errors import InputError
from stroke_core.persistence.database import Database
from stroke_core.persistence.files import create_directory_atomically, remove_file
from stroke_core.persistence.index import (
    RunEntry,
    delete_entry,
    find_entry,
    get_entry_directory,
    list_entries,
    save_entry,
    write_entry_file,
)
from stroke_core.persistence.job_table import delete_run_jobs
from stroke_core.persistence.run_files import RunRecord, write_record, write_study
from stroke_core.training.study import Study
from stroke_core.workspace.job_store import get_lock_directory
from stroke_core.workspace.names import normalize_name
from stroke_core.workspace.stored_run import SHARED_OWNER, StoredRun


@dataclass(frozen=True)
class RunRepository[RunType: StoredRun]:
    database: Database
    owner: str
    run_type: type[RunType]

    def add(
        self, run_id: str, cohort_id: str, study: Study, scheduler: str | None = None, *, is_shared: bool = False
    ) -> RunType:
        """Store a run that has not started."""
        entry = RunEntry(run_id, SHARED_OWNER if is_shared else self.owner, cohort_id, study.name, time.time())
        with create_directory_atomically(get_entry_directory(self.database, RunEntry, run_id)) as directory:
            write_study(directory, study)
            write_record(directory, RunRecord(scheduler=scheduler))
            write_entry_file(directory, entry)
        save_entry(self.database, entry)
        return self.run_type.from_entry(self.database, entry)

    def list_runs(self, cohort_id: str | None = None) -> list[RunType]:
        """Return the owner's runs, newest first, and then the demo runs. `cohort_id` keeps those on one cohort."""
        own, shared = (list_entries(self.database, RunEntry, owner) for owner in (self.owner, SHARED_OWNER))
        entries = [entry for entry in (*own, *reversed(shared)) if cohort_id in (None, entry.cohort_id)]
        return [self.run_type.from_entry(self.database, entry) for entry in entries]

    def find(self, run_id: str) -> RunType | None:
        """Return the run with `run_id`, if the owner may open it."""
        entry = find_entry(self.database, RunEntry, run_id)
        is_visible = entry is not None and entry.owner in (self.owner, SHARED_OWNER)
        return self.run_type.from_entry(self.database, entry) if entry and is_visible else None

    def get(self, run_id: str) -> RunType:
        """Return the run with `run_id`, or raise `InputError`."""
        if (run := self.find(run_id)) is None:
            raise InputError(f"There is no run '{run_id}' in this workspace.")
        return run

    def rename(self, run_id: str, name: str) -> None:
        """Change a run's name. Its stored study keeps the name that it ran under."""
        run = self.get(run_id)
        run.check_not_demo()
        save_entry(self.database, replace(_get_entry(run), name=normalize_name(name)))

    def delete(self, run: StoredRun) -> None:
        """Delete a run whose jobs have all stopped."""
        from stroke_core.persistence.result_files import clear_result_cache

        delete_entry(self.database, _get_entry(run))
        delete_run_jobs(self.database, run.id)
        for path in get_lock_directory(self.database).glob(f"{run.id}-*"):
            remove_file(path)
        clear_result_cache()


def _get_entry(run: StoredRun) -> RunEntry:
    return RunEntry(run.id, run.owner, run.cohort_id, run.name, run.created)
