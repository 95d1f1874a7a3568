"""`strokelab edit`"""

from typing import Annotated, Any

import typer

from stroke_core.cli.mapping_options import Pairs, parse_pairs


def edit_cohort(
    cohort_id: Annotated[str, typer.Argument(metavar="COHORT", help="A cohort's id, from `strokelab list`.")],
    name: Annotated[str | None, typer.Option(help="Its name. With no other option, the cohort is renamed.")] = None,
    horizon: Annotated[float | None, typer.Option(metavar="YEARS", help="Predict an event within this time.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(metavar="A,B", help="More columns to exclude.")] = None,
    label: Annotated[Pairs, typer.Option(metavar="COL=LABEL", help="A column's label.")] = None,
    unit: Annotated[Pairs, typer.Option(metavar="COL=UNIT", help="The unit that a column's values are in.")] = None,
    missing: Annotated[Pairs, typer.Option(metavar="COL=A,B", help="More missing-value codes of a column.")] = None,
) -> None:
    """Store a new version of a saved cohort, and print its id. Earlier runs keep their version."""
    from stroke_core.api import cohorts
    from stroke_core.api.workspace import Workspace
    from stroke_core.cohort.mapping import split_values

    workspace = Workspace()
    changes: dict[str, Any] = {
        "horizon": horizon,
        "exclude": split_values(*exclude or ()),
        "labels": parse_pairs("--label", label),
        "units": parse_pairs("--unit", unit),
        "missing_codes": {column: split_values(codes) for column, codes in parse_pairs("--missing", missing).items()},
    }
    if horizon is None and not any(changes.values()):
        if name is None:
            raise typer.BadParameter("Give at least one option to change.")
        workspace.rename_cohort(cohort_id, name)
    else:
        cohort = workspace.load_cohort(cohort_id)
        name = name or cohorts.make_version_name(cohort.name, [summary.name for summary in workspace.list_cohorts()])
        cohort_id = workspace.add_cohort(cohorts.edit_cohort(cohort, name=name, **changes))
    print(cohort_id)
