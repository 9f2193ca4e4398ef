"""Parquet, a few rows at a time, however large its row groups are."""

from collections.abc import Iterator
from typing import Any, BinaryIO

import pyarrow as pa
from pyarrow import parquet

from moodstream.feeds.files.entries import FileError
from moodstream.feeds.files.streams import CHUNK_BYTES
from moodstream.feeds.files.tables import LONGEST_ROW_CHARS, TableRow

FEWEST_AT_ONCE, MOST_AT_ONCE = 4, 256
BYTES_AT_ONCE = 128 * 2**20
_TOO_LARGE = f"over the limit of {LONGEST_ROW_CHARS:,} bytes"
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
            for group in range(self._file.num_row_groups):
                size = self._rows_at_once(group)
                for batch in self._file.iter_batches(size, [group], use_threads=False):
                    for cells, fault in self._rows(batch):
                        yield TableRow(number := number + 1, cells, fault)
        except MemoryError:
            raise FileError(f"the rows after row {number:,} do not fit in memory") from None
        except _DAMAGE as error:
            raise FileError(f"the Parquet file is damaged after row {number:,}: {error}") from None

    def _rows_at_once(self, group: int) -> int:
        """A cell may be as large as its whole group, since equal cells are stored once."""
        stored = self._file.metadata.row_group(group)
        if stored.total_byte_size > BYTES_AT_ONCE + stored.num_rows * LONGEST_ROW_CHARS:
            raise FileError(f"its rows are {_TOO_LARGE}")
        fitting = BYTES_AT_ONCE // max(stored.total_byte_size, 1)
        return min(max(fitting, FEWEST_AT_ONCE), MOST_AT_ONCE)

    def _rows(self, batch: pa.RecordBatch) -> Iterator[tuple[list[Any], str | None]]:
        # A slice of a column of categories counts them all, so one row is measured as it is used.
        if len(batch) == 1:
            batch = batch.cast(pa.schema(zip(self.header, self.types, strict=True)), safe=False)
        if batch.nbytes <= LONGEST_ROW_CHARS:
            columns = (
                (column if column.type == kind else column.cast(kind, safe=False)).to_pylist()
                for column, kind in zip(batch.columns, self.types, strict=True)
            )
            yield from (([*cells], None) for cells in zip(*columns, strict=True))
        elif len(batch) == 1:
            yield [None] * len(self.header), f"the row is {_TOO_LARGE}"
        else:
            for at in range(len(batch)):
                yield from self._rows(batch.slice(at, 1))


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
