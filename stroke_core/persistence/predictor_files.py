"""The file of any predictor: a model file for a trained model, and an equation file for an equation."""

from functools import lru_cache, singledispatch
from pathlib import Path

from stroke_core.clinic.equation.files import EQUATION_SUFFIX, format_equation, parse_equation
from stroke_core.clinic.equation.predictor import EquationPredictor
from stroke_core.clinic.model_bundle import ModelBundle
from stroke_core.clinic.predictor import RiskPredictor
from stroke_core.errors import InputError
from stroke_core.persistence import model_files
from stroke_core.persistence.files import FileVersion, get_file_version, read_file
from stroke_core.persistence.migrations import Document

_PREFIX_LENGTH = 64


@singledispatch
def serialize_predictor(predictor: RiskPredictor) -> bytes:
    """Return the file of `predictor`."""
    raise TypeError(f"{type(predictor).__name__} has no file format.")


@singledispatch
def encode_identity(predictor: RiskPredictor) -> Document | str:
    """Return JSON data that is equal for two predictors only if they are the same model with the same name."""
    return serialize_predictor(predictor).decode()


serialize_predictor.register(ModelBundle, model_files.serialize_model)
serialize_predictor.register(EquationPredictor, lambda predictor: format_equation(predictor.equation).encode())
encode_identity.register(ModelBundle, model_files.encode_manifest)


def deserialize_predictor(content: bytes, name: str) -> RiskPredictor:
    """Return the predictor in a user's file `content`, detached from any run. `name` identifies it in an error."""
    if _is_equation_file(content, name):
        return EquationPredictor(parse_equation(content, name))
    return model_files.deserialize_model(content, name).detach_from_run()


def read_predictor(path: Path, name: str | None = None, *, limited: bool = True) -> RiskPredictor:
    """Return the predictor at `path`, cached until the file changes. The parameters are those of `read_model`."""
    name = name or path.name
    try:
        with path.open("rb") as file:
            is_equation = _is_equation_file(file.read(_PREFIX_LENGTH), path.name)
        if is_equation:
            model_files.check_file_size(path.stat().st_size, name)
            return _read_cached_equation(path, name, get_file_version(path))
    except OSError as error:
        raise InputError(f"'{name}' can't be read: {error.strerror}.") from None
    return model_files.read_model(path, name, limited=limited)


@lru_cache(maxsize=32)
def _read_cached_equation(path: Path, name: str, file_version: FileVersion | None) -> EquationPredictor:
    return EquationPredictor(parse_equation(read_file(path), name))


def _is_equation_file(prefix: bytes, name: str) -> bool:
    """Detect an equation file by its suffix, or by the comment with which StrokeLab starts each one."""
    return not prefix.startswith(b"PK") and (name.lower().endswith(EQUATION_SUFFIX) or prefix.startswith(b"#"))
