"""Reading and writing equation files."""

import tomllib
from typing import Any

import tomli_w
from pydantic import ValidationError

from stroke_core.clinic.equation.consistency import check_equation
from stroke_core.clinic.equation.schema import FORMAT_VERSION, Equation
from stroke_core.errors import InputError

EQUATION_SUFFIX = ".toml"
MAX_FILE_SIZE = 5_000_000
_HEADER = "# A StrokeLab equation file. It can be edited, and used wherever a model can: see docs/equations.md.\n"


def parse_equation(content: bytes, file_name: str) -> Equation:
    """Return the checked equation in `content`. `file_name` is used in the `InputError` for an invalid file."""
    if len(content) > MAX_FILE_SIZE:
        raise InputError(f"An equation file has at most {MAX_FILE_SIZE:,} bytes; '{file_name}' has {len(content):,}.")
    try:
        document = tomllib.loads(content.decode("utf-8-sig"))
    except (UnicodeDecodeError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"'{file_name}' is not an equation file, which is TOML in UTF-8: {error}.") from None
    if (version := document.get("format", FORMAT_VERSION)) != FORMAT_VERSION:
        raise InputError(
            f"'{file_name}' has equation format {version!r}, and this StrokeLab reads format {FORMAT_VERSION}. "
            "Upgrade StrokeLab to open it."
        )
    try:
        equation = Equation.model_validate(document)
    except ValidationError as error:
        raise InputError(f"'{file_name}' is not a valid equation file. {_describe_error(error, document)}") from None
    check_equation(equation)
    return equation


def format_equation(equation: Equation) -> str:
    """Return `equation` as the text of an equation file, without the keys that have their defaults."""
    document = equation.model_dump(mode="python", exclude_defaults=True, exclude_none=True)
    # Laid out here, because `tomli_w` would spread a fitted model over thousands of lines.
    models = document.get("imputation", {}).pop("models", ())
    sections = {
        key: document.pop(key) for key in list(document) if isinstance(document[key], dict) and key != "intercept"
    }
    linear_predictor: dict[str, Any] = {key: document.pop(key) for key in ("intercept", "terms") if key in document}
    blocks = [
        _format_section({"format": FORMAT_VERSION} | document),
        _format_section(linear_predictor),
        *([f"[{key}]", *_format_section(section)] for key, section in sections.items()),
        *(["[[imputation.models]]", *_format_section(model)] for model in models),
    ]
    return _HEADER + "\n\n".join("\n".join(lines) for lines in blocks) + "\n"


def _format_section(section: dict[str, Any]) -> list[str]:
    """Return one line for each key, and for each of any terms."""
    lines = {key: f"{_format_key(key)} = {_format_value(value)}" for key, value in section.items()}
    if isinstance(terms := section.get("terms"), tuple):  # not an input of that name
        del lines["terms"]
        return [*lines.values(), "terms = [", *(f"    {_format_value(term)}," for term in terms), "]"]
    return list(lines.values())


def _format_value(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{_format_key(key)} = {_format_value(item)}' for key, item in value.items())} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_format_value, value))}]"
    return tomli_w.dumps({"value": value}).removeprefix("value = ").removesuffix("\n")


def _format_key(key: str) -> str:
    return tomli_w.dumps({key: 0}).removesuffix(" = 0\n")


def _describe_error(error: ValidationError, document: dict[str, Any]) -> str:
    # A value that fits no member of a union has an error for each, and the deepest is the informative one.
    detail = max(error.errors(), key=lambda each: (each["type"] == "extra_forbidden", len(each["loc"])))
    path: list[str] = []
    node: Any = document
    for part in detail["loc"]:  # omits pydantic's names for the members of unions
        if isinstance(node, dict) and part in node:
            node, path = node[part], [*path, str(part)]
        elif isinstance(node, list) and isinstance(part, int) and part < len(node):
            node, path = node[part], [*path, f"number {part + 1}"]
    if detail["type"] == "missing":
        return f"The key '{'.'.join([*path, str(detail['loc'][-1])])}' is missing."
    if detail["type"] == "extra_forbidden":
        return f"The key '{'.'.join(path)}' does not exist."
    return f"Key '{'.'.join(path)}': {detail['msg']}; got {repr(detail['input'])[:80]}."
