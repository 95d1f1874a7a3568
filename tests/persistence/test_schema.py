import json
import math
import pkgutil
from dataclasses import dataclass

import pytest

from stroke_core.persistence import type_registry
from stroke_core.persistence.errors import NewerFormatError
from stroke_core.persistence.migrations import FORMAT, upgrade_document
from stroke_core.persistence.schema import DocumentCodec, map_stored_keys
from stroke_core.persistence.type_registry import STORED_TYPES, StoredType, translate_to_id, translate_to_path


@dataclass(frozen=True)
class Leaf:
    row_count: int
    weight: float = 1.0


@dataclass(frozen=True)
class Branch:
    leaves: dict[str, tuple[Leaf, ...]]
    first: Leaf | None = None


SCHEMAS = {Branch: map_stored_keys("leaves", "first"), Leaf: map_stored_keys("weight", rows="row_count")}


def test_nested_fields_are_stored_under_their_literal_keys():
    codec, branch = DocumentCodec(Branch, SCHEMAS), Branch({"row_count": (Leaf(3, math.inf),)})
    document = json.loads(json.dumps(codec.encode(branch)))
    assert document == {"leaves": {"row_count": [{"rows": 3, "weight": math.inf}]}, "first": None}
    assert codec.decode(document) == branch
    assert codec.decode({"leaves": {}, "first": {"rows": 2}}).first == Leaf(2)


def test_field_without_a_stored_key_is_an_error():
    with pytest.raises(TypeError, match=r"Leaf.*weight"):
        DocumentCodec(Branch, SCHEMAS | {Leaf: map_stored_keys(rows="row_count")})


@pytest.mark.parametrize("document", [{}, {"leaves": []}, {"leaves": {"a": [3]}}, {"leaves": {}, "unknown": 1}])
def test_invalid_document_raises_value_error(document):
    with pytest.raises(ValueError, match=r"schema|validation"):
        DocumentCodec(Branch, SCHEMAS).decode(document)


def test_every_earlier_format_upgrades_and_a_later_one_is_refused():
    for version in range(1, FORMAT + 1):
        assert upgrade_document("listing", {"format": version, "name": "a"}, "file") == {"name": "a"}
    with pytest.raises(NewerFormatError, match="Upgrade StrokeLab"):
        upgrade_document("listing", {"format": FORMAT + 1}, "file")


def test_moved_class_and_renamed_attribute_keep_their_stored_names(monkeypatch):
    stored_type = StoredType("old.module.Old", "new.module.New", {"gaps_": "missing_counts_"})
    monkeypatch.setattr(type_registry, "_TYPES_BY_ID", {stored_type.type_id: stored_type})
    monkeypatch.setattr(type_registry, "_TYPES_BY_PATH", {stored_type.path: stored_type})
    stored = {"__module__": "old.module", "__class__": "Old", "content": {"content": {"gaps_": 1, "other": 2}}}
    current = translate_to_path(json.loads(json.dumps(stored)))
    assert (current["__module__"], current["__class__"]) == ("new.module", "New")
    assert current["content"]["content"] == {"missing_counts_": 1, "other": 2}
    assert translate_to_id(current) == stored


def test_each_stored_type_names_the_module_that_defines_its_class():
    for stored_type in STORED_TYPES:
        cls = pkgutil.resolve_name(stored_type.current_path)
        assert f"{cls.__module__}.{cls.__name__}" == stored_type.current_path
