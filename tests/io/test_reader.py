import bz2
import datetime
import gzip
import tempfile
import unicodedata
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import rdata

from stroke_core.errors import InputError
from stroke_core.ingestion.loading import load_cohort
from stroke_core.io.reader import Upload, read_file
from tests.ingestion.samples import get_column, get_messages, load_content, simulate_frame, write_to_bytes

FRAME = simulate_frame()
R_FRAME = FRAME.astype(
    {"sex": object, "smoker": object, "town": object, "age": "int32", "patient_id": "int32", "stroke": "int32"}
)
CSV = FRAME.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CSV.split("\n", 1)


def write_zip(buffer):
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("data/cohort.csv", CSV)
        archive.writestr("README.txt", "About the data")
        archive.writestr("__MACOSX/data/._cohort.csv", "\0")


def write_workbook_with_cover_sheet(buffer):
    with pd.ExcelWriter(buffer, engine="openpyxl") as workbook:
        pd.DataFrame({"About": ["Exported for the audit"]}).to_excel(workbook, sheet_name="Cover", index=False)
        FRAME.to_excel(workbook, sheet_name="Data", index=False, startrow=3, startcol=2)
        FRAME[:120].to_excel(workbook, sheet_name="Part", index=False)


def format_column(name, write):
    return FRAME.assign(**{name: FRAME[name].map(write, na_action="ignore")})


def write_r_file(write, value):
    with tempfile.TemporaryDirectory() as directory:
        write(path := Path(directory, "cohort"), value)
        return path.read_bytes()


def write_parquet_with_unusual_types(buffer):
    identifiers = [np.random.default_rng(seed).bytes(16) for seed in range(len(FRAME))]
    table = pa.Table.from_pandas(FRAME.drop(columns="patient_id"))
    columns = {
        "uuid": pa.array(identifiers, pa.uuid()),
        "scan": pa.array(identifiers, pa.binary()),
        "readings": pa.array([[1.0, 2.0]] * len(FRAME)),
        "address": pa.array([{"town": "Lyon", "codes": ["a"]}] * len(FRAME)),
    }
    pq.write_table(pa.table(dict(zip(table.column_names, table.columns, strict=True)) | columns), buffer)


def create_arff(separator=","):
    attributes = "".join(f"@ATTRIBUTE '{name}' string\n" for name in FRAME)
    return f"% A comment\n@RELATION people\n{attributes}\n@DATA\n" + FRAME.to_csv(
        index=False, header=False, sep=separator, quotechar="'", na_rep="?"
    )


