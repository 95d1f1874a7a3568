import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stroke_core.reports.spreadsheet import to_csv


def parse_cells(text, delimiter=","):
    return [cell for row in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter) for cell in row]


@pytest.mark.parametrize("dtype", [object, "str", "category"])
@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1+1"])
def test_a_formula_becomes_text_in_cells_and_in_the_header(text, dtype):
    frame = pd.DataFrame({text: pd.Series([text], dtype=dtype)})
    assert parse_cells(to_csv(frame)) == [f"'{text}", f"'{text}"]
    assert frame.iloc[0, 0] == text


def test_numbers_missing_values_and_plain_text_are_unchanged():
    frame = pd.DataFrame({"a": [-1.5, np.nan], "b": ["-3.2", None], "c": [-4, "never, café"], "d": ["+5%", "a-b"]})
    assert to_csv(frame) == 'a,b,c,d\n-1.5,-3.2,-4,+5%\n,,"never, café",a-b\n'


def test_columns_may_share_a_name():
    assert to_csv(pd.DataFrame([["=a", 1]], columns=["x", "x"])) == "x,x\n'=a,1\n"


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.text('=+-@;,\t\r\n "a', max_size=8), st.sampled_from(",;\t"))
def test_no_cell_starts_a_formula_whatever_the_list_separator(text, delimiter):
    written = to_csv(pd.DataFrame({"first": ["x"], "second": [text]}))
    assert not [cell for cell in parse_cells(written, delimiter) if cell.lstrip(" ").startswith(tuple("=+-@"))]
