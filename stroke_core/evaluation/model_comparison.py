"""The comparison of the best pipeline with the other pipelines and with the comparators."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from stroke_core.evaluation import metrics
from stroke_core.evaluation.intervals import Estimate
from stroke_core.evaluation.optimism import compute_corrected_best_auc
from stroke_core.evaluation.paired_tests import (
    SIGNIFICANCE_LEVEL,
    Difference,
    adjust_holm,
    compare_aucs,
    intersect_entries,
    is_same_model,
)
from stroke_core.evaluation.predictions import Predictions, memoize
from stroke_core.evaluation.ranking import ModelResult

TIE_MARGIN = 0.01  # in AUC

type _ScoredResults = Sequence[tuple[ModelResult, Predictions]]


class ComparisonOutcome(Enum):
    """How the first of two models compares with the second."""

    BETTER = auto()
    TIED = auto()
    INCONCLUSIVE = auto()
    WORSE = auto()


@dataclass(frozen=True)
class ComparatorTest:
    """The best pipeline against one comparator, on the entries that both cover."""

    id: str
    label: str
    is_partial: bool  # the comparator applies to only some participants
    comparator_auc: Estimate
    best_auc: float
    difference: Difference  # the best minus the comparator


@dataclass(frozen=True)
class ModelComparison:
    """The best pipeline of a run, and its paired tests."""

    best_label: str
    best_auc: Estimate
    corrected_auc: float  # for having been selected as the best
    pipeline_count: int
    pipeline_tests: dict[str, Difference]  # the best minus each other pipeline, by id; p values are Holm-adjusted
    comparator_tests: tuple[ComparatorTest, ...]
    identical_comparators: tuple[str, ...]  # ids of comparators that are the best pipeline itself, and so untested


def classify_difference(difference: Difference) -> ComparisonOutcome:
    """Classify a `difference` in AUC. One below `TIE_MARGIN` is a tie whatever its p value."""
    if abs(difference.value) < TIE_MARGIN:
        return ComparisonOutcome.TIED
    if difference.p_value < SIGNIFICANCE_LEVEL:
        return ComparisonOutcome.BETTER if difference.value > 0 else ComparisonOutcome.WORSE
    return ComparisonOutcome.INCONCLUSIVE


def compare_models(ranked: _ScoredResults, comparators: _ScoredResults) -> ModelComparison:
    """Test the first of the `ranked` pipelines against the others and against the `comparators`."""
    cache, key = _get_comparison_cache(ranked[0][1]), tuple(result.id for result, _ in (*ranked, *comparators))
    if key not in cache:
        cache[key] = _compare_models(ranked, comparators)
    return cache[key]


@memoize
def _get_comparison_cache(best: Predictions) -> dict[tuple[str, ...], ModelComparison]:
    return {}


def _compare_models(ranked: _ScoredResults, comparators: _ScoredResults) -> ModelComparison:
    (best_result, best), *others = ranked
    corrected_auc = compute_corrected_best_auc([predictions for _, predictions in ranked])
    optimism = metrics.compute_auc(best) - corrected_auc
    tests = [compare_aucs(best, predictions, optimism) for _, predictions in others]
    adjusted_p_values = adjust_holm([test.p_value for test in tests]).tolist()
    identical_ids = tuple(result.id for result, predictions in comparators if is_same_model(best, predictions))
    return ModelComparison(
        best_label=best_result.label,
        best_auc=metrics.estimate_auc(best),
        corrected_auc=corrected_auc,
        pipeline_count=len(ranked),
        pipeline_tests={
            result.id: test._replace(p_value=p_value)
            for (result, _), test, p_value in zip(others, tests, adjusted_p_values, strict=True)
        },
        comparator_tests=tuple(
            _test_comparator(best, result, predictions, optimism)
            for result, predictions in comparators
            if result.id not in identical_ids
        ),
        identical_comparators=identical_ids,
    )


def _test_comparator(
    best: Predictions, result: ModelResult, predictions: Predictions, optimism: float
) -> ComparatorTest:
    shared_best, comparator = intersect_entries(best, predictions)
    is_higher = metrics.compute_auc(shared_best) > metrics.compute_auc(comparator)
    return ComparatorTest(
        id=result.id,
        label=result.label,
        is_partial=len(shared_best.y) < len(best.y),
        comparator_auc=metrics.estimate_auc(comparator),
        best_auc=metrics.compute_auc(shared_best),
        difference=compare_aucs(shared_best, comparator, optimism if is_higher else 0.0),
    )
