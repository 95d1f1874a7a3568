"""Output and options that the commands share."""

import json
import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    import pandas as pd

JsonOption = Annotated[bool, typer.Option("--json", help="Write one JSON document.")]
PipelineOption = Annotated[str | None, typer.Option("--pipeline", metavar="ID", help="A pipeline other than the best.")]
RefitOption = Annotated[bool, typer.Option("--refit", help="Fit again a stored model that no longer loads.")]


def show_spinner(message: str) -> AbstractContextManager[object]:
    """Show a spinner if standard error is a terminal. Print results after it, as it redirects standard output."""
    from rich.console import Console

    return Console(stderr=True).status(message)


def print_json(document: Any) -> None:
    print(json.dumps(_to_json_value(document), indent=2, allow_nan=False))


def print_table(frame: pd.DataFrame | Sequence[dict[str, Any]], title: str = "") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    records: Any = frame if isinstance(frame, Sequence) else frame.to_dict("records")
    table = Table(title=Text(title) if title else None, title_justify="left", box=box.SIMPLE_HEAD)
    for name in records[0] if records else ():
        table.add_column(Text(str(name)), overflow="fold")
    for record in records:
        table.add_row(*(Text(f"{value:.3f}" if isinstance(value, float) else str(value)) for value in record.values()))
    console = Console()
    console.width = console.width if console.is_terminal else 200
    console.print(table)


def _to_json_value(value: Any) -> Any:
    """Convert NumPy types to built-in ones, and non-finite floats to None."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _to_json_value(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_to_json_value(member) for member in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
