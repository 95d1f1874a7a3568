"""`strokelab report`"""

from pathlib import Path
from typing import Annotated

import typer

from stroke_core.cli.output import PipelineOption, show_spinner

SubgroupsOption = Annotated[
    str | None, typer.Option(metavar="A,B", help="Predictors to assess by; by default sex and age.")
]
ThresholdsOption = Annotated[str, typer.Option(metavar="0.05,0.1", help="The rows of the table of thresholds.")]


def split_list(text: str) -> list[str]:
    """Return the non-empty items of the comma-separated `text`."""
    return [item.strip() for item in text.split(",") if item.strip()]


def write_report(
    run: Annotated[str, typer.Argument(help="A run's id.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The HTML file to write.")],
    pipeline: PipelineOption = None,
    threshold: Annotated[float | None, typer.Option(help="From 0 to 1; by default the cohort's event rate.")] = None,
    subgroups: SubgroupsOption = None,
    thresholds: ThresholdsOption = "",
    stability: Annotated[bool, typer.Option("--stability", help="Add the instability plot; takes a minute.")] = False,
    predictions: Annotated[Path | None, typer.Option(help="Also write the out-of-fold predictions, as CSV.")] = None,
    study: Annotated[Path | None, typer.Option(help="Also write the study file, which repeats the run.")] = None,
) -> None:
    """Write a run's report: one printable HTML file that holds no patient's row."""
    from stroke_core.api import reports
    from stroke_core.api.workspace import Workspace

    with show_spinner("Writing the report"):
        stored_run = Workspace().run(run)
        reports.write_report(
            stored_run,
            output,
            pipeline_id=pipeline,
            threshold=threshold,
            subgroups=None if subgroups is None else split_list(subgroups),
            thresholds=split_list(thresholds),
            stability=stability,
            predictions_path=predictions,
            study_path=study,
        )
    typer.echo(f"Wrote the report of {stored_run.get_result(pipeline).label} to {output}.", err=True)
