"""Wording an `InputError` for the command line."""

import json
import shlex
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from stroke_core.errors import InputError

if TYPE_CHECKING:
    from stroke_core.cohort.questions import Question

_MAX_LISTED_CANDIDATES = 20

# Any other parameter has the option that is spelled like its last part: `follow_up.time` has `--time`.
OPTION_BY_PARAMETER = {
    "budget_minutes": "--budget",
    "columns": "--column",
    "follow_up.origin": "--time-origin",
    "follow_up.unit": "--time-unit",
    "levels": "--level",
    "missing_codes": "--missing",
    "path": "--output",
    "pipeline_id": "--pipeline",
    "predictions_path": "--predictions",
    "study_path": "--study",
    "units": "--unit",
    "validation.scheme": "--validation",
}


def format_error(error: InputError, options: Collection[str]) -> str:
    """Return the message of `error`, followed by those of the command's `options` that resolve it."""
    from stroke_core.cohort.questions import Question

    if isinstance(error, Question):
        return "\n".join([str(error), *_list_answers(error, options)])
    hints = [option for parameter in error.parameters if (option := _get_option(parameter)) in options]
    hints = [option for option in dict.fromkeys(hints) if option not in str(error)]
    return f"{error} See {' or '.join(hints)}." if hints else str(error)


def _list_answers(question: Question, options: Collection[str]) -> list[str]:
    """Return one line for each candidate: the option that selects it, or else the study file's entry."""
    option, candidates = _get_option(str(question.parameter)), question.candidates
    if question.allows_multiple:
        values = ", ".join(str(candidate.value) for candidate in candidates[: 10 * _MAX_LISTED_CANDIDATES])
        return [f"Answer with {option} A,B from: {values}"]
    if option not in options or question.path[0] == "columns":
        lines = [f"  {candidate.label}: {json.dumps(candidate.value, ensure_ascii=False)}" for candidate in candidates]
        return [f"Answer in a study file, by setting data.{question.parameter} to one of:", *lines]
    lines = []
    for candidate in candidates[:_MAX_LISTED_CANDIDATES]:
        value = _format_value(candidate.value)
        is_label_redundant = value.replace(" ", "").endswith(candidate.label.replace(" ", ""))
        lines.append(
            f"  {option} {shlex.quote(value) if value else '""'}"
            + ("" if is_label_redundant else f"  ({candidate.label})")
        )
    omitted_count = len(candidates) - _MAX_LISTED_CANDIDATES
    return ["Answer with one of:", *lines, *[f"  and {omitted_count:,} more"] * (omitted_count > 0)]


def _format_value(value: Any) -> str:
    if isinstance(value, dict):
        return next(f"{name}={','.join(values)}" for name, values in value.items() if values)
    return ",".join(value) if isinstance(value, list) else str(value)


def _get_option(parameter: str) -> str:
    parameter = parameter.removeprefix("data.")
    return OPTION_BY_PARAMETER.get(parameter) or f"--{parameter.rpartition('.')[2].replace('_', '-')}"
