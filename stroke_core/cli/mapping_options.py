"""The options that map a file's columns, units and levels to a model's inputs."""

from typing import Annotated

import typer

from stroke_core.errors import InputError

Pairs = list[str] | None
ColumnOption = Annotated[
    Pairs, typer.Option(metavar="NAME=COL", help="The file's column for one of the model's inputs; NAME= for none.")
]
UnitOption = Annotated[Pairs, typer.Option(metavar="NAME=UNIT", help="The file's unit, or a factor to multiply by.")]
LevelOption = Annotated[Pairs, typer.Option(metavar="NAME:VALUE=LEVEL", help="The model's level for a value.")]


def parse_pairs(option: str, pairs: Pairs) -> dict[str, str]:
    """Return the values of the repeated `option`, each written KEY=VALUE, as a dictionary."""
    for pair in pairs or ():
        if "=" not in pair:
            raise InputError(f"{option} takes two parts joined by '='; got '{pair}'.")
    return dict(pair.split("=", 1) for pair in pairs or ())
