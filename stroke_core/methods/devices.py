"""Whether this process can use a GPU with a given library. Nothing here imports a training library."""

import ctypes
import functools
import importlib.metadata
import importlib.util
import os
import sys
from typing import Literal

from stroke_core.errors import InputError

Device = Literal["cpu", "gpu"]

# The distribution whose presence shows that a Keras backend has CUDA support, and what to install.
_CUDA_DISTRIBUTIONS = {"tensorflow": ("nvidia-cudnn-cu12", "strokelab[gpu]"), "jax": ("jax-cuda", "jax[cuda]")}
_MIN_CUDA_VERSIONS = {"keras": 12, "xgboost": 13, "catboost": 11}


def resolve_device(requested: str, library: str) -> Device:
    """Return the device on which `library` runs in this process.

    Args:
        requested: "cpu"; "gpu", which raises `InputError` if it is unusable; or "auto", a GPU if it is usable.
        library: "keras", "xgboost" or "catboost".
    """
    if requested not in ("auto", "cpu", "gpu"):
        raise InputError(f"The device must be auto, cpu or gpu; got '{requested}'.", parameter="device")
    if requested == "cpu":
        return "cpu"
    obstacle = find_gpu_obstacle(library)
    if obstacle and requested == "gpu":
        raise InputError(f"The GPU can't be used: {obstacle}. Choose the device cpu or auto.", parameter="device")
    return "cpu" if obstacle else "gpu"


def find_gpu_obstacle(library: str) -> str | None:
    """Return why `library` cannot use a GPU in this process, or None if it can."""
    if not count_gpus():
        return "no NVIDIA GPU with a working driver was found"
    if (version := get_cuda_version()) < (min_version := _MIN_CUDA_VERSIONS[library]):
        return f"{library} needs a driver for CUDA {min_version}, and this one supports CUDA {version}"
    if library == "keras" and (backend := get_network_backend()) in _CUDA_DISTRIBUTIONS:
        distribution, requirement = _CUDA_DISTRIBUTIONS[backend]
        if not is_distribution_installed(distribution):
            return f"{backend} is installed without CUDA support, which {requirement} adds"
    return None


def get_network_backend() -> str:
    """Return the Keras backend that trains the networks."""
    has_only_jax = not importlib.util.find_spec("tensorflow") and importlib.util.find_spec("jax")
    return os.environ.get("KERAS_BACKEND") or ("jax" if has_only_jax else "tensorflow")


def require_network_backend() -> None:
    """Raise `InputError` if the library that trains the networks is not installed."""
    if not importlib.util.find_spec(backend := get_network_backend()):
        raise InputError(
            f"The neural networks are unavailable, because {backend} is not installed. TensorFlow has no build for "
            "Intel Macs or Windows on ARM. Choose other classifiers; networks that are already trained still predict.",
            parameter="classifiers",
        )


@functools.cache
def count_gpus() -> int:
    """Ask the CUDA driver, which honours CUDA_VISIBLE_DEVICES and takes no GPU memory to answer."""
    return _query_driver("cuDeviceGetCount")


def get_cuda_version() -> int:
    """Return the latest major version of CUDA that the driver supports, or 0 without a driver."""
    return _query_driver("cuDriverGetVersion") // 1000


@functools.cache
def is_distribution_installed(name_prefix: str) -> bool:
    """Return whether the name of any installed distribution starts with `name_prefix`."""
    names = (distribution.name.lower().replace("_", "-") for distribution in importlib.metadata.distributions())
    return any(name.startswith(name_prefix) for name in names)


def _query_driver(function_name: str) -> int:
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return 0
    value = ctypes.c_int()
    has_failed = driver.cuInit(0) or getattr(driver, function_name)(ctypes.byref(value))
    return 0 if has_failed else value.value
