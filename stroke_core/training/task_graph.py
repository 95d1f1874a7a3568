"""The pipeline order as a task graph: screen, select, impute and encode, resample, fit, calibrate.

Tasks are keyed by their inputs, so pipelines with a common prefix share its tasks automatically.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.follow_up_limits import choose_default_times, find_longest_horizon
from stroke_core.execution.tasks import Task, create_constant_task, create_task
from stroke_core.execution.versions import get_library_versions
from stroke_core.methods.declaration import Context, Selection, Workload
from stroke_core.methods.registry import get_method
from stroke_core.methods.user_estimators import get_registered_estimator
from stroke_core.training import assembly, fitting, follow_up, placement, split_tasks, steps
from stroke_core.training.calibration import Calibration
from stroke_core.training.fitting import FitResult
from stroke_core.training.preprocessor import count_encoded_columns
from stroke_core.training.resolution import adapt_study, apply_column_roles, remove_added_predictors
from stroke_core.training.screening import screen_fold
from stroke_core.training.splits import Split, count_required_inner_folds, create_outer_splits
from stroke_core.training.steps import ClassCounts, MethodConfig, PreprocessedFold
from stroke_core.training.study import PipelineSpec, Study
from stroke_core.training.tuning_space import count_tuner_fits, get_tuning_space

# Imputed matrices are large, so they are cached only if recomputing them would take longer than this.
_MIN_CACHED_IMPUTATION_SECONDS = 1.0
# Relative to the average column in the registry's costs: a numeric column has more split points and spline terms.
_NUMERIC_COLUMN_COST, _INDICATOR_COLUMN_COST = 2.4, 0.7


@dataclass(frozen=True)
class _Prefix:
    """The part of a pipeline that precedes its classifier."""

    selector: str
    imputer: str
    resampler: str
    uses_follow_up: bool


@dataclass(frozen=True)
class _FoldInput:
    """The task of a `PreprocessedFold`, with its expected size for cost estimates."""

    task: Task
    row_count: int
    column_count: int
    imputation_count: int


@dataclass(frozen=True)
class _Stages:
    """The preprocessing tasks of one split."""

    split: Task  # with the censored held-out rows, if a time-to-event model is being validated
    screened: Task
    selection: Task
    encoded: Task
    resampled: _FoldInput


@dataclass(frozen=True)
class _NestedSplit:
    """An outer split, the inner splits of its training rows, and the inner splits' `ValidationTargets`."""

    outer: _FoldInput
    inner: tuple[_FoldInput, ...]
    targets: Task
    times: tuple[float, ...] = ()  # at which the outer fit predicts the cumulative incidence
    max_time: float | None = None  # up to which a final time-to-event model predicts


