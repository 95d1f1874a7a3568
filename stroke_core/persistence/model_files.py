"""The model file: a zip of a JSON manifest, NumPy arrays and a skops archive. Stored and exported models share it."""

import io
import json
import warnings
import zipfile
from collections.abc import Sequence
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from threading import Condition
from typing import Any

import numpy as np
from cachetools import LRUCache, cached
from pydantic import BaseModel, ConfigDict, Field

from stroke_core.clinic.model_bundle import ModelBundle
from stroke_core.clinic.model_card import ModelCard
from stroke_core.clinic.population import PeerGroup, PopulationSummary, VariableSummary
from stroke_core.clinic.uncertainty import Uncertainty
from stroke_core.cohort.schema import Column, Outcome
from stroke_core.errors import InputError
from stroke_core.persistence.cohort_files import COLUMN_SCHEMAS
from stroke_core.persistence.effect_files import EFFECTS_CODEC
from stroke_core.persistence.estimator_files import deserialize_estimators, serialize_estimators
from stroke_core.persistence.files import FileVersion, get_file_version, read_file
from stroke_core.persistence.migrations import Document, serialize_document, upgrade_document
from stroke_core.persistence.result_files import PIPELINE_SCHEMAS
from stroke_core.persistence.schema import DocumentCodec, map_stored_keys
from stroke_core.training.calibration import Calibration
from stroke_core.training.model import RiskModel
from stroke_core.training.study import PipelineSpec

MAX_FILE_BYTES = 200_000_000
_MAX_UNCOMPRESSED_BYTES = 500_000_000
_MAX_MANIFEST_BYTES = 10_000_000
_MAX_COMPRESSION_RATIO = 100
_RATIO_EXEMPT_BYTES = 64_000_000
_CHECK_ROW_COUNT = 20
_RISK_TOLERANCE = 1e-5
_LIBRARIES = ("strokelab", "numpy", "scipy", "scikit-learn", "skops", "catboost", "xgboost", "lightgbm")


class _Manifest(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    card: ModelCard
    versions: dict[str, str]
    pipeline: PipelineSpec
    columns: tuple[Column, ...] = Field(min_length=1)
    outcome: Outcome
    threshold: float = Field(ge=0, le=1)
    calibration: Calibration
    population: PopulationSummary
    check_risks: tuple[float, ...] = Field(min_length=1)


_CODEC = DocumentCodec(
    _Manifest,
    COLUMN_SCHEMAS
    | PIPELINE_SCHEMAS
    | {
        _Manifest: map_stored_keys(
            *("card", "versions", "pipeline", "columns", "outcome", "threshold", "calibration", "population"),
            "check_risks",
        ),
        ModelCard: map_stored_keys(
            *("name", "note", "method", "cohort", "event_rate", "ages", "validation", "auc"),
            *("calibrated", "teaching", "keeps_rows", "study", "run_id", "pipeline_id"),
            "is_recalibrated",
            rows="subject_count",
            events="event_count",
            telling_gaps="informative_missing_labels",
        ),
        Calibration: map_stored_keys("intercept", "slope"),
        PopulationSummary: map_stored_keys(spreads="variables", ranks="risk_quantiles", peers="peer_groups"),
        VariableSummary: map_stored_keys("limits", usual="reference_range", seen="is_level_observed"),
        PeerGroup: map_stored_keys("ages", "sex", "risk", people="subject_count"),
    },
)
_UNCERTAINTY_ARRAYS = map_stored_keys(
    "knots", shifts="refit_coefficients", leftover="residual_coefficients", most_leftover="max_residual_variance"
)


def encode_manifest(bundle: ModelBundle) -> Document:
    """Return the manifest of `bundle`, which includes its risks for the check rows."""
    model = bundle.model
    manifest = _Manifest(
        card=bundle.card,
        versions={library: installed for library in _LIBRARIES if (installed := _find_version(library))},
        pipeline=model.pipeline,
        columns=model.columns,
        outcome=model.outcome,
        threshold=model.threshold,
        calibration=model.calibration,
        population=bundle.population,
        check_risks=tuple(model.predict_encoded_risk(_build_check_rows(bundle.background)).tolist()),
    )
    return _CODEC.encode(manifest)


def serialize_model(bundle: ModelBundle) -> bytes:
    """Return the model file of `bundle`."""
    arrays = {"background": bundle.background, "check_patients": _build_check_rows(bundle.background)}
    if bundle.uncertainty:
        arrays |= {f"uncertainty/{key}": getattr(bundle.uncertainty, name) for key, name in _UNCERTAINTY_ARRAYS.items()}
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        archive.writestr("model.json", serialize_document(encode_manifest(bundle)))
        archive.writestr("fitted.skops", serialize_estimators((bundle.model.preprocessor, bundle.model.classifier)))
        if bundle.effects:
            archive.writestr("effects.json", serialize_document(EFFECTS_CODEC.encode(bundle.effects)))
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, values, allow_pickle=False)
    return content.getvalue()


