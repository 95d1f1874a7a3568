"""JSON documents whose keys are literal, so that renaming a Python field changes no stored file."""

import dataclasses
import json
import types
import typing
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, get_args, get_origin

from pydantic import BaseModel, TypeAdapter
from pydantic_core import to_json

# For each stored class, its stored keys and the field that each holds. None stands for the documented keys of a study
# file, which are the field names.
Schemas = dict[type, dict[str, str] | None]
_Converter = Callable[[Any], Any]


def map_stored_keys(*unchanged: str, **renamed: str) -> dict[str, str]:
    """Map stored keys to fields: the keyword `rows="row_count"` stores the field `row_count` under "rows"."""
    return dict(zip(unchanged, unchanged, strict=True)) | renamed


class DocumentCodec[Value]:
    """Converts values of `value_type`, which consists of dataclasses, pydantic models and containers."""

    def __init__(self, value_type: type[Value], schemas: Schemas) -> None:
        self._adapter = TypeAdapter(value_type)
        self._to_keys = _KeyTranslator(schemas, to_fields=False).build_converter(value_type)
        self._to_fields = _KeyTranslator(schemas, to_fields=True).build_converter(value_type)

    def encode(self, value: Value) -> dict[str, Any]:
        """Return `value` as plain JSON data with stored keys."""
        return self._to_keys(json.loads(to_json(self._adapter.dump_python(value), inf_nan_mode="constants")))

    def decode(self, document: dict[str, Any]) -> Value:
        """Return the value of a document in the current format. Raise `ValueError` if it is invalid."""
        try:
            return self._adapter.validate_python(self._to_fields(document))
        except (AttributeError, KeyError, TypeError) as error:
            raise ValueError(f"The document does not follow its schema ({type(error).__name__}).") from error


class _KeyTranslator:
    def __init__(self, schemas: Schemas, *, to_fields: bool) -> None:
        self._schemas, self._to_fields = schemas, to_fields
        self._class_converters: dict[type, _Converter] = {}

    def build_converter(self, annotation: Any) -> _Converter:
        origin, arguments = get_origin(annotation), get_args(annotation)
        if isinstance(annotation, typing.TypeAliasType):
            return self.build_converter(annotation.__value__)
        if origin is Annotated:
            return self.build_converter(arguments[0])
        if origin is None:
            return self._build_class_converter(annotation) if _has_fields(annotation) else _keep_value
        members = [self.build_converter(argument) for argument in arguments if argument is not ...]
        structured = [member for member in members if member is not _keep_value]
        if not structured:
            return _keep_value
        if origin is dict:
            return lambda values: {key: members[1](value) for key, value in values.items()}
        if origin is tuple and arguments[-1] is not ...:
            return lambda values: [member(value) for member, value in zip(members, values, strict=True)]
        if origin in (tuple, list):
            return lambda values: [members[0](value) for value in values]
        if origin is types.UnionType and len(arguments) == 2 and types.NoneType in arguments:
            return lambda value: None if value is None else structured[0](value)
        raise TypeError(f"{annotation} can't be stored. Use a class, an optional class, a tuple, a list or a dict.")

    def _build_class_converter(self, cls: type) -> _Converter:
        if cls in self._class_converters:
            return self._class_converters[cls]
        generic_class = getattr(cls, "__pydantic_generic_metadata__", {}).get("origin")
        keys, annotations = self._schemas.get(generic_class or cls, {}), _get_field_annotations(cls)
        if keys is None:
            return _keep_value
        if mismatched := set(keys.values()) ^ set(annotations):
            raise TypeError(
                f"The fields of {cls.__name__} and its stored keys in stroke_core.persistence differ in: "
                f"{', '.join(sorted(mismatched))}."
            )
        entries: dict[str, tuple[str, _Converter]] = {}

        def convert(document: dict[str, Any]) -> dict[str, Any]:
            return {entries[name][0]: entries[name][1](value) for name, value in document.items()}

        self._class_converters[cls] = convert  # before its fields, one of which may be of this class
        for key, field in keys.items():
            source, target = (key, field) if self._to_fields else (field, key)
            entries[source] = target, self.build_converter(annotations[field])
        return convert


def _keep_value(value: Any) -> Any:
    return value


def _has_fields(annotation: Any) -> bool:
    return isinstance(annotation, type) and (dataclasses.is_dataclass(annotation) or issubclass(annotation, BaseModel))


@cache
def _get_field_annotations(cls: Any) -> dict[str, Any]:
    if not dataclasses.is_dataclass(cls):
        return {name: field.annotation for name, field in cls.model_fields.items()}
    hints = typing.get_type_hints(cls)
    return {field.name: hints[field.name] for field in dataclasses.fields(cls)}
