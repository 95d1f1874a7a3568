"""The compiled training loop: it shuffles, trains, validates and stops early without returning to the host."""

from keras import ops

from stroke_core.methods.networks.architecture import Architecture
from stroke_core.methods.networks.stack import StackConfig, StackState, Tensor
from stroke_core.methods.networks.steps import (
    AdamState,
    Batch,
    Layers,
    compute_gradients,
    compute_loss,
    compute_step_size,
    update_moments,
    update_weights,
)

_MIN_IMPROVEMENT = 1e-4  # a smaller decrease of the validation loss counts as a stale epoch
_LCG_MULTIPLIER, _LCG_INCREMENT = 1664525, 1013904223  # a full-period generator modulo 2**32


def run_epochs(architecture: Architecture, table: Tensor, config: StackConfig, state: StackState) -> StackState:
    """Train each network of the stack on its rows of `table` until all have stopped, and return the final state."""

    def is_active(state: StackState) -> Tensor:
        return ops.logical_and(state.epoch_count < config.max_epochs, state.stale_epoch_count < config.patience)

    def run_epoch(*tensors: Tensor) -> tuple[Tensor, ...]:
        state = StackState(*tensors)
        active = is_active(state)
        adam = _train_epoch(architecture, table, config, state, active)
        loss = ops.where(active, _compute_validation_loss(architecture, table, config, adam.weights), float("inf"))
        weights, first_moments, second_moments = (ops.concatenate(layers, axis=1) for layers in adam)
        is_best, increment = loss < state.best_loss, ops.cast(active, "int32")
        return (
            *(weights, first_moments, second_moments),
            ops.where(is_best[:, None], weights, state.best_weights),
            ops.where(is_best, loss, state.best_loss),
            state.epoch_count + increment,
            ops.where(loss < state.best_loss - _MIN_IMPROVEMENT, 0, state.stale_epoch_count + increment),
        )

    return StackState(*ops.while_loop(lambda *tensors: ops.any(is_active(StackState(*tensors))), run_epoch, (*state,)))


def _train_epoch(
    architecture: Architecture, table: Tensor, config: StackConfig, state: StackState, is_active: Tensor
) -> AdamState:
    batch_size, row_count, epoch = architecture.batch_size, config.training_count[:, None], state.epoch_count[:, None]
    step_counts = ops.where(is_active[:, None], _count_batches(row_count, batch_size), 0)
    max_step_count = ops.max(step_counts)
    stride = ops.take_along_axis(config.strides, epoch % config.strides.shape[1], axis=1)
    batch_stride = batch_size * stride % row_count

    # A step's weight update is applied as the next begins: weights that change after being read would be copied.
    def run_step(
        step: Tensor, adam: AdamState, step_size: Tensor, indices: Tensor, draws: Tensor
    ) -> tuple[Tensor, ...]:
        adam = update_weights(adam, step_size)
        is_row = step * batch_size + ops.arange(batch_size) < row_count
        batch = _gather_batch(table, config.row_offset[:, None] + indices, is_row)
        gradients = compute_gradients(
            architecture, adam.weights, make_dropout_masks(architecture, config, draws), batch
        )
        step_size = compute_step_size(config.learning_rate[:, None], epoch * step_counts + step + 1)
        step_size = ops.where(step < step_counts, step_size, 0.0)
        indices = indices + batch_stride
        indices = ops.where(indices < row_count, indices, indices - row_count)
        return step + 1, update_moments(adam, gradients, step_size), step_size, indices, advance_draws(draws)

    adam = AdamState(*([flat[:, layer] for layer, _, _ in architecture.layers] for flat in state[:3]))
    indices = (epoch + ops.arange(batch_size) * stride) % row_count
    start = (ops.zeros((), "int32"), adam, ops.zeros_like(epoch, "float32"), indices, seed_draws(config, epoch))
    _, adam, step_size, _, _ = ops.while_loop(lambda step, *_: step < max_step_count, run_step, start)
    return update_weights(adam, step_size)


def seed_draws(config: StackConfig, epoch: Tensor) -> Tensor:
    """Return a random integer for each row of the first batch of `epoch`."""
    return config.row_seeds * (2 * epoch + 1)


def advance_draws(draws: Tensor) -> Tensor:
    """Return the next batch's random integers."""
    return draws * _LCG_MULTIPLIER + _LCG_INCREMENT


def make_dropout_masks(architecture: Architecture, config: StackConfig, draws: Tensor) -> list[Tensor]:
    """Return each hidden layer's inverted-dropout factors for the batch whose rows have `draws`."""
    # A random integer for the row times an odd one for the unit overflows to a uniform one for the pair, which
    # costs far less than a generator and does not depend on the network's index in the stack.
    threshold = config.dropout_threshold[:, None, None]
    return [
        ops.where(
            draws[:, None] * config.unit_salts[:, units, None] >= threshold, config.unit_scales[:, units, None], 0.0
        )
        for units in architecture.hidden_units
    ]


def _compute_validation_loss(architecture: Architecture, table: Tensor, config: StackConfig, weights: Layers) -> Tensor:
    batch_size, row_count = max(architecture.batch_size, 64), config.validation_count[:, None]
    batch_count = ops.max(_count_batches(row_count, batch_size))
    first_row = (config.row_offset + config.training_count)[:, None]
    masks = [ops.cast(config.unit_scales[:, units, None] > 0, "float32") for units in architecture.hidden_units]

    def add_batch(step: Tensor, loss: Tensor) -> tuple[Tensor, Tensor]:
        indices = step * batch_size + ops.arange(batch_size)
        batch = _gather_batch(table, first_row + ops.minimum(indices, row_count - 1), indices < row_count)
        return step + 1, loss + compute_loss(architecture, weights, masks, batch)

    start = (ops.zeros((), "int32"), ops.zeros_like(config.learning_rate))
    return ops.while_loop(lambda step, _: step < batch_count, add_batch, start)[1]


def _gather_batch(table: Tensor, indices: Tensor, is_row: Tensor) -> Batch:
    """Rows where `is_row` is false pad a short batch, and get no weight."""
    columns = ops.transpose(ops.take(table, indices, axis=0), (0, 2, 1))
    return Batch(columns[:, :-2], columns[:, -2:-1], ops.where(is_row[:, None], columns[:, -1:], 0.0))


def _count_batches(row_count: Tensor, batch_size: int) -> Tensor:
    return (row_count + batch_size - 1) // batch_size
