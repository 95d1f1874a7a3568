"""The steps that precede the classifier, as functions of one fold. None receives a held-out row's outcome."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from stroke_core.errors import InputError
from stroke_core.execution.cache import NOT_CACHED
from stroke_core.methods.declaration import Context, Method, Rows, Selection, Settings
from stroke_core.methods.devices import Device, resolve_device
from stroke_core.methods.imputers.outcome_terms import build_outcome_terms
from stroke_core.methods.registry import get_method
from stroke_core.training.preprocessor import Preprocessor, fit_preprocessor
from stroke_core.training.screening import ScreenedFold, matches_column
from stroke_core.training.study import Screening

_MIN_CLASS_COUNT = 2
_MAX_IMPUTED_CELLS = 500_000_000  # 2 GB for each fold


@dataclass(frozen=True)
class MethodConfig:
    """A registry entry with its hyperparameters."""

    family: str
    key: str
    settings: Settings
    context: Context
    times: tuple[float, ...] = ()  # where a time-to-event model also predicts the cumulative incidence
    requested_device: str = "cpu"  # "auto" and "gpu" are resolved by the process that builds the estimator
    # A user's own classifier, and the token that stands for it in task keys.
    template: Any = field(default=None, compare=False)
    template_token: str = ""

    @property
    def method(self) -> Method:
        return get_method(self.family, self.key)

    def estimate_cost(self, row_count: int, column_count: int) -> float:
        """Return the estimated processor seconds of one fit on `row_count` rows and `column_count` columns."""
        return self.method.cost(row_count, column_count, self.settings)

    def build_estimator(self, levels: tuple[int, ...] = (), overrides: Settings | None = None) -> Any:
        """Return the unfitted method for columns with these `levels`, with `overrides` replacing `settings`."""
        context = replace(self.context, levels=levels, device=self.resolve_device())
        if self.template is not None:
            return self.method.build(context, template=self.template)
        return self.method.build(context, **self.settings | (overrides or {}))

    def resolve_device(self) -> Device:
        """Return the device on which this process fits the method."""
        return resolve_device(self.requested_device, self.method.gpu.library) if self.method.gpu else "cpu"

    def get_fitted_device(self, fitted: Any) -> str:
        """Return the device on which this process really fitted the estimator `fitted`."""
        device, gpu = self.resolve_device(), self.method.gpu
        return gpu.get_device(fitted) if device == "gpu" and gpu and gpu.get_device else device


@dataclass(frozen=True, eq=False)
class PreprocessedFold:
    """The imputed, encoded and scaled rows of one split."""

    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    groups: np.ndarray
    test_x: np.ndarray
    test_rows: np.ndarray
    levels: tuple[int, ...]
    # Set only for a final model, which has no held-out rows.
    preprocessor: Preprocessor | None = field(default=None, metadata=NOT_CACHED)
    follow_up: np.ndarray | None = None  # as in `Rows`
    other_x: np.ndarray | None = None  # further imputations of `x`, with shape (rows, imputations - 1, columns)

    @property
    def train(self) -> Rows:
        return Rows(self.x, self.y, self.weights, self.groups, self.follow_up)

    @property
    def imputation_count(self) -> int:
        return 1 if self.other_x is None else 1 + self.other_x.shape[1]

    @property
    def imputations(self) -> list[Rows]:
        """The training rows under each imputation."""
        others = () if self.other_x is None else self.other_x.swapaxes(0, 1)
        return [self.train, *(replace(self.train, x=np.ascontiguousarray(X)) for X in others)]


@dataclass(frozen=True)
class ClassCounts:
    non_event_count: int
    event_count: int


def select_features(config: MethodConfig, fold: ScreenedFold) -> Selection:
    """Apply the selector `config` to the training rows of `fold`."""
    return config.build_estimator(fold.levels)(fold.train)


def combine_selections(config: MethodConfig, selections: list[Selection]) -> Selection:
    """Merge the members' `selections` with the combining selector `config`."""
    return config.build_estimator()(selections)


def add_forced_columns(selection: Selection, fold: ScreenedFold, force: tuple[str, ...]) -> Selection:
    """Return `selection` with the columns of `fold` that `force` names."""
    forced = [index for index, column in enumerate(fold.columns) if matches_column(force, column)]
    return replace(selection, kept=tuple(sorted({*selection.kept, *forced})))


