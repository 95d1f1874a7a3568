"""Deciding which columns are predictors."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from stroke_core.cohort.concepts import NO_YES
from stroke_core.cohort.mapping import ColumnOptions, Mapping
from stroke_core.cohort.questions import Candidate, Question
from stroke_core.cohort.schema import Column, Outcome
from stroke_core.errors import Finding, InputError
from stroke_core.formatting import format_quoted
from stroke_core.ingestion.column_names import is_stroke_name, matches_wildcard
from stroke_core.ingestion.follow_up_inference import list_follow_up_columns
from stroke_core.ingestion.joint_leakage import MIN_LEAKING_AUC, detect_joint_leakage
from stroke_core.ingestion.layouts import Layout
from stroke_core.ingestion.quality_checks import CheckedColumn, ColumnChecker, Exclusion
from stroke_core.io.raw_table import RawTable

_POST_BASELINE = Exclusion("known_later", "It is known only after the outcome, so it would give the outcome away.")
USER_EXCLUSION = Exclusion("", "You left it out.")
_NOT_LISTED = Exclusion("", "It is not among the listed predictors.")
_MIN_SUSPECT_AUC = 0.7
# For a code: how many findings are listed singly at most, and the predicate of the one finding that replaces more.
_MERGED_FINDINGS = {
    "empty_column": (2, "are left out because they have no values"),
    "constant_column": (2, "are left out because they have only one value"),
    "known_later": (2, "are left out because they are known only after the outcome"),
    "missing_codes": (5, "have codes such as 9 or 999, apart from their other values, that are read as missing"),
}


@dataclass(frozen=True)
class ColumnSelection:
    """The columns that a mapping's lists name, with their wildcards expanded."""

    excluded: frozenset[str]
    listed: frozenset[str] | None  # None if the predictors are not listed
    forced: frozenset[str]  # named explicitly, so used although a check would exclude them

    @staticmethod
    def from_mapping(table: RawTable, mapping: Mapping, sources: dict[str, str]) -> ColumnSelection:
        """Expand the lists of `mapping` over `table`. Naming a value of `sources` selects its derived columns."""

        def expand(patterns: Sequence[str], purpose: str, parameter: str) -> frozenset[str]:
            names = {name for pattern in patterns for name in _match_pattern(table, pattern, purpose, parameter)}
            return frozenset(
                names - {*sources.values()} | {name for name, source in sources.items() if source in names}
            )

        excluded = expand(mapping.exclude, "to leave out", "exclude")
        included = expand(mapping.include, "to include", "include")
        listed = expand(mapping.predictors, "to use as a predictor", "predictors") | included
        literal = expand([name for name in mapping.predictors if not _is_pattern(table, name)], "", "predictors")
        return ColumnSelection(excluded, listed if mapping.predictors else None, (included | literal) - excluded)


def check_columns(
    checker: ColumnChecker,
    mapping: Mapping,
    layout: Layout,
    outcome: Outcome,
    sources: dict[str, str],
    is_grouped: bool,
) -> tuple[list[CheckedColumn], list[Finding]]:
    """Return every column of `checker.table` with its role, and the findings about them.

    Args:
        mapping: The resolved mapping.
        sources: The source column of each derived column that replaces its source.
        is_grouped: Whether `mapping.group` keeps any rows together.
    """
    table = checker.table
    selection = ColumnSelection.from_mapping(table, mapping, sources)
    exclusions = _list_exclusions(table, mapping, layout, sources, is_grouped)
    checked = []
    for name in table.columns:
        if name == outcome.column:
            column = Column(name=name, role="outcome", kind="binary", label=outcome.label, levels=NO_YES)
            checked.append(CheckedColumn(column, None))
            continue
        options = mapping.columns.get(name, ColumnOptions())
        changes = {
            "missing_codes": options.missing_codes + mapping.missing_codes,
            "keep_impossible": options.keep_impossible or mapping.keep_impossible,
        }
        is_forced = name in selection.forced
        exclusion = (
            exclusions.get(name) if is_forced or selection.listed is None or name in selection.listed else _NOT_LISTED
        )
        checked.append(checker.check_column(name, options.model_copy(update=changes), exclusion, is_forced))
    findings = _check_joint_leakage(checker, checked, selection)
    for index, entry in enumerate(checked):
        if entry.column.name in selection.excluded and entry.column.role != "outcome":
            entry = entry.exclude(USER_EXCLUSION)
        if entry.column.name == mapping.group and is_grouped and entry.values is None:
            entry = replace(entry, column=entry.column.model_copy(update={"role": "group"}))
        checked[index] = entry
    return checked, findings + _merge_findings([finding for entry in checked for finding in entry.findings])


