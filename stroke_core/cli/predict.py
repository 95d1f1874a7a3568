"""`strokelab predict`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from stroke_core.cli.mapping_options import ColumnOption, LevelOption, UnitOption, parse_pairs
from stroke_core.cli.output import PipelineOption, RefitOption, show_spinner
from stroke_core.errors import InputError


def predict_risk(
    model: Annotated[str, typer.Argument(help="A run, a model or equation file, a published model or a score.")],
    file: Annotated[Path, typer.Argument(help="One row for each patient.")],
    pipeline: PipelineOption = None,
    sheet: Annotated[str | None, typer.Option(help="The sheet of a workbook.")] = None,
    horizon: Annotated[float | None, typer.Option(metavar="YEARS", help="For a model with several horizons.")] = None,
    column: ColumnOption = None,
    unit: UnitOption = None,
    level: LevelOption = None,
    refit: RefitOption = False,
) -> None:
    """Score a file of patients. Prints it as CSV, with each one's risk (0 to 1) or problems."""
    from stroke_core.api import models
    from stroke_core.reports.spreadsheet import to_csv

    with show_spinner("Scoring"):
        predictor = models.load_model(model, pipeline, refit=refit)
        scored = models.predict_risk(
            predictor,
            file,
            sheet=sheet,
            horizon=horizon,
            columns=parse_pairs("--column", column),
            units=parse_pairs("--unit", unit),
            levels=parse_pairs("--level", level),
        )
        content = to_csv(scored).encode()
    sys.stdout.buffer.write(content)
    provenance = (predictor if horizon is None else predictor.select_horizon(horizon)).provenance
    typer.echo("\n".join([provenance, *scored.attrs["notes"]]), err=True)
    try:
        predictor.require_uninformative_missingness()
    except InputError as warning:
        typer.echo(f"Not fit for use on patients. {warning}", err=True)
    if unscored_count := int(scored["risk"].isna().sum()):
        typer.echo(f"{unscored_count:,} of {len(scored):,} rows have no risk; the problems column says why.", err=True)
