"""One column of unparsed values, dictionary-encoded so that each distinct value is parsed once."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stroke_core.io.normalization import (
    MISSING_TOKENS,
    NUMERIC_MISSING_TOKENS,
    SYNONYMS,
    normalize_value,
    strip_code_prefix,
)

_DOT_DECIMAL = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_COMMA_DECIMAL = r"^[+-]?\d*,\d+([eE][+-]?\d+)?$"
_COMMA_THOUSANDS = r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$"
_DOT_THOUSANDS = r"^[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$"
_MONTH = r"(jan|feb|m[aä]r|mrz|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
DATE_PATTERN = (
    rf"(?i)^(\d{{1,4}}[-/.]\d{{1,2}}[-/.]\d{{1,4}}|\d{{1,2}}[-/. ]*{_MONTH}([-/., ]*\d{{2,4}})?"
    rf"|{_MONTH}[-/. ]*\d{{1,4}}(,? \d{{4}})?)([ T:]\d{{1,2}}:\d\d.*)?$"
)
_BOUND = r"^([<>≤≥]=?|=[<>])\s*|\s*\+$"
_NUMBERED_LABEL = re.compile(r"(\d{1,3})\s*[.:=)]\s*[^\W\d]{2}")
_MAX_NUMBERED_LABELS = 30
_PADDING = " \0\t\r\n\u00a0\u202f\u200b\ufeff\"'"
_MISSING = pa.array(sorted(MISSING_TOKENS))
_MISSING_AMONG_NUMBERS = pa.array(sorted(NUMERIC_MISSING_TOKENS))


def _match_pattern(text: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(text, pattern).fill_null(False))


def infer_decimal_mark(text: pa.Array) -> str | None:
    """Return the decimal mark that most unambiguous values of `text` use. 1.234 and 1,234 are ambiguous."""
    dot, comma = _match_pattern(text, _DOT_DECIMAL), _match_pattern(text, _COMMA_DECIMAL)
    dot_groups, comma_groups = _match_pattern(text, _DOT_THOUSANDS), _match_pattern(text, _COMMA_THOUSANDS)
    comma_count = np.sum(comma & ~comma_groups | dot_groups & ~dot)
    dot_count = np.sum(dot & _match_pattern(text, r"\.") & ~dot_groups | comma_groups & ~comma)
    return "," if comma_count > dot_count else "." if dot_count else None


@dataclass(frozen=True, eq=False)
class RawColumn:
    """Except for `codes`, each array has one entry for each distinct value."""

    name: str
    codes: np.ndarray  # for each row, the index of its value in `distinct`
    distinct: pa.Array
    decimal: str | None = None  # the file's decimal mark, used where the column's own values are ambiguous
    labels: dict[str, str] = field(default_factory=dict)  # a normalized value to its value label
    missing_codes: tuple[str, ...] = ()
    unit: str = ""  # may be written after each number

    @staticmethod
    def from_array(name: str, array: pa.ChunkedArray, decimal: str | None, labels: dict[str, str]) -> RawColumn:
        encoded = array.combine_chunks().dictionary_encode(null_encoding="encode")
        labels = labels or _infer_numbered_labels(encoded.dictionary)
        return RawColumn(name, encoded.indices.to_numpy(), encoded.dictionary, decimal, labels)

    def configure(self, missing_codes: Iterable[str], unit: str = "") -> RawColumn:
        """Return the column with `missing_codes` in place of its own, and `unit` allowed after each number."""
        codes = tuple(missing_codes)
        if codes == self.missing_codes and (not unit or unit == self.unit or self.is_number[~self.is_missing].all()):
            return self
        return replace(self, missing_codes=codes, unit=unit)

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.distinct))

    @cached_property
    def text(self) -> pa.Array:
        return pc.utf8_trim(self.distinct.cast(pa.string()).fill_null(""), _PADDING)

    @cached_property
    def keys(self) -> list[str]:
        return [normalize_value(value) for value in self.text.to_pylist()]

    @cached_property
    def _is_missing_token(self) -> np.ndarray:
        if self.distinct.type == pa.float64():
            return np.asarray(self.distinct.is_null(nan_is_null=True))
        return np.asarray(pc.is_in(pc.utf8_lower(self.text), _MISSING))

    @cached_property
    def is_missing(self) -> np.ndarray:
        if not self.missing_codes:
            return self._is_missing_token
        codes = pa.array([code.strip().lower() for code in self.missing_codes])
        declared = np.isin(self._parsed[0], _parse_numbers(codes, ".")[0])
        return self._is_missing_token | declared | np.asarray(pc.is_in(pc.utf8_lower(self.text), codes))

    @cached_property
    def is_missing_if_numeric(self) -> np.ndarray:
        if self.distinct.type == pa.float64():
            return self.is_missing
        return self.is_missing | np.asarray(pc.is_in(pc.utf8_lower(self.text), _MISSING_AMONG_NUMBERS))

    @cached_property
    def _parsed(self) -> tuple[np.ndarray, np.ndarray]:
        if self.distinct.type == pa.float64():
            return self.distinct.to_numpy(zero_copy_only=False), np.zeros(len(self.distinct), dtype=bool)
        return _parse_numbers(pc.if_else(pa.array(self._is_missing_token), "nan", self.text), self.decimal, self.unit)

    @cached_property
    def numbers(self) -> np.ndarray:
        """NaN for a missing or non-numeric value."""
        numbers = np.where(self.is_missing | ~(np.abs(self._parsed[0]) < 1e30), np.nan, self._parsed[0])
        return np.where(np.abs(numbers) < 1e-70, 0.0, numbers)  # SAS transport files turn zero into 5.4e-79

    @cached_property
    def is_number(self) -> np.ndarray:
        return ~np.isnan(self.numbers)

    @cached_property
    def bounds(self) -> np.ndarray:
        """The number in a censored value such as <3 or 85+; NaN for any other value."""
        is_text = ~self.is_number & ~self.is_missing
        if not is_text.any() or not (is_bound := _match_pattern(self.text, _BOUND) & is_text).any():
            return np.full(len(is_text), np.nan)
        numbers, _ = _parse_numbers(pc.replace_substring_regex(self.text, _BOUND, ""), self.decimal, self.unit)
        return np.where(is_bound & (np.abs(numbers) < 1e30), numbers, np.nan)

    @property
    def is_ambiguous(self) -> np.ndarray:
        """A mask of values such as 1,234, whose comma could be a decimal or a thousands separator."""
        return self._parsed[1]

    @cached_property
    def is_date(self) -> np.ndarray:
        is_text = ~self.is_number & ~self.is_missing
        return _match_pattern(self.text, DATE_PATTERN) & is_text if is_text.any() else is_text

    def get_label(self, value: str) -> str:
        """Return the label of `value`, or `value` itself if it has none."""
        return self.labels.get(normalize_value(value), value)

    def match_values(self, values: Iterable[str] = ()) -> np.ndarray:
        """Return which distinct values match `values`, by value or label. Without `values`, which mean yes."""
        requested = {normalize_value(value) for value in values} or {"yes"}
        boolean_tokens = SYNONYMS["Yes"] | SYNONYMS["No"]
        labels = [normalize_value(self.labels.get(key, key)) for key in self.keys]
        is_match = np.array(
            [key in requested or label in requested for key, label in zip(self.keys, labels, strict=True)], bool
        )
        # A label outranks its code, as 1 may stand for "no".
        tokens = labels if boolean_tokens.intersection(labels) else self.keys
        for synonyms in (SYNONYMS["Yes"], SYNONYMS["No"]):
            if (requested - set(self.labels)) & synonyms:
                is_match |= np.array([word in synonyms for word in tokens], bool)
        return is_match & ~self.is_missing

    def list_values(self, mask: np.ndarray, max_count: int = 1000) -> list[str]:
        """Return up to `max_count` distinct values where `mask` is true, as written, by descending frequency."""
        indices = np.flatnonzero(mask)
        indices = indices[np.argsort(-self.counts[indices], kind="stable")][:max_count]
        return self.text.take(pa.array(indices)).to_pylist()


def _infer_numbered_labels(distinct: pa.Array) -> dict[str, str]:
    """Return labels for values such as "1.man" and "2.woman", which an export of labelled data writes."""
    if distinct.type != pa.string() or len(distinct) > _MAX_NUMBERED_LABELS:
        return {}
    values = [value for text in distinct.to_pylist() if (value := (text or "").strip()).lower() not in MISSING_TOKENS]
    if not all(map(_NUMBERED_LABEL.match, values)):
        return {}
    return {normalize_value(value): strip_code_prefix(value, re.split(r"\D", value)[0]) for value in values}


def _parse_numbers(text: pa.Array, file_mark: str | None, unit: str = "") -> tuple[np.ndarray, np.ndarray]:
    """Return each value's number, and whether its comma could be either a decimal mark or a thousands separator."""
    unambiguous = np.zeros(len(text), dtype=bool)
    if file_mark != ",":
        try:
            return text.cast(pa.float64()).to_numpy(), unambiguous
        except pa.ArrowInvalid:
            pass  # not all values are plain numbers
    if not _match_pattern(text, r"\d").any():
        return np.full(len(text), np.nan), unambiguous
    text = pc.replace_substring(text, "−", "-")
    suffix = "|".join(re.escape(word).replace("\\ ", " ") for word in ("%", unit) if word)
    text = pc.replace_substring_regex(text, rf'(?i)^="?|[\s\x{{a0}}\x{{202f}}]*({suffix})$', "")
    text = pc.replace_substring_regex(text, r"[ \x{a0}\x{202f}\x{2009}'’](\d{3})\b", r"\1")
    mark = infer_decimal_mark(text) or file_mark
    dot, comma = _match_pattern(text, _DOT_DECIMAL), _match_pattern(text, _COMMA_DECIMAL)
    dot_groups, comma_groups = _match_pattern(text, _DOT_THOUSANDS), _match_pattern(text, _COMMA_THOUSANDS)
    by_comma = comma | dot_groups if mark == "," else comma & ~comma_groups | dot_groups & ~dot
    from_comma = pc.replace_substring(pc.replace_substring(text, ".", ""), ",", ".")
    plain = pc.if_else(pa.array(by_comma), from_comma, pc.replace_substring(text, ",", ""))
    numbers = pc.if_else(pa.array(by_comma | dot | comma_groups), plain, "nan").cast(pa.float64()).to_numpy()
    return numbers, comma & comma_groups if mark is None else unambiguous
