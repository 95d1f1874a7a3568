"""Validating every pipeline of a study, with its comparators and its leakage audit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.follow_up_limits import check_follow_up
from stroke_core.cohort.sample_size import check_event_count
from stroke_core.errors import InputError
from stroke_core.execution.cache import TaskCache
from stroke_core.execution.executors import Executor
from stroke_core.execution.scheduler import Progress, Scheduler, TaskFailure
from stroke_core.execution.tasks import Task, sort_pending_tasks
from stroke_core.methods.registry import get_method
from stroke_core.methods.user_estimators import get_registered_estimator
from stroke_core.training.follow_up import get_evaluated_cohort
from stroke_core.training.preprocessor import count_encoded_columns
from stroke_core.training.resolution import (
    adapt_study,
    check_column_roles,
    check_follow_up_methods,
    remove_added_predictors,
)
from stroke_core.training.results import REDUCED_PREFIX, PipelineResult
from stroke_core.training.screening import matches_column
from stroke_core.training.splits import Split, check_class_counts, create_outer_splits
from stroke_core.training.study import PIPELINE_FAMILIES, Screening, Study
from stroke_core.training.task_graph import TaskGraphBuilder, count_resampled_rows

MAX_PIPELINE_SPLITS = 20_000
# Above this many preprocessed cells, pipelines that share preprocessing run consecutively, which bounds memory.
_MAX_CELLS_IN_MEMORY = 200_000_000


@dataclass(frozen=True)
class OutputTask:
    """A task, and the result that its value completes."""

    result: PipelineResult
    task: Task
    is_leaky: bool = False


def check_study(cohort: Cohort, study: Study) -> None:
    """Raise `InputError` if `study` cannot run on `cohort`."""
    study = adapt_study(study, cohort)
    for name in study.estimators.keys() & study.classifiers:
        get_registered_estimator(name, study.estimators[name].token)
    check_column_roles(study, cohort)
    check_follow_up_methods(study, cohort)
    check_follow_up(cohort, study.times)
    check_event_count(cohort)
    check_class_counts(cohort, study.validation)
    if (evaluated := get_evaluated_cohort(cohort, study.validation)) is not cohort:
        try:
            check_follow_up(evaluated, study.times)
        except InputError as error:
            raise InputError(f"Among the later entrants: {error}", parameter=error.parameters) from None
    if study.audit and not study.validation.is_random:
        raise InputError(
            f"The leakage audit needs random splits, so it cannot be combined with {study.validation.label}.",
            parameter=("audit", "validation.scheme"),
        )
    split_count = (
        study.validation.split_count if study.validation.is_random else len(create_outer_splits(cohort, study))
    )
    pipeline_count = len(study.pipelines) * (2 if study.added else 1)
    if pipeline_count * split_count > MAX_PIPELINE_SPLITS:
        raise InputError(
            f"{pipeline_count} pipelines on {split_count} splits make {pipeline_count * split_count:,} validations; "
            f"the maximum is {MAX_PIPELINE_SPLITS:,}. Choose fewer methods, folds or repeats."
        )


def build_output_tasks(
    cohort: Cohort,
    study: Study,
    core_count: int = 1,
    splits: list[Split] | None = None,
) -> list[OutputTask]:
    """Return the tasks of `study` by priority: the cheapest pipeline, the comparators, the others, then the audit."""
    check_study(cohort, study)
    study = adapt_study(study, cohort)
    splits = create_outer_splits(cohort, study) if splits is None else splits
    builder = TaskGraphBuilder(cohort, study, core_count, splits)
    unsorted = [
        OutputTask(PipelineResult(pipeline.id, pipeline.label, pipeline), builder.build_validation_task(pipeline))
        for pipeline in study.pipelines
    ]
    fold_count = len(unsorted) // len(study.classifiers) * len(splits) * study.validation.inner_folds
    cell_count = fold_count * len(cohort.y) * count_encoded_columns(cohort.predictors)
    batch_size = len(study.classifiers) if cell_count > _MAX_CELLS_IN_MEMORY else len(unsorted)
    outputs = [
        output
        for start in range(0, len(unsorted), batch_size)
        for output in sorted(unsorted[start : start + batch_size], key=_estimate_output_cost)
    ]
    reduced = _build_reduced_tasks(cohort, study, core_count, splits) if study.added else []
    audit = [
        OutputTask(output.result, builder.build_leaky_validation_task(output.result.pipeline), is_leaky=True)
        for output in outputs
        if study.audit and output.result.pipeline
    ]
    return (
        outputs[:1]
        + _build_comparator_tasks(cohort, study, splits)
        + outputs[1:]
        + sorted(reduced, key=_estimate_output_cost)
        + audit
    )


def validate_study(
    cohort: Cohort,
    study: Study,
    executor: Executor | None = None,
    cache: TaskCache | None = None,
    should_continue: Callable[[Progress], bool] = lambda progress: True,
    splits: list[Split] | None = None,
) -> Iterator[PipelineResult]:
    """Yield each result of `study` on `cohort` as it finishes, and again when its audit predictions are added.

    Args:
        cohort: The rows to split.
        study: The pipelines and the validation scheme.
        executor: Runs the costly tasks. By default they run in this process.
        cache: Supplies and receives the values of finished tasks.
        should_continue: Polled with the progress; returning False stops the validation.
        splits: The outer splits stored with a run. By default they are generated from the study's seed.
    """
    outputs = build_output_tasks(cohort, study, executor.worker_count if executor else 1, splits)
    scheduler = Scheduler([output.task for output in outputs], executor, cache)
    results: dict[str, PipelineResult] = {}
    audit_fields: dict[str, dict[str, Any]] = {}
    for index, value in scheduler.run(should_continue):
        result, has_failed = outputs[index].result, isinstance(value, TaskFailure)
        if outputs[index].is_leaky:
            audit_fields[result.id] = {"leaky_failure": value.reason} if has_failed else {"leaky": value}
        elif has_failed:
            results[result.id] = replace(result, failure=value.reason)
        else:
            results[result.id] = replace(result, **value)
        if result.id in results:
            yield replace(results[result.id], **audit_fields.get(result.id, {}))
    should_continue(scheduler.progress)


def describe_approximations(cohort: Cohort, study: Study) -> list[str]:
    """Return a sentence for each method of `study` that `cohort` is too large to run in its exact form."""
    row_count = int((~cohort.is_censored).sum())
    resampled_count = max(count_resampled_rows(key, row_count, int(cohort.y.sum())) for key in study.resamplers)
    return [
        f"{method.label}, in any fit on more than {method.max_exact_rows:,} rows: {method.approximation_note}"
        for family in PIPELINE_FAMILIES
        for key in adapt_study(study, cohort).expand_members(family)
        if (method := get_method(family, key)).approximation_note
        and (resampled_count if family == "classifiers" else row_count) > method.max_exact_rows
    ]


def _build_reduced_tasks(cohort: Cohort, study: Study, core_count: int, splits: list[Split]) -> list[OutputTask]:
    """Return the task of each pipeline without the study's `added` predictors."""
    builder = TaskGraphBuilder(cohort, remove_added_predictors(study, cohort), core_count, splits)
    return [
        OutputTask(PipelineResult(REDUCED_PREFIX + each.id, each.label, None), builder.build_validation_task(each))
        for each in study.pipelines
    ]


def _build_comparator_tasks(cohort: Cohort, study: Study, splits: list[Split]) -> list[OutputTask]:
    def build_comparator(result_id: str, label: str, dropped: tuple[str, ...] = ()) -> OutputTask:
        baseline_study = Study(
            validation=study.validation,
            seed=study.seed,
            censoring=study.censoring,
            imputers=(study.comparator_imputer,),
            calibrate=False,
            screening=Screening(drop=dropped + study.scores),
        )
        task = TaskGraphBuilder(cohort, baseline_study, splits=splits).build_validation_task(
            baseline_study.pipelines[0]
        )
        return OutputTask(PipelineResult(result_id, label, None), task)

    outputs = [build_comparator("logistic", "Plain logistic regression")]
    if (age := cohort.find_predictor("age")) and not matches_column(study.scores, age):
        other_names = tuple(column.name for column in cohort.predictors if column != age)
        outputs.append(build_comparator("age", "Age alone", other_names))
    return outputs


def _estimate_output_cost(output: OutputTask) -> float:
    return sum(task.cost or 0 for task in sort_pending_tasks([output.task], lambda task: False).values())
