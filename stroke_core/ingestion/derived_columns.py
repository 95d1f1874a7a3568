"""Columns that are computed from others before the schema is inferred."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stroke_core.cohort.mapping import ColumnOptions, Mapping
from stroke_core.errors import Finding
from stroke_core.formatting import format_quoted
from stroke_core.ingestion.column_names import format_label, infer_concept, normalize_words
from stroke_core.io.raw_table import RawTable

_PRESSURE_PARTS = ("systolic", "diastolic")
_PRESSURE = r"(?i)^\s*(?P<systolic>\d{2,3})\s*/\s*(?P<diastolic>\d{2,3})\s*(?:mm ?hg)?\s*$"
_SAMPLE_ROW_COUNT = 200


def add_derived_columns(
    table: RawTable, mapping: Mapping, prior_diagnoses: dict[str, np.ndarray]
) -> tuple[RawTable, Mapping, dict[str, str]]:
    """Split blood pressures, and add a column prior_NAME for each of `prior_diagnoses`.

    Returns:
        The extended table; `mapping` with default labels and concepts for the added columns; and the source column of
        each split pressure.
    """
    original = table
    table, sources = split_blood_pressures(table)
    defaults = {}
    for name, source in sources.items():
        part = name.rpartition("_")[2]
        defaults[name] = (f"{format_label(source)}, {part}", f"{part}_bp")
    columns = {}
    for diagnosis, is_diagnosed in prior_diagnoses.items():
        name = f"prior_{normalize_words(diagnosis).replace(' ', '_')}"
        name = f"{name}_event" if table.find_column(name) else name
        columns[name] = pa.chunked_array([pa.array(np.where(is_diagnosed, "Yes", "No"))])
        defaults[name] = (
            f"{format_label(diagnosis)} before entry",
            infer_concept(diagnosis) or infer_concept(name) or "",
        )
    if not defaults:
        return table, mapping, sources
    table = replace(table, columns=table.columns | columns)
    options = {table.find_column(name) or name: declared for name, declared in mapping.columns.items()}
    used_concepts = {options.get(name, ColumnOptions()).concept or infer_concept(name) for name in original.columns}
    for name, (label, concept) in defaults.items():
        default = {"label": label, "concept": "" if concept in used_concepts else concept}
        if name in sources:
            default |= {"unit": "mmHg", "label": label if concept in used_concepts else ""}
        options[name] = ColumnOptions(**default | options.get(name, ColumnOptions()).model_dump(exclude_defaults=True))
        used_concepts.add(concept)
    findings = [
        Finding("split_column", f"Column '{source}' is split into a systolic and a diastolic pressure.", source)
        for source in dict.fromkeys(sources.values())
    ]
    if columns:
        message = f"Diagnoses before entry in the events table are added as columns: {format_quoted(columns, 20)}."
        findings.append(Finding("prior_diagnoses", message))
    return table.add_findings(findings), mapping.model_copy(update={"columns": options}), sources


def split_blood_pressures(table: RawTable) -> tuple[RawTable, dict[str, str]]:
    """Add NAME_systolic and NAME_diastolic for each column NAME of values such as 140/84.

    Returns:
        The extended table, and the source column of each added column.
    """
    columns, sources = {}, {}
    for name, array in table.columns.items():
        columns[name] = array
        if not _is_pressure_column(table, name):
            continue
        pairs = pc.extract_regex(array, _PRESSURE)
        for part in _PRESSURE_PARTS:
            if not table.find_column(derived := f"{name}_{part}"):
                # A value that is no pair stays as it is, so that it is reported or read as missing.
                columns[derived], sources[derived] = pc.coalesce(pc.struct_field(pairs, part), array), name
    return (replace(table, columns=columns) if sources else table), sources


def _is_pressure_column(table: RawTable, name: str) -> bool:
    array = table.columns[name]
    if array.type != pa.string() or not pc.any(pc.match_substring(array[:_SAMPLE_ROW_COUNT], "/")).as_py():
        return False
    raw = table.get_column(name)
    pairs = pc.extract_regex(raw.text, _PRESSURE)
    is_pair = np.asarray(pairs.is_valid())
    if raw.counts[is_pair].sum() <= 0.5 * raw.counts[~raw.is_missing].sum():
        return False
    systolic, diastolic = (
        np.asarray(pc.struct_field(pairs.drop_null(), part).cast("int64")) for part in _PRESSURE_PARTS
    )
    return bool(np.mean(systolic > diastolic) > 0.8 and 70 <= np.median(systolic) <= 260 and np.median(diastolic) >= 30)
