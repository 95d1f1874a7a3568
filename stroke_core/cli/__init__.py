"""The `strokelab` command. Each command imports the core when it runs, so that `--help` is quick."""

import io
import pkgutil
import sys

import typer

from stroke_core.cli.errors import format_error
from stroke_core.errors import InputError

# The module of each command has its name.
_FUNCTION_BY_COMMAND = {
    "app": "start_app",
    "methods": "list_methods",
    "inspect": "inspect",
    "run": "run_study",
    "compare": "compare_pipelines",
    "explain": "explain_model",
    "report": "write_report",
    "equation": "show_equation",
    "export": "export_model",
    "predict": "predict_risk",
    "validate": "validate_model",
    "list": "list_workspace",
    "resume": "resume_run",
    "edit": "edit_cohort",
    "delete": "delete_item",
    "install": "install_engines",
}


def build_cli() -> typer.Typer:
    cli = typer.Typer(
        help="Leakage-free, calibrated stroke-risk modelling.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,  # they would print local variables, and so patients' values
    )
    for name, function in _FUNCTION_BY_COMMAND.items():
        cli.command(name)(pkgutil.resolve_name(f"stroke_core.cli.{name}:{function}"))
    return cli


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows would write redirected output in cp1252, which lacks "≥"
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    cli = build_cli()
    try:
        cli(prog_name="strokelab")
    except (InputError, OSError) as error:
        message = format_error(error, _list_options(cli, sys.argv[1])) if isinstance(error, InputError) else error
        print(f"Error: {message}", file=sys.stderr)
        sys.exit(2)


def _list_options(cli: typer.Typer, command: str) -> list[str]:
    commands = typer.main.get_group(cli).commands
    return (
        [option for parameter in commands[command].params for option in parameter.opts] if command in commands else []
    )
