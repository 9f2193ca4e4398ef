"""Parquet, a few rows at a time, however large its row groups are."""

from collections.abc import Iterator
from typing import BinaryIO

import pyarrow as pa
from pyarrow import parquet

from moodstream.feeds.files.entries import FileError
from moodstream.feeds.files.streams import CHUNK_BYTES
from moodstream.feeds.files.tables import TableRow

ROWS_AT_ONCE = 256
_DAMAGE = (pa.ArrowException, OSError, ValueError, OverflowError)


class ParquetTable:
    def __init__(self, file: BinaryIO) -> None:
        try:
            # Unbuffered or buffered ahead, a whole column of a row group would be in memory.
            self._file = parquet.ParquetFile(
                file, buffer_size=CHUNK_BYTES, pre_buffer=False, coerce_int96_timestamp_unit="us"
            )
        except _DAMAGE as error:
            raise FileError(f"the Parquet file is damaged: {error}") from None
        self.header: list[str] = self._file.schema_arrow.names
        self.types = [_for_python(kind) for kind in self._file.schema_arrow.types]

    def __iter__(self) -> Iterator[TableRow]:
        number = 0
        try:
            for batch in self._file.iter_batches(ROWS_AT_ONCE, use_threads=False):
                columns = (
                    (column if column.type == kind else column.cast(kind, safe=False)).to_pylist()
                    for column, kind in zip(batch.columns, self.types, strict=True)
                )
                for values in map(list, zip(*columns, strict=True)):
                    yield TableRow(number := number + 1, values)
        except _DAMAGE as error:
            raise FileError(f"the Parquet file is damaged after row {number:,}: {error}") from None


def _for_python(kind: pa.DataType) -> pa.DataType:
    """Python's times end at microseconds."""
    if pa.types.is_timestamp(kind) and kind.unit == "ns":
        return pa.timestamp("us", kind.tz)
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_for_python(field.type)) for field in kind])
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        listed = pa.list_ if pa.types.is_list(kind) else pa.large_list
        return listed(kind.value_field.with_type(_for_python(kind.value_type)))
    return kind.value_type if pa.types.is_dictionary(kind) else kind
