"""The repository of one user's cohorts and the built-in ones."""

import time
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Condition
from typing import TYPE_CHECKING

from cachetools import LRUCache, cached

from stroke_core.errors import InputError
from stroke_core.persistence.database import Database
from stroke_core.persistence.errors import DamagedFileError, DiskFullError, ReadOnlyError
from stroke_core.persistence.files import create_directory_atomically
from stroke_core.persistence.index import (
    CohortEntry,
    delete_entry,
    find_entry,
    get_entry_directory,
    list_entries,
    save_entry,
)
from stroke_core.workspace.names import normalize_name

if TYPE_CHECKING:
    from stroke_core.cohort.cohort import Cohort
    from stroke_core.cohort.schema import Outcome

DEMO_COHORT_ID, SIMULATED_COHORT_ID = "nhanes", "simulated-chs"
_BUILTIN_VARIANTS = {DEMO_COHORT_ID: "routine", "nhanes-all": "all", SIMULATED_COHORT_ID: "simulated-chs"}
BUILTIN_COHORT_IDS = tuple(_BUILTIN_VARIANTS)
_MAX_CACHED_CELLS = 20_000_000


@dataclass(frozen=True)
class CohortSummary:
    """One entry in a list of cohorts."""

    id: str
    name: str
    row_count: int
    event_count: int
    outcome: Outcome | None  # None if the stored description is damaged
    created: float | None = None  # None for a built-in cohort

    @property
    def is_builtin(self) -> bool:
        return self.id in BUILTIN_COHORT_IDS


@dataclass(frozen=True)
class CohortRepository:
    database: Database
    owner: str

    def add(self, cohort: Cohort) -> str:
        """Store `cohort` and return its id, a hash of its content. Adding it again repairs damaged files."""
        from stroke_core.persistence.cohort_files import hash_cohort

        cohort_id = self._find_damaged_copy(cohort) or hash_cohort(cohort, self.owner)[:16]
        earlier = find_entry(self.database, CohortEntry, cohort_id)
        name = earlier.name if earlier else cohort.name
        directory = get_entry_directory(self.database, CohortEntry, cohort_id)
        if not _is_readable(directory):
            _store_cohort(directory, replace(cohort, name=name))
        entry = CohortEntry(cohort_id, self.owner, name, len(cohort.y), int(cohort.y.sum()), time.time())
        save_entry(self.database, entry)
        return cohort_id

    def list_summaries(self, *, include_builtin: bool = True) -> list[CohortSummary]:
        """Return the owner's cohorts, newest first, and then the built-in ones."""
        own_ids = [entry.id for entry in list_entries(self.database, CohortEntry, self.owner)]
        return [self.summarize(key) for key in (*own_ids, *(BUILTIN_COHORT_IDS if include_builtin else ()))]

    def summarize(self, cohort_id: str) -> CohortSummary:
        """Return the summary of a cohort. Only a built-in cohort's rows are read."""
        from stroke_core.persistence.cohort_files import read_cohort_description

        if cohort_id in BUILTIN_COHORT_IDS:
            cohort = self.load(cohort_id)
            return CohortSummary(cohort_id, cohort.name, len(cohort.y), int(cohort.y.sum()), cohort.outcome)
        entry = self.get_entry(cohort_id)
        try:
            outcome = read_cohort_description(get_entry_directory(self.database, CohortEntry, cohort_id)).outcome
        except DamagedFileError:
            outcome = None
        return CohortSummary(entry.id, entry.name, entry.row_count, entry.event_count, outcome, entry.created)

    def load(self, cohort_id: str) -> Cohort:
        """Return one of the owner's cohorts, or a built-in one."""
        if cohort_id not in BUILTIN_COHORT_IDS:
            self.get_entry(cohort_id)
        return load_stored_cohort(self.database, cohort_id)

    def rename(self, cohort_id: str, name: str) -> None:
        """Change a cohort's name. Its id stays."""
        from stroke_core.persistence.cohort_files import write_cohort_name

        entry = replace(self.get_entry(cohort_id), name=normalize_name(name))
        write_cohort_name(get_entry_directory(self.database, CohortEntry, cohort_id), entry.name)
        save_entry(self.database, entry)

    def delete(self, cohort_id: str) -> None:
        """Delete a cohort that has no runs left."""
        delete_entry(self.database, self.get_entry(cohort_id))
        _read_cached_cohort.cache_clear()

    def get_entry(self, cohort_id: str) -> CohortEntry:
        """Return the entry of a cohort that the owner may change."""
        if cohort_id in BUILTIN_COHORT_IDS:
            raise InputError("A built-in cohort can't be renamed or deleted.")
        entry = find_entry(self.database, CohortEntry, cohort_id)
        if entry is None or entry.owner != self.owner:
            raise InputError(f"There is no cohort '{cohort_id}' in this workspace.")
        return entry

    def _find_damaged_copy(self, cohort: Cohort) -> str | None:
        """Ids of format 1 can't be computed again, so such a cohort is recognised by the files that remain."""
        from stroke_core.persistence.cohort_files import matches_remaining_files

        for entry in list_entries(self.database, CohortEntry, self.owner):
            directory = get_entry_directory(self.database, CohortEntry, entry.id)
            if (entry.row_count, entry.event_count) == (len(cohort.y), cohort.y.sum()) and (
                not _is_readable(directory) and matches_remaining_files(cohort, directory)
            ):
                return entry.id
        return None


def load_stored_cohort(database: Database, cohort_id: str) -> Cohort:
    """Return a cohort whose owner the caller has checked. A built-in cohort is stored when it is first needed."""
    directory = get_entry_directory(database, CohortEntry, cohort_id)
    if cohort_id in BUILTIN_COHORT_IDS and not _is_readable(directory):
        from stroke_core.cohort.mapping import Mapping
        from stroke_core.ingestion.builtin import builtin_cohort

        cohort = builtin_cohort(mapping=Mapping().copy_with(builtin=_BUILTIN_VARIANTS[cohort_id]))
        try:
            _store_cohort(directory, cohort)
        except ReadOnlyError, DiskFullError:
            return cohort
    return _read_cohort(directory)


def _store_cohort(directory: Path, cohort: Cohort) -> None:
    from stroke_core.persistence.cohort_files import write_cohort

    if directory.exists():
        write_cohort(cohort, directory)
    else:
        with create_directory_atomically(directory) as temporary:
            write_cohort(cohort, temporary)


def _is_readable(directory: Path) -> bool:
    try:
        _read_cohort(directory)
    except DamagedFileError:
        return False
    return True


def _read_cohort(directory: Path) -> Cohort:
    from stroke_core.persistence.cohort_files import get_cohort_version

    return _read_cached_cohort(directory, get_cohort_version(directory))


def _get_cache_size(cohort: Cohort) -> int:
    """Capped, so that even the largest cohort is cached, with room for small ones beside it."""
    return min(100_000 + cohort.frame.size, _MAX_CACHED_CELLS * 3 // 4)


@cached(LRUCache(_MAX_CACHED_CELLS, getsizeof=_get_cache_size), condition=Condition())
def _read_cached_cohort(directory: Path, version: object) -> Cohort:
    from stroke_core.persistence.cohort_files import read_cohort

    return read_cohort(directory)
