"""The equation of the pipeline in focus, or of the run's best pipeline that has one."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import streamlit as st

from stroke_core.api import equations
from stroke_core.reports.run_report import RunReport
from stroke_core.ui.components import show_blocks, show_headline
from stroke_core.ui.context import get_workspace, show_progress
from stroke_core.ui.display import escape_markdown, make_file_stem
from stroke_core.ui.selection import select_option

if TYPE_CHECKING:
    from stroke_core.reports.model_equation import ModelEquation
    from stroke_core.training.results import PipelineResult

_PARTS = {
    "ratios": "Ratios",
    "curves": "Effect curves",
    "formula": "Formula",
    "patient": "Worked patient",
    "nomogram": "Nomogram",
}


def show_equation(report: RunReport) -> None:
    from stroke_core.reports import equation_formula, equation_sections

    if (result := equations.select_equation_result(get_workspace().run(report.run.id), report.result)) is None:
        st.info(equations.NO_EQUATION_MESSAGE)
        return
    if (equation := load_equation_or_show_status(report, result)) is None:
        return
    if equation.substitution:
        show_headline(equation.substitution)
    builders = {
        "ratios": lambda: equation_sections.build_ratio_section(equation),
        "curves": lambda: equation_sections.build_curve_section(equation),
        "formula": lambda: [
            *equation_formula.build_formula_section(equation.predictor),
            *equation_formula.build_imputation_section(equation.predictor.equation),
        ],
        "patient": lambda: equation_formula.build_worked_example_section(equation.predictor),
        "nomogram": lambda: equation_sections.build_nomogram_section(equation),
    }
    with st.container(horizontal=True, vertical_alignment="center"):
        part = select_option(
            "part", {key: label for key, label in _PARTS.items() if key != "curves" or equation.curves}
        )
        st.download_button(
            "Download equation file",
            equation.to_toml,
            f"{make_file_stem(equation.predictor.label)}-equation.toml",
            "application/toml",
            help="A text file that you can read, edit, and import as a model.",
            on_click="ignore",
            type="tertiary",
            icon=":material/download:",
        )
    with st.container(width="stretch" if part == "curves" else 980):
        show_blocks(builders[part]())


def request_report_equation(report: RunReport) -> Callable[[], ModelEquation | str] | None:
    """Return a function that gives the equation for the printed report, or None while the worker fits it."""
    run = get_workspace().run(report.run.id)
    if result := equations.select_equation_result(run, report.result):
        status = run.request_job("effects", result.id)
        if status.is_active:
            show_progress(lambda: run.request_job("effects", result.id), "Fitting the equation for the report")
            return None
        if status.state != "finished":
            return lambda: f"The equation is not available. {status.cause}"
    return lambda: equations.find_report_equation(run, report.result)


def load_equation_or_show_status(report: RunReport, result: PipelineResult) -> ModelEquation | None:
    """Return the equation of `result`. Until the worker has stored it, show the progress or the failure."""
    from stroke_core.ui.results.publish import load_bundle_or_show_status

    run = get_workspace().run(report.run.id)
    if load_bundle_or_show_status(run, result.id) is None:
        return None
    status = run.request_job("effects", result.id)
    if status.is_active:
        show_progress(lambda: run.request_job("effects", result.id), "Estimating the equation's confidence intervals")
        return None
    if status.state != "finished":
        st.error(f"The equation's ratios could not be estimated. {escape_markdown(status.cause)}")
        if st.button("Estimate them again"):
            run.retry_job("effects", result.id)
            st.rerun()
        return None
    return equations.load_run_equation(run, report.result, result)
