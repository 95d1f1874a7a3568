"""`strokelab compare`"""

from typing import Annotated

import typer

from stroke_core.cli.output import JsonOption, print_json, print_table


def compare_pipelines(
    run: Annotated[str, typer.Argument(help="A run's id.")],
    other_run: Annotated[str | None, typer.Argument(help="A second run on the same participants.")] = None,
    pipelines: Annotated[
        str | None, typer.Option(metavar="A,B", help="Two pipelines or comparators; with two runs, one of each.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Test differences in AUC: of a run's best pipeline and every other model, or of two models."""
    from stroke_core.api import comparisons
    from stroke_core.api.workspace import Workspace
    from stroke_core.formatting import format_p_value

    workspace = Workspace()
    arguments = (
        workspace.run(run),
        workspace.run(other_run) if other_run else None,
        None if pipelines is None else [key.strip() for key in pipelines.split(",")],
    )
    table, summary = comparisons.compare_pipelines(*arguments), comparisons.summarize_comparison(*arguments)
    if as_json:
        print_json({"summary": summary, "comparisons": table.to_dict("records")})
        return
    print(f"{summary}\n")
    print_table(table.drop(columns="is_comparator").assign(p_value=table["p_value"].map(format_p_value)))
