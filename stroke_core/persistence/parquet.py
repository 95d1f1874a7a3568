"""Parquet files, with page checksums so that a damaged value is detected."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from stroke_core.persistence.files import read_file, write_atomically


def write_table(path: Path, table: pa.Table) -> None:
    """Write `table` to `path` atomically."""
    buffer = pa.BufferOutputStream()
    pq.write_table(table, buffer, write_page_checksum=True)
    write_atomically(path, memoryview(buffer.getvalue()))


def read_table(path: Path) -> pa.Table:
    """Read the table at `path`. Raise `OSError` or `ValueError` if it is unreadable."""
    return _open_table(path).read(use_threads=False)


def read_columns(path: Path) -> Iterator[tuple[str, pa.ChunkedArray]]:
    """Yield each column's name and values, decoding one at a time to bound the memory used."""
    table_file = _open_table(path)
    for index, name in enumerate(table_file.schema_arrow.names):
        yield name, table_file.reader.read_column(index)
    release_buffers()


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """Return the columns at `path` as arrays that own their memory."""
    return {name: np.array(values) for name, values in read_columns(path)}


def release_buffers() -> None:
    """Return Arrow's freed memory to the system, which otherwise keeps several times a large table's size."""
    pa.default_memory_pool().release_unused()


def _open_table(path: Path) -> pq.ParquetFile:
    return pq.ParquetFile(pa.BufferReader(read_file(path)), page_checksum_verification=True)
