"""A run's unfitted user estimators, stored so that other processes can refit those made of trusted types."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from stroke_core.errors import InputError
from stroke_core.methods.user_estimators import get_registered_estimator, register_loader
from stroke_core.persistence.files import read_file, write_atomically
from stroke_core.training.study import Study


def write_user_estimators(run_directory: Path, study: Study) -> None:
    """Store each user estimator of `study` that skops can serialize."""
    for name in study.estimators.keys() & study.classifiers:
        from skops.io.exceptions import UnsupportedTypeException

        from stroke_core.persistence.estimator_files import serialize_estimators

        token = study.estimators[name].token
        with suppress(UnsupportedTypeException, TypeError):
            write_atomically(
                _get_path(run_directory, token), serialize_estimators(get_registered_estimator(name, token))
            )


def register_stored_estimators(run_directory: Path, study: Study) -> None:
    """Let this process load the user estimators of `study` when it needs them."""
    for name, record in study.estimators.items():
        register_loader(record.token, partial(_read_estimator, _get_path(run_directory, record.token), name))


def _read_estimator(path: Path, name: str) -> Any:
    from stroke_core.persistence.estimator_files import deserialize_trusted

    try:
        return deserialize_trusted(read_file(path), name)
    except InputError, OSError:
        raise InputError(
            f"The classifier '{name}' uses code that StrokeLab does not load from a file, so only the Python session "
            "that ran its study can fit it. Run the study again from Python.",
            parameter="estimators",
        ) from None


def _get_path(run_directory: Path, token: str) -> Path:
    return run_directory / f"estimator-{token}.skops"