def deserialize_model(
    content: bytes, name: str, *, limited: bool = True, trusted_types: Sequence[str] = ()
) -> ModelBundle:
    """Return the model in `content`, provided that it reproduces the recorded risks of its check rows.

    Args:
        content: The bytes of a model file.
        name: What an error calls the file.
        limited: Whether the size limits apply. Only files that the workspace wrote are exempt.
        trusted_types: The dotted paths of further classes that the file may hold.
    """
    if limited:
        check_file_size(len(content), name)
    if content.startswith(b"\x80"):
        raise InputError(
            f"'{name}' is a pickle, which can run any code, so StrokeLab never opens one. "
            "Use a model file that StrokeLab exported."
        )
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive, warnings.catch_warnings(action="ignore"):
            if limited:
                _check_uncompressed_size(archive, len(content), name)
            return _read_archive(archive, name, trusted_types)
    except InputError:
        raise
    except Exception as error:  # each library has its own errors for bytes that it can't read
        raise InputError(
            f"'{name}' is not a whole StrokeLab model file, or today's libraries can't read it "
            f"({type(error).__name__})."
        ) from None


def read_model(path: Path, name: str | None = None, *, limited: bool = True) -> ModelBundle:
    """Return the model at `path`, cached until the file changes. The parameters are those of `deserialize_model`."""
    name = name or path.name
    try:
        if limited:
            check_file_size(path.stat().st_size, name)
        return _read_cached_model(path, name, limited, get_file_version(path))
    except OSError as error:
        raise InputError(f"'{name}' can't be read: {error.strerror}.") from None


def check_file_size(size: int, name: str) -> None:
    """Raise `InputError` if a model file of `size` bytes is over the limit."""
    if size > MAX_FILE_BYTES:
        raise InputError(f"'{name}' has {size / 1e6:,.0f} MB; a model file can have {MAX_FILE_BYTES / 1e6:.0f} MB.")


@cached(LRUCache(32), condition=Condition())
def _read_cached_model(path: Path, name: str, limited: bool, file_version: FileVersion | None) -> ModelBundle:
    return deserialize_model(read_file(path), name, limited=limited)


def _check_uncompressed_size(archive: zipfile.ZipFile, file_size: int, name: str) -> None:
    size = sum(member.file_size for member in archive.infolist())
    limit = min(_MAX_UNCOMPRESSED_BYTES, max(_RATIO_EXEMPT_BYTES, _MAX_COMPRESSION_RATIO * file_size))
    if size > limit:
        raise InputError(f"'{name}' unpacks to {size / 1e6:,.0f} MB, past its limit of {limit / 1e6:.0f} MB.")


def _read_member(archive: zipfile.ZipFile, name: str, max_bytes: int | None = None) -> bytes:
    """Never decompresses more than the size that the archive declares."""
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile
    with archive.open(member) as stream:
        return stream.read(min(member.file_size, max_bytes or member.file_size))


def _read_archive(archive: zipfile.ZipFile, name: str, trusted_types: Sequence[str]) -> ModelBundle:
    def read_array(stem: str) -> np.ndarray:
        return np.load(io.BytesIO(_read_member(archive, f"{stem}.npy")), allow_pickle=False).astype(float)

    document = json.loads(_read_member(archive, "model.json", _MAX_MANIFEST_BYTES))
    manifest = _CODEC.decode(upgrade_document("model", document, name))
    preprocessor, classifier = deserialize_estimators(_read_member(archive, "fitted.skops"), name, trusted_types)
    model = RiskModel(
        pipeline=manifest.pipeline,
        columns=manifest.columns,
        outcome=manifest.outcome,
        threshold=manifest.threshold,
        preprocessor=preprocessor,
        classifier=classifier,
        calibration=manifest.calibration,
    )
    uncertainty = None
    if "uncertainty/shifts.npy" in archive.namelist():
        # Indexing with () turns a 0-dimensional array into a number, and leaves others unchanged.
        arrays: dict[str, Any] = {
            field: read_array(f"uncertainty/{key}")[()] for key, field in _UNCERTAINTY_ARRAYS.items()
        }
        uncertainty = Uncertainty(**arrays)
    effects = None
    if "effects.json" in archive.namelist():
        document = json.loads(_read_member(archive, "effects.json", _MAX_MANIFEST_BYTES))
        effects = EFFECTS_CODEC.decode(upgrade_document("effects", document, name))
    bundle = ModelBundle(model, manifest.card, manifest.population, read_array("background"), uncertainty, effects)
    _verify_model(bundle, read_array("check_patients"), manifest, name)
    return bundle


def _verify_model(bundle: ModelBundle, check_rows: np.ndarray, manifest: _Manifest, name: str) -> None:
    risks, expected = bundle.predict_encoded_risk(check_rows), manifest.check_risks
    if risks.shape != (len(expected),) or not np.allclose(risks, expected, 0, _RISK_TOLERANCE):
        changes = [
            f"{library} {recorded} to {_find_version(library)}"
            for library, recorded in manifest.versions.items()
            if library in _LIBRARIES and _find_version(library) != recorded
        ]
        cause = f" Since it was saved, these changed: {', '.join(changes)}." if changes else ""
        raise InputError(f"'{name}' no longer gives its check patients their recorded risks, so it is not used.{cause}")
    # Members with inconsistent shapes fail here, on loading, and not when a patient is entered.
    bundle.get_exclusion_reasons(bundle.make_example()[None])
    bundle.predict_interval(check_rows, risks)


def _build_check_rows(background: np.ndarray) -> np.ndarray:
    """Return synthetic rows over the whole range of risk. Half have missing values, to check the imputer too."""
    rows = background[np.linspace(0, len(background) - 1, _CHECK_ROW_COUNT).astype(int)]
    is_missing = np.random.default_rng(0).random(rows.shape) < 0.3
    is_missing[::2] = False
    return np.where(is_missing, np.nan, rows)


@cache
def _find_version(library: str) -> str | None:
    try:
        return version(library)
    except PackageNotFoundError:
        return None
