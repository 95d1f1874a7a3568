"""Tables as CSV that a spreadsheet opens without running any cell as a formula."""

import re

import pandas as pd

# A semicolon or tab starts a new cell where that is the list separator. A plain signed number is no formula.
_CELL_START, _SIGN = r"(?:^|[;\t\r\n])", r"[ \"]*[=+\-@]"
_SIGNED_NUMBER = r"[+-]\d+(?:[.,]\d+)?(?:[eE][+-]?\d+)?%?"
_FORMULA = re.compile(rf"({_CELL_START})(?!{_SIGNED_NUMBER}\Z)(?={_SIGN})")


def to_csv(frame: pd.DataFrame) -> str:
    """Return `frame` as CSV without its index. Text that starts like a formula gets a leading apostrophe."""
    safe = frame.copy(deep=False)
    for index, dtype in enumerate(frame.dtypes):
        cells = frame.iloc[:, index]
        if not pd.api.types.is_numeric_dtype(dtype) and _may_hold_formula(cells):
            safe.isetitem(index, cells.map(_escape_formula, na_action="ignore"))
    return safe.to_csv(index=False, header=[_escape_formula(name) for name in frame.columns], lineterminator="\n")


def _may_hold_formula(cells: pd.Series) -> bool:
    """Checks a whole column at once, which is much faster than `_escape_formula` on each cell."""
    texts = cells.astype("string[pyarrow]").str
    return bool((texts.contains(_CELL_START + _SIGN) & ~texts.fullmatch(_SIGNED_NUMBER)).any())


def _escape_formula(value: object) -> object:
    return _FORMULA.sub(r"\1'", value) if isinstance(value, str) else value
