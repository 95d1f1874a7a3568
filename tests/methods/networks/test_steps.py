import numpy as np
import pytest

from stroke_core.methods.declaration import Rows
from stroke_core.methods.networks.backend import start_backend
from stroke_core.methods.networks.dataset import Dataset, build_table
from stroke_core.methods.networks.network import Network
from stroke_core.methods.networks.stack import build_config
from stroke_core.methods.networks.trainer import get_architecture, train_networks

BATCH_SIZE = 32


def make_network(activation, widths, dropout, row_count=90):
    random = np.random.default_rng(0)
    x = random.normal(size=(row_count, 4)).astype(np.float32)
    rows = Rows(x, (x[:, 0] > x[:, 1] ** 2).astype(int), random.uniform(0.2, 3, row_count), np.arange(row_count))
    return Network(Dataset(rows, BATCH_SIZE, 0, seed=0), widths, activation, 0.01, dropout, max_epochs=3, patience=3)


def iter_dropout_masks(network, epoch, step_count):
    """Yields each step's masks, as a (rows, units) array for each hidden layer."""
    start_backend("cpu")
    from stroke_core.methods.networks.epochs import advance_draws, make_dropout_masks, seed_draws

    architecture = get_architecture(network, "cpu")
    config = build_config([network], architecture, {network.dataset: 0})
    draws = seed_draws(config, epoch)
    for _ in range(step_count):
        masks = make_dropout_masks(architecture, config, draws)
        yield [np.asarray(mask)[0, 1 : width + 1].T for mask, width in zip(masks, network.widths, strict=True)]
        draws = advance_draws(draws)


def get_epoch_order(dataset, epoch):
    row_count = len(dataset.training_indices)
    return (epoch + np.arange(row_count) * int(dataset.strides[epoch])) % row_count


@pytest.mark.parametrize(("activation", "widths", "dropout"), [("relu", (25, 15, 10), 0.3), ("sigmoid", (6,), 0.0)])
def test_training_matches_keras_layers_and_adam(activation, widths, dropout):
    network = make_network(activation, widths, dropout)
    architecture, (table, _) = get_architecture(network, "cpu"), build_table([network.dataset])
    initial = network.unpack_weights(network.initialize_weights(architecture), architecture)
    (trained,) = train_networks([network], "cpu")

    import keras

    inputs = [keras.Input((size,)) for size in (4, *widths)]
    output = inputs[0]
    for width, mask in zip(widths, inputs[1:], strict=True):
        output = keras.layers.Dense(width, activation)(output) * mask
    model = keras.Model(inputs, keras.layers.Dense(1)(output))
    model.set_weights([array for layer in zip(*initial, strict=True) for array in layer])
    model.compile(keras.optimizers.Adam(0.01), keras.losses.BinaryCrossentropy(from_logits=True), run_eagerly=True)
    for epoch in range(3):
        rows = table[get_epoch_order(network.dataset, epoch)]
        for step, masks in enumerate(iter_dropout_masks(network, epoch, 3)):
            batch = rows[step * BATCH_SIZE : (step + 1) * BATCH_SIZE]
            inputs = [batch[:, 1:5], *(mask[: len(batch)] for mask in masks)]
            model.train_on_batch(inputs, batch[:, -2], sample_weight=batch[:, -1] * len(batch))

    assert np.abs(trained.coefs[0] - initial[0][0]).max() > 0.03
    actual = [array for layer in zip(trained.coefs, trained.intercepts, strict=True) for array in layer]
    for array, expected in zip(actual, model.get_weights(), strict=True):
        np.testing.assert_allclose(array, expected, atol=2e-5)


@pytest.mark.parametrize("row_count", [2, 90, 210, 1024])
def test_each_epoch_visits_every_training_row_once(row_count):
    rows = Rows(np.zeros((row_count, 1)), np.arange(row_count) % 2, np.ones(row_count), np.arange(row_count))
    dataset = Dataset(rows, BATCH_SIZE, 0, seed=0)
    orders = [get_epoch_order(dataset, epoch) for epoch in range(20)]
    assert all(sorted(order) == list(range(row_count)) for order in orders)
    assert len({tuple(order) for order in orders}) == min(20, row_count)


@pytest.mark.parametrize("dropout", [0.0, 0.1, 0.5, 0.9])
def test_units_drop_out_independently_at_the_requested_rate(dropout):
    network = make_network("relu", (25, 15), dropout)
    steps = [masks for epoch in range(20) for masks in iter_dropout_masks(network, epoch, 32)]
    is_dropped = np.vstack([np.hstack(masks) for masks in steps]) == 0
    np.testing.assert_allclose(is_dropped.mean(axis=0), dropout, atol=0.015)
    joint_rates = (is_dropped.T.astype(float) @ is_dropped / len(is_dropped))[np.triu_indices(40, 1)]
    np.testing.assert_allclose(joint_rates, dropout**2, atol=0.015)
