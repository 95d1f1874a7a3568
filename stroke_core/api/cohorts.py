"""Editing a cohort without its file."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import count

from stroke_core.cohort.cohort import Cohort
from stroke_core.errors import check_type
from stroke_core.ingestion.editing import apply_mapping
from stroke_core.workspace.names import MAX_NAME_LENGTH, normalize_name


def edit_cohort(
    cohort: Cohort,
    *,
    name: str | None = None,
    horizon: float | None = None,
    exclude: Sequence[str] = (),
    labels: dict[str, str] | None = None,
    units: dict[str, str] | None = None,
    missing_codes: dict[str, Sequence[str | float]] | None = None,
) -> Cohort:
    """Return a new version of `cohort`, as loading its file with these options would give it.

    Args:
        cohort: A loaded or stored cohort, which is not changed.
        name: The new version's name; by default that of `cohort`.
        horizon: In years. The cohort must have been loaded with follow-up times.
        exclude: More columns to exclude; `*` is a wildcard.
        labels: By column name, the outcome's included.
        units: By column name, the unit that its values are in. They are not converted.
        missing_codes: By column name, more values that mean a missing value.
    """
    check_type("cohort", cohort, Cohort, "a Cohort")
    check_type("exclude", exclude, list | tuple, "a list of column names")
    columns = cohort.mapping.model_dump()["columns"]
    for parameter, key, values in (("labels", "label", labels), ("units", "unit", units)):
        check_type(parameter, values, dict | None, "a dictionary")
        for column, value in (values or {}).items():
            columns.setdefault(column, {})[key] = value
    check_type("missing_codes", missing_codes, dict | None, "a dictionary")
    for column, codes in (missing_codes or {}).items():
        check_type("missing_codes", codes, list | tuple, "a dictionary of lists")
        options = columns.setdefault(column, {})
        options["missing_codes"] = [*options.get("missing_codes", ()), *codes]
    mapping = cohort.mapping.copy_with(
        horizon=cohort.mapping.horizon if horizon is None else horizon,
        exclude=[*cohort.mapping.exclude, *exclude],
        columns=columns,
    )
    return rename_cohort(apply_mapping(cohort, mapping), cohort.name if name is None else name)


def rename_cohort(cohort: Cohort, name: str) -> Cohort:
    """Return `cohort` with the checked `name`."""
    return replace(cohort, name=normalize_name(name))


def make_version_name(name: str, existing_names: Collection[str]) -> str:
    """Return `name` with the lowest version number that none of `existing_names` has."""
    stem = re.sub(r", version \d+$", "", name)[: MAX_NAME_LENGTH - 20]
    return next(versioned for number in count(2) if (versioned := f"{stem}, version {number}") not in existing_names)
