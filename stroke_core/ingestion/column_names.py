"""Inferring a column's label, unit, concept and role from its name."""

import re
from fnmatch import fnmatchcase
from functools import cache, lru_cache

from stroke_core.cohort.concepts import CONCEPTS
from stroke_core.io.raw_table import normalize_name

DEATH_PATTERN = r"death|died|dead|deceased|mortality|(?<!wi)(?<!brea)dth|\bmort\b"

_UNITS = {normalize_name(unit) or unit: unit for concept in CONCEPTS.values() for unit in concept.units if unit}
_UNIT_SPELLINGS = {
    "kg/m²": "kgm2 kgperm2 kgsqm",
    "µmol/L": "umoll micromoll mcmoll umolperl",
    "mmol/L": "mmolperl mmolliter mmollitre",
    "mg/dL": "mgperdl mg100ml",
    "beats/min": "bpm beatsperminute beatspermin beatsminute",
    "years": "year yrs yr",
    "kg": "kgs kilogram kilograms",
    "lb": "lbs pound pounds",
    "cm": "centimeters centimetres",
    "m": "meters metres",
    "in": "inch inches",
    "s": "sec seconds",
    "%": "percent pct",
}
_UNITS |= {spelling: unit for unit, spellings in _UNIT_SPELLINGS.items() for spelling in spellings.split()}
_OTHER_UNIT = re.compile(r"(?i)(?!y/n|yes/no|m/f)[a-zµ]+/[a-z]+\d?|[mµu]?g|gm|kcal|kpa|days|months")
_BRACKETED = re.compile(r"(.+?)\s*[(\[]([^()\[\]]{1,16})[)\]]")
_TRAILING = re.compile(
    r"(?i)(.+?)[\s,_]+(mg[/_]?dl|[mµu]mol[/_]?l|mmol[/_]mol|mm[ _]?hg|kg[/_]?m[2²]|kg|lbs?|cm|bpm|years|%)"
)
_SUBJECT = "patient|pat|pt|person|subject|subj|participant|record|case|study|respondent|member|sample|individual|rand"
_IDENTIFIER = re.compile(
    rf"({_SUBJECT})?(id|ids|uid|uuid|identifier)(no|nr|num|number)?|({_SUBJECT})(no|nr|num|number|code|key)"
    r"|seqn|mrn|eid|pid|ssn|usubjid|nhs(no|number)|patient|subject|participant|person|hhidpn"
)
_PERSON_NAME = re.compile(rf"({_SUBJECT}|first|last|full|sur|family|given)?name|email|phone")
_ROW_NUMBER = re.compile(
    r"unnamed(column)?\d*|index|indexlevel\d|row(no|num|number|id|names?)?|s(l|r|erial)?no|no|nr|obs|"
)
_POST_BASELINE = re.compile(
    r"\b(death|died|dead|deceased|mortality|survival|survived|censor\w*|follow ?up|futime|obstime|discharge\w*"
    r"|(time|days|months|years) ?(to|until|stroke|strk|event)|tte|(stroke|event|fu) ?(time|days|months|years)"
    r"|\w*(?<!wi)(?<!brea)dth\w*|mort|mortstat|alive|vital ?stat\w*|fustat|last (contact|seen)"
    r"|surv ?(time|days|months|years)"
    r"|(log|ln)? ?(p|person ?|fu ?)(days|months|years|yrs|time)|permth\w*|fup|lenfol|tstop)\b"
    r"|^(time|days|months)\d?$|^time (in )?(days|months|years|yrs)$"
)
_VITAL_STATUS = re.compile(
    r"^((vital|life|survival|fu|follow ?up|final|last|end|exit|patient) ?)?(status|stat)( ?(num|code))?$"
    r"|\b(alive|survived|mortstat)\b"
)
_SURVEY_DESIGN = re.compile(
    r"sdmv(psu|stra)|sddsrvyr|wt(int|mec|saf|s[a-z]{1,2}|dr|ph)\d\w*|wt(int|mec|saf)prp|wtdrd1|wtfa\w*"
    r"|(llcp|final|samp|svy|per)wt|p?psu(id|code)?|p?strat(um|a)?(id|code)?|ststr|fpc|pweight"
    r"|(survey|svy|sample|sampling|design|probability)(weight|wgt|wt)s?"
)
_SURVEY_DESIGN_LABEL = re.compile(r"\b(sampl\w+|survey|interview|exam) weight|\b(psu|stratum)\b|primary sampling unit")
_CLUSTER = r"site|cent(re|er)|hosp(ital|num)?|clinic|practice|ward|region|country|county|province|district|city"
_NOMINAL = re.compile(
    rf"({_CLUSTER}|race|ethnic\w*|race ethnic\w*|marital|occupation|employment|religion|state|insurance|blood group"
    r"|department|diagnosis)( (code|id|no|nr|num|number|group|status))?\d?|.+ (type|code|kind)"
)
_VISIT = re.compile(
    r"((redcap ?)?event ?name|visit|vis ?code|wave|period|time ?point|exam(ination)?|round|cycle|assessment)"
    r"( ?(no|nr|num|number|name|code|label))?"
)


