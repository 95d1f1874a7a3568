"""The networks' registry entries."""

import itertools
from collections.abc import Sequence
from typing import Any

from stroke_core.methods.declaration import Context, GpuSupport, Method, Rows, Setting, Settings

# A GPU takes a quarter of a minute to start and compile, and is faster only for many networks at once.
_GPU = GpuSupport("keras", lambda workload: workload.fits_per_core >= 200 and workload.seconds_per_core >= 30)


def _build(context: Context, **parameters: Any) -> Any:
    from stroke_core.methods.networks.classifier import NetworkClassifier

    return NetworkClassifier(random_state=context.seed, device=context.device, **parameters)


def _build_ann(context: Context, width: int, **settings: Any) -> Any:
    return _build(context, widths=(width,), activation="sigmoid", dropout=0.0, **settings)


def _build_dnn(context: Context, width_1: int, width_2: int, width_3: int, **settings: Any) -> Any:
    return _build(context, widths=(width_1, width_2, width_3), activation="relu", **settings)


def _fit_together(estimators: Sequence[Any], rows: Sequence[Rows]) -> None:
    from stroke_core.methods.networks.classifier import fit_together

    fit_together(estimators, rows)


def _estimate_cost(row_count: int, column_count: int, settings: Settings) -> float:
    widths = [max(24, int(value)) for name, value in settings.items() if name.startswith("width")]
    weight_count = sum(inputs * outputs for inputs, outputs in itertools.pairwise((max(16, column_count), *widths)))
    # Larger cohorts need fewer passes before the loss stops falling.
    epochs = min(int(settings["epochs"]), int(settings["patience"]) + 50 * (1500 / max(row_count, 1500)) ** 0.33)
    step_overhead_seconds = 4e-6 + len(widths) * 1.3e-6 + weight_count * 8e-10
    seconds_per_row = weight_count * 5e-11 + step_overhead_seconds / int(settings["batch_size"])
    return 0.002 + epochs * (1e-4 + row_count * seconds_per_row)


def _create_schedule_settings() -> tuple[Setting, ...]:
    return (
        Setting("batch_size", "Batch size", 32, limits=(1, 4096)),
        Setting("epochs", "Maximum epochs", 150, limits=(1, 5000)),
        Setting("patience", "Early-stopping patience (epochs)", 10, limits=(1, 5000)),
    )


def _create_rate_setting(default: float, grid: tuple[float, ...], search: tuple[float, float]) -> Setting:
    return Setting("learning_rate", "Learning rate", default, limits=(1e-6, 1), grid=grid, search=search, log=True)


ANN = Method(
    key="ann",
    label="Neural network",
    summary="One hidden layer of sigmoid units, trained with Adam and stopped early.",
    source="Learning representations by back-propagating errors (1986)",
    build=_build_ann,
    settings=(
        _create_rate_setting(0.01, grid=(0.003, 0.01, 0.03), search=(1e-3, 1e-1)),
        Setting("width", "Hidden units", 10, limits=(1, 512), grid=(5, 10, 20), search=(2, 30)),
        *_create_schedule_settings(),
    ),
    cost=_estimate_cost,
    gpu=_GPU,
    fit_together=_fit_together,
)

DNN = Method(
    key="dnn",
    label="Deep neural network",
    summary="Three hidden layers of ReLU units with dropout, trained with Adam and stopped early.",
    source="Dropout: A Simple Way to Prevent Neural Networks from Overfitting (2014)",
    build=_build_dnn,
    settings=(
        _create_rate_setting(0.001, grid=(0.001, 0.003, 0.01), search=(1e-4, 1e-2)),
        *(
            Setting(f"width_{layer}", f"Units in layer {layer}", width, limits=(1, 512), search=(5, 30))
            for layer, width in ((1, 25), (2, 15), (3, 10))
        ),
        Setting("dropout", "Dropout", 0.3, limits=(0, 0.9), grid=(0.1, 0.3, 0.5), search=(0.1, 0.5)),
        *_create_schedule_settings(),
    ),
    cost=_estimate_cost,
    gpu=_GPU,
    fit_together=_fit_together,
)
