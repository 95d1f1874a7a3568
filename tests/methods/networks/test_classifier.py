import os
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
import skops.io
from scipy.special import expit
from sklearn.base import clone
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from stroke_core.errors import InputError
from stroke_core.methods.declaration import Context, Rows
from stroke_core.methods.devices import find_gpu_obstacle
from stroke_core.methods.networks import backend, trainer
from stroke_core.methods.networks.classifier import NetworkClassifier, fit_together
from stroke_core.methods.networks.dataset import Dataset
from stroke_core.methods.networks.entries import ANN, DNN


def simulate_rows(row_count=400, column_count=5, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(row_count, column_count)).astype(np.float32)
    y = (random.random(row_count) < expit(2 * x[:, 0] + 1.5 * x[:, 1] ** 2 - 2.5)).astype(int)
    return Rows(x, y, np.ones(row_count), np.arange(row_count))


def make_classifier(**parameters):
    return NetworkClassifier(**{"learning_rate": 0.01, "epochs": 8, "random_state": 0} | parameters)


def run_python(script, *arguments, **environment):
    process = subprocess.run(
        [sys.executable, "-c", script, *map(str, arguments)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    return process


@parametrize_with_checks(
    [make_classifier(epochs=20, dropout=0.1)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "repeating a row changes the batches; a weight does not"
    },
)
def test_passes_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("method", [ANN, DNN], ids=["ann", "dnn"])
def test_defaults_learn_a_curved_risk(method):
    rows, new = simulate_rows(1200), simulate_rows(4000, seed=1)
    risk = method.build(Context(), **method.defaults).fit(rows.x, rows.y).predict_proba(new.x)[:, 1]
    assert roc_auc_score(new.y, risk) > roc_auc_score(new.y, 2 * new.x[:, 0] + 1.5 * new.x[:, 1] ** 2) - 0.02
    assert risk.mean() == pytest.approx(new.y.mean(), abs=0.04)


@pytest.fixture
def gpu_layout(monkeypatch):
    """Stacks networks as on a GPU, but runs them on the CPU, and lists the transfers and the compiled calls."""
    events = []

    def transfer(array):
        events.append("rows")
        return backend.start_backend("cpu").transfer(array)

    def compile_training(architecture, device):
        def run(*arguments):
            events.append("call")
            return backend.compile_training(architecture, "cpu")(*arguments)

        return run

    monkeypatch.setattr(trainer, "start_backend", lambda device: backend.Backend(transfer, None))
    monkeypatch.setattr(trainer, "compile_training", compile_training)
    monkeypatch.setattr("stroke_core.methods.networks.classifier.resolve_device", lambda device, library: device)
    return events


def test_a_stack_takes_one_transfer_and_one_call_and_equals_separate_fits(gpu_layout):
    random = np.random.default_rng(0)
    folds = [simulate_rows(150, 3), simulate_rows(333, 9, seed=1), simulate_rows(700, 5, seed=2)]
    networks = [
        make_classifier(
            widths=(random.integers(16, 31), *random.integers(5, 16, 2)),
            learning_rate=random.uniform(0.001, 0.01),
            dropout=random.uniform(0, 0.5),
            epochs=int(random.integers(1, 7)),
            patience=1,
            random_state=index % 2,
            device="gpu",
        )
        for index in range(40)
    ]
    rows = [folds[index % 3] for index in range(len(networks))]
    fit_together(networks, rows)
    assert gpu_layout == ["rows", "call"]
    assert any(network.n_iter_ < network.epochs for network in networks)
    for network, fold in zip(networks, rows, strict=True):
        separate = clone(network).set_params(device="cpu").fit(fold.x, fold.y)
        assert network.n_iter_ == separate.n_iter_
        np.testing.assert_allclose(network.predict_proba(fold.x), separate.predict_proba(fold.x), atol=1e-4)


def test_the_seed_decides_the_result():
    rows = simulate_rows()
    first, again, other = (
        make_classifier(random_state=seed).fit(rows.x, rows.y).predict_proba(rows.x) for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert np.abs(first - other).max() > 0.01


def test_early_stopping_waits_for_patience_and_keeps_the_best_epoch():
    rows = simulate_rows()
    network = make_classifier(epochs=150, patience=4, dropout=0.0).fit(rows.x, rows.y)
    validation = Dataset(rows, 32, 0.1, seed=0).validation_indices
    expected_loss = log_loss(rows.y[validation], network.predict_proba(rows.x[validation]))
    assert network.best_loss_ == pytest.approx(expected_loss, abs=1e-5)
    best, earlier = (clone(network).set_params(epochs=network.n_iter_ - count).fit(rows.x, rows.y) for count in (4, 5))
    assert best.best_loss_ == network.best_loss_ < earlier.best_loss_


def test_validation_rows_are_stratified_whole_groups_and_never_trained_on():
    subjects = simulate_rows(300)
    visits = np.repeat(np.arange(300), 3)
    rows = Rows(subjects.x[visits], subjects.y[visits], np.ones(900), visits)
    dataset = Dataset(rows, 32, 0.1, seed=0)
    validation = dataset.validation_indices
    assert not set(visits[validation]) & set(visits[dataset.training_indices])
    assert len(validation) == pytest.approx(90, abs=9)
    assert rows.y[validation].mean() == pytest.approx(rows.y.mean(), abs=0.03)

    shifted = rows.x + 5 * np.isin(visits, visits[validation])[:, None]
    first, second = (make_classifier(epochs=1).fit(x, rows.y, groups=visits) for x in (rows.x, shifted))
    assert np.array_equal(first.coefs_[0], second.coefs_[0])
    assert first.best_loss_ != second.best_loss_


def test_missing_backend_is_named(monkeypatch):
    monkeypatch.setenv("KERAS_BACKEND", "absent_backend")
    with pytest.raises(InputError, match="networks are unavailable, because absent_backend is not installed"):
        backend.start_backend.__wrapped__("cpu")


def test_says_when_events_are_too_few_for_a_validation_set():
    rows = simulate_rows()
    assert make_classifier().fit(rows.x, rows.y).remarks_ == []
    assert "Too few events" in make_classifier().fit(rows.x, np.arange(400) < 3).remarks_[0]


def test_weights_count():
    x, y = np.ones((600, 1)), np.arange(600) % 2
    network = make_classifier(dropout=0.0).fit(x, y, sample_weight=np.where(y, 400.0, 100.0))
    assert network.predict_proba(x)[0, 1] == pytest.approx(0.8, abs=0.02)


def test_a_row_without_weight_has_no_effect():
    rows = simulate_rows()
    weighted = make_classifier().fit(rows.x, rows.y, sample_weight=np.arange(400) < 300)
    without = make_classifier().fit(rows.x[:300], rows.y[:300])
    np.testing.assert_allclose(weighted.predict_proba(rows.x), without.predict_proba(rows.x), atol=1e-6)


@pytest.mark.parametrize(
    "bad", [{"widths": ()}, {"widths": 5}, {"widths": (3, 0)}, {"activation": "tanh"}, {"dropout": 1}, {"epochs": 0}]
)
def test_a_bad_parameter_is_named(bad):
    rows = simulate_rows()
    with pytest.raises(InputError, match=next(iter(bad))):
        make_classifier(**bad).fit(rows.x, rows.y)


def test_a_saved_network_predicts_without_keras(tmp_path):
    rows = simulate_rows()
    network = make_classifier().fit(rows.x, rows.y)
    skops.io.dump(network, tmp_path / "network.skops")
    script = """
import sys, numpy, skops.io
network = skops.io.load(sys.argv[1], trusted=["stroke_core.methods.networks.classifier.NetworkClassifier"])
print(network.predict_proba(numpy.ones((1, 5)))[0, 1])
assert not {"keras", "tensorflow", "jax"} & set(sys.modules)
"""
    risk = float(run_python(script, tmp_path / "network.skops").stdout)
    assert risk == pytest.approx(network.predict_proba(np.ones((1, 5)))[0, 1], abs=1e-12)


@pytest.mark.parametrize("device", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("backend_name", ["tensorflow", "jax"])
def test_each_backend_and_device_learns_the_same_network_silently(backend_name, device, monkeypatch):
    x = np.sin(np.arange(1500.0) ** 2).reshape(300, 5)
    expected = make_classifier(epochs=4, validation_fraction=0).fit(x, x[:, 0] * x[:, 1] > 0.1)
    if not find_spec(backend_name):
        pytest.skip(f"{backend_name} is not installed")
    monkeypatch.setenv("KERAS_BACKEND", backend_name)
    if device == "gpu" and (obstacle := find_gpu_obstacle("keras")):
        pytest.skip(obstacle)
    # The CPU goes first: training there must not lock the process out of the GPU.
    script = """
import sys, numpy
from stroke_core.methods.networks.classifier import NetworkClassifier
x = numpy.sin(numpy.arange(1500.0) ** 2).reshape(300, 5)
for device in "cpu", sys.argv[1]:
    network = NetworkClassifier(learning_rate=0.01, epochs=4, validation_fraction=0, random_state=0, device=device)
    network.fit(x, x[:, 0] * x[:, 1] > 0.1)
print(*network.decision_function(x[:20]), sys.modules["keras"].config.backend())
"""
    process = run_python(script, device)
    *log_odds, actual_backend = process.stdout.split()
    assert (actual_backend, process.stderr) == (backend_name, "")
    np.testing.assert_allclose(np.array(log_odds, float), expected.decision_function(x[:20]), atol=1e-4)