class TaskGraphBuilder:
    """Builds the tasks that validate or fit the pipelines of `study` on `cohort`.

    `core_count` is the number of workers. `splits` replaces the outer splits that the study's seed would generate.
    """

    def __init__(
        self,
        cohort: Cohort,
        study: Study,
        core_count: int = 1,
        splits: list[Split] | None = None,
    ) -> None:
        self._reduced_study = apply_column_roles(remove_added_predictors(study, cohort)) if study.added else None
        study = apply_column_roles(adapt_study(study, cohort))
        if study.censoring != cohort.censoring:
            cohort = replace(cohort, censoring=study.censoring)
        self._cohort, self._study, self._core_count = cohort, study, core_count
        self._split_count = study.validation.split_count if splits is None else len(splits)
        self._splits = splits
        self._cohort_task = create_constant_task([cohort.fingerprint, get_library_versions()], cohort)
        self._labelled_count = int((~cohort.is_censored).sum())
        self._has_missing_values = np.isnan(cohort.X).any()
        self._event_count = int(cohort.y.sum())
        numeric_count = sum(not column.levels for column in cohort.predictors)
        indicator_count = count_encoded_columns(cohort.predictors) - numeric_count
        self._effective_width = round(_NUMERIC_COLUMN_COST * numeric_count + _INDICATOR_COLUMN_COST * indicator_count)
        # Memoized, because every classifier requests the same preprocessing tasks.
        self._get_config = cache(self._create_config)
        self._get_split_tasks = cache(self._create_split_tasks)
        self._get_stages = cache(self._create_stages)
        self._get_nested_split = cache(self._create_nested_split)
        self._get_fit_tasks = cache(self._create_fit_tasks)
        self._get_tuning_fit_count = cache(self._count_tuning_fits)

    def build_validation_task(self, pipeline: PipelineSpec) -> Task:
        """Return the task of the out-of-fold predictions of `pipeline` and the details of each split."""
        prefix = self._get_prefix(pipeline)
        times = self._get_times() if prefix.uses_follow_up else ()
        uses_inner_fits = self._study.calibrate or self._is_tuned(pipeline.classifier)
        splits, risks, incidences, details = [], [], [], []
        for split, fraction in self._get_split_tasks():
            stages = self._get_stages(split, prefix, fraction, is_validated=True)
            nested = replace(self._get_nested_split(split, prefix, fraction, stages), times=times)
            outer, inner = self._get_fit_tasks(nested, pipeline.classifier, self._study.calibrate)
            calibration = self._create_calibration(nested, inner)
            splits.append(stages.split)
            risks.append(create_task(assembly.apply_calibration, outer, calibration))
            if times:
                incidences.append(create_task(assembly.apply_calibration_over_time, outer, calibration))
            names = create_task(assembly.get_column_names, stages.screened)
            counts = [
                create_task(steps.count_classes, fold, cache_type=ClassCounts)
                for fold in (stages.encoded, nested.outer.task)
            ]
            fit_tasks = [outer, inner] if uses_inner_fits else [outer]
            details.append(create_task(assembly.describe_split, names, stages.selection, counts, fit_tasks))
        weights = create_task(follow_up.estimate_evaluation_weights, self._cohort_task, self._study.validation)
        predictions = create_task(assembly.gather_predictions, self._cohort_task, splits, risks, weights)
        incidence = None
        if times:
            weights = create_task(
                follow_up.estimate_evaluation_weights, self._cohort_task, self._study.validation, times
            )
            incidence = create_task(assembly.gather_incidence, self._cohort_task, times, weights, splits, incidences)
        # Dependencies run in argument order. Details come first, so each fold is released before the next is built.
        return create_task(assembly.combine_outputs, details, predictions, incidence)

    def build_model_task(self, pipeline: PipelineSpec, rows: np.ndarray | None = None) -> Task:
        """Return the task that fits `pipeline` on `rows` (default: all) exactly as on an outer training set."""
        prefix, split = self._get_prefix(pipeline), self._create_training_only_split(rows)
        stages = self._get_stages(split, prefix, 1.0)
        max_time = find_longest_horizon(self._cohort).years if prefix.uses_follow_up else None
        nested = replace(self._get_nested_split(split, prefix, 1.0, stages), max_time=max_time)
        outer, inner = self._get_fit_tasks(nested, pipeline.classifier, self._study.calibrate)
        fitted = (stages.screened, stages.selection, nested.outer.task, outer, self._create_calibration(nested, inner))
        return create_task(assembly.assemble_model, self._cohort_task, pipeline, *fitted)

    def build_leaky_validation_task(self, pipeline: PipelineSpec) -> Task:
        """Return the audit's uncalibrated predictions of `pipeline`, preprocessed and resampled before splitting."""
        validation, prefix = self._study.validation, self._get_prefix(pipeline)
        all_rows = self._get_stages(self._create_training_only_split(), prefix, 1.0).resampled
        outcomes = create_task(split_tasks.get_resampled_targets, all_rows.task)
        splits = create_task(split_tasks.create_leaky_splits, outcomes, validation, self._study.seed)

        def create_fold_input(split: Task, fraction: float) -> _FoldInput:
            task = create_task(split_tasks.create_leaky_fold, all_rows.task, split)
            return _FoldInput(
                task, int(all_rows.row_count * fraction), all_rows.column_count, all_rows.imputation_count
            )

        risks, fraction = [], 1 - validation.held_out_fraction
        for index in range(validation.split_count):
            split = create_task(split_tasks.get_split, splits, index)
            inner_splits, inner_fraction, targets = self._create_inner_splits(outcomes, split, fraction)
            inner = tuple(create_fold_input(inner_split, inner_fraction) for inner_split in inner_splits)
            nested = _NestedSplit(create_fold_input(split, fraction), inner, targets)
            outer, _ = self._get_fit_tasks(nested, pipeline.classifier, False)
            risks.append(create_task(assembly.apply_calibration, outer, Calibration()))
        return create_task(assembly.gather_predictions, outcomes, splits, risks)

    def _get_prefix(self, pipeline: PipelineSpec) -> _Prefix:
        uses_follow_up = self._study.uses_follow_up(pipeline.classifier)
        return _Prefix(pipeline.selector, pipeline.imputer, pipeline.resampler, uses_follow_up)

    def _get_times(self) -> tuple[float, ...]:
        if self._study.times:
            return tuple(sorted(set(self._study.times)))
        limit = find_longest_horizon(self._cohort).years
        times = choose_default_times(follow_up.get_evaluated_cohort(self._cohort, self._study.validation))
        return tuple(years for years in times if years <= limit)

    def _create_split_tasks(self) -> list[tuple[Task, float]]:
        """Return the task of each outer split, with the expected fraction of rows in its training set."""
        splits = create_outer_splits(self._cohort, self._study) if self._splits is None else self._splits
        validation, row_count = self._study.validation, len(self._cohort.y)
        fractions = (
            1 - validation.held_out_fraction if validation.is_random else len(split.train) / row_count
            for split in splits
        )
        return [
            (create_constant_task(split, split), fraction) for split, fraction in zip(splits, fractions, strict=True)
        ]

    def _create_training_only_split(self, rows: np.ndarray | None = None) -> Task:
        split = Split(np.arange(len(self._cohort.y)) if rows is None else rows, np.empty(0, dtype=int))
        return create_constant_task(split, split)

    def _create_config(self, family: str, key: str) -> MethodConfig:
        # Parallel single-threaded fits beat multi-threaded ones, so threads are used only when cores outnumber fits.
        thread_count = max(1, self._core_count // (len(self._study.pipelines) * self._split_count))
        context = Context(self._study.seed, thread_count)
        if get_method(family, key).uses_follow_up:
            context = replace(context, horizon=self._cohort.outcome.horizon_years)
        if family == "classifiers" and (record := self._study.estimators.get(key)):
            template = get_registered_estimator(key, record.token)
            return MethodConfig(family, key, {}, context, template=template, template_token=record.token)
        return MethodConfig(family, key, self._study.get_settings(family, key), context)

    def _create_inner_splits(self, outcomes: Task, split: Task, fraction: float) -> tuple[list[Task], float, Task]:
        """Return the inner splits of `split`, their training fraction of all rows, and their targets."""
        fold_count, seed = self._study.validation.inner_folds, self._study.seed
        used_count = count_required_inner_folds(self._event_count * fraction, fold_count)
        splits = create_task(split_tasks.create_labelled_inner_splits, outcomes, split, fold_count, used_count, seed)
        return (
            [create_task(split_tasks.get_split, splits, index) for index in range(used_count)],
            fraction * (1 - 1 / fold_count),
            create_task(split_tasks.get_inner_targets, outcomes, split, splits),
        )

    def _create_nested_split(self, split: Task, prefix: _Prefix, fraction: float, outer: _Stages) -> _NestedSplit:
        inner_splits, inner_fraction, targets = self._create_inner_splits(self._cohort_task, split, fraction)
        inner = tuple(self._get_stages(each, prefix, inner_fraction, is_inner=True).resampled for each in inner_splits)
        return _NestedSplit(outer.resampled, inner, targets)

    def _create_stages(
        self, split: Task, prefix: _Prefix, fraction: float, is_inner: bool = False, is_validated: bool = False
    ) -> _Stages:
        screening, predictor_count = self._study.screening, len(self._cohort.predictors)
        row_count, selected_count = int(self._labelled_count * fraction), predictor_count
        force, reduced = self._study.force, self._reduced_study
        if prefix.selector == "none" and screening.most_missing == 1:  # every column is kept, so earlier fits apply
            force, reduced = (), None
        screened = create_task(screen_fold, self._cohort_task, split, screening, force)
        if reduced:  # an added predictor must not displace one that would be selected without it
            others = create_task(screen_fold, self._cohort_task, split, reduced.screening, reduced.force)
            selection = self._create_selection(others, prefix.selector, row_count, is_inner)
            selection = create_task(steps.reindex_selection, selection, others, screened)
        else:
            selection = self._create_selection(screened, prefix.selector, row_count, is_inner)
        if force:
            selection = create_task(steps.add_forced_columns, selection, screened, force)
        if prefix.uses_follow_up:  # selection uses the outcome at the horizon, and is shared with the classifiers
            if is_validated:
                split = create_task(follow_up.add_censored_test_rows, self._cohort_task, split, self._study.validation)
            screened = create_task(follow_up.create_follow_up_fold, self._cohort_task, split, screened, screening)
            row_count = int(len(self._cohort.y) * fraction)
        if prefix.selector != "none":
            top = self._get_config("selectors", prefix.selector).settings.get("top", predictor_count // 2 + 1)
            selected_count = min(predictor_count, int(top) + len(force))
        imputer = self._get_config("imputers", prefix.imputer)
        cost = imputer.estimate_cost(row_count, selected_count)
        cache_type = PreprocessedFold if cost > _MIN_CACHED_IMPUTATION_SECONDS else None
        resampled = encoded = create_task(
            steps.impute_and_encode, imputer, screened, selection, screening, cost=cost, cache_type=cache_type
        )
        column_count = self._effective_width * selected_count // predictor_count
        if prefix.resampler != "none":
            resampler = self._get_config("resamplers", prefix.resampler)
            cost = resampler.estimate_cost(row_count, column_count)
            resampled = create_task(steps.resample_fold, resampler, encoded, cost=cost)
            row_count = count_resampled_rows(prefix.resampler, row_count, int(self._event_count * fraction))
        imputation_count = steps.count_imputations(imputer, self._has_missing_values)
        return _Stages(
            split, screened, selection, encoded, _FoldInput(resampled, row_count, column_count, imputation_count)
        )

    def _create_selection(self, screened: Task, key: str, row_count: int, is_inner: bool) -> Task:
        config = self._get_config("selectors", key)
        if is_inner and "bootstraps" in config.settings:  # selection frequencies are reported for outer splits only
            config = replace(config, settings=config.settings | {"bootstraps": 0})
        if key == "none":
            return create_task(steps.select_features, config, screened)
        if members := config.method.members:
            selections = [self._create_selection(screened, member, row_count, is_inner) for member in members]
            return create_task(steps.combine_selections, config, selections)
        cost = config.estimate_cost(row_count, len(self._cohort.predictors))
        return create_task(steps.select_features, config, screened, cost=cost, cache_type=Selection)

    def _create_fit_tasks(self, nested: _NestedSplit, key: str, calibrate: bool) -> tuple[Task, Task]:
        """Return the tasks of classifier `key`'s predictions for the outer and for the inner held-out rows."""
        config = self._get_config("classifiers", key)
        if members := self._study.get_members("classifiers", key):
            member_fit_tasks = [self._get_fit_tasks(nested, member, calibrate) for member in members]
            outer_tasks, inner_tasks = (
                [outer for outer, _ in member_fit_tasks],
                [inner for _, inner in member_fit_tasks],
            )
            targets = nested.targets
            return (
                create_task(
                    fitting.fit_stack, config, outer_tasks, inner_tasks, targets, cost=0.005, cache_type=FitResult
                ),
                create_task(
                    fitting.cross_predict_stack, config, inner_tasks, targets, cost=0.015, cache_type=FitResult
                ),
            )

        workload = self._estimate_workload(config, nested.outer, len(nested.inner))
        config = replace(config, requested_device=placement.request_device(self._study, config.method, workload))
        cell_count = sum(fold.row_count * fold.column_count for fold in nested.inner)

        outer_config = replace(config, context=replace(config.context, max_time=nested.max_time), times=nested.times)

        def create_outer_task(*tuned: Task) -> Task:
            return create_fit_task(fitting.fit_and_predict, nested.outer, 1, outer_config, nested.outer.task, *tuned)

        def create_fit_task(
            function: Callable[..., FitResult], fold: _FoldInput, count: int, config: MethodConfig, *arguments: Any
        ) -> Task:
            count *= fold.imputation_count
            cost = count * config.estimate_cost(fold.row_count, fold.column_count)
            gpu = placement.create_gpu_request(config, function.__name__, cell_count)
            return create_task(function, config, *arguments, cost=cost, fit_count=count, cache_type=FitResult, gpu=gpu)

        inner_folds = [fold.task for fold in nested.inner]
        if self._is_tuned(key):
            tuner, space = self._get_config("tuners", self._study.tuner), get_tuning_space(self._study, key)
            fit_count = self._get_tuning_fit_count(key) * len(inner_folds)
            arguments = (config, tuner, space, inner_folds, nested.targets, calibrate)
            tuned = create_fit_task(fitting.tune_classifier, nested.inner[0], fit_count, *arguments)
            return create_outer_task(tuned), tuned
        config = replace(config, settings=config.method.get_inner_settings(config.settings))
        if config.method.fit_together:
            inner = create_fit_task(
                fitting.fit_and_predict_batch, nested.inner[0], len(inner_folds), config, inner_folds
            )
        else:
            fit_tasks = [create_fit_task(fitting.fit_and_predict, fold, 1, config, fold.task) for fold in nested.inner]
            inner = create_task(fitting.concatenate_fit_results, fit_tasks)
        return create_outer_task(), inner

    def _estimate_workload(self, config: MethodConfig, fold: _FoldInput, inner_fold_count: int) -> Workload:
        candidate_count = self._get_tuning_fit_count(config.key) if self._is_tuned(config.key) else 1
        outer_fold_count = self._split_count * len(self._study.pipelines) / len(self._study.classifiers)
        fits_per_core = outer_fold_count * (1 + inner_fold_count * candidate_count) / self._core_count
        seconds_per_core = fits_per_core * config.estimate_cost(fold.row_count, fold.column_count)
        return Workload(fold.row_count * fold.column_count, fits_per_core, seconds_per_core)

    def _create_calibration(self, nested: _NestedSplit, inner: Task) -> Task | Calibration:
        if not self._study.calibrate:
            return Calibration()
        return create_task(assembly.fit_inner_calibration, inner, nested.targets)

    def _is_tuned(self, key: str) -> bool:
        return bool(get_tuning_space(self._study, key))

    def _count_tuning_fits(self, key: str) -> int:
        tuner = self._get_config("tuners", self._study.tuner)
        return count_tuner_fits(tuner, self._get_config("classifiers", key), get_tuning_space(self._study, key))


def count_resampled_rows(resampler: str, row_count: int, event_count: int) -> int:
    """Return the expected row count after applying `resampler` to `row_count` rows with `event_count` events."""
    if resampler == "none":
        return row_count
    minority_count, majority_count = sorted((event_count, row_count - event_count))
    return 2 * (minority_count if resampler == "undersample" else majority_count)
