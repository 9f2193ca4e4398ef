"""JSON documents, cut into their records without being parsed.

A parser would hold the whole document, stop at the first bad item, and take no lone surrogate.
"""

import json
import re
from collections.abc import Iterator, Sequence
from io import BufferedReader
from itertools import count

from moodstream.feeds.files.entries import Entry, FileError, too_long
from moodstream.feeds.files.streams import CHUNK_BYTES, chunks_of
from moodstream.feeds.limits import Limits
from moodstream.feeds.posts import Rejected

_BETWEEN_VALUES = re.compile(rb"[\s,:;\x1a\xef\xbb\xbf]*+")
_SCALAR = re.compile(rb'[^,\[\]{}"\n]*+')
_INSIDE_STRING = re.compile(rb'(?:[^"\\]++|\\.)*+', re.DOTALL)
_UP_TO_BRACKET = re.compile(rb'(?:[^"\[\]{}]++|"(?:[^"\\]++|\\.)*+")*+', re.DOTALL)


def json_values(
    file: BufferedReader, limits: Limits, keys: Sequence[str] = (), *, lines: bool = False
) -> Iterator[Entry]:
    """What `keys` lead to, where an array stands for each of its items and `*` for any key.

    With `lines`, each line is a document, so that a damaged one costs only itself.
    """
    numbers, limit = count(1), limits.max_line_bytes
    for chunks in _lines(file) if lines else [chunks_of(file)]:
        scanner = _Scanner(chunks, limit)
        try:
            for record in scanner.records(keys):
                if isinstance(record, Rejected):
                    yield Entry(next(numbers), b"", record)
                elif len(record) > limit:
                    yield too_long(next(numbers), record, limit)
                else:
                    yield Entry(
                        next(numbers), b'{"text":%s}' % record if record[:1] == b'"' else record
                    )
        except EOFError:
            yield Entry(next(numbers), b"", Rejected("invalid_json", "the JSON is cut short"))
        except Rejected as rejected:
            if not lines:
                raise FileError(f"after {next(numbers) - 1:,} records, {rejected}") from None
            yield Entry(next(numbers), b"", rejected)


def _lines(file: BufferedReader) -> Iterator[Iterator[bytes]]:
    def line() -> Iterator[bytes]:
        chunk = b""
        while not chunk.endswith(b"\n") and (chunk := file.readline(CHUNK_BYTES)):
            yield chunk

    while file.peek(1):
        yield (chunks := line())
        for _ in chunks:  # what a fault left unread
            pass


class _Scanner:
    def __init__(self, chunks: Iterator[bytes], limit: int) -> None:
        self._chunks, self._limit, self._buffer, self._at = chunks, limit, b"", 0
        self._reached = self._told_of_end = False

    def records(self, keys: Sequence[str]) -> Iterator[bytes | Rejected]:
        while mark := self._next_mark():
            if keys and mark not in b"[{":
                raise self._damage()
            self._reached = False
            yield from self._walk(keys)
            if keys and not self._reached:
                yield Rejected("empty_post", f"the record has nothing at {'.'.join(keys)!r}")

    def _walk(self, keys: Sequence[str], in_array: bool = False) -> Iterator[bytes]:
        mark = self._next_mark()
        self._reached |= not keys
        if mark == b"[" and not in_array:
            for _ in self._until(b"]"):
                yield from self._walk(keys, in_array=True)
        elif mark == b"{" and keys:
            for _ in self._until(b"}"):
                if keys[0] in (self._key(), "*"):
                    yield from self._walk(keys[1:])
                else:
                    self._value(0)
        elif keys:
            self._value(0)
        elif (value := self._value(self._limit + 1)) not in (b"null", b""):
            self._told_of_end = self._at > len(self._buffer)  # its own error will
            yield value

    def _until(self, closing: bytes) -> Iterator[None]:
        self._at += 1
        while (mark := self._next_mark()) and mark != closing:
            yield
        if not (mark or self._told_of_end):
            raise EOFError
        self._at += 1

    def _key(self) -> str:
        if self._next_mark() != b'"':
            raise self._damage()
        quoted = self._value(self._limit).decode(errors="replace")
        try:
            return json.loads(quoted, strict=False)
        except ValueError:
            return quoted

    def _damage(self) -> Rejected:
        place = self._buffer[self._at :][:40].decode(errors="replace")
        return Rejected("invalid_json", f"the JSON is damaged at {place!r}")

    def _next_mark(self) -> bytes:
        while self._skip(_BETWEEN_VALUES) >= len(self._buffer) and self._refill():
            pass
        return self._buffer[self._at : self._at + 1]

    def _value(self, most: int) -> bytes:
        """Pass one value, and give its first `most` bytes."""
        mark, kept = self._next_mark(), bytearray()
        scalar, quoted, depth = mark not in b'"[{', mark == b'"', int(mark in b"[{")
        start, self._at = self._at, self._at + 1
        while scalar or quoted or depth:
            at = self._skip(_SCALAR if scalar else _INSIDE_STRING if quoted else _UP_TO_BRACKET)
            if (mark := self._buffer[at : at + 1]) in (b"", b"\\"):  # an escape may be cut in two
                kept += self._buffer[start:at][: most - len(kept)]
                if not self._refill():
                    self._at = len(self._buffer) + 1
                    return bytes(kept)
                start = 0
            elif scalar:
                break
            else:
                self._at, quoted = at + 1, mark == b'"' and not quoted
                depth += (mark in b"[{") - (mark in b"]}")
        value = bytes(kept + self._buffer[start : self._at][: most - len(kept)])
        return value.rstrip() if scalar else value

    def _skip(self, pattern: re.Pattern[bytes]) -> int:
        self._at = pattern.match(self._buffer, self._at).end()  # type: ignore[union-attr]
        return self._at

    def _refill(self) -> bool:
        if more := next(self._chunks, b""):
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)
