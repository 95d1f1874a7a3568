"""The published scores and score columns of a run: how each was computed, or why it was not."""

import pandas as pd

from stroke_core.clinic.cohort_scores import CohortScore, list_cohort_scores
from stroke_core.formatting import format_list
from stroke_core.jobs.score_comparators import is_risk_column
from stroke_core.reports.blocks import Block, Heading, Paragraph, Table
from stroke_core.reports.comparison_text import BASELINE_COMPARATORS
from stroke_core.reports.head_to_head import build_pair_section, pair_models
from stroke_core.reports.run_report import RunReport
from stroke_core.training.results import SCORE_COLUMN_PREFIX


def list_uncomputed_scores(report: RunReport) -> list[CohortScore]:
    """Return the published scores that are not among the comparators of `report`."""
    computed_ids = {result.id for result, _ in report.comparators}
    if "logistic" not in computed_ids:  # the scores are evaluated right after it
        return []
    scores = list_cohort_scores(report.cohort, report.run.study.assume)
    return [score for score in scores if score.key not in computed_ids]


def build_uncomputed_table(scores: list[CohortScore]) -> Table:
    """Return the table of `scores`, each with the reason why it was not computed."""
    rows = [
        {
            "Score": score.predictor.label,
            "Reason": f"The cohort lacks: {'; '.join(column.label for column in score.absent_columns)}."
            if score.absent_columns
            else "It was not computed for any participant with the event, or for any without.",
        }
        for score in scores
    ]
    return Table("Published scores that were not computed", pd.DataFrame(rows))


def describe_score(report: RunReport, comparator_id: str) -> str:
    """Return the assumptions behind the comparator `comparator_id` of `report`, or "" if there are none."""
    cohort = report.cohort
    if comparator_id.startswith(SCORE_COLUMN_PREFIX):
        index = int(comparator_id.removeprefix(SCORE_COLUMN_PREFIX))
        use = "was used as given" if is_risk_column(cohort.X[:, index]) else "was calibrated on each training set"
        return f"The column “{cohort.predictors[index].name}” {use}, and was not a predictor in any pipeline."
    sentences = []
    for score in list_cohort_scores(cohort, report.run.study.assume):
        if score.key != comparator_id:
            continue
        if score.assumed_values:
            values = format_list(
                f"“{column.label}: {column.format_value(value)}”" for column, value in score.assumed_values
            )
            sentences.append(f"The cohort lacks some of the score's inputs, so {values} was assumed for everyone.")
        if (years := score.predictor.outcome.horizon_years) != cohort.outcome.horizon_years:
            sentences.append(
                f"The score has a {years:g}-year horizon, which this outcome does not, so only its AUC is comparable."
            )
    return " ".join(sentences)


def build_score_section(report: RunReport) -> list[Block]:
    """Return the pipeline in focus against each score of `report`, and the scores that were not computed."""
    blocks: list[Block] = []
    for result, _ in report.comparators:
        if result.id not in BASELINE_COMPARATORS:
            pair = pair_models(report, report.result.id, report, result.id)
            blocks.append(Heading(f"Head to head with {result.label}"))
            blocks += [Paragraph(text)] if (text := describe_score(report, result.id)) else []
            blocks += build_pair_section(pair, report.threshold, report.noun, for_print=True)
    if uncomputed := list_uncomputed_scores(report):
        blocks += [
            Heading("Other published scores" if blocks else "Published scores"),
            build_uncomputed_table(uncomputed),
        ]
    return blocks
