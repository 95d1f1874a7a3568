"""A pipeline's ratios and confidence intervals, stored beside its model."""

from pathlib import Path

from stroke_core.errors import InputError
from stroke_core.persistence.migrations import read_document, write_document
from stroke_core.persistence.schema import DocumentCodec, Schemas, map_stored_keys
from stroke_core.training.effects import Contrast, Effects

_FILE_NAME = "effects.json"
_SCHEMAS: Schemas = {
    Contrast: map_stored_keys("column", "reference", "values", "log_ratios", "lower", "upper"),
    Effects: map_stored_keys(
        *("contrasts", "curves", "row_count", "event_count", "incomplete_row_count", "imputation_count"),
        *("ridge_penalty", "has_robust_errors"),
    ),
}
EFFECTS_CODEC = DocumentCodec(Effects, _SCHEMAS)


def write_effects(pipeline_directory: Path, effects: Effects) -> None:
    """Store `effects` in `pipeline_directory`."""
    write_document(pipeline_directory / _FILE_NAME, EFFECTS_CODEC.encode(effects))


def read_effects(pipeline_directory: Path) -> Effects | None:
    """Return the effects in `pipeline_directory`, or None if they are absent or damaged and must be estimated."""
    try:
        return EFFECTS_CODEC.decode(read_document("effects", pipeline_directory / _FILE_NAME))
    except InputError:  # a newer format
        raise
    except OSError, ValueError:
        return None