def split_words(name: str) -> list[str]:
    """Split `name` at spaces, underscores, dots and changes of letter case."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|_|(?<=[A-Za-z])\.(?=[A-Za-z])", " ", name)
    return spaced.split()


@lru_cache(maxsize=16_384)
def normalize_words(name: str) -> str:
    """Return the words of `name` in lower case, separated by single spaces."""
    return " ".join(re.findall(r"[^\W_]+", " ".join(split_words(name)).casefold()))


def format_label(name: str) -> str:
    """Return `name` as a label: "Residence_type" and "ResidenceType" give "Residence type"."""
    words = (word.lower() if word.istitle() else word for word in split_words(name))
    label = name if " " in name else " ".join(words) or name
    return label[:1].upper() + label[1:]


def normalize_unit(unit: str) -> str:
    """Return the standard spelling of `unit`, such as "mmHg" for "mm Hg"; an unknown unit is unchanged."""
    return _UNITS.get(normalize_name(unit) or unit.strip(), unit)


def split_unit(label: str) -> tuple[str, str]:
    """Return `label` without its unit, and the unit: "Glucose (mg/dl)" gives "Glucose" and "mg/dL"."""
    match = _BRACKETED.fullmatch(label) or _TRAILING.fullmatch(label)
    if match and ((normalize_name(match[2]) or match[2]) in _UNITS or _OTHER_UNIT.fullmatch(match[2])):
        return match[1], normalize_unit(match[2])
    return label, ""


@cache
def _compile_concept_patterns() -> dict[str, re.Pattern[str]]:
    return {
        key: re.compile(
            "|".join(filter(None, (normalize_name(key), normalize_name(concept.label), concept.name_pattern)))
        )
        for key, concept in CONCEPTS.items()
    }


@lru_cache(maxsize=16_384)
def infer_concept(name: str) -> str | None:
    """Return the key of the concept that a column called `name` measures."""
    normalized = normalize_name(split_unit(name)[0])
    return next((key for key, pattern in _compile_concept_patterns().items() if pattern.fullmatch(normalized)), None)


def matches_wildcard(name: str, pattern: str) -> bool:
    """Return whether `name` matches `pattern` in any letter case. Only * is special."""
    if "*" not in pattern:
        return normalize_name(name) == normalize_name(pattern)
    return fnmatchcase(name.casefold(), re.sub(r"([?\[])", r"[\1]", pattern.casefold()))


def is_subject_id_name(name: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(normalize_name(name)))


def is_identifier_name(name: str) -> bool:
    is_person_name = bool(_PERSON_NAME.fullmatch(normalize_name(name)))
    return is_subject_id_name(name) or is_person_name or normalize_words(name).endswith(" id")


def is_cluster_name(name: str) -> bool:
    """Return whether `name` suggests a unit that several participants share, such as a centre or a family."""
    words = normalize_words(name)
    is_cluster = re.search(rf"\b({_CLUSTER}|family|household|cluster|pair|match\w*)\b", words)
    return bool(is_cluster) and not re.search(rf"\b({_SUBJECT})\b", words.removeprefix("study "))


def is_nominal_name(name: str) -> bool:
    """Return whether `name` suggests unordered categories, even if they are coded as integers."""
    return bool(_NOMINAL.fullmatch(normalize_words(name)))


def is_visit_name(name: str) -> bool:
    return bool(_VISIT.fullmatch(normalize_words(name)))


def is_row_number_name(name: str) -> bool:
    return bool(_ROW_NUMBER.fullmatch(normalize_name(name)))


def is_relative_name(name: str) -> bool:
    """Return whether `name` describes the participant's relatives."""
    return bool(re.search(r"father|mother|parent|family|spouse|sibling", normalize_words(name)))


def is_post_baseline_name(name: str) -> bool:
    words = normalize_words(name)
    return bool(_POST_BASELINE.search(words)) and not is_relative_name(name) and words.count(" ") < 5


def is_vital_status_name(name: str) -> bool:
    """Return whether a column called `name` might mark deaths."""
    words = normalize_words(name)
    is_death = re.search(DEATH_PATTERN, words) and not re.search(r"cause of|time|date|days|\bage\b", words)
    return bool(is_death or _VITAL_STATUS.search(words)) and not is_relative_name(name)


def is_survey_design_name(name: str, label: str = "") -> bool:
    """Return whether the column `name`, with the variable label `label`, is a sampling weight, stratum or unit."""
    return bool(_SURVEY_DESIGN.fullmatch(normalize_name(name)) or _SURVEY_DESIGN_LABEL.search(normalize_words(label)))


def is_date_name(name: str) -> bool:
    return bool(re.search(r"\b(date|dob|datetime|timestamp)\b", normalize_words(name)))


def is_stroke_name(name: str) -> bool:
    pattern = r"stroke|strk|\b(cva|avc|ictus|acv)\b|schlaganfall|beroerte|инсульт|卒中|中风|뇌졸중"
    return bool(re.search(pattern, normalize_words(name)))


def is_history_name(name: str) -> bool:
    """Return whether `name` describes something that happened before entry."""
    pattern = r"\b(ever|prev\w*|prior|past|earlier|history|hx|told|baseline|bl|pre)\b"
    return bool(re.search(pattern, normalize_words(name)))
