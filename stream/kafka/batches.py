"""Reading any record batch that a broker accepts, in bounded memory.

aiokafka's parser is fast, and keeps the ordinary batches. But it raises on a header name that is
not UTF-8, believes the offsets that a producer wrote, and unpacks without limit.
"""

import mmap
import struct
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import cramjam
from aiokafka.codec import snappy_decode
from aiokafka.errors import CorruptRecordException
from aiokafka.record.default_records import DefaultRecord, DefaultRecordBatch
from aiokafka.record.memory_records import MemoryRecords
from aiokafka.record.util import decode_varint_py

MOST_UNPACKED_BYTES = 256 * 2**20
# A header of two bytes becomes an object of sixty, so a larger batch is read with limits.
MOST_ORDINARY_BYTES = 2**20
MOST_HEADERS = 1000
MOST_HEADER_BYTES = 1000
# The value of a record that cannot be reached. The record gets an error.
UNREADABLE = b"(its batch is damaged, or unpacks to over %d MB)" % (MOST_UNPACKED_BYTES >> 20)

# Places in a batch's header.
_LENGTH, _LENGTH_END, _MAGIC, _CODEC, _COUNT, _RECORDS = 8, 12, 16, 22, 57, 61
_INT32 = struct.Struct(">i")
_STREAM_CODECS = {1: cramjam.gzip, 3: cramjam.lz4, 4: cramjam.zstd}


class Batches:
    """Stands in for aiokafka's MemoryRecords: one partition's part of a fetch."""

    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0
        self._native = MemoryRecords(data)
        self.has_next, self.size_in_bytes = self._native.has_next, self._native.size_in_bytes

    def next_batch(self) -> Any:
        batch, start = self._native.next_batch(), self._at
        self._at += _LENGTH_END + _INT32.unpack_from(self._data, start + _LENGTH)[0]
        if self._data[start + _MAGIC] < 2 or batch is None or batch.is_control_batch:
            return batch
        return _Batch(batch, self._data[start : self._at])


class _Batch:
    is_control_batch = False

    def __init__(self, native: Any, data: bytes) -> None:
        self._native, self._data = native, data
        self.base_offset, self.next_offset = native.base_offset, native.next_offset
        self.producer_id, self.is_transactional = native.producer_id, native.is_transactional
        self.validate_crc = native.validate_crc
        self._count = _INT32.unpack_from(data, _COUNT)[0]
        self._compacted = self._count != self.next_offset - self.base_offset

    def __iter__(self) -> Iterator[Any]:
        codec = self._native.compression_type
        body = _unpack(codec, memoryview(self._data)[_RECORDS:])
        if len(body) <= MOST_ORDINARY_BYTES:
            with suppress(ValueError, CorruptRecordException):
                records = list(self._uncompressed(body) if codec else self._native)
                if self._are_ordinary(records):
                    return iter(records)
        return self._read_carefully(body)

    def _uncompressed(self, body: memoryview) -> Any:
        header = bytearray(self._data[:_RECORDS])
        header[_CODEC] &= ~self._native.CODEC_MASK
        return DefaultRecordBatch(b"".join((header, body)))

    def _are_ordinary(self, records: list[Any]) -> bool:
        for offset, record in enumerate(records, self.base_offset):
            if (record.timestamp or 0) <= 0 or not (record.offset == offset or self._compacted):
                return False
        return True

    def _read_carefully(self, body: memoryview) -> Iterator[Any]:
        batch, rest, offset = self._native, _Fields(body), self.base_offset - 1
        now = int(time.time() * 1000)
        try:
            for _ in range(self._count):
                fields = _Fields(rest.take(rest.number()))
                fields.take(1)  # attributes, which have no use
                since_first, offset_delta = fields.number(), fields.number()
                key, value, headers = fields.sized(), fields.sized(), fields.headers()
                # A broker numbers records by their order, whatever their producer wrote.
                offset = self.base_offset + offset_delta if self._compacted else offset + 1
                appended = batch.timestamp_type
                stamp = batch.max_timestamp if appended else batch.first_timestamp + since_first
                stamp = stamp if 0 <= stamp < 2**63 else now
                yield DefaultRecord(offset, stamp, appended, key, value, headers)
        except (ValueError, IndexError):
            for unread in range(offset + 1, self.next_offset):
                yield DefaultRecord(unread, now, 0, None, UNREADABLE, [])


def _unpack(codec: int, packed: memoryview) -> memoryview:
    """As much as can be had. Zeros may follow it."""
    if not codec:
        return packed
    if codec not in _STREAM_CODECS:  # Snappy, which cannot expand more than 22 times
        try:
            return memoryview(snappy_decode(packed))
        except (cramjam.DecompressionError, struct.error):
            return memoryview(b"")
    room = mmap.mmap(-1, MOST_UNPACKED_BYTES, mmap.MAP_PRIVATE)  # only written pages take memory
    try:
        return memoryview(room)[: _STREAM_CODECS[codec].decompress_into(packed, room)]
    except cramjam.DecompressionError:
        return memoryview(room)


class _Fields:
    def __init__(self, data: memoryview) -> None:
        self._data: Any = data
        self._at = 0

    def number(self) -> int:
        number, self._at = decode_varint_py(self._data, self._at)
        return number

    def take(self, size: int) -> memoryview:
        start, self._at = self._at, self._at + size
        if not start <= self._at <= len(self._data):
            raise IndexError
        return self._data[start : self._at]

    def sized(self, most: int | None = None) -> bytes | None:
        return None if (size := self.number()) < 0 else bytes(self.take(size)[:most])

    def headers(self) -> list[tuple[str, bytes | None]]:
        count = min(self.number(), MOST_HEADERS)
        pairs = [
            (self.sized(MOST_HEADER_BYTES), self.sized(MOST_HEADER_BYTES)) for _ in range(count)
        ]
        return [((name or b"").decode(errors="replace"), value) for name, value in pairs]
