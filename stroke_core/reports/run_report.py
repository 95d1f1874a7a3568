"""A snapshot of a run's results, with one pipeline in focus at one threshold."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.outcome_text import get_output_noun
from stroke_core.evaluation.intervals import Estimate
from stroke_core.evaluation.model_comparison import ModelComparison, compare_models
from stroke_core.evaluation.predictions import Predictions
from stroke_core.evaluation.ranking import rank_results, resolve_threshold, select_scorable
from stroke_core.evaluation.thresholds import estimate_all_metrics
from stroke_core.training.results import PipelineResult

if TYPE_CHECKING:
    from stroke_core.workspace.stored_run import StoredRun

ScoredResult = tuple[PipelineResult, Predictions]


@dataclass(frozen=True, eq=False)
class RunReport:
    """The results as they were when it was built, since the run may still be training."""

    run: StoredRun
    cohort: Cohort
    results: list[PipelineResult]
    comparators: list[ScoredResult]
    result: PipelineResult  # the pipeline in focus
    predictions: Predictions
    threshold: float

    @cached_property
    def ranked(self) -> list[ScoredResult]:
        return rank_results(self.results)

    @cached_property
    def comparison(self) -> ModelComparison:
        return compare_models(self.ranked, self.comparators)

    @cached_property
    def metrics(self) -> dict[str, Estimate]:
        return estimate_all_metrics(self.predictions, self.threshold)

    @property
    def failed(self) -> list[PipelineResult]:
        return [result for result in self.results if result.failure]

    @property
    def noun(self) -> str:
        return get_output_noun(self.cohort.outcome)


def build_run_report(run: StoredRun, pipeline_id: str | None = None, threshold: float | None = None) -> RunReport:
    """Return the results of `run` for `pipeline_id` (by default the best) at `threshold` (the event rate)."""
    threshold, result = resolve_threshold(run, threshold), run.get_result(pipeline_id)
    assert result.predictions is not None
    comparators = select_scorable(run.yardsticks())
    return RunReport(run, run.load_cohort(), run.results(), comparators, result, result.predictions, threshold)
