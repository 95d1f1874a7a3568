"""`strokelab delete`"""

import sys
from typing import Annotated

import typer


def delete_item(
    item_id: Annotated[str, typer.Argument(metavar="ID", help="A cohort, run or saved model from `strokelab list`.")],
    yes: Annotated[bool, typer.Option("--yes", help="Don't ask for confirmation in a terminal.")] = False,
) -> None:
    """Delete a saved model, a run with its models, or a cohort with its runs."""
    from stroke_core.api.deletion import plan_deletion
    from stroke_core.api.workspace import Workspace

    deletion = plan_deletion(Workspace(), item_id)
    if sys.stdin.isatty() and not yes:
        typer.confirm(f"Permanently delete {deletion.description}?", abort=True, err=True)
    deletion.execute()
    print(f"Deleted {deletion.description}.")