SERIALIZERS = {
    "semicolons and decimal commas": lambda: FRAME.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": lambda: FRAME.to_csv(index=False, decimal=","),
    "tabs in UTF-16": lambda: FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
    "bars": lambda: FRAME.to_csv(index=False, sep="|"),
    "spaces, as R writes": lambda: FRAME.to_csv(index=False, sep=" ", na_rep="NA"),
    "R's row names": lambda: FRAME.set_axis(range(1, 201)).to_csv(index_label=False),
    "pandas' index": lambda: FRAME.to_csv(),
    "Windows": lambda: CSV.replace("\n", "\r\n").encode("cp1252"),
    "byte-order mark": lambda: CSV.encode("utf-8-sig"),
    "old Mac": lambda: CSV.replace("\n", "\r"),
    "declared separator": lambda: "sep=;\n" + FRAME.to_csv(index=False, sep=";"),
    "titles": lambda: f"Stroke register, export\nMade on:,2026-01-05,,,,,,\n\n{CSV}",
    "empty rows": lambda: f"{HEADER}\n\n,,,,,,,\n   \n{BODY}\n\n",
    "remarks below": lambda: f"{CSV}Total,13000,,,,,,48\nSource: the register\n",
    "two files joined": lambda: FRAME[:90].to_csv(index=False) + FRAME[90:].to_csv(index=False),
    "separator ends each row": lambda: HEADER + "\n" + BODY.replace("\n", ",\n"),
    "padded": lambda: FRAME.to_csv(index=False, sep=";").replace(";", " ; "),
    "space after each comma": lambda: CSV.replace(",", ", ").replace(",  ", ", "),
    "whole lines quoted": lambda: "".join('"' + line.replace('"', '""') + '"\n' for line in CSV.splitlines()),
    "no last line end": lambda: CSV.rstrip(),
    **{
        f"missing values as {token!r}": lambda token=token: FRAME.to_csv(index=False, na_rep=token)
        for token in ("N/A", " ", ".", "NULL", "#DIV/0!", "None")
    },
    "thousands commas": lambda: format_column("income", "{:,}".format).to_csv(index=False),
    "thousands points": lambda: format_column(
        "income", lambda value: f"{value:_}".replace(".", ",").replace("_", ".")
    ).to_csv(index=False),
    "thousands spaces": lambda: format_column("income", lambda value: f"{value:_}".replace("_", "\u202f")).to_csv(
        index=False
    ),
    "true and false": lambda: format_column("smoker", {"Yes": "TRUE", "No": "false"}.get).to_csv(index=False),
    "outcome in words": lambda: format_column("stroke", {1: "Stroke", 0: "No stroke"}.get).to_csv(index=False),
    "outcome with a point": lambda: format_column("stroke", float).to_csv(index=False),
    "initials": lambda: format_column("sex", lambda sex: sex[0].lower()).to_csv(index=False),
    "one value spelled otherwise": lambda: CSV.replace("Female", "FEMALE.", 1).replace(
        "Zürich", unicodedata.normalize("NFD", "zürich "), 1
    ),
    "accents as macOS stores them": lambda: unicodedata.normalize("NFD", CSV),
    "zip": lambda: write_to_bytes(write_zip),
    "gzip": lambda: gzip.compress(CSV.encode()),
    "ARFF": create_arff,
    "tab-separated ARFF": lambda: create_arff("\t"),
    "bzip2": lambda: bz2.compress(CSV.encode()),
    "R .rds": lambda: write_r_file(rdata.write_rds, R_FRAME),
    "R .rda in xz": lambda: write_r_file(
        partial(rdata.write_rda, compression="xz"), {"cohort": R_FRAME, "note": "text"}
    ),
    "numbered value labels": lambda: format_column("sex", {"Male": "1.man", "Female": "2.woman"}.get).to_csv(
        index=False
    ),
    "cell longer than the csv module's limit": lambda: FRAME.assign(name=["x" * 200_000, *FRAME["town"][1:]]).to_csv(),
    "Parquet with nested, UUID and binary columns": lambda: write_to_bytes(write_parquet_with_unusual_types),
    "Parquet": lambda: write_to_bytes(FRAME.astype({"bmi": "float32", "town": "category"}).to_parquet),
    "Excel with a cover sheet": lambda: write_to_bytes(write_workbook_with_cover_sheet),
    "Excel with numbers as text": lambda: write_to_bytes(
        format_column("bmi", lambda bmi: str(bmi).replace(".", ",")).to_excel
    ),
    "Excel with CSV in one column": lambda: write_to_bytes(
        lambda file: pd.Series(CSV.splitlines()).to_excel(file, index=False, header=False)
    ),
    "Stata": lambda: write_to_bytes(
        lambda file: FRAME.astype({"sex": "category"}).to_stata(file, write_index=False, version=118)
    ),
}


@pytest.mark.parametrize("way", SERIALIZERS)
def test_cohort_is_independent_of_file_format(way):
    cohort = load_content(SERIALIZERS[way]())

    assert cohort.y.tolist() == FRAME["stroke"].tolist()
    pd.testing.assert_frame_equal(cohort.frame, load_content(FRAME).frame)
    np.testing.assert_array_equal(cohort.frame[["age", "bmi", "income"]], FRAME[["age", "bmi", "income"]])
    assert cohort.frame["town"].tolist() == FRAME["town"].tolist()
    assert not get_messages(cohort, "stray_text")


@pytest.mark.parametrize("word", ["≥65", "Łódź", "👩\u200d🔬 ✅", "城市"])
def test_utf8_is_decoded_as_utf8(word):
    assert word in get_column(load_content(CSV.replace("Zürich", word)), "town").levels


def test_a_sheet_is_chosen_by_name_or_number():
    workbook = write_to_bytes(write_workbook_with_cover_sheet)

    assert read_file(Upload("book.xlsx", workbook)).sheets == ("Cover", "Data", "Part")
    assert len(load_content(workbook, sheet="part").y) == len(load_content(workbook, sheet="3").y) == 120
    assert "Sheet 'Data' was read" in get_messages(load_content(workbook), "other_sheets")
    with pytest.raises(InputError, match=r"no sheet 'Other'. Its sheets are 'Cover', 'Data', 'Part'"):
        load_content(workbook, sheet="Other")


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_variable_and_value_labels_are_kept(tmp_path, write):
    coded = pd.DataFrame({"v1": FRAME["age"] % 3 + 1, "v2": FRAME["income"], "v3": 2 - FRAME["stroke"]})
    coded.loc[0, ["v1", "v2"]] = 9
    labels = {
        "v1": {1: "Low", 2: "Middle", 3: "High", 9: "Refused"},
        "v2": {9: "Don't know"},
        "v3": {1: "Yes", 2: "No"},
    }
    write(
        coded,
        tmp_path / "labelled",
        column_labels=["Schooling", "Ferritin (ng/mL)", "Had a stroke"],
        variable_value_labels=labels,
    )

    cohort = load_cohort(tmp_path / "labelled")

    assert cohort.y.tolist() == FRAME["stroke"].tolist()
    assert [(found.title, found.levels, found.missing) for found in cohort.predictors] == [
        ("Schooling", ("Low", "Middle", "High"), 1),
        ("Ferritin, ng/mL", (), 1),
    ]


