"""Files that carry their own types and labels: SAS, SPSS, Stata and Parquet."""

import io
import re
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from stroke_core.errors import InputError
from stroke_core.io.decoding import decode_text
from stroke_core.io.normalization import normalize_value, strip_code_prefix
from stroke_core.io.raw_table import MAX_ROWS, RawTable, check_size, convert_frame, create_table


def read_statistical(content: bytes, extension: str, encoding: str | None) -> RawTable:
    """Read `content` with pyreadstat's reader for `extension`. `encoding` overrides the one that the file declares."""
    import pyreadstat  # slow to import

    is_transport = extension == "xport"
    if is_transport and len(content) % 80:
        raise InputError("The SAS transport file is cut off. Copy or download it again.")
    # A transport file declares no encoding. Latin-1 preserves its bytes for `decode_text`.
    read = partial(getattr(pyreadstat, f"read_{extension}"), encoding="latin1" if is_transport else encoding)
    try:
        _, metadata = read(io.BytesIO(content), metadataonly=True)
        check_size(row_count=metadata.number_rows or 0, column_count=metadata.number_columns)
        frame, metadata = read(io.BytesIO(content), **({} if metadata.number_rows else {"row_limit": MAX_ROWS + 1}))
    except (UnicodeDecodeError, pyreadstat.ReadstatError) as error:
        if isinstance(error, UnicodeDecodeError) or re.search("encoding|character set", str(error)):
            message = f"The file's text is not in {encoding or 'the encoding that it declares'}. Name its encoding."
            raise InputError(message, parameter="encoding") from None
        raise

    @cache
    def decode(text: str) -> str:
        return decode_text(text.encode("latin1"), encoding) if is_transport and not text.isascii() else text

    for name, kind in metadata.readstat_variable_types.items():
        if is_transport and kind == "string":
            frame[name] = frame[name].map(decode, na_action="ignore")
    labels = metadata.column_names_to_labels.items()
    return replace(
        convert_frame(frame.infer_objects()),
        labels={name: decode(label) for name, label in labels if label and label != name},
        value_labels={name: _clean_value_labels(labels) for name, labels in metadata.variable_value_labels.items()},
    )


def _clean_value_labels(labels: dict[object, str]) -> dict[str, str]:
    cleaned = {normalize_value(str(value)): str(label).strip() for value, label in labels.items()}
    return {code: strip_code_prefix(label, code) for code, label in cleaned.items() if label}


def read_parquet(content: bytes) -> RawTable:
    """Read the Parquet file `content`. Nested columns have no values, and binary ones become hexadecimal text."""
    metadata = pq.read_metadata(pa.BufferReader(content))
    byte_count = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
    check_size(row_count=metadata.num_rows, column_count=metadata.num_columns, byte_count=byte_count)
    # Dictionary-encoded text is stored once, so its expanded size is checked before it is expanded.
    leaf_paths = [metadata.schema.column(index).path for index in range(metadata.num_columns)]
    stored = pq.ParquetFile(pa.BufferReader(content), read_dictionary=leaf_paths).read()
    check_size(byte_count=sum(_count_text_bytes(chunk) for column in stored.columns for chunk in column.chunks))
    return create_table(stored.column_names, stored.columns, np.arange(stored.num_rows) + 1)


def _count_text_bytes(chunk: pa.Array) -> int:
    if not pa.types.is_dictionary(chunk.type) or pa.types.is_primitive(chunk.type.value_type):
        return 0
    return pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0
