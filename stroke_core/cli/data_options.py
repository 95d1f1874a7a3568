"""The options that say how a file becomes a cohort, shared by every command that reads one."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stroke_core.errors import Finding, InputError

if TYPE_CHECKING:
    from stroke_core.cohort.cohort import Cohort
    from stroke_core.cohort.mapping import Mapping

Text = str | None
Texts = list[str] | None

_SCALAR_KEYS = ("outcome", "subject", "group", "site", "entry", "horizon", "subset", "sheet", "encoding", "decimal")
_LIST_KEYS = ("positive", "predictors", "exclude", "include", "join_on")
# The option that acts on a finding, by its code.
_OPTION_BY_FINDING = {
    "ambiguous_numbers": "--decimal ,",
    "coded_category": "--kind {column}=number",
    "missing_codes": "--keep-impossible {column}",
    "no_horizon": "--horizon YEARS",
    "numbers_and_words": "--missing {column}=CODE",
    "other_outcomes": "--missing {column}=CODE",
    "outliers": "--limits {column}=LOW,HIGH",
    "stray_text": "--missing {column}=CODE",
}


def _create_options(panel: str) -> Callable[[str, str], Any]:
    return lambda metavar, description: typer.Option(metavar=metavar, help=description, rich_help_panel=panel)


_file, _role, _follow_up, _value = map(
    _create_options, ("Data: files", "Data: columns", "Data: follow-up", "Data: values")
)


@dataclass(frozen=True)
class DataOptions:
    sheet: Annotated[Text, _file("NAME", "A workbook's sheet, or the main table of a zip or R file.")] = None
    join: Annotated[Texts, _file("FILE", "More columns for the same participants; may be repeated.")] = None
    join_on: Annotated[Texts, _file("A,B", "The identifier's names, where they differ between files.")] = None
    events: Annotated[Text, _file("FILE", "A file, or a table of the data, with one row for each event.")] = None
    encoding: Annotated[Text, _file("NAME", "The encoding of the text, such as gbk or cp1250.")] = None
    outcome: Annotated[Text, _role("COL", "The column that says who had a stroke.")] = None
    positive: Annotated[Texts, _role("VALUE", "Its value, or values A,B, that mean a stroke.")] = None
    subject: Annotated[Text, _role("COL", "The participant's identifier.")] = None
    group: Annotated[Text, _role("COL", "Rows that share its value stay on one side of every split.")] = None
    site: Annotated[Text, _role("COL", "The participant's centre.")] = None
    predictors: Annotated[Texts, _role("A,B", "Use only these columns; * is a wildcard.")] = None
    exclude: Annotated[Texts, _role("A,B", "Columns to leave out; * is a wildcard.")] = None
    include: Annotated[Texts, _role("A,B", "Columns to use although a finding left them out.")] = None
    horizon: Annotated[float | None, _follow_up("YEARS", "Predict a stroke within this time.")] = None
    entry: Annotated[Text, _follow_up("COL", "The date or time of entry.")] = None
    time: Annotated[Text, _follow_up("COL", "The time or date of a stroke, or else of the last contact.")] = None
    end: Annotated[Text, _follow_up("COL", "The time or date of the last contact.")] = None
    time_unit: Annotated[Text, _follow_up("UNIT", "The unit of times: days, months or years.")] = None
    time_origin: Annotated[Text, _follow_up("ORIGIN", "Times count from entry, or from a common origin.")] = None
    date_order: Annotated[Text, _follow_up("dmy|mdy", "Whether a date's day or month comes first.")] = None
    death: Annotated[Text, _follow_up("COL[=A,B]", 'What marks a death, or its date; "" for nothing.')] = None
    earlier_stroke: Annotated[Text, _follow_up("COL[=A,B]", "What marks a stroke before follow-up.")] = None
    baseline: Annotated[Text, _follow_up("COL=A,B", 'The visit that gives the predictors; "" keeps all.')] = None
    history: Annotated[bool | None, _follow_up("", "Use an events file's diagnoses before entry.")] = None
    subset: Annotated[Text, _follow_up("NAME", "stroke_against_no_disease: the HMLA paper's sample.")] = None
    missing: Annotated[Texts, _value("[COL=]A,B", "Codes for a missing value, in all columns or in one.")] = None
    decimal: Annotated[Text, _value(".|,", "The decimal mark, where the file doesn't show it.")] = None
    kind: Annotated[Texts, _value("COL=KIND", "A column's kind: number, binary or category.")] = None
    label: Annotated[Texts, _value("COL=TEXT", "What a predictor or the outcome is called.")] = None
    limits: Annotated[Texts, _value("COL=LOW,HIGH", "A column's values outside these are missing.")] = None
    keep_impossible: Annotated[Texts, _value("A,B", "Columns whose outlying codes and values are kept.")] = None

    def to_mapping(self, base: Mapping | None = None) -> Mapping:
        """Return `base`, a study file's mapping, overridden by the options that were given."""
        from stroke_core.cohort.mapping import Mapping

        base = base or Mapping()
        follow_up = _drop_none(
            time=self.time,
            end=self.end,
            unit=self.time_unit,
            origin=self.time_origin,
            death=_parse_rule(self.death),
            earlier_stroke=_parse_rule(self.earlier_stroke),
            baseline=_parse_rule(self.baseline),
            history=self.history,
        )
        codes = _parse_missing_codes(self.missing or [])
        changes = _drop_none(
            **{key: getattr(self, key) for key in _SCALAR_KEYS},
            **{key: _split_values(getattr(self, key)) for key in _LIST_KEYS},
            date_order=self.date_order,
            missing_codes=codes.pop("", None),
            join=None if self.join is None else [name for name in self.join if not _is_path(name)],
            events=None if _is_path(self.events) else self.events,
        )
        columns = base.model_dump()["columns"]
        for key, values in (
            ("missing_codes", codes),
            ("kind", _parse_assignments("--kind", self.kind)),
            ("label", _parse_assignments("--label", self.label)),
            ("limits", {name: text.split(",") for name, text in _parse_assignments("--limits", self.limits).items()}),
            ("keep_impossible", dict.fromkeys(_split_values(self.keep_impossible) or (), True)),
        ):
            for name, value in values.items():
                columns.setdefault(name, {})[key] = value
        return base.copy_with(**changes, columns=columns, follow_up=base.follow_up.model_dump() | follow_up)

    def load_cohort(self, file: Path | None, base: Mapping | None = None) -> Cohort:
        """Return the cohort in `file`, or without one the built-in cohort."""
        from stroke_core.ingestion.builtin import builtin_cohort
        from stroke_core.ingestion.loading import load_cohort

        if file is None and (self.events or self.join):
            raise InputError("An events file or a joined file needs its cohort. Give that with --data.")
        mapping = self.to_mapping(base)
        if file is None:
            return builtin_cohort(mapping=mapping)
        events = self.events if _is_path(self.events) else None
        join = [name for name in self.join or () if _is_path(name)]
        return load_cohort(file, mapping.copy_with(builtin=None), events, join=join)


