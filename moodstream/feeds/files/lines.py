"""Files with a post on each line: JSON Lines and plain text."""

import codecs
from collections.abc import Iterator
from typing import BinaryIO

from moodstream.feeds.files.entries import Entry, too_long
from moodstream.feeds.files.streams import NOT_UTF8
from moodstream.feeds.limits import Limits
from moodstream.feeds.posts import Rejected, parse_object, to_json

_SKIPPED_AT_ONCE = 1 << 20


def json_lines(file: BinaryIO, limits: Limits) -> Iterator[Entry]:
    """Lines stay bytes, so that one line with a bad byte is one rejected post."""
    limit, number = limits.max_line_bytes, 0
    while line := file.readline(limit + 1):
        number += 1
        if len(line) > limit and not line.endswith(b"\n"):
            yield too_long(number, line, limit)
            while line and not line.endswith(b"\n"):
                line = file.readline(_SKIPPED_AT_ONCE)
            continue
        line = line.removeprefix(codecs.BOM_UTF8).rstrip()
        # Old Mac files end lines with a bare carriage return.
        for at, part in enumerate(line.split(b"\r") if b"}\r{" in line else [line]):
            number += at > 0
            if record := part.strip(b" \t\r\x1a"):
                yield Entry(number, record)


def text_lines(file: BinaryIO, limits: Limits) -> Iterator[Entry]:
    extra = 0
    for entry in json_lines(file, limits):
        if entry.fault or _is_object(entry.record, limits):
            yield entry._replace(number=entry.number + extra)
            continue
        for at, line in enumerate(entry.record.split(b"\r")):
            extra += at > 0
            try:
                if text := line.decode().strip():
                    yield Entry(entry.number + extra, to_json({"text": text}))
            except UnicodeError:
                yield Entry(entry.number + extra, line, Rejected("invalid_field", NOT_UTF8))


def _is_object(line: bytes, limits: Limits) -> bool:
    """JSON Lines are often saved as `.txt`."""
    try:
        return line.startswith(b"{") and bool(parse_object(line, limits))
    except Rejected:
        return False
