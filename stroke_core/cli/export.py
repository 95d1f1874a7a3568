"""`strokelab export`"""

from pathlib import Path
from typing import Annotated

import typer

from stroke_core.cli.output import PipelineOption, RefitOption, show_spinner


def export_model(
    run: Annotated[str, typer.Argument(help="A run, a model that you saved, or a score.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write, such as model.strokelab.")],
    pipeline: PipelineOption = None,
    name: Annotated[str | None, typer.Option(help="What clinicians see the model as.")] = None,
    note: Annotated[str | None, typer.Option(help="The population that it is for.")] = None,
    interval: Annotated[bool, typer.Option(help="Estimate the uncertainty interval first, if it is missing.")] = True,
    with_patient_rows: Annotated[
        bool, typer.Option("--with-patient-rows", help="Consent to real patients' rows, where the method needs them.")
    ] = False,
    refit: RefitOption = False,
) -> None:
    """Write a model as one file, which can be imported on the Patient page or given to predict."""
    from stroke_core.api import models

    with show_spinner("Fitting the model and its uncertainty interval" if interval else "Exporting"):
        predictor = models.export_model(
            run,
            output,
            pipeline_id=pipeline,
            name=name,
            note=note,
            interval=interval,
            with_patient_rows=with_patient_rows,
            refit=refit,
        )
    typer.echo(f"Wrote {predictor.card.method if predictor.card else predictor.label} to {output}.", err=True)
