"""`strokelab app`"""

import os
import runpy
from typing import Annotated

import typer

from stroke_core.paths import APP_DIRECTORY


def start_app(
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="By default the first free one from 8501.")] = None,
    address: Annotated[str | None, typer.Option(help="Where to listen. Beyond loopback it needs a login.")] = None,
) -> None:
    """Start the dashboard."""
    if port is not None:
        os.environ["STREAMLIT_SERVER_PORT"] = str(port)
    if address is not None:
        os.environ["STREAMLIT_SERVER_ADDRESS"] = address
    runpy.run_path(str(APP_DIRECTORY / "app.py"), run_name="__main__")
