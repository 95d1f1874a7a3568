"""The comparison of models, in sentences."""

from stroke_core.evaluation.model_comparison import ComparisonOutcome, ModelComparison, classify_difference
from stroke_core.evaluation.paired_tests import Difference
from stroke_core.formatting import format_estimate, format_interval, format_list, format_p_statement

PAIRED_TEST_NAME = "DeLong's paired test, with its variance inflated to allow for training"
BASELINE_COMPARATORS = {"age": "age alone", "logistic": "plain logistic regression"}
OUTCOME_PHRASES = {
    ComparisonOutcome.BETTER: "beats",
    ComparisonOutcome.TIED: "ties with",
    ComparisonOutcome.INCONCLUSIVE: "does not differ significantly from",
    ComparisonOutcome.WORSE: "is worse than",
}


def describe_comparison(comparison: ModelComparison) -> str:
    """Return one sentence: the best pipeline, its AUC, and how it compares with age and with logistic regression."""
    auc = f"an AUC of {comparison.best_auc.value:.3f} (95% CI {format_interval(comparison.best_auc, '.3f')}"
    if comparison.pipeline_count == 1:
        opening = f"{comparison.best_label} has {auc})"
    else:
        opening = (
            f"{comparison.best_label} is the best of {comparison.pipeline_count} pipelines, with {auc}; "
            f"optimism-corrected {comparison.corrected_auc:.3f})"
        )
    clauses = {}
    for outcome, phrase in OUTCOME_PHRASES.items():
        names = [
            f"{BASELINE_COMPARATORS[test.id]} ({test.comparator_auc.value:.3f})"
            for test in comparison.comparator_tests
            if test.id in BASELINE_COMPARATORS and classify_difference(test.difference) is outcome
        ]
        if names:
            clauses[outcome] = (
                f"{phrase} {format_list(names, 'or' if outcome is ComparisonOutcome.INCONCLUSIVE else 'and')}"
            )
    if not clauses:
        return f"{opening}."
    if ComparisonOutcome.BETTER in clauses:
        return f"{opening}, and it {format_list(clauses.values(), 'but')}."
    return f"{opening}, but it {format_list(clauses.values())}."


def describe_difference(first_label: str, second_label: str, difference: Difference) -> str:
    """Return one sentence on `difference`: the AUC of the model `first_label` minus that of `second_label`."""
    return (
        f"{first_label} {OUTCOME_PHRASES[classify_difference(difference)]} {second_label}: the difference in AUC is "
        f"{format_estimate(difference, '+.3f', '95% CI')}, {format_p_statement(difference.p_value)}."
    )
