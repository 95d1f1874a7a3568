"""A pipeline's stored explanations: an overview, and a document for each method."""

from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from pydantic import Field

from stroke_core.explain.anchors import Anchor, AnchoredPatient, GlobalAnchorsExplanation
from stroke_core.explain.conditions import Condition
from stroke_core.explain.eli5 import GlobalEli5Explanation, LocalEli5Explanation, PermutationImportance
from stroke_core.explain.example_patients import Patient
from stroke_core.explain.formula import Formula, Node
from stroke_core.explain.lime import GlobalLimeExplanation, LocalLimeExplanation
from stroke_core.explain.overview import Overview
from stroke_core.explain.qlattice import GlobalQLatticeExplanation
from stroke_core.explain.records import Attribution, Record
from stroke_core.explain.registry import EXPLAINERS
from stroke_core.explain.shap import GlobalShapExplanation, LocalShapExplanation
from stroke_core.persistence.cohort_files import COLUMN_SCHEMAS
from stroke_core.persistence.errors import DamagedFileError, translate_read_errors
from stroke_core.persistence.files import FileVersion, get_file_version, make_private_directory
from stroke_core.persistence.migrations import read_document, write_document
from stroke_core.persistence.schema import DocumentCodec, Schemas, map_stored_keys


class MethodExplanations[Global, Local](Record):
    """One method's explanations of the model and of its example patients, or the reason why it failed."""

    model: Global | None = None
    patients: dict[str, Local] = Field(default_factory=dict)  # by kind of example
    failure: str = ""


# By the document's name: "overview", or a method's key.
DOCUMENT_TYPES: dict[str, Any] = {"overview": Overview} | {
    key: MethodExplanations[explainer.global_type, explainer.local_type]  # type: ignore[name-defined]
    for key, explainer in EXPLAINERS.items()
}
_ATTRIBUTION_KEYS = map_stored_keys("base", parts="contributions")
_SCHEMAS: Schemas = COLUMN_SCHEMAS | {
    Overview: map_stored_keys(
        "columns", "labels", "outcome", "threshold", "examples", "sample", "sample_risks", rows="row_count"
    ),
    Patient: map_stored_keys("values", "risk", "row", "held_out_risk", stroke="has_event"),
    MethodExplanations: map_stored_keys("model", "patients", "failure"),
    Attribution: _ATTRIBUTION_KEYS,
    GlobalShapExplanation: map_stored_keys("names", "values", "contributions"),
    LocalShapExplanation: _ATTRIBUTION_KEYS | map_stored_keys("exact"),
    GlobalLimeExplanation: map_stored_keys(strengths="importances", fit="r2", people="patient_count"),
    LocalLimeExplanation: _ATTRIBUTION_KEYS | map_stored_keys("conditions", fit="r2"),
    GlobalAnchorsExplanation: map_stored_keys(people="patients"),
    AnchoredPatient: map_stored_keys("row", "risk", "anchor", stroke="has_event"),
    Anchor: map_stored_keys("conditions", "rule", "names", "high_risk", "precision", "coverage"),
    Condition: map_stored_keys("above", "up_to", "levels", position="column_index"),
    GlobalEli5Explanation: map_stored_keys(
        "auc",
        "weights",
        people="sample_count",
        strokes="event_count",
        shuffled="permutation_importances",
        weights_are="weight_type",
    ),
    PermutationImportance: map_stored_keys("mean", "sd"),
    LocalEli5Explanation: _ATTRIBUTION_KEYS | map_stored_keys(imitation="surrogate_r2"),
    GlobalQLatticeExplanation: map_stored_keys(
        *("formula", "background", "auc", "model_auc", "correlation", "risks"),
        strengths="importances",
        people="sample_count",
    ),
    Formula: map_stored_keys("columns", "log_odds"),
    Node: map_stored_keys("operation", "children", "level", "weight", "offset", position="column_index"),
}


def write_explanation(pipeline_directory: Path, name: str, value: Record) -> None:
    """Store the document `name`, a key of `DOCUMENT_TYPES`."""
    make_private_directory(pipeline_directory.parent)
    make_private_directory(pipeline_directory)
    write_document(_get_path(pipeline_directory, name), _build_codec(name).encode(value))


def read_explanation(pipeline_directory: Path, name: str) -> Any:
    """Return the document `name`, or None if it is absent or damaged and so has to be computed."""
    path = _get_path(pipeline_directory, name)
    return _read_explanation(path, get_file_version(path))


def _get_path(pipeline_directory: Path, name: str) -> Path:
    return pipeline_directory / "explanations" / f"{name}.json"


@cache
def _build_codec(name: str) -> DocumentCodec:
    return DocumentCodec(DOCUMENT_TYPES[name], _SCHEMAS)


@lru_cache(maxsize=32)
def _read_explanation(path: Path, version: FileVersion | None) -> Any:
    codec = _build_codec(path.stem)
    try:
        with translate_read_errors(path.name):
            return codec.decode(read_document("explanation", path))
    except DamagedFileError:
        return None
