import pytest

from stroke_core.errors import InputError
from stroke_core.methods import devices


def simulate_host(monkeypatch, gpu_count=1, cuda_version=13, has_cuda_backend=True):
    monkeypatch.setenv("KERAS_BACKEND", "tensorflow")
    monkeypatch.setattr(devices, "count_gpus", lambda: gpu_count)
    monkeypatch.setattr(devices, "get_cuda_version", lambda: cuda_version)
    monkeypatch.setattr(devices, "is_distribution_installed", lambda name: has_cuda_backend)


@pytest.mark.parametrize(
    ("host", "library", "obstacle"),
    [
        ({"gpu_count": 0}, "xgboost", "no NVIDIA GPU"),
        ({"has_cuda_backend": False}, "keras", "without CUDA support"),
        ({"cuda_version": 12}, "xgboost", "needs a driver for CUDA 13"),
    ],
)
def test_unusable_gpu_gives_the_cpu_for_auto_and_the_reason_for_gpu(monkeypatch, host, library, obstacle):
    simulate_host(monkeypatch, **host)
    assert devices.resolve_device("auto", library) == "cpu"
    with pytest.raises(InputError, match=obstacle):
        devices.resolve_device("gpu", library)


@pytest.mark.parametrize(("requested", "expected"), [("auto", "gpu"), ("gpu", "gpu"), ("cpu", "cpu")])
def test_booster_needs_no_network_backend_to_use_the_gpu(monkeypatch, requested, expected):
    simulate_host(monkeypatch, has_cuda_backend=False)
    assert devices.resolve_device(requested, "xgboost") == expected


def test_unknown_device_is_named():
    with pytest.raises(InputError, match="auto, cpu or gpu; got 'tpu'"):
        devices.resolve_device("tpu", "keras")


@pytest.mark.parametrize(
    ("installed", "chosen", "expected"),
    [
        ({"tensorflow", "jax"}, "", "tensorflow"),
        ({"jax"}, "", "jax"),
        ({"tensorflow", "jax"}, "jax", "jax"),
    ],
)
def test_the_backend_is_tensorflow_unless_chosen_or_absent(monkeypatch, installed, chosen, expected):
    monkeypatch.setattr(devices.importlib.util, "find_spec", lambda name: name in installed)
    monkeypatch.setenv("KERAS_BACKEND", chosen)
    assert devices.get_network_backend() == expected