def _is_pattern(table: RawTable, name: str) -> bool:
    return "*" in name and name not in table.columns


def _match_pattern(table: RawTable, pattern: str, purpose: str, parameter: str) -> list[str]:
    if not _is_pattern(table, pattern):
        return [table.require_column(pattern, purpose, parameter)]
    if names := [name for name in table.columns if matches_wildcard(name, pattern)]:
        return names
    message = f"No column of '{table.name}' matches '{pattern}'. It has {format_quoted(table.columns, 15)}."
    raise InputError(message, parameter=parameter)


def _list_exclusions(
    table: RawTable, mapping: Mapping, layout: Layout, sources: dict[str, str], is_grouped: bool
) -> dict[str, Exclusion]:
    """Return the columns that the layout or their role in `mapping` excludes."""
    exclusions = {
        column_name: Exclusion("not_a_predictor", reason)
        for name, reason in layout.excluded.items()
        if (column_name := table.find_column(name))
    }
    if table.find_column("redcap_event_name"):
        names = [name for name in table.columns if re.fullmatch(r"(?i)redcap_.*|.*_complete", name)]
        exclusions |= dict.fromkeys(names, Exclusion("not_a_predictor", "It describes the REDCap record."))
    follow_up_columns = list_follow_up_columns(table, mapping.follow_up)
    exclusions |= {
        name: _POST_BASELINE for name in table.columns if name in follow_up_columns or layout.is_post_baseline(name)
    }
    split = Exclusion("", "It is split into a systolic and a diastolic pressure.")
    exclusions |= dict.fromkeys(sources.values(), split)
    identifier = Exclusion("identifier", "It is an identifier.")
    roles = (
        (mapping.entry, Exclusion("", "It is the date or time of entry.")),
        (mapping.site, Exclusion("", "It is the site.")),
        (mapping.subject, identifier),
        (mapping.group, Exclusion("", "It tells which rows belong together.") if is_grouped else identifier),
    )
    return exclusions | {name: exclusion for name, exclusion in roles if name}


def _check_joint_leakage(
    checker: ColumnChecker, checked: list[CheckedColumn], selection: ColumnSelection
) -> list[Finding]:
    """Raise Question if columns that the user has not named reveal the outcome together.

    Excluding those columns does not settle it, because it leaves in the file's other post-baseline columns.
    """
    usable = [(entry.column, entry.values) for entry in checked if entry.values is not None]
    predictors = [(column, values) for column, values in usable if column.name not in selection.excluded]

    def detect(columns: list[tuple[Column, np.ndarray]], min_auc: float = MIN_LEAKING_AUC) -> list[str]:
        unknown = [(column, values) for column, values in columns if not column.concept]
        return detect_joint_leakage(unknown, checker.y, checker.is_observed, min_auc)

    has_unnamed = any(not column.concept and column.name not in selection.forced for column, _ in predictors)
    leakage_candidates = usable if selection.listed is None else predictors
    leakage_candidates = [entry for entry in leakage_candidates if entry[0].name not in selection.forced]
    names = detect(leakage_candidates) if has_unnamed else []
    # Several columns that each leak were excluded already, but show that the others may be post-baseline too.
    leaking = [entry.column.name for entry in checked if "gives_outcome_away" in _list_codes(entry)]
    leaking = [name for name in leaking if not is_stroke_name(f"{name} {checker.table.labels.get(name, '')}")]
    if has_unnamed and not names and selection.listed is None and len(leaking) > 1:
        names = leaking if detect(leakage_candidates, _MIN_SUSPECT_AUC) else []
    if names:
        ordered = sorted((column for column, _ in predictors), key=lambda column: column.name in names)
        raise Question(
            f"Together, {format_quoted(names)} give the outcome away, so the file holds measurements from after "
            "baseline, and other columns may too. List the predictors that are known at baseline.",
            ["predictors"],
            [
                Candidate(column.name + " (gives the outcome away)" * (column.name in names), column.name)
                for column in ordered
            ],
            allows_multiple=True,
        )
    if selection.forced and (names := detect(predictors)):
        message = f"The listed columns are used, as you asked, but {format_quoted(names)} give the outcome away."
        return [Finding("used_against_advice", message)]
    return []


def _list_codes(entry: CheckedColumn) -> list[str]:
    return [finding.code for finding in entry.findings]


def _merge_findings(findings: list[Finding]) -> list[Finding]:
    for code, (max_count, predicate) in _MERGED_FINDINGS.items():
        names = [str(finding.column) for finding in findings if finding.code == code]
        if len(names) > max_count:
            message = f"{len(names):,} columns {predicate}: {format_quoted(names, 20)}."
            findings = [*(finding for finding in findings if finding.code != code), Finding(code, message)]
    return findings
