"""The columns of a cohort's outcomes.parquet: every field with a value for each row, apart from the predictors."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stroke_core.cohort.cohort import Cohort
from stroke_core.cohort.mapping import Mapping
from stroke_core.cohort.schema import Outcome
from stroke_core.cohort.target import BinaryTarget, Target
from stroke_core.errors import Finding


def encode_rows(cohort: Cohort) -> dict[str, np.ndarray]:
    """Return the stored columns. A scalar is stored as a constant column, which Parquet compresses to a few bytes."""
    target, row_count = cohort.target, len(cohort.y)
    columns = {
        "y": cohort.y,
        "event_type": target.event_type,
        "duration": target.duration,
        "has_marked_deaths": np.full(row_count, target.has_marked_deaths),
        "truncated_at": None if target.truncated_at is None else np.full(row_count, float(target.truncated_at)),
        "groups": cohort.groups,
        "subject_ids": cohort.subject_ids,
        "pseudonyms": cohort.subject_id_hashes,
        "site": cohort.site,
        "site_name": None if cohort.site is None else np.array(cohort.site_names, dtype=object)[cohort.site],
        "entry_date": cohort.entry_date,
    }
    return {key: values for key, values in columns.items() if values is not None}


def decode_rows(
    columns: dict[str, np.ndarray], outcome: Outcome, mapping: Mapping, findings: Sequence[Finding]
) -> dict[str, Any]:
    """Return the arguments of `Cohort` that `columns` hold. The other parameters serve to migrate format 1."""
    fields: dict[str, Any] = {"groups": columns["groups"], "subject_id_hashes": columns.get("pseudonyms")}
    if "event_type" not in columns:
        return fields | _migrate_format_1(columns, outcome, mapping, findings)
    truncated_at = float(columns["truncated_at"][0]) if "truncated_at" in columns else None
    target = Target(columns["event_type"], columns.get("duration"), bool(columns["has_marked_deaths"][0]), truncated_at)
    if "site" in columns:
        _, first_rows, site = np.unique(columns["site"], return_index=True, return_inverse=True)
        fields |= {"site": site, "site_names": tuple(columns["site_name"][first_rows])}
    return fields | {"target": target, "subject_ids": columns["subject_ids"], "entry_date": columns.get("entry_date")}


def _migrate_format_1(
    columns: dict[str, np.ndarray], outcome: Outcome, mapping: Mapping, findings: Sequence[Finding]
) -> dict[str, Any]:
    from stroke_core.ingestion.grouping import assign_subject_ids, is_cluster_column

    # Format 1 recorded a death rule only in this finding's text.
    has_marked_deaths = any(finding.code == "follow_up" and "Dying first" in finding.message for finding in findings)
    binary = BinaryTarget(columns["y"], columns["lost"], columns.get("years"))
    subject_ids = np.arange(len(binary.y))
    if "pseudonyms" in columns:  # hashes of the group column, which can identify participants or centres
        ids = assign_subject_ids(columns["pseudonyms"])
        subject_ids = subject_ids if mapping.group and is_cluster_column(mapping.group, ids) else ids
    return {"target": Target.from_binary(binary, outcome.horizon_years, has_marked_deaths), "subject_ids": subject_ids}
