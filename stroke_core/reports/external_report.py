"""The results of an external validation, for the page and as a report that holds no patient's row."""

from collections.abc import Sequence
from datetime import date

import pandas as pd

from stroke_core.cohort.outcome_text import describe_outcome, describe_outcome_caveat, get_output_noun
from stroke_core.cohort.schema import Column
from stroke_core.evaluation.metric_specs import THRESHOLD_METRICS
from stroke_core.evaluation.thresholds import estimate_all_metrics
from stroke_core.external_validation.validation import ExternalValidation
from stroke_core.formatting import format_count, format_threshold
from stroke_core.plots.populations import plot_standardized_differences
from stroke_core.reports import captions, external_tables, performance_sections, tables
from stroke_core.reports.blocks import Block, Chart, Heading, Paragraph, Table
from stroke_core.reports.document import render_document
from stroke_core.reports.figures import ModelSeries
from stroke_core.reports.incidence_section import build_incidence_section
from stroke_core.reports.study_report import build_characteristics_block
from stroke_core.reports.subgroup_section import build_subgroup_section


def build_external_section(
    validation: ExternalValidation, threshold: float, thresholds: Sequence[float] = ()
) -> list[Block]:
    """Return the curves of `validation`, its classification at `threshold` and `thresholds`, and its case mix."""
    predictor, predictions, cohort = validation.predictor, validation.predictions, validation.cohort
    noun, estimates = get_output_noun(predictor.outcome), estimate_all_metrics(predictions, threshold)
    thresholds = thresholds or performance_sections.choose_thresholds(cohort.event_rate)
    blocks = [
        *performance_sections.build_curves_section(
            [ModelSeries(predictor.label, predictions)], estimates, threshold, noun
        ),
        Table(
            f"Metrics at a threshold of {format_threshold(threshold)}",
            tables.build_metrics_table(estimates, THRESHOLD_METRICS, noun),
            captions.summarize_threshold(estimates, threshold),
        ),
        performance_sections.build_thresholds_block(predictions, [threshold, *thresholds]),
    ]
    if validation.incidence:
        names = [column.name for column in predictor.columns]
        blocks += [Heading("Over time"), *build_incidence_section(cohort, validation.incidence, names)]
    if not validation.case_mix.empty:
        blocks += [
            Chart(
                "Differences in case mix",
                plot_standardized_differences(validation.case_mix),
                "Differences within the shaded band are small.",
            ),
            Table(
                "Case mix",
                external_tables.build_populations_table(validation),
                external_tables.describe_populations(validation),
            ),
        ]
    return blocks


def render_external_report(
    validation: ExternalValidation, threshold: float, subgroups: Sequence[Column], thresholds: Sequence[float] = ()
) -> str:
    """Return `validation` as one printable HTML file, with its `subgroups` and a table at `thresholds`."""
    predictor, cohort = validation.predictor, validation.cohort
    noun = get_output_noun(predictor.outcome)
    blocks: list[Block] = [
        Paragraph(external_tables.summarize_validation(validation), is_headline=True),
        *(Paragraph(warning) for warning in validation.warnings),
        Heading("Methods", 2),
        Paragraph(f"{predictor.label}. {predictor.provenance} It was applied without refitting.", "Model"),
        Paragraph(_describe_participants(validation), "Participants and outcome"),
        Paragraph(_describe_analysis(validation, threshold), "Statistical analysis"),
        Table("Source of each predictor", external_tables.build_column_mapping_table(validation)),
        Heading("Participants", 2),
        build_characteristics_block(cohort),
        Heading("Results", 2),
        *build_external_section(validation, threshold, thresholds),
        *([Heading("Subgroups")] if subgroups else []),
    ]
    for column in subgroups:
        blocks += build_subgroup_section(cohort, validation.predictions, column, threshold, noun, for_print=True)
    subtitle = f"StrokeLab report of {date.today().isoformat()}. For research; not a medical device."
    return render_document(f"External validation of {predictor.label} in {cohort.name}", subtitle, blocks)


def build_external_predictions(validation: ExternalValidation) -> pd.DataFrame:
    """Return each scored row of `validation` whose outcome is known, by its index in the validation cohort."""
    predictions = validation.predictions
    return pd.DataFrame(
        {
            "row": validation.rows[predictions.row],
            "person": predictions.group,
            "stroke": predictions.y.astype(int),
            "weight": predictions.weight,
            "risk": predictions.risk,
        }
    )


def _describe_participants(validation: ExternalValidation) -> str:
    cohort = validation.cohort
    censored_count = cohort.count_subjects(cohort.is_censored)
    sentences = (
        f"In {cohort.name}, {format_count(cohort.subject_count, 'participant')} were scored, of whom "
        f"{validation.event_count:,} had {describe_outcome(cohort.outcome)}.",
        f"The {censored_count:,} who were censored before the horizon were represented by inverse probability of "
        "censoring weights." * bool(censored_count),
        validation.overlap_note,
        describe_outcome_caveat(cohort.outcome),
    )
    return " ".join(filter(None, sentences))


def _describe_analysis(validation: ExternalValidation, threshold: float) -> str:
    origin = "the model's own" if threshold == validation.predictor.threshold else "chosen by the author"
    return (
        "Discrimination was measured by the AUC; calibration by the O/E ratio, the slope, the intercept and a "
        "restricted cubic spline; and clinical utility by net benefit. Classification used a threshold of "
        f"{format_threshold(threshold)}, {origin}. The 95% CIs treat the participant as the sampling unit."
    )
