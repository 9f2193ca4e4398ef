"""JSON arrays, and objects that span lines, cut into their items without being parsed.

A parser would stop at the first bad item, and would take no lone surrogate.
"""

import codecs
import re
from collections.abc import Iterator
from typing import BinaryIO

from moodstream.feeds.files.entries import Entry, too_long
from moodstream.feeds.limits import Limits

_CHUNK_BYTES = 1 << 16
_OUTSIDE_STRING = re.compile(rb'["\[\]{},]')
_INSIDE_STRING = re.compile(rb'(?:[^"\\]++|\\.)*+', re.DOTALL)


def json_values(file: BinaryIO, limits: Limits) -> Iterator[Entry]:
    item, number, limit = bytearray(), 0, limits.max_line_bytes
    for piece in _pieces(file):
        if piece is not None:
            item += piece[: max(limit + 1 - len(item), 0)]
            continue
        record, oversized = bytes(item).removeprefix(codecs.BOM_UTF8).strip(), len(item) > limit
        item.clear()
        number += bool(record)
        if record and oversized:
            yield too_long(number, record, limit)
        elif record:
            yield Entry(number, b'{"text":%s}' % record if record.startswith(b'"') else record)


def _pieces(file: BinaryIO) -> Iterator[bytes | None]:
    """The bytes of the items, with None after each."""
    depth, quoted, unread = 0, False, b""
    while more := file.read1(_CHUNK_BYTES):  # type: ignore[attr-defined]
        chunk, start, at, unread = unread + more, 0, 0, b""
        while True:
            if quoted:
                at = _INSIDE_STRING.match(chunk, at).end()  # type: ignore[union-attr]
                if chunk[at : at + 1] != b'"':
                    chunk, unread = chunk[:at], chunk[at:]  # an escape may be cut in two
                    break
                at, quoted = at + 1, False
            if (found := _OUTSIDE_STRING.search(chunk, at)) is None:
                break
            mark, at = found[0], found.end()
            if mark == b'"':
                quoted = True
            elif depth == 0 and mark != b"{":  # the outer array's own brackets and commas
                yield from (chunk[start : at - 1], None)
                start = at
            elif mark in b"[{":
                depth += 1
            elif mark != b"," and (depth := depth - 1) == 0:
                yield from (chunk[start:at], None)
                start = at
        yield chunk[start:]
    yield None
