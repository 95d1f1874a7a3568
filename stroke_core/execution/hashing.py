"""Content hashes that depend on values only, and are equal across processes and machines."""

import hashlib
import json
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel

_DIGEST_BYTES = 16


def hash_content(value: Any) -> str:
    """Return a hexadecimal digest of `value`.

    `value` may nest JSON values, NumPy arrays, dataclasses and pydantic models. A dataclass field declared with
    `compare=False` is not part of the content. Any other type raises `TypeError`.
    """
    return _hash_bytes(json.dumps(value, sort_keys=True, default=_convert_to_json).encode())


def _convert_to_json(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value) if field.compare}
    if isinstance(value, BaseModel):
        return dict(value)
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return {"dtype": value.dtype.str, "shape": value.shape, "digest": _hash_bytes(value.tobytes())}
    raise TypeError(f"value must consist of JSON values, arrays, dataclasses and models; got {type(value).__name__}.")


def _hash_bytes(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=_DIGEST_BYTES).hexdigest()
