"""One network of a tuning population against Keras's `fit` and scikit-learn's MLP, on the same rows and epochs.

python benchmarks/networks.py [--device gpu] [--no-peers] [--wide]
"""

import argparse
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_auc_score
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from stroke_core.methods.declaration import Context, Rows, Settings
from stroke_core.methods.devices import get_network_backend, resolve_device
from stroke_core.methods.networks.backend import start_backend
from stroke_core.methods.networks.classifier import fit_together
from stroke_core.methods.networks.dataset import Dataset
from stroke_core.methods.networks.entries import DNN

ROW_COUNT = 1325  # an inner training fold of 1,840 people in 10 × 5 folds
EPOCHS = 40
FIXED: Settings = {"epochs": EPOCHS, "patience": EPOCHS}
SEEDS = range(8)


class Seconds(NamedTuple):
    wall: float
    processor: float


def measure_seconds(work: Callable[[], Any], count: int = 1) -> Seconds:
    wall, processor = time.perf_counter(), time.process_time()
    work()
    return Seconds((time.perf_counter() - wall) / count, (time.process_time() - processor) / count)


def simulate_rows(count: int, seed: int) -> Rows:
    random = np.random.default_rng(seed)
    x = random.normal(size=(count, 15)).astype(np.float32)
    x[:, 10:] = x[:, 10:] > 0.5
    odds = -2.8 + x[:, 0] + 0.7 * x[:, 1] + 0.5 * x[:, 2] ** 2 + 0.6 * x[:, 3] * x[:, 4] + 0.8 * x[:, 10]
    return Rows(x, (random.random(count) < expit(odds)).astype(int), np.ones(count), np.arange(count))


def draw_candidates(count: int) -> list[Settings]:
    """Return `count` candidates drawn from the tuners' search ranges."""
    random = np.random.default_rng(0)
    candidates: list[Settings] = [{} for _ in range(count)]
    for setting in DNN.settings:
        if setting.search:
            ends = np.log(setting.search) if setting.log else setting.search
            for candidate, value in zip(candidates, random.uniform(*ends, count), strict=True):
                candidate[setting.name] = type(setting.default)(np.exp(value) if setting.log else value)
    return candidates


def build_population(context: Context, candidates: list[Settings], folds: list[Rows]) -> list[Any]:
    return [DNN.build(context, **DNN.defaults | candidate) for candidate in candidates for _ in folds]


def time_population(networks: list[Any], folds: list[Rows]) -> Seconds:
    return measure_seconds(partial(fit_together, networks, folds * (len(networks) // len(folds))), len(networks))


def compute_median(runs: list[Seconds]) -> Seconds:
    return Seconds(*np.median(runs, axis=0))


def report_population(label: str, networks: list[Any], folds: list[Rows]) -> None:
    first, *later = (time_population(networks, folds) for _ in range(4))
    first_seconds = first.wall * len(networks)
    epochs = np.mean([network.n_iter_ for network in networks])
    print(f"{label}: {format_seconds(compute_median(later))}, {epochs:.0f} epochs; first call {first_seconds:.1f} s")


def format_seconds(seconds: Seconds) -> str:
    return f"{seconds.wall * 1000:.1f} ms a network ({seconds.processor * 1000:.1f} ms of processor time)"


def fit_keras(rows: Rows, seed: int, device: str) -> Any:
    """Fit with Keras's `fit`, using our initial bias and validation rows so that only the trainers differ."""
    import keras

    dataset = Dataset(rows, 32, 0.1, seed)
    keras.utils.set_random_seed(seed)
    with keras.device(f"{device}:0"):
        model = keras.Sequential([keras.Input((rows.x.shape[1],))])
        for width in (25, 15, 10):
            model.add(keras.layers.Dense(width, "relu"))
            model.add(keras.layers.Dropout(0.3))
        model.add(
            keras.layers.Dense(1, "sigmoid", bias_initializer=keras.initializers.Constant(logit(dataset.event_rate)))
        )
        model.compile(keras.optimizers.Adam(0.001), "binary_crossentropy")
        stop = keras.callbacks.EarlyStopping(patience=EPOCHS, restore_best_weights=True)
        x, y = rows.x[dataset.training_indices], rows.y[dataset.training_indices]
        validation = (rows.x[dataset.validation_indices], rows.y[dataset.validation_indices])
        model.fit(x, y, batch_size=32, epochs=EPOCHS, validation_data=validation, callbacks=[stop], verbose=0)
    return model


def compare_with_peers(stack: list[Any], device: str, folds: list[Rows]) -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    mlp = MLPClassifier((25, 15, 10), batch_size=32, max_iter=EPOCHS, early_stopping=True, n_iter_no_change=EPOCHS)
    models = []
    rounds = [  # in turn, so that a change in the machine's speed reaches all three
        (
            time_population(stack, folds[:5]),
            measure_seconds(lambda seed=seed: models.append(fit_keras(folds[seed], seed, device))),
            measure_seconds(partial(mlp.fit, folds[seed].x, folds[seed].y)),
        )
        for seed in SEEDS
    ]
    own_fit, keras_fit, mlp_fit = map(compute_median, zip(*rounds, strict=True))
    print(f"Medians of {len(SEEDS)} rounds. Ours: {format_seconds(own_fit)}")
    for name, peer, target in (("Keras fit", keras_fit, 200), ("scikit-learn MLP", mlp_fit, 10)):
        ratios = f"{peer.wall / own_fit.wall:.1f}× ours ({peer.processor / own_fit.processor:.1f}× in processor time)"
        print(f"{name}: {format_seconds(peer)}, {ratios}; target {target}×")

    new = simulate_rows(20_000, seed=99)
    networks = [DNN.build(Context(seed=seed, device=device), **DNN.defaults | FIXED) for seed in SEEDS]
    fit_together(networks, folds)
    own_auc = np.mean([roc_auc_score(new.y, network.decision_function(new.x)) for network in networks])
    keras_auc = np.mean([roc_auc_score(new.y, np.asarray(model(new.x))) for model in models])
    print(f"AUC on new rows, mean of {len(SEEDS)} fits: ours {own_auc:.4f}, Keras {keras_auc:.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", choices=("auto", "cpu", "gpu"))
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--wide", action="store_true", help="also time networks with 255 units in each layer")
    options = parser.parse_args()
    context = Context(device=resolve_device(options.device, "keras"))
    start_backend(context.device)
    threadpool_limits(1)
    print(f"{get_network_backend()} on the {context.device}, {ROW_COUNT} rows")

    samples = [simulate_rows(ROW_COUNT, seed) for seed in SEEDS]
    folds = samples[:5]
    candidates = draw_candidates(10)
    stack = build_population(context, [candidate | FIXED for candidate in candidates], folds)
    report_population("Population of 50", stack, folds)
    report_population("One network", build_population(context, [FIXED], folds[:1]), folds[:1])
    report_population("Population of 50, stopping early", build_population(context, candidates, folds), folds)
    if options.wide:
        wide = FIXED | {"width_1": 255, "width_2": 255, "width_3": 255, "epochs": 10}
        report_population("Population of 50, wide", build_population(context, [wide] * 10, folds), folds)
    if not options.no_peers:
        compare_with_peers(stack, context.device, samples)


if __name__ == "__main__":
    main()
