"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineWorkbook, SheetTypeEnum

from stroke_core.errors import Finding, InputError
from stroke_core.formatting import format_quoted
from stroke_core.io.delimited import read_delimited
from stroke_core.io.raw_table import RawTable, check_size
from stroke_core.io.table_detection import SAMPLE_ROWS, extract_table, find_header

_MAX_SHEET_CELLS = 25_000_000  # a sheet is held in memory as a full rectangle
_NON_EMPTY_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]{1,3})(\d{1,9})"[^<>/]*>')


class SheetError(InputError):
    """No table was read, but choosing one of `sheets` may succeed."""

    def __init__(self, message: str, sheets: tuple[str, ...] = ()) -> None:
        super().__init__(message, parameter="sheet")
        self.sheets = sheets


def read_workbook(content: bytes, sheet: str | None) -> RawTable:
    """Read `sheet`, a name or a number, from `content`. By default, read the first sheet that isn't a cover page."""
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets = tuple(entry.name for entry in workbook.sheets_metadata if entry.typ == SheetTypeEnum.WorkSheet)
    load = cache(partial(workbook.get_sheet_by_name, load_merged_cells=False))
    if sheet is None:
        sizes = {name: load(name).height * load(name).width for name in sheets[:20]}
        selected = next(name for name, size in sizes.items() if size >= 0.2 * max(sizes.values()))
    else:
        known = {str(number): name for number, name in enumerate(sheets, start=1)}
        selected = (known | {name.casefold(): name for name in sheets}).get(sheet.casefold(), "")
        if not selected:
            raise InputError(
                f"The workbook has no sheet '{sheet}'. Its sheets are {format_quoted(sheets)}.", parameter="sheet"
            )
    try:
        table = _read_sheet(load(selected).to_python(skip_empty_area=False))
    except InputError as error:
        raise SheetError(f"Sheet '{selected}': {error}", sheets) from None
    table = replace(table, sheets=sheets, sheet=selected)
    if sheet is None and len(sheets) > 1:
        others = format_quoted(name for name in sheets if name != selected)
        return table.add_findings(
            [Finding("other_sheets", f"Sheet '{selected}' was read. You can choose {others} instead.")]
        )
    return table


def check_extent(archive: zipfile.ZipFile) -> None:
    """Raise InputError if a sheet of `archive` spans too many cells; one distant value is enough to exhaust memory."""
    for name in archive.namelist():
        if not name.endswith(".xml") or "worksheets/" not in name:
            continue
        row_count = column_count = 0
        with archive.open(name) as member:
            while chunk := member.read(2**23):
                if cells := _NON_EMPTY_CELL.findall(chunk + member.readline(256)):
                    letters = max({letters for letters, _ in cells}, key=lambda letters: (len(letters), letters))
                    column_count = max(
                        column_count, sum((letter - 64) * 26**exponent for exponent, letter in enumerate(letters[::-1]))
                    )
                    row_count = max(row_count, int(cells[-1][1]))
                if row_count * column_count > _MAX_SHEET_CELLS:
                    raise InputError(
                        f"The workbook is too large: a sheet spans {row_count:,} rows and {column_count:,} columns, "
                        f"and the limit is {_MAX_SHEET_CELLS:,} cells. "
                        "Delete stray cells outside the table, or save it as CSV."
                    )


def _read_sheet(grid: list[list[Any]]) -> RawTable:
    sample = [[_format_cell(cell) for cell in row] for row in grid[:SAMPLE_ROWS]]
    if sample and len(sample[0]) == 1 and re.search(r"[,;\t]", sample[-1][0]):  # a CSV file that opened into one column
        return read_delimited("\n".join(_format_cell(row[0]) for row in grid) + "\n")
    header = find_header(sample)
    body = grid[header + 1 :]
    check_size(row_count=len(body), column_count=len(sample[header]))
    arrays = [_convert_cells([row[index] for row in body]) for index in range(len(sample[header]))]
    return extract_table(sample[header], arrays, np.arange(len(body)) + header + 2)


def _convert_cells(cells: Sequence[Any]) -> pa.Array:
    if all(type(cell) in (float, int) or cell == "" for cell in cells):
        return pa.array([None if cell == "" else float(cell) for cell in cells], pa.float64())
    return pa.array([_format_cell(cell) for cell in cells], pa.string())


def _format_cell(cell: Any) -> str:
    if not isinstance(cell, float):
        return str(cell)
    text = f"{cell:.15g}"
    return text + "0" if text[-4:-3] == "." and "e" not in text else text  # so that 1.234 is not parsed as 1234
