"""The forward pass, gradients and Adam for a stack of networks, in `keras.ops` so that every backend compiles it.

Weights have the shape (networks, outputs, inputs) and a batch (networks, units, rows), which suits XLA's fastest
matrix products. Unit 0 of the input and of each hidden layer is always 1, which makes the biases a column of the
weights. The gradients are explicit, since Keras has no backend-neutral automatic differentiation.
"""

import math
from typing import NamedTuple

from keras import ops

from stroke_core.methods.networks.architecture import Architecture
from stroke_core.methods.networks.stack import Tensor

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-7  # as in keras.optimizers.Adam

Layers = list[Tensor]  # each layer is flat, because XLA vectorises long loops best


class AdamState(NamedTuple):
    weights: Layers
    first_moments: Layers
    second_moments: Layers


class Batch(NamedTuple):
    x: Tensor
    y: Tensor
    loss_weights: Tensor


def compute_loss(architecture: Architecture, weights: Layers, masks: list[Tensor], batch: Batch) -> Tensor:
    """Return each network's weighted cross-entropy on `batch`. `masks` multiply the hidden layers' outputs."""
    log_odds, _, _ = _run_forward(architecture.activation, _reshape_layers(architecture, weights), masks, batch.x)
    return ops.sum((ops.softplus(log_odds) - batch.y * log_odds) * batch.loss_weights, axis=(1, 2))


def compute_gradients(architecture: Architecture, weights: Layers, masks: list[Tensor], batch: Batch) -> Layers:
    """Return the gradient of `compute_loss` for each layer."""
    matrices = _reshape_layers(architecture, weights)
    log_odds, outputs, derivatives = _run_forward(architecture.activation, matrices, masks, batch.x)
    error = (ops.sigmoid(log_odds) - batch.y) * batch.loss_weights
    gradients = [ops.einsum("nob,nib->noi", error, outputs[-1])]
    for matrix, output, derivative in zip(matrices[:0:-1], outputs[-2::-1], derivatives[::-1], strict=True):
        error = ops.einsum("noi,nob->nib", matrix, error) * derivative
        gradients.append(ops.einsum("nob,nib->noi", error, output))
    return [ops.reshape(gradient, (batch.x.shape[0], -1)) for gradient in gradients[::-1]]


def compute_step_size(learning_rate: Tensor, step_number: Tensor) -> Tensor:
    """Return Adam's bias-corrected learning rate. `step_number` counts from 1."""
    first, second = (-ops.expm1(ops.cast(step_number, "float32") * math.log(beta)) for beta in (_BETA_1, _BETA_2))
    return learning_rate * ops.sqrt(second) / first


def update_moments(state: AdamState, gradients: Layers, step_size: Tensor) -> AdamState:
    """A `step_size` of 0 marks a network with no batch at this step, whose moments must not decay."""
    gain_1, gain_2 = (ops.where(step_size > 0, 1 - beta, 0.0) for beta in (_BETA_1, _BETA_2))
    return AdamState(
        state.weights,
        [old + (new - old) * gain_1 for old, new in zip(state.first_moments, gradients, strict=True)],
        [old + (new * new - old) * gain_2 for old, new in zip(state.second_moments, gradients, strict=True)],
    )


def update_weights(state: AdamState, step_size: Tensor) -> AdamState:
    weights = [
        old - step_size * first / (ops.sqrt(second) + _EPSILON) for old, first, second in zip(*state, strict=True)
    ]
    return state._replace(weights=weights)


def _reshape_layers(architecture: Architecture, weights: Layers) -> list[Tensor]:
    return [ops.reshape(flat, (-1, *shape)) for flat, (_, *shape) in zip(weights, architecture.layers, strict=True)]


def _run_forward(
    activation: str, matrices: list[Tensor], masks: list[Tensor], x: Tensor
) -> tuple[Tensor, list[Tensor], list[Tensor]]:
    """Return the log odds, the input of each layer, and the derivative of each hidden layer's activation."""
    outputs, derivatives = [x], []
    for matrix, mask in zip(matrices[:-1], masks, strict=True):
        preactivation = ops.matmul(matrix, outputs[-1])
        activated = ops.relu(preactivation) if activation == "relu" else ops.sigmoid(preactivation)
        output = activated * mask + ops.cast(ops.equal(ops.arange(matrix.shape[1]), 0), "float32")[:, None]
        derivatives.append(
            ops.where(output > 0, mask, 0.0) if activation == "relu" else mask * activated * (1 - activated)
        )
        outputs.append(output)
    return ops.matmul(matrices[-1], outputs[-1]), outputs, derivatives
