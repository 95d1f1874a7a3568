"""`strokelab install`"""

from typing import Annotated

import typer

from stroke_core.cli.output import show_spinner
from stroke_core.errors import InputError


def install_engines(
    names: Annotated[list[str], typer.Argument(metavar="qlattice|alibi", help="One engine or both.")],
) -> None:
    """Download an optional explanation engine, in an environment of its own."""
    from stroke_core.explain.engines.engine import ENGINES

    if unknown := [name for name in names if name not in ENGINES]:
        raise InputError(f"The engines are {' and '.join(ENGINES)}; got '{unknown[0]}'.")
    for engine in (ENGINES[name] for name in names):
        if not engine.is_installed:
            with show_spinner(f"Installing {engine.name}"):
                engine.install()
        print(f"The {engine.name} engine is in {engine.directory}. {engine.licence}")
