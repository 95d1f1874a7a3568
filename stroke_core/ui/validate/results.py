"""The results of an external validation."""

from dataclasses import asdict
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from stroke_core.api.validation import ValidationReport, validate_model
from stroke_core.clinic.column_mapping import MappingOverrides
from stroke_core.clinic.model_card import MAX_NAME_LENGTH
from stroke_core.clinic.predictor import RiskPredictor
from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.outcome_text import get_output_noun
from stroke_core.errors import InputError
from stroke_core.external_validation.input_checks import AbsentColumnsError
from stroke_core.external_validation.recalibration import fit_recalibration
from stroke_core.formatting import format_threshold
from stroke_core.reports import external_tables
from stroke_core.reports.external_report import build_external_section, render_external_report
from stroke_core.ui.components import show_blocks, show_headline, show_metric
from stroke_core.ui.context import get_workspace
from stroke_core.ui.display import escape_markdown, make_file_stem, show_csv_download
from stroke_core.ui.navigation import show_page_link
from stroke_core.ui.report_options import select_report_options
from stroke_core.ui.state import Draft, run_once


def show_validation(
    predictor: RiskPredictor,
    cohort: Cohort,
    overrides: MappingOverrides,
    draft: Draft,
    summary_container: DeltaGenerator,
) -> None:
    """Validate `predictor` on `cohort`. The main findings go in `summary_container`, above the column mapping."""
    with summary_container:
        if (report := _run_validation(predictor, cohort, overrides, draft)) is None:
            return
        validation = report.details
        noun = get_output_noun(predictor.outcome)
        show_headline(external_tables.summarize_validation(validation))
        (st.warning if validation.shared_subject_count is None else st.info)(
            escape_markdown(validation.overlap_note), icon=":material/group:"
        )
        if validation.warnings:
            st.warning("\n\n".join(map(escape_markdown, validation.warnings)), icon=":material/warning:")
        keys = ("auc", "mean_risk", "observed_risk", "observed_to_expected", "calibration_slope")
        for column, key in zip(st.container(border=True).columns(len(keys)), keys, strict=True):
            with column:
                show_metric(key, validation.metrics[key], noun)

    threshold = _select_threshold(validation.predictor, draft)
    show_blocks(build_external_section(validation, threshold))
    _show_downloads(report, threshold, draft)
    _show_recalibration(report, draft)


def _select_threshold(predictor: RiskPredictor, draft: Draft) -> float:
    percent = st.number_input(
        "Threshold, %",
        0.0,
        99.9,
        value=None,
        format="%g",
        placeholder=f"The model's own: {format_threshold(predictor.threshold)}",
        key=draft.bind("threshold", None),
        width=300,
    )
    return predictor.threshold if percent is None else percent / 100


def _show_downloads(report: ValidationReport, threshold: float, draft: Draft) -> None:
    st.subheader("Report")
    subgroups, thresholds = select_report_options(report.details.cohort, draft)
    stem = make_file_stem(f"validation in {report.details.cohort.name}")
    with st.container(horizontal=True):
        st.download_button(
            "Download report",
            lambda: render_external_report(report.details, threshold, subgroups, thresholds or ()),
            f"{stem}-report.html",
            "text/html",
            key="download-report",
            type="primary",
            disabled=thresholds is None,
            on_click="ignore",
        )
        show_csv_download(report.predictions, f"{stem}-predictions", "Download predictions")
    st.caption("The report holds no patient's row. The predictions are patient-level data.")


def _run_validation(
    predictor: RiskPredictor, cohort: Cohort, overrides: MappingOverrides, draft: Draft
) -> ValidationReport | None:
    validate = partial(validate_model, predictor, cohort, **asdict(overrides), workspace=get_workspace())
    try:
        with st.spinner("Scoring the cohort…"):
            try:
                return validate()
            except AbsentColumnsError as absence:
                if st.checkbox("Continue without the absent predictors", key=draft.bind("allow_absent", False)):
                    return validate(allow_absent=True)
                raise absence
    except InputError as error:
        st.warning(escape_markdown(error), icon=":material/warning:")
        return None


def _show_recalibration(report: ValidationReport, draft: Draft) -> None:
    validation = report.details
    intercept, slope = fit_recalibration(validation)
    st.subheader("Recalibrate to this cohort")
    st.markdown(
        f"This saves a new model whose log-odds are {intercept:.2f} + {slope:.2f} × the old ones. It ranks "
        "participants the same way, and its mean risk matches this cohort's by construction, so validate it on "
        "another cohort before use."
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        key = draft.bind("name", f"Recalibrated to {validation.cohort.name}"[:MAX_NAME_LENGTH])
        name = st.text_input("Name of the new model", max_chars=MAX_NAME_LENGTH, width=480, key=key)
        is_saving = st.button("Save as a new model", type="primary")
    if is_saving:
        listing = run_once(("recalibrate", intercept, name), lambda: report.recalibrate(name))
        st.success(f"Saved as “{escape_markdown(listing.name)}”. The original model is unchanged.")
        show_page_link("patient", "Use it on a patient", model=listing.key)
