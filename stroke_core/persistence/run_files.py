"""A run's directory: its study, its record of what ran, and its splits."""

import io
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel

from stroke_core.persistence.errors import translate_read_errors
from stroke_core.persistence.files import read_file, write_atomically
from stroke_core.persistence.migrations import read_document, upgrade_document, write_document
from stroke_core.persistence.schema import DocumentCodec, map_stored_keys
from stroke_core.persistence.user_estimator_files import register_stored_estimators, write_user_estimators
from stroke_core.training.records import AddedValueTest
from stroke_core.training.study import Study

if TYPE_CHECKING:
    from stroke_core.training.splits import Split


class RunRecord(BaseModel):
    """The fit count, duration and environment of a run, accumulated over interruptions."""

    fit_count: int = 0
    seconds: float = 0.0
    device: Literal["cpu", "gpu"] = "cpu"  # "gpu" if any method used one
    gpu_methods: list[str] = []  # keys of classifiers; all other methods ran on the CPU
    scheduler: str | None = None
    worker_count: int = 0
    time_factor: float | None = None  # seconds taken for each second estimated
    versions: dict[str, str] = {}
    notes: list[str] = []
    best_auc: float | None = None  # so that a list of runs needs no predictions
    added_value_test: AddedValueTest | None = None

    def add_gpu_methods(self, keys: Iterable[str]) -> None:
        """Record that the classifiers with `keys` were fitted on a GPU."""
        self.gpu_methods = sorted({*self.gpu_methods, *keys})
        self.device = "gpu" if self.gpu_methods else self.device


_RECORD_CODEC = DocumentCodec(
    RunRecord,
    {
        RunRecord: map_stored_keys(
            *("seconds", "device", "gpu_methods", "scheduler", "versions", "notes", "best_auc"),
            "added_value_test",
            fits="fit_count",
            workers="worker_count",
            slowness="time_factor",
        ),
        AddedValueTest: map_stored_keys("method", "p_value", "degrees_of_freedom", "imputation_count", "is_penalized"),
    },
)


def get_results_directory(run_directory: Path) -> Path:
    """Return the directory of the run's results."""
    return run_directory / "results"


def get_cache_directory(run_directory: Path) -> Path:
    """Return the directory of the run's cached tasks."""
    return run_directory / "pieces"


def get_pipeline_directory(run_directory: Path, pipeline_id: str) -> Path:
    """Return the directory of a pipeline's model and explanations."""
    return run_directory / "pipelines" / pipeline_id


def write_study(run_directory: Path, study: Study) -> None:
    """Store `study` with the run."""
    write_atomically(run_directory / "study.toml", study.to_toml().encode())
    write_user_estimators(run_directory, study)


def read_study(run_directory: Path) -> Study:
    """Read the run's study, with the meaning that it had when it was stored."""
    path = run_directory / "study.toml"
    with translate_read_errors(
        f"The study of run '{run_directory.name}' is missing or damaged. Restore '{path}' from a backup or a "
        "downloaded copy, or delete the run and train it again."
    ):
        document = tomllib.loads(read_file(path).decode())
        if "data" not in document:  # TOML that is cut between two lines still parses, and this table is the last
            raise ValueError("The study has no [data] table.")
        study = Study().changed(**upgrade_document("study", document, path.name))
    register_stored_estimators(run_directory, study)
    return study


def write_record(run_directory: Path, record: RunRecord) -> None:
    """Store `record` with the run."""
    write_document(run_directory / "record.json", _RECORD_CODEC.encode(record))


def read_record(run_directory: Path) -> RunRecord:
    """Read the run's record."""
    with translate_read_errors(
        f"The record of run '{run_directory.name}' is missing or damaged. Resume the run to write it again."
    ):
        return _RECORD_CODEC.decode(read_document("record", run_directory / "record.json"))


def write_splits(run_directory: Path, splits: list[Split], row_count: int) -> None:
    """Store each outer split of a cohort of `row_count` rows as two bit masks."""
    import numpy as np

    def pack_rows(rows: np.ndarray) -> np.ndarray:
        return np.packbits(np.bincount(rows, minlength=row_count) > 0)

    buffer = io.BytesIO()
    np.savez_compressed(
        buffer,
        train=np.stack([pack_rows(split.train) for split in splits]),
        test=np.stack([pack_rows(split.test) for split in splits]),
        repeat=np.array([split.repeat for split in splits]),
    )
    write_atomically(run_directory / "splits.npz", buffer.getvalue())


def read_splits(run_directory: Path) -> list[Split] | None:
    """Read the run's outer splits. Return None if they are not stored, as in format 1."""
    import numpy as np

    from stroke_core.training.splits import Split

    path = run_directory / "splits.npz"
    if not path.exists():
        return None
    with (
        translate_read_errors(f"The splits of run '{run_directory.name}' are damaged. Resume the run to store them."),
        np.load(io.BytesIO(read_file(path)), allow_pickle=False) as arrays,
    ):
        return [
            Split(np.flatnonzero(np.unpackbits(train)), np.flatnonzero(np.unpackbits(test)), int(repeat))
            for train, test, repeat in zip(arrays["train"], arrays["test"], arrays["repeat"], strict=True)
        ]
