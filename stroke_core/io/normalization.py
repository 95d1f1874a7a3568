"""Common spellings of missing values and of levels such as Yes and No."""

import re
import unicodedata
from collections.abc import Iterable

# fmt: off
MISSING_TOKENS = frozenset({
    "", ".", "..", "...", "-", "--", "---", "–", "—", "?", "??", "*", "na", "n/a", "n.a.", "n.a", "n\\a", "<na>", "nan",
    "-nan", "nat", "null", "(null)", "\\n", "missing", "(missing)", "blank", "(blank)", "(empty)", "unknown", "unk",
    "n/d", "n.d.", "k.a.", "not known", "not available", "not applicable", "not recorded", "not measured", "no data",
    "don't know", "don’t know", "dont know", "refused", "#n/a", "#na", "#nv", "#n/d", "#null!", "#div/0!", "#value!",
    "#ref!", "#num!", "#name?",
})
# Missing in a numeric or yes/no column. In a text column they can be levels, as in "alcohol: none".
NUMERIC_MISSING_TOKENS = frozenset({"none", "nil", "nd"})

SYNONYMS = {
    "Yes": frozenset({"yes", "y", "true", "t", "1", "positive", "pos", "present", "checked", "ja", "j", "oui", "si",
                      "sí", "sì", "sim", "wahr", "vrai", "verdadero", "vero", "waar"}),
    "No": frozenset({"no", "n", "false", "f", "0", "negative", "neg", "absent", "unchecked", "nein", "non", "não",
                     "nee", "falsch", "faux", "falso", "onwaar"}),
    "Female": frozenset({"female", "f", "woman", "women", "w"}),
    "Male": frozenset({"male", "m", "man", "men"}),
    "Never": frozenset({"never", "never smoked", "never smoker", "non-smoker", "nonsmoker", "non smoker"}),
    "Former": frozenset({"former", "formerly smoked", "former smoker", "ex", "ex-smoker", "ex smoker", "past"}),
    "Current": frozenset({"current", "smokes", "current smoker", "smoker"}),
}
# fmt: on

_INTEGER = re.compile(r"\+?(-?)0*(\d+?)(?:\.0*|,0{1,2})?")


def normalize_value(text: str) -> str:
    """Return `text` without differences of letter case and spacing; 1, 01 and 1.0 all give "1"."""
    words = " ".join(unicodedata.normalize("NFKC", text).replace("_", " ").casefold().split())
    words = words.removesuffix(".") or words
    integer = _INTEGER.fullmatch(words)
    return integer[1] + integer[2] if integer else words


def build_level_lookup(levels: Iterable[str], spellings: dict[str, str]) -> dict[str, str]:
    """Return the level for each normalized value that means one of `levels`. `spellings` take precedence."""
    levels = tuple(levels)
    synonyms = {word: level for level in levels for word in SYNONYMS.get(level, ())}
    return synonyms | {normalize_value(level): level for level in levels} | spellings


def strip_code_prefix(label: str, code: str) -> str:
    """Return the value `label` without a leading `code`: "1.man" and "[1] man" give "man"."""
    match = re.fullmatch(rf"[\[(]?{re.escape(code)}\s*[.:=)\]-]\s*([^\W\d].*)", label)
    return match[1] if match else label


def create_natural_sort_key(key: str) -> list[tuple[float, str]]:
    """Return a sort key under which "2" precedes "10"."""
    return [(float(number or "inf"), word) for number, word in re.findall(r"([0-9]+)|([^0-9]+)", key)]
