"""Each column's schema, role, encoded values and findings."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stroke_core.cohort.mapping import ColumnOptions
from stroke_core.cohort.schema import Column
from stroke_core.errors import Finding
from stroke_core.formatting import format_quoted
from stroke_core.ingestion.column_names import (
    infer_concept,
    is_date_name,
    is_nominal_name,
    is_post_baseline_name,
    is_survey_design_name,
    is_vital_status_name,
)
from stroke_core.ingestion.leakage_detection import count_outcomes, detect_identifier, detect_leakage
from stroke_core.ingestion.missing_codes import infer_missing_codes
from stroke_core.ingestion.parsing import ParsedColumn, parse_column
from stroke_core.ingestion.schema_inference import MAX_LEVELS, check_declared_unit, infer_column, pool_rare_levels
from stroke_core.ingestion.value_checks import describe_excel_dates, report_informative_missingness, report_values
from stroke_core.io.raw_column import RawColumn
from stroke_core.io.raw_table import RawTable

_MAX_DEFAULT_LEVELS = 50
_VITAL_STATUS_VALUES = frozenset(
    {"0", "1", "2", "alive", "living", "dead", "died", "deceased", "death", "censored", "lost"}
)


class Exclusion(NamedTuple):
    code: str  # of its finding; "" for none
    reason: str


@dataclass(frozen=True, eq=False)
class CheckedColumn:
    column: Column
    values: np.ndarray | None  # encoded, for each row; only predictors have them
    findings: tuple[Finding, ...] = ()

    def exclude(self, exclusion: Exclusion) -> CheckedColumn:
        """Return the column without its values and levels, which may identify participants."""
        code, reason = exclusion
        column = self.column.model_copy(update={"role": "excluded", "levels": (), "spellings": {}, "reason": reason})
        finding = Finding(code, f"Column '{column.name}' is left out. {reason}", column.name)
        return CheckedColumn(column, None, (finding,) if code else ())


@dataclass(frozen=True, eq=False)
class ColumnChecker:
    """Checks the columns of `table`, which holds the eligible rows, against their outcome `y`."""

    table: RawTable
    y: np.ndarray
    is_observed: np.ndarray  # False for censored rows

    def check_column(
        self, name: str, options: ColumnOptions, exclusion: Exclusion | None = None, is_forced: bool = False
    ) -> CheckedColumn:
        """Return the column `name`, excluded if `exclusion` is given or a check fails.

        If `is_forced`, it is a predictor all the same, unless it is empty or constant.
        """
        raw, label = self.table.get_column(name), self.table.labels.get(name, "")
        column = infer_column(raw, options, label)
        raw = raw.configure(column.missing_codes, column.unit)
        is_numeric = not column.levels
        is_nominal = is_numeric and not options.kind and not column.unit and _has_nominal_codes(raw)
        codes = (
            infer_missing_codes(raw, is_ordinal=not is_nominal) if is_numeric and not options.keep_impossible else ()
        )
        if codes:
            options = options.model_copy(update={"missing_codes": options.missing_codes + codes})
            raw = raw.configure(column.missing_codes + codes, column.unit)
        has_many_levels = is_numeric and options.kind != "number" and _has_many_levels(raw, is_nominal)
        if has_many_levels and is_forced:
            options = options.model_copy(update={"kind": "category", "values": pool_rare_levels(raw)})
        elif is_nominal and not has_many_levels and (~raw.is_missing).sum() > 2:
            options = options.model_copy(update={"kind": "category"})
        if codes or (is_numeric and options.kind == "category"):
            column = infer_column(raw, options, label)
        parsed = parse_column(raw, column)
        counts = count_outcomes(parsed, self.y, self.is_observed)
        exclusion = exclusion or self._find_exclusion(parsed, column, counts)
        unusable = _find_unusable(parsed, has_many_levels and not is_forced)
        if final_exclusion := unusable if is_forced else exclusion or unusable:
            kind = column.kind if column.levels or raw.is_number.any() else "category"
            column = column.model_copy(update={"kind": kind, "missing": int(raw.counts[parsed.raw.is_missing].sum())})
            return CheckedColumn(column, None).exclude(final_exclusion)

        check_declared_unit(column, options)
        is_missing = np.isnan(parsed.values)
        findings = report_values(parsed, column, self.table.row_numbers, codes)
        findings += report_informative_missingness(name, counts[is_missing].sum(axis=0), counts.sum(axis=0))
        if is_nominal and column.kind == "category":
            message = f"Column '{name}' is read as categories, since by its name its numbers are codes."
            findings.append(Finding("coded_category", message, name))
        if exclusion and exclusion.code:
            findings.append(
                Finding("used_against_advice", f"Column '{name}' is used, as you asked. {exclusion.reason}", name)
            )
        column = column.model_copy(update={"missing": int(raw.counts[is_missing].sum())})
        return CheckedColumn(column, parsed.values[raw.codes], tuple(findings))

    def _find_exclusion(self, parsed: ParsedColumn, column: Column, counts: np.ndarray) -> Exclusion | None:
        raw, name = parsed.raw, column.name
        if is_survey_design_name(name, self.table.labels.get(name, "")):
            return Exclusion("not_a_predictor", "It describes the survey's sampling design.")
        if reason := detect_identifier(raw, column):
            return Exclusion("identifier", reason)
        if is_post_baseline_name(name):
            return Exclusion("known_later", "By its name it is known only after the outcome.")
        if len(raw.distinct) < 10 and is_vital_status_name(name) and _has_vital_status_values(raw):
            return Exclusion("known_later", "It may hold the vital status at the end of follow-up.")
        if reason := detect_leakage(parsed, column, counts):
            return Exclusion("gives_outcome_away", reason)
        if not column.levels:
            date_count, number_count = raw.counts[raw.is_date].sum(), raw.counts[raw.is_number].sum()
            if is_date_name(name):
                return Exclusion("date_column", "It holds dates.")
            if date_count > 0.25 * number_count and (number_count > 0.02 * date_count or infer_concept(name)):
                return Exclusion("excel_dates", describe_excel_dates(raw, self.table.row_numbers))
        if len(column.levels) > _MAX_DEFAULT_LEVELS:
            pooled = ", of which the rarest are pooled as 'Other'" if len(raw.distinct) > MAX_LEVELS else ""
            return Exclusion(
                "many_levels", f"It has {(~raw.is_missing).sum():,} levels{pooled}, too many to learn from."
            )
        return None


def _has_nominal_codes(raw: RawColumn) -> bool:
    return is_nominal_name(raw.name) and bool(raw.is_number.any() and (raw.numbers[raw.is_number] % 1 == 0).all())


def _has_vital_status_values(raw: RawColumn) -> bool:
    values = {
        raw.labels.get(key, key).casefold()
        for key, is_missing in zip(raw.keys, raw.is_missing, strict=True)
        if not is_missing
    }
    return values <= _VITAL_STATUS_VALUES or bool(values & {"dead", "died", "deceased"})


def _has_many_levels(raw: RawColumn, is_nominal: bool) -> bool:
    if len(raw.distinct) <= MAX_LEVELS or (~raw.is_missing_if_numeric).sum() <= MAX_LEVELS:
        return False
    is_numeric = raw.is_number | raw.is_date | ~np.isnan(raw.bounds)
    return is_nominal or bool(raw.counts[is_numeric].sum() < 0.1 * raw.counts[~raw.is_missing].sum())


def _find_unusable(parsed: ParsedColumn, has_many_levels: bool) -> Exclusion | None:
    raw = parsed.raw
    if not (value_count := raw.counts[~raw.is_missing].sum()):
        return Exclusion("empty_column", "It has no value in any eligible row.")
    if raw.counts[raw.is_date].sum() > 0.98 * value_count:
        return Exclusion("date_column", "It holds dates.")
    if has_many_levels:
        return Exclusion("many_levels", f"It has {(~raw.is_missing).sum():,} levels, too many to learn from.")
    values = parsed.values[~np.isnan(parsed.values)]
    if not len(values):
        examples = format_quoted(raw.list_values(~raw.is_missing, 2))
        return Exclusion("empty_column", f"None of its values, such as {examples}, is a possible number.")
    return Exclusion("constant_column", "It has only one value.") if values.min() == values.max() else None
