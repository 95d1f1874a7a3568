"""Fitting, tuning and stacking classifiers on preprocessed folds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from stroke_core.execution.batching import call_batched
from stroke_core.execution.cache import NOT_CACHED
from stroke_core.execution.hashing import hash_content
from stroke_core.execution.resource_usage import measure_resource_usage
from stroke_core.methods.declaration import Rows, Setting, Settings
from stroke_core.methods.fitting import fit_classifier
from stroke_core.methods.folds import assign_stratified_group_folds
from stroke_core.methods.pooling import combine_estimators, list_members
from stroke_core.training.calibration import fit_calibration
from stroke_core.training.model import StackedClassifier, combine_incidences
from stroke_core.training.steps import MethodConfig, PreprocessedFold

_COMBINER_FOLD_COUNT = 3


@dataclass(frozen=True, eq=False)
class FitResult:
    """A classifier's uncalibrated probabilities for held-out rows."""

    probability: np.ndarray
    fit_count: int = 0
    seconds: float = 0.0
    memory_mb: float = 0.0
    best_params: Settings = field(default_factory=dict)
    history: tuple[float, ...] = ()
    remarks: tuple[str, ...] = ()
    gpu_methods: tuple[str, ...] = ()  # the keys of the classifiers that were fitted on a GPU
    model: Any = field(default=None, metadata=NOT_CACHED)  # set only for a final model
    incidence: np.ndarray | None = None  # (rows, `MethodConfig.times`), from a time-to-event model


@dataclass(frozen=True, eq=False)
class ValidationTargets:
    """The outcomes of the inner folds' held-out rows, in fold order. All are outer training rows."""

    y: np.ndarray
    weights: np.ndarray
    groups: np.ndarray


def fit_and_predict(config: MethodConfig, fold: PreprocessedFold, tuned: FitResult | None = None) -> FitResult:
    """Fit the classifier `config` on `fold`, with the best hyperparameters of `tuned`, and predict its test rows."""
    is_final = not len(fold.test_x)
    with measure_resource_usage() as usage:
        fitted = _fit_fold(config, fold, tuned.best_params if tuned else {})
        probability = np.empty(0) if is_final else _predict_probability(fitted, fold.test_x)
        incidence = fitted.predict_cumulative_incidence(fold.test_x, config.times) if config.times else None
    remarks, model = tuple(getattr(fitted, "remarks_", ())), fitted if is_final else None
    gpu_methods = (config.key,) if config.get_fitted_device(list_members(fitted)[0]) == "gpu" else ()
    result = FitResult(
        probability, fold.imputation_count, usage.seconds, usage.memory_mb, remarks=remarks, gpu_methods=gpu_methods
    )
    return replace(result, model=model, incidence=incidence)


def fit_and_predict_batch(config: MethodConfig, folds: list[PreprocessedFold]) -> FitResult:
    """Fit the classifier `config` on all `folds` at once, and concatenate their test predictions."""
    with measure_resource_usage() as usage:
        (probability,) = _predict_candidates(config, [{}], folds)
    return FitResult(probability, _count_imputations(folds), usage.seconds, usage.memory_mb)


def concatenate_fit_results(results: list[FitResult]) -> FitResult:
    """Return the predictions of `results` end to end."""
    return _aggregate_usage(results, np.concatenate([result.probability for result in results]))


def tune_classifier(
    config: MethodConfig,
    tuner: MethodConfig,
    space: list[Setting],
    folds: list[PreprocessedFold],
    targets: ValidationTargets,
    calibrate: bool,
) -> FitResult:
    """Search `space` with `tuner` for the lowest log loss on the inner `folds`.

    The result holds the best candidate's inner predictions, so that calibration and stacking need no refit.
    """
    probabilities: dict[str, np.ndarray] = {}
    fit_count = 0

    def compute_losses(candidates: Sequence[Settings]) -> np.ndarray:
        nonlocal fit_count
        keys = [hash_content(candidate) for candidate in candidates]
        untried = {key: candidate for key, candidate in zip(keys, candidates, strict=True) if key not in probabilities}
        if untried:
            probabilities.update(zip(untried, _predict_candidates(config, list(untried.values()), folds), strict=True))
            fit_count += len(group_candidates_by_fit(config, list(untried.values()))) * _count_imputations(folds)
        return np.array([_compute_log_loss(probabilities[key], targets, calibrate) for key in keys])

    with measure_resource_usage() as usage:
        tuning = tuner.build_estimator()(space, compute_losses)
        compute_losses([tuning.best])
    probability = probabilities[hash_content(tuning.best)]
    return FitResult(probability, fit_count, usage.seconds, usage.memory_mb, tuning.best, tuple(tuning.history))


def group_candidates_by_fit(config: MethodConfig, candidates: Sequence[Settings]) -> list[list[int]]:
    """Return the indices of `candidates`, grouped so that those differing only in tree count share one fit."""
    groups = defaultdict(list)
    for index, candidate in enumerate(candidates):
        # An automatic learning rate depends on the tree count.
        has_fixed_rate = (config.settings | candidate).get("learning_rate") != 0
        staged_setting = config.method.staged[0] if config.method.staged and has_fixed_rate else None
        groups[hash_content({name: value for name, value in candidate.items() if name != staged_setting})].append(index)
    return list(groups.values())


