import numpy as np
import pandas as pd
import pytest

from stroke_core.cohort.concepts import create_concept_column
from stroke_core.cohort.schema import Column, decode
from stroke_core.ingestion.derived_columns import split_blood_pressures
from stroke_core.ingestion.parsing import parse_rows
from stroke_core.io.raw_table import convert_frame

AGE, SEX = map(create_concept_column, ("age", "sex"))


def parse_frame(frame, columns):
    """Return the raw `frame` as a cohort with the predictors `columns` holds it."""
    table, _ = split_blood_pressures(convert_frame(frame))
    raw_columns = (table.get_column(table.find_column(column.name)) for column in columns)
    return decode(np.column_stack([parse_rows(*pair)[0] for pair in zip(raw_columns, columns, strict=True)]), columns)


def parse_cells(column, cells):
    return parse_rows(convert_frame(pd.DataFrame({"x": cells})).get_column("x"), column)


@pytest.mark.parametrize(
    ("column", "cells", "expected"),
    [
        (AGE, ["61", "70,5", "n/a"], [61, 70.5, np.nan]),
        (SEX, ["f", "MALE"], [0, 1]),
        (SEX.model_copy(update={"spellings": {"1": "Male", "2": "Female"}}), ["1.0", "male", "2"], [1, 1, 0]),
        (Column(name="AGE2", label="Age", bands=(30, 2, 63.5)), [4, 71.5], [71.5, 71.5]),
    ],
)
def test_values_codes_and_labels_are_encoded(column, cells, expected):
    values, errors = parse_cells(column, cells)
    np.testing.assert_array_equal(values, expected)
    assert set(errors) == {""}


def test_errors_are_reported_per_row():
    values, errors = parse_cells(AGE, ["61", "old", "161"])
    assert errors.tolist() == ["", "x: 'old' is not a number.", "x: '161' is outside 0–120 years."]
    assert np.isnan(values).tolist() == [False, True, True]
    assert parse_cells(SEX, ["X"])[1].tolist() == ["x: 'X' is none of 'Female', 'Male'."]
