"""Paired comparisons of models, within a run or between two runs."""

from collections.abc import Sequence

import pandas as pd

from stroke_core.api.results import open_run_report, summarize_run
from stroke_core.api.run import Run
from stroke_core.errors import InputError
from stroke_core.evaluation.metrics import compute_auc
from stroke_core.reports.head_to_head import ModelPair, list_models, pair_models

_COLUMNS = ["pipeline", "against", "is_comparator", "auc", "against_auc", "difference", "low", "high", "p_value"]


def compare_pipelines(run: Run, other_run: Run | None = None, pipelines: Sequence[str] | None = None) -> pd.DataFrame:
    """Test differences in AUC, paired by participant.

    Args:
        run: Alone, its best pipeline is tested against each other pipeline, with Holm's adjustment, and against each
            comparator that is not the same model.
        other_run: A run on the same participants. The best pipelines of the two runs are tested.
        pipelines: The ids of two pipelines or comparators to test; with `other_run`, one of each run.

    Returns:
        One row for each test, with the `difference` (`auc` minus `against_auc`), its 95% CI and `p_value`. Where
        the higher AUC is the best of several in its run, `p_value` and the CI allow for that selection.
    """
    if other_run is not None or pipelines is not None:
        pair, identity = _select_pair(run, other_run, pipelines)
        if pair.is_same_model:
            raise InputError(pair.summary)
        row = (*identity, compute_auc(pair.first), compute_auc(pair.second), *pair.auc_difference)
        return pd.DataFrame([row], columns=_COLUMNS)
    report = open_run_report(run)
    comparison, best_id, best_auc = report.comparison, report.result.id, report.comparison.best_auc.value
    rows = [
        (best_id, pipeline_id, False, best_auc, best_auc - test.value, *test)
        for pipeline_id, test in comparison.pipeline_tests.items()
    ]
    rows += [
        (best_id, test.id, True, test.best_auc, test.comparator_auc.value, *test.difference)
        for test in comparison.comparator_tests
    ]
    return pd.DataFrame(rows, columns=_COLUMNS).astype({"is_comparator": bool})


def summarize_comparison(run: Run, other_run: Run | None = None, pipelines: Sequence[str] | None = None) -> str:
    """Return the finding of `compare_pipelines` for the same arguments, in a sentence or two."""
    if other_run is None and pipelines is None:
        return summarize_run(run)
    pair, _ = _select_pair(run, other_run, pipelines)
    return f"{pair.summary} {pair.note}"


def _select_pair(
    run: Run, other_run: Run | None, pipelines: Sequence[str] | None
) -> tuple[ModelPair, tuple[str, str, bool]]:
    """Return the pair, and its two ids with whether the second is a comparator."""
    report = open_run_report(run)
    other_report = report if other_run is None else open_run_report(other_run)
    if pipelines is not None and (isinstance(pipelines, str) or len(pipelines) != 2):
        raise InputError(f"pipelines must be two ids; got {pipelines!r}.", parameter="pipelines")
    first_id, second_id = pipelines or (report.result.id, other_report.result.id)
    pair = pair_models(report, first_id, other_report, second_id)
    return pair, (first_id, second_id, list_models(other_report)[second_id][0].pipeline is None)
