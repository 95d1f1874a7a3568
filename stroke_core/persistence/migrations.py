"""The migration chain for stored documents. They are upgraded in memory when read, and their files are not changed."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from stroke_core.persistence.errors import NewerFormatError
from stroke_core.persistence.files import read_file, write_atomically

FORMAT = 2

Document = dict[str, Any]
DocumentKind = Literal["cohort", "effects", "entry", "explanation", "listing", "model", "record", "result", "study"]

_CLASSIFIER_DEFAULTS_OF_1 = {
    "auto": {"use_follow_up": False},
    "catboost": {"leaf_estimation_iterations": 10},
    "random_forest": {"max_inner_trees": 0},
}


def _upgrade_study_from_1(study: Document) -> Document:
    settings = study.get("settings", {})
    classifiers = dict(settings.get("classifiers", {}))
    for key, defaults in _CLASSIFIER_DEFAULTS_OF_1.items():
        classifiers[key] = defaults | classifiers.get(key, {})
    settings = settings | {"classifiers": classifiers}
    return study | {"censoring": "kaplan_meier", "comparator_imputer": "hot_deck", "settings": settings}


def _upgrade_model_from_1(model: Document) -> Document:
    """Format 1 recorded a recalibration only in the description of the method."""
    return model | {"card": model["card"] | {"is_recalibrated": model["card"]["method"].endswith(" and recalibrated")}}


# For each format, the functions that upgrade its documents to the next. A kind without one needs no change, as when
# it only gains a key whose default keeps the earlier meaning.
_MIGRATIONS: dict[int, dict[DocumentKind, Callable[[Document], Document]]] = {
    1: {"model": _upgrade_model_from_1, "study": _upgrade_study_from_1},
}


def upgrade_document(kind: DocumentKind, document: Any, name: str) -> Document:
    """Return `document` in the current format, without its "format" key. `name` identifies it in an error."""
    if not isinstance(document, dict) or not isinstance(version := document.get("format", 1), int) or version < 1:
        raise ValueError(f"'{name}' is not a {kind} document.")
    if version > FORMAT:
        raise NewerFormatError(
            f"'{name}' has {kind} format {version}, and this StrokeLab reads up to format {FORMAT}. "
            "Upgrade StrokeLab to open it."
        )
    document = {key: value for key, value in document.items() if key != "format"}
    for step in range(version, FORMAT):
        document = _MIGRATIONS[step].get(kind, dict)(document)
    return document


def serialize_document(document: Document) -> bytes:
    """Return `document` as JSON, marked with the current format."""
    return json.dumps({"format": FORMAT} | document).encode()


def read_document(kind: DocumentKind, path: Path) -> Document:
    """Read and upgrade the JSON file at `path`. Raise `OSError` or `ValueError` if it is unreadable."""
    return upgrade_document(kind, json.loads(read_file(path)), path.name)


def write_document(path: Path, document: Document) -> None:
    """Write `document` to `path` atomically."""
    write_atomically(path, serialize_document(document))
