"""R's .rda and .rds files. They are parsed as data; no R code runs."""

import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from stroke_core.errors import InputError
from stroke_core.io.normalization import normalize_value, strip_code_prefix
from stroke_core.io.raw_table import RawTable, check_size, convert_frame

if TYPE_CHECKING:
    from rdata.parser import RObject

R_SIGNATURE = re.compile(rb"RD[XAB][23]\r?\n|X\n\0\0\0[\x02\x03]|B\n[\x02\x03]\0\0\0|A\r?\n[23]\r?\n\d+\r?\n")

type Converter = Callable[[RObject], Any]


def read_r_data(content: bytes, encoding: str | None) -> list[RawTable]:
    """Return the data frames in the decompressed `content`, named as in R. A lone .rds frame has the name "".

    Only their columns are converted: rdata can't convert every model or function that a workspace holds.
    """
    import rdata  # slow to import

    constructors: dict[str | bytes, Any] = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "Date": partial(_convert_time, unit="D"),
        "POSIXct": partial(_convert_time, unit="s"),
    }
    with warnings.catch_warnings(action="ignore"):  # it warns of each class that it reads as a plain vector
        data = rdata.parser.parse_data(content)

        def convert(node: RObject) -> Any:
            return rdata.conversion.convert(replace(data, object=node), constructors, default_encoding=encoding)

        tables = [
            _convert_data_frame(name, node, convert) for name, node in _find_data_frames("", data.object, convert)
        ]
    if not tables:
        raise InputError("The R file holds no data frame. Save one with saveRDS() or save().")
    return tables


def _parse_pairlist(node: RObject | None, convert: Converter) -> dict[str, RObject]:
    """R stores a node's attributes, and the objects of an .rda file, as a linked list of tagged values."""
    nodes = {}
    while node is not None and node.info.type.name == "LIST" and node.tag is not None:
        nodes[str(convert(node.tag.referenced_object or node.tag))], node = node.value
    return nodes


def _find_data_frames(name: str, node: RObject, convert: Converter) -> Iterator[tuple[str, RObject]]:
    children = _parse_pairlist(node, convert)
    if node.info.type.name == "VEC":
        attributes = _parse_pairlist(node.attributes, convert)
        if "class" in attributes and "data.frame" in convert(attributes["class"]):
            yield name, node
        elif "class" not in attributes and "names" in attributes:
            children = dict(zip(map(str, convert(attributes["names"])), node.value, strict=True))
    for child_name, child in children.items():
        yield from _find_data_frames(child_name, child, convert)


def _convert_data_frame(name: str, node: RObject, convert: Converter) -> RawTable:
    """Variable and value labels are those of the haven package. List and matrix columns have no values."""
    names = [str(each) for each in convert(_parse_pairlist(node.attributes, convert)["names"])] if node.value else []
    check_size(column_count=len(names))
    columns, labels, value_labels = {}, {}, {}
    for index, (column_name, column) in enumerate(zip(names, node.value, strict=True)):
        attributes = _parse_pairlist(column.attributes, convert)
        columns[index] = _convert_column(column, convert)
        if "label" in attributes and attributes["label"].info.type.name == "STR":
            labels[column_name] = " ".join(map(str, np.asarray(convert(attributes["label"]))))
        if "labels" in attributes and (texts := _parse_pairlist(attributes["labels"].attributes, convert).get("names")):
            codes = [normalize_value(str(code)) for code in np.asarray(convert(attributes["labels"]))]
            pairs = zip(codes, map(str, convert(texts)), strict=True)
            value_labels[column_name] = {code: strip_code_prefix(text, code) for code, text in pairs}
    table = convert_frame(pd.DataFrame(columns).set_axis(names, axis=1))
    return replace(table, name=name, labels=labels, value_labels=value_labels)


def _convert_column(node: RObject, convert: Converter) -> pd.Series:
    if node.info.type.name not in ("LGL", "INT", "REAL", "STR"):
        return pd.Series(dtype=float)
    values = convert(node)
    if isinstance(values, pd.Categorical):
        return pd.Series(values)
    values = np.ma.asarray(values)
    if values.size != len(values):
        return pd.Series(dtype=float)
    series = pd.Series(values.data.ravel())
    if values.dtype.kind in "ib":
        series = series.convert_dtypes()
    return series.mask(np.ma.getmaskarray(values).ravel())


def _convert_time(values: Any, attributes: Mapping[str, Any], unit: Any) -> np.ndarray:
    numbers = np.ma.filled(np.ma.asarray(values, dtype=float), np.nan)
    return pd.to_datetime(numbers, unit=unit, errors="coerce").to_numpy()
