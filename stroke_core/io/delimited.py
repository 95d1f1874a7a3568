"""Text files: CSV, TSV and ARFF."""

import csv
import io
import re
from collections import Counter
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from stroke_core.errors import Finding, InputError
from stroke_core.formatting import format_count
from stroke_core.io.decoding import decode_text
from stroke_core.io.raw_table import MAX_ROWS, RawTable, check_size, format_row_numbers
from stroke_core.io.table_detection import SAMPLE_ROWS, extract_table, find_header, is_footnote

_SEPARATORS = ("\t", ";", ",", "|")
_SAMPLE_CHARACTERS = 2_000_000
_NOT_A_TABLE = "The file is not a table. Save the data as CSV (UTF-8), Excel, SAS, SPSS, Stata, R, ARFF or Parquet."


def read_text(content: bytes, encoding: str | None) -> RawTable:
    """Read delimited text or ARFF from `content`."""
    text = decode_text(content, encoding).lstrip("\ufeff").rstrip("\x1a")
    if (
        text.count("\0", 0, 200) > 1
        or re.search(r"[\x01-\x08]", text[:2000])
        or re.match(r"\s*(<[?!a-zA-Z]|\{\s*[\"\\]|\[\s*[{\[]|%PDF)", text)
    ):
        raise InputError(_NOT_A_TABLE)
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if re.match(r"(?i)([ \t]*(%[^\n]*)?\n)*[ \t]*@relation", text[:100_000]):
        return _read_arff(text)
    return read_delimited(text)


def read_delimited(text: str) -> RawTable:
    """Read `text`, inferring its separator and its header row."""
    csv.field_size_limit(max(csv.field_size_limit(), _SAMPLE_CHARACTERS))  # free-text cells can exceed the default
    if declared := re.match(r'(?i)"?sep=(.)"?[^\w\n]*(?=\n)', text):
        text = text[declared.end() :]
    head = text[:_SAMPLE_CHARACTERS]
    separator = declared[1] if declared else _infer_separator(head)
    if (lines := text.count("\n")) > MAX_ROWS + SAMPLE_ROWS:
        check_size(row_count=lines)
    reader = csv.reader(io.StringIO(head), delimiter=separator, skipinitialspace=separator != "\t")
    sample, line_numbers = [], []
    for row in islice(reader, SAMPLE_ROWS):
        check_size(column_count=len(row))
        sample.append(row)
        line_numbers.append(reader.line_num)
    header = find_header(sample)
    names, below = sample[header], [row for row in sample[header + 1 :] if len(row) > 1]
    check_size(row_count=lines - line_numbers[header], column_count=len(names))
    if len(names) == 1 and any(mark in names[0] for mark in _SEPARATORS):
        return read_delimited("\n".join(row[0] for row in csv.reader(io.StringIO(text), delimiter=separator) if row))
    if below and all(len(row) > len(names) and not "".join(row[len(names) :]).strip() for row in below):
        names = names + [""] * (len(below[0]) - len(names))
    elif below and all(len(row) == len(names) + 1 for row in below) and [row[0] for row in below[:3]] == list("123"):
        names = ["", *names]  # R leaves its row names out of the header
    body = "".join(text.split("\n", line_numbers[header])[line_numbers[header] :])
    return _read_rows(names, body, header + 2, separator, '"')


def _infer_separator(head: str) -> str:
    """Return the separator that splits the most lines into equally many cells. A space is the last resort."""

    def score(separator: str) -> tuple[int, int]:
        try:
            rows = csv.reader(io.StringIO(head), delimiter=separator, skipinitialspace=separator != "\t")
            widths = Counter(len(row) for row in islice(rows, SAMPLE_ROWS) if len(row) > 1)
        except csv.Error:  # with the wrong separator, a whole line is one overlong cell
            return 0, 0
        width, lines = max(widths.items(), key=lambda item: (item[1] * item[0], item[0]), default=(0, 0))
        return lines, width

    best = max(_SEPARATORS, key=score)
    all_lines = sum(bool(line.strip()) for line in head.split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS])
    return " " if score(best)[0] < all_lines / 2 and score(" ")[0] == all_lines > 1 else best