def reindex_selection(selection: Selection, source: ScreenedFold, target: ScreenedFold) -> Selection:
    """Return `selection`, made among the columns of `source`, for those of `target`. Other columns score 0."""
    indices = [target.columns.index(column) for column in source.columns]

    def expand(values: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(np.bincount(indices, values, len(target.columns)).tolist()) if values else ()

    kept = tuple(indices[index] for index in selection.kept)
    return replace(selection, kept=kept, scores=expand(selection.scores), frequency=expand(selection.frequency))


def impute_and_encode(
    config: MethodConfig, fold: ScreenedFold, selection: Selection, screening: Screening
) -> PreprocessedFold:
    """Fit the imputer `config` and the transforms in `screening` on the columns of `fold` in `selection`."""
    selected = list(selection.kept)
    train = fold.train
    X = train.x if len(selected) == len(fold.columns) else train.x[:, selected]
    rows = np.flatnonzero(~np.isnan(X).any(axis=1)) if config.method.drops_rows else np.arange(len(X))
    non_event_count, event_count = np.bincount(train.has_event[rows], minlength=2)
    if min(non_event_count, event_count) < _MIN_CLASS_COUNT:
        raise InputError(
            f"Too few training rows are {'complete' if config.method.drops_rows else 'left'}: {event_count} with the "
            f"outcome and {non_event_count} without; each class needs at least {_MIN_CLASS_COUNT}."
        )
    imputer = config.build_estimator(tuple(len(fold.columns[index].levels) for index in selected))
    if config.method.imputes_from_outcome:
        imputations = imputer.draw_imputations(X, build_outcome_terms(train))
    else:
        imputations = iter([imputer.fit_transform(X[rows] if config.method.drops_rows else X)])
    imputed = next(imputations)
    preprocessor = fit_preprocessor(imputer, imputed, [fold.columns[index] for index in selected], screening)
    encoded, other_x = preprocessor.encode(imputed), None
    if (count := count_imputations(config, np.isnan(X).any())) > 1:
        if count * encoded.size > _MAX_IMPUTED_CELLS:
            raise InputError(
                f"{count} imputations of {len(X):,} rows and {encoded.shape[1]} encoded columns need too much memory; "
                f"this cohort allows {max(1, _MAX_IMPUTED_CELLS // encoded.size)}.",
                parameter="settings.imputers.pmm.imputations",
            )
        other_x = np.empty((len(encoded), count - 1, encoded.shape[1]), dtype=encoded.dtype)
        for index, other in enumerate(imputations):
            other_x[:, index] = preprocessor.encode(other)
    return PreprocessedFold(
        x=encoded,
        other_x=other_x,
        y=train.y[rows],
        weights=train.weights[rows],
        groups=train.groups[rows],
        test_x=preprocessor.transform(fold.test_x[:, selected]),
        test_rows=fold.test_rows,
        levels=tuple(0 if level < 0 else 2 for level in preprocessor.level),
        preprocessor=None if len(fold.test_rows) else preprocessor,
        follow_up=None if train.follow_up is None else train.follow_up[rows],
    )


def count_imputations(config: MethodConfig, has_missing_values: bool | np.bool_) -> int:
    """Return how many completed tables the imputer `config` makes."""
    return int(config.settings["imputations"]) if config.method.imputes_from_outcome and has_missing_values else 1


def resample_fold(config: MethodConfig, fold: PreprocessedFold) -> PreprocessedFold:
    """Apply the resampler `config` to the training rows of `fold`."""
    sampler = config.build_estimator(fold.levels)
    # Side by side, all imputations get the same resampled rows, and so share their outcomes and weights.
    X, y = sampler.fit_resample(np.hstack([rows.x for rows in fold.imputations]), fold.y)
    by_imputation = X.astype(np.float32, copy=False).reshape(len(y), -1, fold.x.shape[1])
    X, other_x = np.ascontiguousarray(by_imputation[:, 0]), None if fold.other_x is None else by_imputation[:, 1:]
    if hasattr(sampler, "sample_indices_"):
        weights, groups = fold.weights[sampler.sample_indices_], fold.groups[sampler.sample_indices_]
    else:  # synthetic samples are appended to the original rows
        synthetic_y = y[len(fold.y) :]
        class_weight = np.bincount(fold.y, weights=fold.weights) / np.bincount(fold.y)
        weights = np.concatenate([fold.weights, class_weight[synthetic_y]])
        groups = np.concatenate([fold.groups, fold.groups.max() + 1 + np.arange(len(synthetic_y))])
    return replace(fold, x=X, other_x=other_x, y=y, weights=weights, groups=groups)


def count_classes(fold: PreprocessedFold) -> ClassCounts:
    """Return the class counts of the training rows of `fold`."""
    non_event_count, event_count = np.bincount(fold.train.has_event, minlength=2)
    return ClassCounts(int(non_event_count), int(event_count))
