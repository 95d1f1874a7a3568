"""Serialization of fitted estimators, through skops and never through pickle."""

import io
import json
import zipfile
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from stroke_core.errors import InputError
from stroke_core.persistence.type_registry import list_trusted_types, translate_to_id, translate_to_path

_SCHEMA_MEMBER = "schema.json"
_MAX_NODE_COUNT = 2_000_000
_MAX_READ_AMPLIFICATION = 3


def serialize_estimators(estimators: Any) -> bytes:
    """Return a skops archive of `estimators`, in which our classes are named by their type ids."""
    import skops.io

    return _translate_schema(skops.io.dumps(estimators), translate_to_id)


def deserialize_estimators(content: bytes, name: str, trusted_types: Sequence[str] = ()) -> tuple[Any, Any]:
    """Return the preprocessor and the classifier in `content`. The parameters are those of `deserialize_trusted`."""
    preprocessor, classifier = deserialize_trusted(content, name, trusted_types)
    for tree in _find_trees(classifier, set()):
        _check_tree(tree, len(preprocessor.source_column_indices))
    return preprocessor, classifier


def deserialize_trusted(content: bytes, name: str, trusted_types: Sequence[str] = ()) -> Any:
    """Return the object in `content` if it consists of built-in types and the dotted paths in `trusted_types`.

    `name` identifies the file in an error.
    """
    _check_archive_size(content)

    import skops.io
    from skops.io.exceptions import UntrustedTypesFoundException

    content, trusted = _translate_schema(content, translate_to_path), [*list_trusted_types(), *trusted_types]
    try:
        return skops.io.loads(content, trusted=trusted)
    except UntrustedTypesFoundException:
        untrusted_types = sorted(set(skops.io.get_untrusted_types(data=content)) - set(trusted))
        raise InputError(
            f"'{name}' holds an untrusted type ({', '.join(untrusted_types[:8])[:600]}), so it was not opened. If it "
            "is your own estimator, open it in Python with load_model(path, trusted_types=[...])."
        ) from None


def _translate_schema(content: bytes, translate_node: Callable[[dict[str, Any]], dict[str, Any]]) -> bytes:
    output = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(output, "w") as target:
        for member in dict.fromkeys(source.namelist()):
            data = source.read(member)
            is_schema = member == _SCHEMA_MEMBER
            target.writestr(member, json.dumps(json.loads(data, object_hook=translate_node)) if is_schema else data)
    return output.getvalue()


def _check_archive_size(content: bytes) -> None:
    """skops reads each member as often as its schema names it. Archives that we write are never compressed."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
            raise zipfile.BadZipFile
        if sum(member.file_size for member in archive.infolist()) > len(content):  # members that overlap
            raise zipfile.LargeZipFile
        schema = archive.read(_SCHEMA_MEMBER)
        if schema.count(b"{") + schema.count(b"[") > _MAX_NODE_COUNT:
            raise zipfile.LargeZipFile
        read_sizes: dict[object, int] = {}

        def record_read(node: dict[str, Any]) -> None:
            if isinstance(node.get("file"), str):
                read_sizes[node.get("__id__") or object(), node["file"]] = archive.getinfo(node["file"]).file_size

        json.loads(schema, object_hook=record_read)
    if sum(read_sizes.values()) > _MAX_READ_AMPLIFICATION * len(content):
        raise zipfile.LargeZipFile


def _find_trees(value: Any, visited_ids: set[int]) -> Iterator[Any]:
    if id(value) in visited_ids:
        return
    visited_ids.add(id(value))
    children: Any = ()
    if type(value).__name__ == "Tree":
        yield value
    elif isinstance(value, np.ndarray):
        children = value.flat if value.dtype == object else ()
    elif isinstance(value, list | tuple):
        children = value
    elif isinstance(value, dict):
        children = value.values()
    elif hasattr(value, "__dict__") and not isinstance(value, type):
        children = vars(value).values()
    for child in children:
        yield from _find_trees(child, visited_ids)


def _check_tree(tree: Any, feature_count: int) -> None:
    """scikit-learn follows these indices unchecked, so an invalid one would crash or hang the process."""
    if not 0 < tree.node_count <= tree.capacity:
        raise IndexError
    splits = np.flatnonzero(tree.children_left != -1)
    children = np.stack([tree.children_left[splits], tree.children_right[splits]])
    features = tree.feature[splits]
    if ((children <= splits) | (children >= tree.node_count) | (features < 0) | (features >= feature_count)).any():
        raise IndexError