def fit_stack(
    config: MethodConfig, outer: list[FitResult], inner: list[FitResult], targets: ValidationTargets
) -> FitResult:
    """Fit the combiner `config` on the members' `inner` predictions, and apply it to their `outer` predictions."""
    rows = Rows(_stack_probabilities(inner), targets.y, targets.weights, targets.groups)
    combiner = fit_classifier(config.build_estimator(), rows)
    if outer[0].model is None:
        result = _aggregate_usage(outer, _predict_probability(combiner, _stack_probabilities(outer)))
        incidences = [member.incidence for member in outer if member.incidence is not None]
        return replace(result, incidence=combine_incidences(combiner, incidences)) if incidences else result
    return FitResult(np.empty(0), model=StackedClassifier(tuple(member.model for member in outer), combiner))


def cross_predict_stack(config: MethodConfig, inner: list[FitResult], targets: ValidationTargets) -> FitResult:
    """Return the stack's own inner predictions, each from a combiner that was fitted without its row."""
    X, probability = _stack_probabilities(inner), np.empty(len(targets.y))
    row_folds = assign_stratified_group_folds(targets.y, targets.groups, _COMBINER_FOLD_COUNT, config.context.seed)
    for fold_index in range(_COMBINER_FOLD_COUNT):
        is_train = row_folds != fold_index
        rows = Rows(X[is_train], targets.y[is_train], targets.weights[is_train], targets.groups[is_train])
        probability[~is_train] = _predict_probability(fit_classifier(config.build_estimator(), rows), X[~is_train])
    return _aggregate_usage(inner, probability)


def _predict_candidates(
    config: MethodConfig, candidates: list[Settings], folds: list[PreprocessedFold]
) -> list[np.ndarray]:
    """Return, for each of `candidates`, the concatenated predictions for the test rows of `folds`."""
    predictions: list[list[np.ndarray]] = [[] for _ in candidates]
    if fit_together := config.method.fit_together:
        jobs = [
            (index, fold, [config.build_estimator(fold.levels, candidate) for _ in imputations], imputations)
            for fold in folds
            for imputations in [fold.imputations]
            for index, candidate in enumerate(candidates)
        ]
        call_batched(
            fit_together,
            [estimator for *_, estimators, _ in jobs for estimator in estimators],
            [rows for *_, imputations in jobs for rows in imputations],
        )
        for index, fold, estimators, _ in jobs:
            predictions[index].append(_predict_probability(combine_estimators(config.method, estimators), fold.test_x))
    else:
        for group in group_candidates_by_fit(config, candidates):
            for fold in folds:
                probabilities = _predict_from_one_fit(config, [candidates[index] for index in group], fold)
                for index, probability in zip(group, probabilities, strict=True):
                    predictions[index].append(probability)
    return [np.concatenate(by_fold) for by_fold in predictions]


def _predict_from_one_fit(config: MethodConfig, candidates: list[Settings], fold: PreprocessedFold) -> list[np.ndarray]:
    if len(candidates) == 1 or not config.method.staged:
        return [_predict_probability(_fit_fold(config, fold, candidates[0]), fold.test_x)]
    setting, predict_stages = config.method.staged
    tree_counts = [int(candidate[setting]) for candidate in candidates]
    fitted = _fit_fold(config, fold, candidates[0] | {setting: max(tree_counts)})
    return list(np.mean([predict_stages(member, fold.test_x, tree_counts) for member in list_members(fitted)], axis=0))


def _fit_fold(config: MethodConfig, fold: PreprocessedFold, overrides: Settings) -> Any:
    """Fit the classifier `config` to each imputation of `fold`, and return the combined classifier."""
    imputations = fold.imputations
    estimators = [config.build_estimator(fold.levels, overrides) for _ in imputations]
    if config.method.fit_together:
        call_batched(config.method.fit_together, estimators, imputations)
    else:
        for estimator, rows in zip(estimators, imputations, strict=True):
            fit_classifier(estimator, rows, basis_rows=imputations[0] if len(imputations) > 1 else None)
    return combine_estimators(config.method, estimators)


def _count_imputations(folds: list[PreprocessedFold]) -> int:
    return sum(fold.imputation_count for fold in folds)


def _predict_probability(fitted: Any, X: np.ndarray) -> np.ndarray:
    probability = fitted.predict_proba(X)[:, 1].astype(float)
    if not np.isfinite(probability).all():
        raise ArithmeticError("The classifier returned probabilities that are NaN or infinite.")
    return probability


def _compute_log_loss(probability: np.ndarray, targets: ValidationTargets, calibrate: bool) -> float:
    # After resampling, the uncalibrated loss would mostly measure the shifted event rate.
    if calibrate:
        probability = fit_calibration(probability, targets.y, targets.weights).apply(probability)
    likelihood = np.where(targets.y == 1, probability, 1 - probability)
    return float(-np.average(np.log(np.maximum(likelihood, 1e-12)), weights=targets.weights))


def _stack_probabilities(members: list[FitResult]) -> np.ndarray:
    return np.column_stack([member.probability for member in members])


def _aggregate_usage(results: list[FitResult], probability: np.ndarray) -> FitResult:
    seconds, memory_mb = sum(result.seconds for result in results), max(result.memory_mb for result in results)
    gpu_methods = tuple(sorted({key for result in results for key in result.gpu_methods}))
    return FitResult(probability, seconds=seconds, memory_mb=memory_mb, gpu_methods=gpu_methods)
