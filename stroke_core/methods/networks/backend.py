"""Starts Keras's backend and compiles the training loop with XLA. The only code that differs between backends."""

import functools
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from stroke_core.errors import InputError
from stroke_core.methods.devices import get_network_backend, require_network_backend
from stroke_core.methods.networks.architecture import Architecture
from stroke_core.methods.networks.stack import StackConfig, StackState, Tensor

CompiledFunction = Callable[..., list[np.ndarray]]

# Both libraries read these once, at import. Neither may reserve the GPU's memory, which the boosters also need.
_ENVIRONMENT = {
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_ENABLE_ONEDNN_OPTS": "0",
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    # Unrolled, a loop over 32 units stays scalar, and takes longer to compile.
    "XLA_FLAGS": "--xla_backend_extra_options=xla_cpu_disable_loop_unrolling",
}


class Backend(NamedTuple):
    transfer: Callable[[np.ndarray], Tensor]  # from the host to the device
    compile: Callable[[Callable[..., Any]], CompiledFunction]  # the result returns its outputs to the host


@functools.cache
def start_backend(device: str) -> Backend:
    """Import the Keras backend and bind it to `device`, "cpu" or "gpu"."""
    require_network_backend()
    name = sys.modules["keras"].config.backend() if "keras" in sys.modules else get_network_backend()
    if name not in ("tensorflow", "jax"):
        raise InputError(f"KERAS_BACKEND must be tensorflow or jax to train networks; got '{name}'.")
    os.environ["KERAS_BACKEND"] = name
    for variable, value in _ENVIRONMENT.items():
        os.environ.setdefault(variable, value)
    return _start_tensorflow(device) if name == "tensorflow" else _start_jax(device)


@functools.lru_cache(maxsize=64)
def compile_training(architecture: Architecture, device: str) -> CompiledFunction:
    """Return a function of a table, a configuration and a state that gives best weights, losses and epoch counts."""
    backend = start_backend(device)
    from stroke_core.methods.networks.epochs import run_epochs

    def train(table: Tensor, config: StackConfig, state: StackState) -> list[Tensor]:
        state = run_epochs(architecture, table, config, state)
        return [state.best_weights, state.best_loss, state.epoch_count]

    return backend.compile(train)


def _start_tensorflow(device: str) -> Backend:
    import tensorflow as tf

    # This is fixed once TensorFlow has run anything, and then the earlier value stands.
    with suppress(RuntimeError):
        # The products are too small to gain from threads; worker processes use the other cores.
        tf.config.threading.set_intra_op_parallelism_threads(1)
    if device == "gpu":
        if not tf.config.get_visible_devices("GPU"):
            raise _make_no_gpu_error("TensorFlow", "strokelab[gpu]")
        tf.config.experimental.enable_tensor_float_32_execution(False)

    def transfer(array: np.ndarray) -> Tensor:
        with tf.device(f"/{device}:0"):
            return tf.identity(array)

    def compile_function(function: Callable[..., Any]) -> CompiledFunction:
        compiled = tf.function(function, jit_compile=True, autograph=False)

        def run(*arguments: Any) -> list[np.ndarray]:
            with tf.device(f"/{device}:0"):
                return [output.numpy() for output in compiled(*tf.nest.map_structure(tf.convert_to_tensor, arguments))]

        return run

    return Backend(transfer, compile_function)


def _start_jax(device: str) -> Backend:
    import jax

    os.environ.setdefault("PJRT_NPROC", "1")  # JAX's only limit on CPU threads
    try:
        target = jax.devices(device)[0]
    except RuntimeError:
        raise _make_no_gpu_error("JAX", "JAX with CUDA support") from None

    def compile_function(function: Callable[..., Any]) -> CompiledFunction:
        compiled = jax.jit(function)

        def run(*arguments: Any) -> list[np.ndarray]:
            with jax.default_device(target), jax.default_matmul_precision("highest"):
                return jax.device_get(compiled(*arguments))

        return run

    return Backend(lambda array: jax.device_put(array, target), compile_function)


def _make_no_gpu_error(library: str, package: str) -> InputError:
    return InputError(f"{library} cannot use the GPU. Install {package}, or choose the device cpu.", parameter="device")