def add_data_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace the parameter `data: DataOptions` of `command` by one option for each field."""

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        data = DataOptions(**{field.name: arguments.pop(field.name) for field in fields(DataOptions)})
        command(data=data, **arguments)

    parameters = [
        option.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, parameter in inspect.signature(command).parameters.items()
        for option in (inspect.signature(DataOptions).parameters.values() if name == "data" else [parameter])
    ]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper


def format_finding(finding: Finding) -> str:
    """Return the message of `finding`, followed by the option that acts on it."""
    option = _OPTION_BY_FINDING.get(finding.code)
    return f"{finding.message} See {option.format(column=finding.column or 'COL')}." if option else finding.message


def _is_path(name: str | None) -> bool:
    """Return whether `name` is an existing path. Otherwise it may name a table within the data."""
    return bool(name) and Path(str(name)).exists()


def _drop_none(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _split_values(options: list[str] | None) -> list[str] | None:
    from stroke_core.cohort.mapping import split_values

    return split_values(*options) if options else None


def _parse_rule(option: str | None) -> dict[str, list[str]] | str | None:
    if not option:
        return option
    name, _, values = option.partition("=")
    return {name: _split_values([values]) or []}


def _parse_missing_codes(options: list[str]) -> dict[str, list[str]]:
    """Return the codes by column, where "" stands for all. In `a=7,9,b=U`, a code belongs to the last column named."""
    codes: dict[str, list[str]] = {}
    for option in options:
        column = ""
        for value in _split_values([option]) or ():
            name, _, code = value.partition("=")
            column, code = (name.strip(), code.strip()) if code and name.strip("<> ") else (column, value)
            codes.setdefault(column, []).append(code)
    return codes


def _parse_assignments(flag: str, options: list[str] | None) -> dict[str, str]:
    if invalid := [option for option in options or () if "=" not in option]:
        raise InputError(f"{flag} must have the form COL=VALUE; got {invalid[0]!r}.")
    return {name: value for name, _, value in (option.partition("=") for option in options or ())}
