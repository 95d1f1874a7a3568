"""`strokelab resume`"""

from typing import Annotated

import typer

from stroke_core.cli.output import JsonOption
from stroke_core.cli.run import print_run


def resume_run(
    run_id: Annotated[str, typer.Argument(metavar="RUN", help="A run's id, from `strokelab list`.")],
    scheduler: Annotated[str | None, typer.Option(metavar="URL", help="Send the work to this Dask cluster.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Finish a run that stopped early, or repair its damaged results. Finished fits are not repeated."""
    from stroke_core.api import training
    from stroke_core.api.workspace import Workspace

    print_run(training.resume_run(Workspace().run(run_id), scheduler), as_json)
