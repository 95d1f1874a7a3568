"""Task values on disk, as NumPy archives without pickles."""

import json
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import numpy as np

from stroke_core.execution.tasks import Task

NOT_CACHED = {"is_cached": False}  # metadata for a dataclass field that is omitted, and loads as its default
_JSON_MEMBER = "json"


class TaskCache:
    """Reads from `directory` and `other_directories`, and writes to `directory`.

    An entry found in another directory is copied, so that each directory can be deleted independently.
    """

    def __init__(self, directory: Path, other_directories: Sequence[Path] = ()) -> None:
        self._directory = directory
        self._paths = {path.stem: path for parent in (*other_directories, directory) for path in parent.glob("*.npz")}

    def contains(self, task: Task) -> bool:
        """Return whether `task` has an entry, without checking that it is readable."""
        return task.key in self._paths

    def load(self, task: Task) -> Any | None:
        """Return the value of `task`, or None if its entry is absent or unreadable."""
        if task.cache_type is None or not self.contains(task):
            return None
        try:
            with self._paths[task.key].open("rb") as file, np.load(file, allow_pickle=False) as archive:
                members = dict(archive)
            for name, member in json.loads(members.pop(_JSON_MEMBER).tobytes()).items():
                members[name] = tuple(member) if isinstance(member, list) else member
            value = task.cache_type(**members)
        except MemoryError:
            raise
        except Exception:  # a corrupt archive fails in many ways, and recomputing is always correct
            return None
        if self._paths[task.key].parent != self._directory:
            self.save(task, value)
        return value

    def save(self, task: Task, value: Any) -> None:
        """Atomically store `value`, a dataclass of arrays and JSON values, as the entry of `task`."""
        members = {field.name: getattr(value, field.name) for field in fields(value) if field.metadata != NOT_CACHED}
        arrays: dict[str, Any] = {
            name: members.pop(name) for name in list(members) if isinstance(members[name], np.ndarray)
        }
        encoded = json.dumps(members, default=lambda scalar: scalar.item()).encode()
        arrays[_JSON_MEMBER] = np.frombuffer(encoded, dtype=np.uint8)
        with NamedTemporaryFile(dir=self._directory, suffix=".partial", delete=False) as file:
            temporary = Path(file.name)
        try:
            with temporary.open("wb") as stream:
                np.savez(stream, **arrays)
            self._paths[task.key] = temporary.replace(self._directory / f"{task.key}.npz")
        finally:
            temporary.unlink(missing_ok=True)
