import contextlib
import gzip
import os
import pickle
import random
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stroke_core.cohort.sample_size import check_event_count
from stroke_core.errors import InputError
from stroke_core.ingestion.loading import load_cohort
from stroke_core.io import raw_table, reader
from stroke_core.io.reader import Upload, read_file
from stroke_core.io.subprocess_reader import read_in_subprocess
from tests.ingestion.samples import get_messages, load_content, simulate_frame, write_to_bytes
from tests.ingestion.test_parsing import parse_frame

FRAME = simulate_frame(60)
CSV = FRAME.to_csv(index=False, lineterminator="\n")


def create_archive(**files):
    def write(buffer):
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(f"{name}.csv", content)

    return write_to_bytes(write)


def write_workbook_with_maximal_extent(buffer):
    workbook = openpyxl.Workbook()
    workbook.active["A1"], workbook.active["XFD1048576"] = "age", 1
    workbook.save(buffer)


INVALID_FILES = {
    "empty": (lambda: b"", "is empty"),
    "blank": (lambda: "\n,,\n \n", "is empty"),
    "header only": (lambda: "age,stroke\n", "no rows under its header"),
    "no header": (lambda: CSV.split("\n", 1)[1], "no header"),
    "cut off": (lambda: CSV[: CSV.rindex("\n", 0, -1) + 9], r"cut off: its last row \(61\)"),
    "open quotation": (lambda: CSV.replace("Male", '"Male', 1), "quotation mark"),
    "extra value": (lambda: CSV.replace("Male", "Male,1", 1), "more values in row"),
    "pivot table": (lambda: "Row Labels,Rural,Grand Total\n0,24,48\n1,11,24\n", "pivot table"),
    "prose": (lambda: "Dear all,\nthe data follow tomorrow.\nRegards\n", "outcome column|no rows"),
    "web page": (lambda: "<!DOCTYPE html><p>Sign in, please</p>", "not a table"),
    "picture": (lambda: b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "not a table"),
    "pickle": (lambda: pickle.dumps(FRAME), "not a table"),
    "cut-off workbook": (lambda: write_to_bytes(FRAME.to_excel)[:3000], "damaged, cut off"),
    "cut-off Parquet": (lambda: write_to_bytes(FRAME.to_parquet)[:-50], "damaged, cut off"),
    "cut-off Stata": (lambda: write_to_bytes(FRAME.to_stata)[:-200], "damaged, cut off"),
    "cut-off gzip": (lambda: gzip.compress(CSV.encode())[:-50], "damaged, cut off"),
    "two tables": (lambda: create_archive(a=CSV, b=CSV), "hold 2 tables"),
    "archive in an archive": (lambda: create_archive(a=create_archive(b=CSV)), "inside an archive"),
    "too many columns": (lambda: ",".join(["a"] * 5001) + "\n" + "1," * 5000 + "1\n", "5,001 columns"),
    "too many rows": (lambda: "a,b\n" + "1,2\n" * 2_000_001, "rows, and the limit is 2,000,000"),
    "far corner of a sheet": (lambda: write_to_bytes(write_workbook_with_maximal_extent), "stray cells"),
    "no outcome": (lambda: FRAME.drop(columns="stroke"), "Which is the outcome column"),
    "one class": (lambda: FRAME.assign(stroke=0), "only one class: nobody"),
    "one class in words": (lambda: FRAME.assign(stroke="Yes"), "only one class: everybody"),
    "ticks and blanks": (lambda: FRAME.assign(stroke=FRAME["stroke"].map({1: "x"})), "write 0 for each"),
    "blank outcome": (lambda: FRAME.assign(stroke=np.nan), "blank in every row"),
    "codes that could mean either": (
        lambda: FRAME.assign(stroke=FRAME["stroke"] + 1),
        "Which of them are events",
    ),
    "no predictor": (lambda: FRAME[["patient_id", "stroke"]], "No column is left"),
}


@pytest.mark.parametrize("case", INVALID_FILES)
def test_invalid_file_is_rejected_with_cause(case):
    content, cause = INVALID_FILES[case]
    with pytest.raises(InputError, match=cause):
        load_content(content())


@pytest.mark.parametrize(
    ("mapping", "cause"),
    [
        ({"outcome": "strok"}, "Did you mean 'stroke'"),
        ({"exclude": ["height"]}, "no column 'height' to leave out"),
        ({"positive": ["7"]}, "No row has '7'"),
        ({"group": "stroke"}, "can't be both"),
        ({"horizon": 5}, "no column clearly holds it"),
        ({"sheet": "Data"}, "not a workbook"),
        ({"columns": {"town": {"kind": "binary"}}}, "has 3 values"),
    ],
)
def test_invalid_mapping_is_rejected_with_cause(mapping, cause):
    with pytest.raises(InputError, match=cause):
        load_content(CSV, **mapping)