def _read_rows(
    names: list[str], body: str, first_row: int, separator: str, quote: str, escape: str | None = None
) -> RawTable:
    if not body.strip():
        raise InputError("The file has no rows under its header. It needs one row for each participant.")
    ragged_rows: dict[int, list[str]] = {}

    def collect_ragged_row(row: arrow_csv.InvalidRow) -> str:
        lines = csv.reader(
            io.StringIO(row.text),
            delimiter=separator,
            quotechar=quote,
            escapechar=escape,
            skipinitialspace=separator != "\t",
        )
        try:
            cells = next(lines, [])
        except csv.Error:
            cells = [row.text]
        ragged_rows[first_row + row.number - 1] = cells
        return "skip"

    fields = [str(index) for index in range(len(names))]
    content = body.encode()
    regular_rows = arrow_csv.read_csv(
        pa.BufferReader(content),
        arrow_csv.ReadOptions(column_names=fields, use_threads=False, block_size=len(content) + 1),
        arrow_csv.ParseOptions(
            delimiter=separator,
            quote_char=quote,
            escape_char=escape or False,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=collect_ragged_row,
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(fields, pa.string())),
    )
    rows = np.arange(regular_rows.num_rows + len(ragged_rows)) + first_row
    if len(rows) < body.count("\n") and body.count(quote) % 2:
        raise InputError("A quotation mark is opened and never closed, so rows run together. Remove it or close it.")
    findings = _check_ragged_rows(ragged_rows, names, int(rows[-1]), lacks_final_newline=not body.endswith("\n"))
    if ragged_rows:
        padded = [(cells + [""] * len(names))[: len(names)] for cells in ragged_rows.values()]
        extra = pa.table([pa.array(cells, pa.string()) for cells in zip(*padded, strict=True)], names=fields)
        order = np.argsort(np.concatenate([np.setdiff1d(rows, list(ragged_rows)), list(ragged_rows)]))
        regular_rows = pa.concat_tables([regular_rows, extra]).take(order)
    table = extract_table(names, regular_rows.columns, rows)
    return table.add_findings(findings)


def _check_ragged_rows(
    ragged_rows: dict[int, list[str]], names: list[str], last_row: int, lacks_final_newline: bool
) -> list[Finding]:
    width = max((index for index, name in enumerate(names, start=1) if name.strip()), default=0)
    data = {row: cells for row, cells in ragged_rows.items() if not is_footnote(cells + [""] * (width - len(cells)))}
    if long := [row for row, cells in data.items() if "".join(cells[len(names) :]).strip()]:
        raise InputError(
            f"The header has {format_count(width, 'column')}, but there are more values in {format_row_numbers(long)}. "
            "Put quotation marks around values that contain the separator, or save the file again from a spreadsheet."
        )
    short = [row for row, cells in data.items() if len(cells) < width]
    if short == [last_row] and lacks_final_newline:
        raise InputError(
            f"The file looks cut off: its last row ({last_row}) has {len(data[last_row])} of {width} values. "
            "Copy or download it again, or delete that row."
        )
    message = (
        f"There are fewer values than column names in {format_row_numbers(short)}. The last columns are read as blank "
        "there; check that no value is missing from the middle."
    )
    return [Finding("short_rows", message)] if short else []


def _read_arff(text: str) -> RawTable:
    start = re.search(r"(?im)^[ \t]*@data[^\n]*\n", text)
    declared = re.findall(
        r"""(?im)^[ \t]*@attribute\s+('[^'\n]*'|"[^"\n]*"|[^\s{]+)""", text[: start.start()] if start else ""
    )
    if not start or not declared:
        raise InputError("The ARFF file is cut off: it needs @attribute lines and a @data line. Save it again.")
    body = re.sub(r"(?m)^[ \t]*%.*$", "", text[start.end() :])
    if body.lstrip().startswith("{"):
        raise InputError("The file is sparse ARFF. Convert it with Weka's SparseToNonSparse filter, or save it as CSV.")
    check_size(row_count=body.count("\n"), column_count=len(declared))
    quote = '"' if body.count('"') > body.count("'") else "'"
    first_line = [body.lstrip().partition("\n")[0]]
    separator = min(
        ",\t ",
        key=lambda mark: abs(len(next(csv.reader(first_line, delimiter=mark, quotechar=quote), [])) - len(declared)),
    )
    first_row = text.count("\n", 0, start.end()) + 1
    return _read_rows([name.strip("'\"") for name in declared], body, first_row, separator, quote, "\\")
