"""The library versions that a result depends on."""

import platform
from functools import cache
from importlib.metadata import PackageNotFoundError, version

_PACKAGES = (
    "strokelab",
    "numpy",
    "scipy",
    "pandas",
    "scikit-learn",
    "imbalanced-learn",
    "catboost",
    "xgboost",
    "lightgbm",
    "keras",
    "tensorflow",
    "jax",
)


@cache
def get_library_versions() -> dict[str, str]:
    """Return the versions of Python and of the installed numerical libraries."""
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        try:
            versions[package] = version(package)
        except PackageNotFoundError:
            continue
    return versions
