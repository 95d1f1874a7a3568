"""A run's report, which holds no patient's row."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

import pandas as pd

from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.descriptive_statistics import tabulate_characteristics
from stroke_core.cohort.outcome_text import describe_outcome_caveat
from stroke_core.cohort.schema import Column
from stroke_core.evaluation.ranking import build_audit_table
from stroke_core.evaluation.subgroups import MIN_CLASS_COUNT
from stroke_core.formatting import format_count
from stroke_core.plots.cohort import plot_participant_flow
from stroke_core.reports import captions, figures, method_tables, performance_sections, tables
from stroke_core.reports.added_value import build_added_value_section, find_added_value
from stroke_core.reports.blocks import Block, Chart, Code, FormattedTable, Heading, Paragraph, Table
from stroke_core.reports.comparison_text import describe_comparison
from stroke_core.reports.document import render_document
from stroke_core.reports.equation_sections import build_equation_section
from stroke_core.reports.follow_up_section import build_follow_up_section
from stroke_core.reports.generalizability import build_site_section, build_temporal_section
from stroke_core.reports.incidence_section import build_pipeline_incidence_section
from stroke_core.reports.methods_text import build_methods_paragraphs
from stroke_core.reports.model_equation import ModelEquation
from stroke_core.reports.options import select_subgroups
from stroke_core.reports.run_report import RunReport
from stroke_core.reports.score_section import build_score_section
from stroke_core.reports.stability import build_stability_section
from stroke_core.reports.subgroup_section import build_subgroup_section
from stroke_core.reports.tripod import build_checklist_section
from stroke_core.workspace.model_store import StaleModelError, get_run_model_path, read_stored_bundle

_MAX_RANKED_VARIABLES = 40


def render_study_report(
    report: RunReport,
    subgroups: Sequence[Column] | None = None,
    thresholds: Sequence[float] = (),
    equation: ModelEquation | str = "",
) -> str:
    """Return the report as one self-contained, printable HTML file.

    Args:
        report: The run, with the pipeline and threshold in focus.
        subgroups: The predictors whose subgroups are assessed; by default sex and age.
        thresholds: The rows of the threshold table; by default four round values near the event rate.
        equation: The equation to print, or the reason that there is none.
    """
    run, cohort = report.run, report.cohort
    subgroups = select_subgroups(cohort, None) if subgroups is None else subgroups
    caveat = describe_outcome_caveat(cohort.outcome)
    has_equation = isinstance(equation, ModelEquation) and not equation.substitution
    blocks = [
        Paragraph(describe_comparison(report.comparison), is_headline=True),
        *([Paragraph(caveat)] if caveat else []),
        Heading("Methods", 2),
        *(Paragraph(text, label) for label, text in build_methods_paragraphs(report).items()),
        Heading("Participants", 2),
        *build_participants_section(cohort),
        Heading("Results", 2),
        *_build_results_section(report, subgroups, thresholds),
        Heading("The model", 2),
        *_build_model_section(report),
        *_build_stability_section(report),
        *_build_equation_blocks(equation),
        Heading("TRIPOD+AI checklist", 2),
        *build_checklist_section(report, subgroups, has_equation),
        Heading("Reproducibility", 2),
        *_build_reproducibility_section(report),
    ]
    started = datetime.fromtimestamp(run.created, UTC).date().isoformat()
    subtitle = f"StrokeLab report of run {run.id}, started {started}. For research; not a medical device."
    return render_document(f"{run.name}: {cohort.name}", subtitle, blocks)


def build_participants_section(cohort: Cohort) -> list[Block]:
    """Return the characteristics, the participant flow and the unused columns of `cohort`."""
    event_count, censored_count = int(cohort.y.sum()), int(cohort.is_censored.sum())
    outcome_counts = {"No event": len(cohort.y) - event_count - censored_count, "Event": event_count}
    outcome_counts |= {"Censored": censored_count} if censored_count else {}
    flow = plot_participant_flow(cohort.flow or [("Rows in the cohort", len(cohort.y))], outcome_counts)
    blocks: list[Block] = [
        build_characteristics_block(cohort),
        Chart("Participant flow", flow),
    ]
    if cohort.target.duration is not None and cohort.outcome.meaning != "case_control":
        blocks += build_follow_up_section(cohort)
    names_by_reason: dict[str, list[str]] = {}
    for column in cohort.columns:
        if column.role != "predictor" and column.reason:
            names_by_reason.setdefault(column.reason, []).append(column.name)
    if names_by_reason:
        rows = [{"Columns": ", ".join(names), "Reason": reason} for reason, names in names_by_reason.items()]
        blocks.append(Table("Columns that were not predictors", pd.DataFrame(rows)))
    return blocks


def build_characteristics_block(cohort: Cohort) -> Table:
    """Return the baseline characteristics of `cohort` by outcome."""
    table = tabulate_characteristics(cohort, min_censored_count=MIN_CLASS_COUNT)
    table = table.rename(columns=lambda name: name.replace("n = ", "n\u00a0=\u00a0"))
    caption = "By outcome: median (quartiles), or count (percentage of those with a value)."
    return Table("Characteristics of the participants", table, caption)


def _build_results_section(report: RunReport, subgroups: Sequence[Column], thresholds: Sequence[float]) -> list[Block]:
    series = figures.build_model_series(report, figures.get_complete_comparators(report))
    blocks: list[Block] = [
        Chart("Ranking of the pipelines", figures.plot_ranking(report), captions.describe_ranking(report)),
        *performance_sections.build_leaderboard_section(report),
        *([Table("Failed pipelines", tables.build_failures_table(report))] if report.failed else []),
        *(_build_grid_table(report, step) for step in method_tables.get_varied_steps(report)),
        Heading(report.result.label),
        Paragraph(captions.summarize_calibration(report.metrics, report.noun)),
        *performance_sections.build_curves_section(series, report.metrics, report.threshold, report.noun),
        Heading("Classification"),
        *performance_sections.build_threshold_section(report, thresholds),
    ]
    if report.result.incidence:
        blocks += [Heading("Over time"), *build_pipeline_incidence_section(report)]
    blocks += build_design_sections(report)
    blocks += build_score_section(report)
    if subgroups:
        blocks.append(Heading("Subgroups"))
    for column in subgroups:
        blocks += build_subgroup_section(
            report.cohort, report.predictions, column, report.threshold, report.noun, for_print=True
        )
    if not (audit := build_audit_table(report.run, report.threshold)).empty:
        blocks += [Heading("Leakage audit"), *performance_sections.build_audit_section(audit, report.threshold)]
    return blocks


def build_design_sections(report: RunReport) -> list[Block]:
    """Return the sections that the study of `report` asks for: by site or by time, and added value."""
    blocks: list[Block] = []
    if report.run.study.validation.scheme == "by_site":
        blocks += [Heading("Validation by site"), *build_site_section(report)]
    elif report.run.study.validation.scheme == "temporal":
        blocks += [Heading("Temporal validation"), *build_temporal_section(report)]
    if added_value := find_added_value(report):
        blocks += [Heading("Added value"), *build_added_value_section(report, added_value)]
    return blocks


def _build_grid_table(report: RunReport, step: str) -> Table:
    grid = method_tables.build_cross_table(report, step, "auc")
    table = FormattedTable(grid.reset_index(names="Classifier"), dict.fromkeys(grid, ".3f"))
    return Table(f"Classifier × {step}", table, method_tables.describe_grid(report, step, "AUC"))


def _build_model_section(report: RunReport) -> list[Block]:
    result = report.result
    steps = method_tables.build_steps_table(result)
    blocks: list[Block] = [Table(f"The steps of {result.label}", steps, "The final model repeats them on all rows.")]
    if not (fixed := method_tables.build_fixed_settings_table(report)).empty:
        blocks.append(Table("Fixed hyperparameters", fixed))
    if not (tuned := method_tables.build_tuned_settings_table(result)).empty:
        blocks.append(Table("Tuned hyperparameters in each split", tuned.round(5).astype("str")))
    if result.pipeline and result.pipeline.selector != "none":
        ranking = method_tables.build_variable_ranking(result.splits, report).to_text().head(_MAX_RANKED_VARIABLES)
        blocks.append(Table("The variables most often selected", ranking))
    return blocks


def _build_equation_blocks(equation: ModelEquation | str) -> list[Block]:
    if isinstance(equation, str):
        return [Paragraph(equation, "Equation")] if equation else []
    return [Heading("The equation"), *build_equation_section(equation)]


def _build_stability_section(report: RunReport) -> list[Block]:
    """Return the stability section if the refits are already stored, since computing them takes about a minute."""
    with suppress(StaleModelError):
        if get_run_model_path(report.run, report.result.id).exists():
            bundle = read_stored_bundle(report.run, report.result.id)
            if bundle.uncertainty:
                return [Heading("Stability"), *build_stability_section(report, bundle)]
    return []


def _build_reproducibility_section(report: RunReport) -> list[Block]:
    study, record = report.run.study, report.run.read_record()
    command = "strokelab run study.toml" + ("" if study.data.builtin else " --data FILE")
    facts = {
        "Seed": str(study.seed),
        "Data fingerprint": f"{report.cohort.fingerprint} (SHA-256 of the cleaned data)",
        "Computation": f"{format_count(record.fit_count, 'model')} trained in {record.seconds:,.0f} s on the "
        f"{record.device.upper()}; fits reused from earlier runs are not counted",
        "Versions": ", ".join(f"{name}\u00a0{version}" for name, version in record.versions.items()),
    }
    return [
        Paragraph(
            f"Save the study file below as study.toml and run “{command}”, adding --events or --join for any further "
            "files that the cohort was read from."
        ),
        Table("Record of the run", pd.DataFrame(facts.items(), columns=["Item", "Value"])),
        Code(study.to_toml(), column_count=3),
    ]
