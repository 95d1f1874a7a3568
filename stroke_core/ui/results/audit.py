"""The leakage audit: what the same pipelines would score if they were preprocessed before the split."""

import streamlit as st

from stroke_core.evaluation.ranking import build_audit_table
from stroke_core.reports.audit_text import EXPLANATION
from stroke_core.reports.performance_sections import build_audit_section
from stroke_core.reports.run_report import RunReport
from stroke_core.ui.components import show_blocks, show_headline
from stroke_core.ui.display import escape_markdown
from stroke_core.ui.results.launch import launch_variant


def show_audit(report: RunReport) -> None:
    audit = build_audit_table(report.run, report.threshold)
    if audit.empty:
        show_headline("How much better would these pipelines look if they were validated with leakage?")
        st.markdown(EXPLANATION)
    else:
        show_blocks(build_audit_section(audit, report.threshold))
        st.caption("Set the threshold to 50% to compare accuracies at the same threshold.")
    for result in report.results:
        if result.leaky_failure:
            st.warning(
                f"The leaky arm of {escape_markdown(result.label)} failed: {escape_markdown(result.leaky_failure)}"
            )
    _show_audit_buttons(report)


def _show_audit_buttons(report: RunReport) -> None:
    study, is_active = report.run.study, report.run.get_status().is_active
    if not study.validation.is_random:
        st.caption("The audit needs random splits, so it uses cross-validation.")
        study = study.changed(validation={"scheme": "k_fold"})
    audit_studies = (
        {} if study.audit else {"Run the audit": study.changed(audit=True, name=f"{study.name[:180]}, audited")}
    )
    if study.resamplers == ("none",) and (pipeline := report.result.pipeline):
        audit_studies["Audit this pipeline with oversampling"] = study.changed(
            audit=True,
            name=f"{study.name[:160]}, oversampled and audited",
            selectors=(pipeline.selector,),
            imputers=(pipeline.imputer,),
            resamplers=("borderline_smote",),
            classifiers=(pipeline.classifier,),
        )
    with st.container(horizontal=True):
        for index, (label, audit_study) in enumerate(audit_studies.items()):
            if st.button(label, type="secondary" if index else "primary", disabled=is_active):
                launch_variant(report, audit_study, "audit")
    if audit_studies:
        st.caption("An audit is a new run. It reuses every fit that this one has finished.")
