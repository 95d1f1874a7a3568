"""A run's results: a JSON document for each pipeline and comparator, with its predictions in Parquet."""

from dataclasses import dataclass, fields
from functools import lru_cache
from pathlib import Path
from threading import Lock

import numpy as np
import pyarrow as pa
from cachetools import TTLCache, cached

from stroke_core.evaluation.incidence import IncidencePredictions
from stroke_core.evaluation.predictions import Predictions
from stroke_core.persistence.errors import DamagedFileError, translate_read_errors
from stroke_core.persistence.files import FileVersion, get_file_version
from stroke_core.persistence.migrations import read_document, write_document
from stroke_core.persistence.parquet import read_table, write_table
from stroke_core.persistence.schema import DocumentCodec, Schemas, map_stored_keys
from stroke_core.training.results import PipelineResult, SplitDetails
from stroke_core.training.study import PipelineSpec

_MAX_CACHED_PREDICTIONS = 4_000_000
_CACHE_SECONDS = 180  # so that a busy server holds only the runs in use


@dataclass(frozen=True)
class _ResultDocument:
    """The fields of `PipelineResult` other than its predictions, and the names of those that are stored."""

    id: str
    label: str
    pipeline: PipelineSpec | None
    splits: tuple[SplitDetails, ...]
    failure: str
    leaky_failure: str
    table_names: tuple[str, ...]
    times: tuple[float, ...] = ()  # of the incidence table, if there is one


PIPELINE_SCHEMAS: Schemas = {PipelineSpec: map_stored_keys("selector", "imputer", "resampler", "classifier")}
_CODEC = DocumentCodec(
    _ResultDocument,
    PIPELINE_SCHEMAS
    | {
        _ResultDocument: map_stored_keys(
            "id", "label", "pipeline", "splits", "failure", "leaky_failure", "times", arms="table_names"
        ),
        SplitDetails: map_stored_keys(
            *("kept", "scores", "frequency", "selection_history", "classes_before", "classes_after"),
            *("tuning_history", "remarks", "gpu_methods", "seconds", "memory_mb"),
            training_rows="training_row_count",
            chosen="best_params",
        ),
    },
)
_TABLES = map_stored_keys("predictions", "leaky")  # the fields of `PipelineResult` that hold `Predictions`
_PREDICTION_COLUMNS = map_stored_keys("row", "split", "repeat", "group", "y", "weight", "risk")
_INCIDENCE_TABLE = "incidence"
_INCIDENCE_COLUMNS = map_stored_keys("row", "split", "repeat", "group", "event_type", "duration")
_INCIDENCE_MATRICES = map_stored_keys("weight", "risk")  # stored as one column per time: "risk_0", "risk_1", ...


def write_result(directory: Path, result: PipelineResult) -> None:
    """Store `result`. Its document is written last, so a result that is listed is complete."""
    tables = {name: table for name, field in _TABLES.items() if (table := getattr(result, field)) is not None}
    for name, predictions in tables.items():
        columns = {key: getattr(predictions, field) for key, field in _PREDICTION_COLUMNS.items()}
        table = pa.table({key: values for key, values in columns.items() if values is not None})
        write_table(directory / f"{result.id}.{name}.parquet", table)
    values = {field.name: getattr(result, field.name) for field in fields(result) if field.name not in _TABLES.values()}
    if incidence := values.pop("incidence"):
        values["times"] = tuple(incidence.times.tolist())
        write_table(directory / f"{result.id}.{_INCIDENCE_TABLE}.parquet", _encode_incidence(incidence))
    write_document(directory / f"{result.id}.json", _CODEC.encode(_ResultDocument(**values, table_names=tuple(tables))))


def list_result_ids(directory: Path) -> list[str]:
    """Return the ids of the results in `directory`, readable or not."""
    return sorted(path.stem for path in directory.glob("*.json"))


def read_result(directory: Path, result_id: str) -> PipelineResult:
    """Read one result, which is cached until its files change."""
    return _read_result(directory, result_id, _get_versions(directory, result_id))


def read_result_failure(directory: Path, result_id: str) -> str | None:
    """Return why the pipeline failed, "" if it succeeded, or None if its result is missing or damaged."""
    return _read_result_failure(directory, result_id, _get_versions(directory, result_id))


def clear_result_cache() -> None:
    """Drop cached predictions, as when their run is deleted."""
    _read_result.cache_clear()


def _get_versions(directory: Path, result_id: str) -> tuple[FileVersion | None, ...]:
    suffixes = ("json", *(f"{name}.parquet" for name in (*_TABLES, _INCIDENCE_TABLE)))
    return tuple(get_file_version(directory / f"{result_id}.{suffix}") for suffix in suffixes)


@lru_cache(maxsize=20_000)
def _read_result_failure(directory: Path, result_id: str, versions: tuple[FileVersion | None, ...]) -> str | None:
    try:
        return _read_result(directory, result_id, versions).failure
    except DamagedFileError:
        return None


def _get_cache_size(result: PipelineResult) -> int:
    incidence_size = result.incidence.risk.size if result.incidence else 0
    return (
        1000
        + incidence_size // 2
        + sum(len(table.row) for field in _TABLES.values() if (table := getattr(result, field)))
    )


@cached(TTLCache(_MAX_CACHED_PREDICTIONS, _CACHE_SECONDS, getsizeof=_get_cache_size), lock=Lock())
def _read_result(directory: Path, result_id: str, versions: tuple[FileVersion | None, ...]) -> PipelineResult:
    with translate_read_errors(
        f"The stored result of '{result_id}' is missing or damaged. Resume the run to compute it again."
    ):
        values = dict(vars(_CODEC.decode(read_document("result", directory / f"{result_id}.json"))))
        for name in values.pop("table_names"):
            table = read_table(directory / f"{result_id}.{name}.parquet")
            columns = {_PREDICTION_COLUMNS[key]: table[key].to_numpy() for key in table.column_names}
            values[_TABLES[name]] = Predictions(**columns)
        if times := values.pop("times"):
            table = read_table(directory / f"{result_id}.{_INCIDENCE_TABLE}.parquet")
            values["incidence"] = _decode_incidence(table, times)
    return PipelineResult(**values)


def _encode_incidence(incidence: IncidencePredictions) -> pa.Table:
    columns = {key: getattr(incidence, field) for key, field in _INCIDENCE_COLUMNS.items()}
    for key, field in _INCIDENCE_MATRICES.items():
        columns |= {f"{key}_{index}": values for index, values in enumerate(getattr(incidence, field).T)}
    return pa.table(columns)


def _decode_incidence(table: pa.Table, times: tuple[float, ...]) -> IncidencePredictions:
    arrays = {field: table[key].to_numpy() for key, field in _INCIDENCE_COLUMNS.items()}
    for key, field in _INCIDENCE_MATRICES.items():
        arrays[field] = np.column_stack([table[f"{key}_{index}"].to_numpy() for index in range(len(times))])
    return IncidencePredictions(times=np.array(times), **arrays)
