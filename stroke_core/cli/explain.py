"""`strokelab explain`"""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from stroke_core.cli.output import JsonOption, PipelineOption, print_json, print_table, show_spinner

if TYPE_CHECKING:
    from stroke_core.api.explanations import ExplanationReport


def explain_model(
    run: Annotated[str, typer.Argument(metavar="RUN", help="A run's id.")],
    method: Annotated[
        str, typer.Option(metavar="shap|lime|anchors|eli5|qlattice", help="The explanation method.")
    ] = "shap",
    row: Annotated[int | None, typer.Option(help="One row, counted from 0. Without it, the whole model.")] = None,
    engine: Annotated[
        str | None, typer.Option(metavar="shap|alibi", help="With --row, that package in place of the built-in engine.")
    ] = None,
    pipeline: PipelineOption = None,
    as_json: JsonOption = False,
) -> None:
    """Explain a run's model, or its risk for one participant."""
    from stroke_core.api import explanations
    from stroke_core.api.workspace import Workspace
    from stroke_core.explain.registry import EXPLAINER_LABELS
    from stroke_core.reports.explanation_patient import describe_patient

    with show_spinner("Explaining"):
        report = explanations.explain_model(Workspace().run(run), method, row=row, pipeline_id=pipeline, engine=engine)
    source = report.source
    formula = {"formula": source.explain_model(method).formula.text} if method == "qlattice" else {}
    if as_json:
        print_json(_build_document(report) | formula)
        return
    print(f"{EXPLAINER_LABELS[method]} on {source.result.label}")
    opening = [describe_patient(report.patient, source.overview)] if report.patient else []
    print(*opening, report.summary, *report.notes, *(f"Log-odds = {text}" for text in formula.values()), sep="\n")
    print_table(report.table)
    print(report.view.caption)


def _build_document(report: ExplanationReport) -> dict[str, Any]:
    source = report.source
    document = {
        "run": source.run.id,
        "pipeline": source.result.id,
        "classifier": source.result.pipeline and source.result.pipeline.classifier,
        "method": report.method,
        "threshold": source.overview.threshold,
        "summary": report.summary,
    }
    if report.patient:
        document |= {"row": report.patient.row, "risk": report.patient.risk}
    return document | report.details.to_document()
