"""The added value of a study's named predictors: each pipeline with and without them."""

from dataclasses import dataclass

from stroke_core.evaluation.paired_tests import SIGNIFICANCE_LEVEL, Difference, compare_aucs
from stroke_core.formatting import format_count, format_estimate, format_list, format_p_statement
from stroke_core.reports.blocks import Block, Paragraph
from stroke_core.reports.head_to_head import ModelPair, build_overlaid_charts, build_pair_table, compute_differences
from stroke_core.reports.run_report import RunReport
from stroke_core.training.records import AddedValueTest
from stroke_core.training.screening import matches_column


@dataclass(frozen=True, eq=False)
class AddedValue:
    """The pipeline in focus with the added predictors, minus the same pipeline without them."""

    label: str  # of the added predictors
    pair: ModelPair
    differences: dict[str, Difference]  # their own p values are not valid for nested models
    test: AddedValueTest

    @property
    def summary(self) -> str:
        is_significant = self.test.p_value < SIGNIFICANCE_LEVEL
        finding = "There is evidence of" if is_significant else "There is no significant evidence of"
        return (
            f"Adding {self.label} changes the AUC by {format_estimate(self.differences['auc'], '+.3f', '95% CI')}. "
            f"{finding} an association with the outcome beyond the other predictors "
            f"({format_p_statement(self.test.p_value)})."
        )


def find_added_value(report: RunReport) -> AddedValue | None:
    """Return the added value for the pipeline in focus in `report`; None if none was requested or it is unfinished."""
    if not report.run.study.added:
        return None
    reduced, test = report.run.find_reduced_result(report.result.id), report.run.read_record().added_value_test
    if reduced is None or reduced.predictions is None or test is None:
        return None
    label = format_list(
        column.label for column in report.cohort.predictors if matches_column(report.run.study.added, column)
    )
    pair = ModelPair(
        f"With {label}",
        report.predictions,
        f"Without {label}",
        reduced.predictions,
        subject=f"with and without {label}",
    )
    differences = {"auc": compare_aucs(pair.first, pair.second)} | compute_differences(pair, report.threshold)
    return AddedValue(label, pair, differences, test)


def describe_test(test: AddedValueTest) -> str:
    """Return how the p value of `test` was obtained, for a methods section."""
    name = "a likelihood-ratio test" if test.method == "likelihood_ratio" else "a Wald test with the sandwich variance"
    degrees = format_count(test.degrees_of_freedom, "degree of freedom", "degrees of freedom")
    pooling = f", pooled over {test.imputation_count} imputations" if test.imputation_count else ""
    penalty = " With so few events, the other predictors had a ridge penalty." if test.is_penalized else ""
    return (
        f"The p value is from {name} ({degrees}) in a logistic regression on all candidate predictors{pooling}, "
        f"because a test of nested models' AUCs is not valid.{penalty}"
    )


def build_added_value_section(report: RunReport, added_value: AddedValue) -> list[Block]:
    """Return the curves and metrics of `added_value`, at the threshold of `report`."""
    return [
        Paragraph(added_value.summary, is_headline=True),
        Paragraph(
            f"{report.result.label} was validated with and without {added_value.label}, on the same splits. "
            f"{describe_test(added_value.test)}"
        ),
        build_pair_table(added_value.pair, report.threshold, report.noun),
        build_overlaid_charts(added_value.pair, report.threshold),
    ]
