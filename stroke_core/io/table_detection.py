"""Finding the table in a grid of cells, among titles, empty rows and notes."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stroke_core.errors import Finding, InputError
from stroke_core.formatting import format_quoted
from stroke_core.io.raw_table import RawTable, create_table, normalize_name

SAMPLE_ROWS = 100
_NUMBER = re.compile(r"[+-]?[\d.,]*\d")
_SUMMARY = re.compile(r"(?i)(grand )?totals?|sum|summe|gesamt|mean|average|median|count")
_PIVOT_TABLE_LABELS = {"rowlabels", "columnlabels", "grandtotal"}


def find_header(sample: Sequence[Sequence[str]]) -> int:
    """Return the index of the row of `sample` that names the columns."""
    non_empty = [[cell.strip() for cell in row if cell.strip()] for row in sample]
    used = [index for index, row in enumerate(non_empty) if row and not _is_comment(row, non_empty)]
    if not used:
        raise InputError("The file is empty. It needs a row of column names, then one row for each participant.")
    width = sorted(len(non_empty[index]) for index in used)[-2:][0]
    for header, following in zip(used, [*used[1:], None], strict=True):
        is_title = (
            following is not None
            and len(non_empty[following]) > len(non_empty[header]) + (not sample[header][0].strip())
            and not any(_NUMBER.fullmatch(cell) for cell in non_empty[following])
        )
        if len(non_empty[header]) >= 0.6 * width and not is_title:
            break
    names = non_empty[header]
    if _PIVOT_TABLE_LABELS & {normalize_name(name) for name in names}:
        raise InputError(
            "The file is a summary (a pivot table), not patient data. "
            "Choose the sheet or file that has one row for each participant."
        )
    if sum(bool(_NUMBER.fullmatch(name)) for name in names) >= max(0.45 * len(names), 1) and names[:3] != list("012"):
        raise InputError(
            f"The file has no header: row {header + 1} holds values, not names. Add a row that names the columns."
        )
    return header


def _is_comment(row: list[str], rows: list[list[str]]) -> bool:
    return row[0].startswith("#") and len(row) != max(map(len, rows))


def is_footnote(cells: Sequence[str]) -> bool:
    """Return whether `cells`, a row below the data, is a remark or a total."""
    non_empty = [cell.strip() for cell in cells if cell.strip()]
    if not non_empty or _SUMMARY.fullmatch(non_empty[0].rstrip(":")) or re.match(r"#\s", non_empty[0]):
        return True
    is_remark = len(non_empty) <= max(1, len(cells) // 4) and len(cells) > 2 and bool(cells[0].strip())
    return is_remark and bool(re.search(r"[^\W\d]{2}.*[ :]|[ :].*[^\W\d]{2}", non_empty[0]))


def extract_table(names: Sequence[str], arrays: Sequence[pa.Array | pa.ChunkedArray], rows: np.ndarray) -> RawTable:
    """Return the table of `arrays`, without empty rows, repeated headers, footnotes and unnamed empty columns."""
    has_content, columns = np.zeros(len(rows), dtype=bool), []
    repeats_header = np.ones(len(rows), dtype=bool)
    for name, array in zip(names, arrays, strict=True):
        if name.strip() and has_content.all() and not repeats_header.any():
            columns.append((name, array))
            continue
        is_text = array.type == pa.string()
        non_empty = np.asarray(pc.not_equal(pc.utf8_trim_whitespace(array), "") if is_text else array.is_valid())
        if name.strip() or non_empty.any():
            columns.append((name, array))
        if name.strip():
            has_content |= non_empty
            repeats_header &= np.asarray(pc.equal(pc.utf8_ltrim(array, "\ufeff"), name)) if is_text else False
    kept = has_content & ~repeats_header
    findings = []
    for last in np.flatnonzero(kept)[::-1][:20]:
        cells = ["" if (value := array[last].as_py()) is None else str(value) for _, array in columns]
        if not is_footnote(cells):
            break
        kept[last] = False
        first = next((cell for cell in cells if cell.strip()), "")
        findings.append(
            Finding("footer", f"Row {rows[last]} ({format_quoted([first])}) is a remark or total, and is skipped.")
        )
    if not kept.any():
        raise InputError("The file has no rows under its header. It needs one row for each participant.")
    table = create_table([name for name, _ in columns], [array for _, array in columns], rows).filter_rows(kept)
    return table.add_findings(findings)
