"""The TRIPOD+AI checklist, with each item's status derived from the record of a run."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

import pandas as pd

from stroke_core.cohort.outcome_text import describe_outcome, describe_outcome_caveat
from stroke_core.cohort.schema import Column
from stroke_core.formatting import format_count, format_estimate, format_list, format_threshold
from stroke_core.reports import methods_text
from stroke_core.reports.blocks import Block, Paragraph, Table
from stroke_core.reports.comparison_text import describe_comparison
from stroke_core.reports.design_text import describe_validation
from stroke_core.reports.generalizability import evaluate_held_out_sites, summarize_sites
from stroke_core.reports.run_report import RunReport

_TOPICS = {
    "1": "Title",
    "2": "Abstract",
    "3a": "Clinical context and existing models",
    "3b": "Target population, purpose and users",
    "3c": "Known health inequalities",
    "4": "Aims",
    "5a": "Sources of data",
    "5b": "Dates",
    "6a": "Setting and centres",
    "6b": "Eligibility",
    "6c": "Treatments received",
    "7": "Data preparation",
    "8a": "Outcome",
    "8b": "Outcome assessors",
    "8c": "Blinding of outcome assessment",
    "9a": "Choice of predictors",
    "9b": "Definition of predictors",
    "9c": "Predictor assessors",
    "10": "Sample size",
    "11": "Missing data",
    "12a": "Partitioning",
    "12b": "Handling of predictors",
    "12c": "Model building and internal validation",
    "12d": "Clustering",
    "12e": "Measures of performance",
    "12f": "Model updating",
    "12g": "How predictions were made",
    "13": "Class imbalance",
    "14": "Fairness",
    "15": "Output and thresholds",
    "16": "Development against evaluation data",
    "17": "Ethical approval",
    "18a": "Funding",
    "18b": "Conflicts of interest",
    "18c": "Protocol",
    "18d": "Registration",
    "18e": "Access to the data",
    "18f": "Access to the code",
    "19": "Patient and public involvement",
    "20a": "Participant flow",
    "20b": "Characteristics",
    "20c": "Comparison with development data",
    "21": "Participants and events",
    "22": "The full model",
    "23a": "Performance",
    "23b": "Differences between clusters",
    "24": "Results of updating",
    "25": "Interpretation",
    "26": "Limitations",
    "27a": "Poor or missing inputs in use",
    "27b": "What users must do and know",
    "27c": "Next steps",
}


class ItemStatus(Enum):
    REPORTED = "Reported"
    DRAFT = "Draft"
    OPEN = "Open"
    NOT_APPLICABLE = "Not applicable"


class ChecklistItem(NamedTuple):
    number: str
    topic: str
    status: ItemStatus
    text: str


type _Entries = dict[str, tuple[ItemStatus, str]]


def build_checklist(report: RunReport, subgroups: Sequence[Column], has_equation: bool = False) -> list[ChecklistItem]:
    """Return every TRIPOD+AI item with its status for `report`.

    Args:
        report: The run, with the pipeline in focus.
        subgroups: The columns whose subgroups the report assesses.
        has_equation: Whether the report prints the complete equation of the pipeline in focus.
    """
    entries: _Entries = {
        **{number: (ItemStatus.REPORTED, text) for number, text in _describe_reported_items(report).items()},
        **{number: (ItemStatus.DRAFT, text) for number, text in _describe_draft_items(report, subgroups).items()},
        **dict.fromkeys(("12f", "24"), (ItemStatus.NOT_APPLICABLE, "No existing model was updated.")),
        **_describe_generalizability_items(report),
        "22": _describe_model_item(report, has_equation),
    }
    return [
        ChecklistItem(number, topic, *entries.get(number, (ItemStatus.OPEN, ""))) for number, topic in _TOPICS.items()
    ]


def build_checklist_section(report: RunReport, subgroups: Sequence[Column], has_equation: bool = False) -> list[Block]:
    """Return the checklist as a table. The arguments are those of `build_checklist`."""
    rows = [
        (item.number, item.topic, item.status.value, item.text)
        for item in build_checklist(report, subgroups, has_equation)
    ]
    return [
        Paragraph(
            "The items are those of “TRIPOD+AI statement: updated guidance for reporting clinical prediction models "
            "that use regression or machine learning methods” (BMJ 2024). A draft needs the author's additions; an "
            "open item is known only to the author."
        ),
        Table("TRIPOD+AI items", pd.DataFrame(rows, columns=["Item", "Topic", "Status", "This study"])),
    ]


def _describe_size(report: RunReport) -> str:
    cohort = report.cohort
    event_count = cohort.count_subjects(cohort.y == 1)
    return f"{format_count(cohort.subject_count, 'participant')}, {event_count:,} with the outcome"


def _describe_reported_items(report: RunReport) -> dict[str, str]:
    study, estimates = report.run.study, report.metrics
    calibration = "with its calibration" if study.calibrate else "uncalibrated"
    return {
        "7": "See Methods (Preprocessing) and Participants.",
        "10": methods_text.describe_sample_size(report),
        "11": methods_text.describe_missing_values(report),
        "12a": f"By {describe_validation(study.validation)}, with each participant on one side of every split.",
        "12b": "See Methods (Preprocessing).",
        "12c": "See Methods (Models, Validation) and The model.",
        "12e": "See Methods (Statistical analysis).",
        "12g": f"The pipeline fitted to a split's training rows, {calibration}, predicted its held-out rows.",
        "20a": "See Participants.",
        "20b": "See Participants.",
        "21": f"{_describe_size(report)}.",
        "23a": (
            f"AUC {format_estimate(estimates['auc'], '.3f', '95% CI')}; calibration slope "
            f"{format_estimate(estimates['calibration_slope'], '.2f')}. See Results."
        ),
    }


def _describe_draft_items(report: RunReport, subgroups: Sequence[Column]) -> dict[str, str]:
    cohort = report.cohort
    outcome, horizon = describe_outcome(cohort.outcome), cohort.outcome.horizon_years
    labels = format_list(methods_text.lowercase_label(column.label) for column in subgroups)
    fairness = f"Performance is given by {labels}." if subgroups else "No subgroup was assessed."
    is_small = any(finding.code == "small_sample" for finding in cohort.findings)
    limitations = (
        "Validation used one cohort only.",
        "The sample is small by Riley’s criteria." if is_small else "",
        describe_outcome_caveat(cohort.outcome),
        "Add the data's own limitations.",
    )
    follow_up = f"The prediction horizon was {horizon:g} years. " if horizon else ""
    scheme = describe_validation(report.run.study.validation)
    design = {"by_site": "internal–external", "temporal": "temporal"}.get(
        report.run.study.validation.scheme, "internal"
    )
    return {
        "1": f"Development and {design} validation of a prediction model for {outcome} in {cohort.name}.",
        "2": f"{_describe_size(report)}; {scheme}. {describe_comparison(report.comparison)}",
        "4": f"To develop a model for {outcome}, with {design} validation.",
        "5b": f"{follow_up}Add the dates of recruitment and follow-up.",
        "6b": "See Participants for the rows excluded here. Add the cohort's own criteria.",
        "8a": f"{outcome[:1].upper()}{outcome[1:]}, from the column “{cohort.outcome.column}”. Add its ascertainment.",
        "9a": f"Candidates: {methods_text.format_column_labels(methods_text.list_candidates(report))}. Add why.",
        "9b": "Participants gives units and levels. Add how and when each was measured.",
        "13": f"{methods_text.describe_imbalance(report)} Add why.",
        "14": f"{fairness} The model was not altered for fairness. Add other relevant groups.",
        "15": f"A {report.noun} from 0 to 1, positive from {format_threshold(report.threshold)}. Add the rationale.",
        "18f": "The study file and versions are under Reproducibility. Add where they are deposited.",
        "26": " ".join(filter(None, limitations)),
        "27a": "A missing value is imputed as for held-out rows; an impossible one is refused. Add local practice.",
        "27b": "Users enter the model's predictors in a form or a file. Add the expertise needed.",
    }


def _describe_generalizability_items(report: RunReport) -> _Entries:
    entries: _Entries = {
        "12d": (ItemStatus.DRAFT, "Splits and CIs keep each participant's rows together. Add any centres."),
        "16": (ItemStatus.DRAFT, "Both come from one cohort. Add any external validation."),
        "20c": (ItemStatus.NOT_APPLICABLE, "There was no separate evaluation cohort."),
        "23b": (ItemStatus.OPEN, "Heterogeneity between centres was not examined."),
    }
    scheme = report.run.study.validation.scheme
    if scheme == "by_site":
        entries["12d"] = ItemStatus.REPORTED, "See Methods (Validation)."
        entries["16"] = ItemStatus.DRAFT, "Each site was evaluated with a model from the others. Add how they differ."
        entries["20c"] = ItemStatus.DRAFT, "Validation by site gives each site's size and events. Add its case mix."
        entries["23b"] = (
            ItemStatus.REPORTED,
            summarize_sites(evaluate_held_out_sites(report, report.predictions), report.noun),
        )
    elif scheme == "temporal":
        entries["16"] = ItemStatus.DRAFT, "Evaluation was in later entrants. Add what changed over time."
        entries["20c"] = ItemStatus.REPORTED, "See Temporal validation."
    return entries


def _describe_model_item(report: RunReport, has_equation: bool) -> tuple[ItemStatus, str]:
    if has_equation:
        return ItemStatus.REPORTED, "The complete equation is under The model."
    command = f"strokelab export {report.run.id} --pipeline {report.result.id} -o FILE"
    return ItemStatus.DRAFT, (
        f"This report has no equation from which to recompute a prediction. “{command}” writes the fitted model; "
        "add where it is deposited."
    )
