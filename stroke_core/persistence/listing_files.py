"""The workspace's saved models: a listing beside each model file, and each user's last choice."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from stroke_core.persistence.files import read_file, remove_file, write_atomically
from stroke_core.persistence.migrations import read_document, write_document
from stroke_core.persistence.schema import DocumentCodec, map_stored_keys

MODEL_FILE_SUFFIX = ".strokelab"

ModelKind = Literal["score", "published", "imported", "recalibrated", "run"]


class ModelListing(BaseModel):
    """One entry in a list of models. Only a published model is visible to users other than its owner."""

    key: str
    name: str
    kind: ModelKind
    owner: str = ""
    run_id: str = ""  # where it was trained, if in this workspace
    pipeline_id: str = ""
    created: float = 0.0


_CODEC = DocumentCodec(
    ModelListing, {ModelListing: map_stored_keys("key", "name", "kind", "owner", "run_id", "pipeline_id", "created")}
)


def get_saved_model_path(workspace_directory: Path, key: str) -> Path:
    """Return the path of the saved model's file."""
    return workspace_directory / "models" / f"{key}{MODEL_FILE_SUFFIX}"


def read_listings(workspace_directory: Path) -> list[ModelListing]:
    """Return every user's listings, newest first. One that is damaged or of a later format is skipped."""
    listings = []
    for path in workspace_directory.glob("models/*.json"):
        with suppress(OSError, ValueError):
            listings.append(_CODEC.decode(read_document("listing", path)))
    return sorted(listings, key=lambda listing: -listing.created)


def write_saved_model(workspace_directory: Path, listing: ModelListing, content: bytes) -> None:
    """Store a model file. Its listing is written first and removed last, so the file always has an owner."""
    path = get_saved_model_path(workspace_directory, listing.key)
    is_new = not path.exists()
    write_document(path.with_suffix(".json"), _CODEC.encode(listing))
    try:
        write_atomically(path, content)
    except BaseException:
        if is_new:
            remove_saved_model(workspace_directory, listing.key)
        raise


def remove_saved_model(workspace_directory: Path, key: str) -> None:
    """Delete a saved model's file and listing."""
    path = get_saved_model_path(workspace_directory, key)
    remove_file(path)
    remove_file(path.with_suffix(".json"))


def write_model_choice(workspace_directory: Path, owner: str, key: str) -> None:
    """Store the key of the model that `owner` last chose."""
    write_atomically(_get_choice_path(workspace_directory, owner), key.encode())


def read_model_choice(workspace_directory: Path, owner: str) -> str | None:
    """Return the key of the model that `owner` last chose, if any."""
    with suppress(OSError, ValueError):
        return read_file(_get_choice_path(workspace_directory, owner)).decode() or None
    return None


def _get_choice_path(workspace_directory: Path, owner: str) -> Path:
    return workspace_directory / "models" / f"{hashlib.sha256(owner.encode()).hexdigest()[:16]}.choice"