def test_too_few_strokes_can_be_inspected_but_not_trained_on():
    cohort = load_content(FRAME.assign(stroke=(np.arange(60) % 20 == 0).astype(int)))

    assert "the cohort has 3" in get_messages(cohort, "too_few_strokes")
    with pytest.raises(InputError, match=r"at least 10. Add more participants"):
        check_event_count(cohort)


def test_missing_file_is_rejected(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        load_cohort(tmp_path / "absent.csv")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on a process's memory")
def test_oversized_files_are_rejected_with_bounded_memory(tmp_path):
    megabyte, megabyte_count = b"1,2\n" * 2**18, raw_table.MAX_BYTES // 2**20 + 1
    with (tmp_path / "large.csv").open("wb") as sparse:
        sparse.truncate(raw_table.MAX_BYTES + 1)
    with (
        zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("a.csv", "w") as member,
    ):
        for _ in range(megabyte_count):
            member.write(megabyte)
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(megabyte) * megabyte_count)
    repeated = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["x" * 100_000])
    pq.write_table(pa.table({"note": repeated}), tmp_path / "bomb.parquet", store_schema=False, write_statistics=False)
    script = """
import resource, sys, psutil
from stroke_core.io.reader import InputError, read_file
cap = psutil.Process().memory_info().data + 2**31
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
before = psutil.Process().memory_info().rss
for path in sys.argv[1:]:
    try:
        read_file(path)
    except InputError as error:
        print(error)
peak = next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(peak * 1024 - before)
"""
    *refusals, memory_growth = subprocess.check_output(
        [sys.executable, "-c", script, *tmp_path.iterdir()], text=True
    ).splitlines()

    assert ["limit of 500 MB" in refusal for refusal in refusals] == [True] * 4
    assert int(memory_growth) < 150e6


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    directory = tmp_path_factory.mktemp("formats")
    pyreadstat.write_sav(FRAME, directory / "sav")
    pyreadstat.write_xport(FRAME, directory / "xpt")
    return {
        "csv": CSV.encode(),
        "arff": b"@relation r\n@attribute age real\n@attribute stroke {0,1}\n@data\n" + b"61,1\n52,0\n" * 9,
        "zip": create_archive(a=CSV),
        "xlsx": write_to_bytes(FRAME.to_excel),
        "parquet": write_to_bytes(FRAME.to_parquet),
        "dta": write_to_bytes(lambda file: FRAME.to_stata(file, version=118)),
        **{name: (directory / name).read_bytes() for name in ("sav", "xpt")},
    }


@pytest.mark.parametrize("kind", ["csv", "arff", "zip", "xlsx", "parquet", "dta", "sav", "xpt"])
def test_corrupt_file_is_read_or_rejected(files, kind):
    generator, rejected_count = random.Random(0), 0
    for attempt in range(2 if kind in ("dta", "sav", "xpt") else 40):  # those start a process each
        content = bytearray(files[kind])
        for _ in range(generator.choice([1, 3, 20])):
            content[generator.randrange(len(content))] = generator.choice(
                [0, 255, 10, 34, 44, generator.randrange(256)]
            )
        try:
            cohort = load_content(bytes(content[: len(content) // 3 if attempt % 4 == 1 else None]))
            assert not np.isinf(cohort.X).any()
        except InputError:
            rejected_count += 1
    assert rejected_count


def test_reader_crash_raises_input_error(files, monkeypatch):
    monkeypatch.setattr(reader, "read_in_subprocess", lambda *_: read_in_subprocess(os.abort))

    with pytest.raises(InputError, match="damaged"):
        load_content(files["sav"])


NAMES = st.sampled_from(
    ["stroke", "id", "age", "sex", "smoker", "bmi", "time_days", "death", "", "x", "male", "smoking"]
) | st.text(max_size=3)
CELLS = st.sampled_from(
    ["0", "1", "1", "0", "2", "", "yes", "m", "f", "61", "1,5", "1e999", "-4", "900", "2020-01-01", '"', "²"]
) | st.text(max_size=3)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.data(), st.lists(NAMES, min_size=1, max_size=5), st.sampled_from(",;\t"), st.sampled_from([None, 1.0]))
def test_any_table_is_read_or_rejected(data, names, separator, horizon):
    rows = data.draw(st.lists(st.lists(CELLS, min_size=len(names), max_size=len(names)), max_size=8))
    lines = [["stroke", *names], *([str(number % 2), *row] for number, row in enumerate(rows))]
    text = "\n".join(separator.join(line) for line in lines)
    with contextlib.suppress(InputError):
        cohort = load_content(text, horizon=horizon)
        assert cohort.X.shape == (len(cohort.y), len(cohort.predictors))
        raw = read_file(Upload("again.csv", text.encode())).to_frame()
        if len(raw) == len(cohort.y):
            pd.testing.assert_frame_equal(parse_frame(raw, cohort.predictors), cohort.frame)