def test_sas_transport_file_is_read(tmp_path):
    pyreadstat.write_xport(FRAME[["age", "bmi", "stroke"]], tmp_path / "cohort.xpt")

    np.testing.assert_allclose(load_cohort(tmp_path / "cohort.xpt").frame, FRAME[["age", "bmi"]])


def test_invalid_value_is_reported_with_spreadsheet_row_number():
    invalid_frame = FRAME.astype({"bmi": object})
    invalid_frame.loc[4, "bmi"] = "obese"
    lines = invalid_frame.to_csv(index=False).splitlines()

    cohort = load_content("\n".join(["A title", *lines[:3], "", *lines[3:]]))

    assert (get_column(cohort, "bmi").kind, get_column(cohort, "bmi").missing) == ("number", 21)
    assert "'obese' (row 8)" in get_messages(cohort, "stray_text")


@pytest.mark.parametrize(("count", "role"), [(3, "predictor"), (120, "excluded"), (200, "excluded")])
def test_numbers_converted_to_dates_are_reported(count, role):
    damaged = FRAME.astype({"bmi": object})
    damaged.loc[: count - 1, "bmi"] = datetime.date(2024, 7, 28)

    cohort = load_content(write_to_bytes(damaged.to_excel))

    assert f"Excel turned {count} of its numbers into dates" in get_messages(cohort, "excel_dates")
    assert get_column(cohort, "bmi").role == role


def test_ambiguous_comma_is_reported_and_resolved_by_decimal():
    text = FRAME[["age", "stroke"]].assign(ratio=[f"1,{number:03}" for number in FRAME["age"] * 7]).to_csv(index=False)

    assert "set the decimal mark" in get_messages(load_content(text), "ambiguous_numbers")
    np.testing.assert_allclose(load_content(text, decimal=",").frame["ratio"], 1 + FRAME["age"] * 0.007)


def test_short_rows_are_padded_and_reported():
    text = FRAME[["stroke", "age", "bmi"]].to_csv(index=False, lineterminator="\n").replace(",\n", "\n")

    cohort = load_content(text)

    np.testing.assert_array_equal(cohort.frame, FRAME[["age", "bmi"]])
    assert "rows 5, 15" in get_messages(cohort, "short_rows")


def test_raw_values_are_not_normalized():
    assert read_file(Upload("one.csv", b"id,age\n007,61.0")).to_frame().to_dict("records") == [
        {"id": "007", "age": "61.0"}
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_sas_transport_labels_are_decoded(tmp_path, encoding):
    label = "Creatinine (µmol/L)".encode(encoding)
    pyreadstat.write_xport(FRAME[["age"]], tmp_path / "cohort.xpt", column_labels=["#" * len(label)])
    content = (tmp_path / "cohort.xpt").read_bytes().replace(b"#" * len(label), label)

    assert read_file(Upload("cohort.xpt", content)).labels == {"age": "Creatinine (µmol/L)"}


def test_encoding_overrides_detection():
    upload = Upload("cohort.csv", "年龄,脑卒中\n61,是\n".encode("gbk"))

    assert list(read_file(upload, encoding="gbk").columns) == ["年龄", "脑卒中"]
    with pytest.raises(InputError, match="garbled"):
        read_file(upload).require_column("脑卒中", "to use")
    for encoding in ("utf-8", "klingon", "base64"):
        with pytest.raises(InputError, match=encoding) as error:
            read_file(upload, encoding=encoding)
        assert error.value.parameter == "encoding"


def test_table_of_r_file_is_chosen_by_name():
    upload = Upload("study.rda", write_r_file(rdata.write_rda, {"first": R_FRAME, "second": R_FRAME[:7]}))

    assert len(read_file(upload, sheet="Second").row_numbers) == 7
    with pytest.raises(InputError, match="Choose one of 'first', 'second'"):
        read_file(upload)


def test_r_workspace_keeps_dates_factors_and_labels():
    table = read_file(Path(__file__).with_name("workspace.RData"))

    assert {name: array.to_pylist() for name, array in table.columns.items()} == {
        "entry": ["2010-01-05", None, "1948-03-02"],
        "town": ["Zürich", None, "Lyon"],
        "smoker": ["true", None, "false"],
        "count": ["1", None, "3"],
        "stroke": [1, 2, None],
        "scaled": [-1, 0, 1],
        "matrix": [None] * 3,
    }
    assert (table.labels, table.value_labels) == ({"stroke": "Had a stroke"}, {"stroke": {"1": "No", "2": "Yes"}})
