"""The tables of docs/methods.md come from the catalogue. Run this file to refresh them."""

import re
from pathlib import Path

from stroke_core.methods.registry import REGISTRY

PAGE_PATH = Path(__file__).parents[2] / "docs" / "methods.md"


def describe_setting(setting):
    value = str(setting.default).lower()
    return f"**`{setting.name}`** {value}" if setting.grid or setting.search else f"`{setting.name}` {value}"


def generate_registry_lines():
    for family, methods in REGISTRY.items():
        yield from ("", f"| {family.capitalize()} | Name | What it does | Settings and defaults |", "| --- " * 4 + "|")
        for key, method in methods.items():
            settings = ", ".join(map(describe_setting, method.settings))
            yield f"| `{key}` | {method.label} | {method.summary} | {settings} |"


def generate_approximation_lines():
    yield from ("", "| Method | Exact up to | Beyond that, the run states |", "| --- " * 3 + "|")
    for methods in REGISTRY.values():
        for method in methods.values():
            if method.approximation_note:
                yield f"| {method.label} | {method.max_exact_rows:,} training rows | {method.approximation_note} |"


def render_page():
    text = PAGE_PATH.read_text(encoding="utf-8")
    for name, lines in (("catalogue", generate_registry_lines()), ("bounds", generate_approximation_lines())):
        table = "\n".join([f"<!-- {name} -->", *lines, "", f"<!-- /{name} -->"])
        text, found = re.subn(f"<!-- {name} -->.*<!-- /{name} -->", table, text, flags=re.DOTALL)
        assert found == 1
    return text


def test_tables_are_current():
    assert PAGE_PATH.read_text(encoding="utf-8") == render_page(), "Run: python tests/methods/test_docs.py"


if __name__ == "__main__":
    PAGE_PATH.write_text(render_page(), encoding="utf-8")
