"""Files with a post on each line: JSON Lines and plain text."""

import codecs
import io
from collections.abc import Iterator
from typing import BinaryIO

from moodstream.feeds.files.entries import Entry, too_long
from moodstream.feeds.files.streams import NOT_UTF8
from moodstream.feeds.limits import Limits
from moodstream.feeds.posts import Rejected, parse_object, to_json

_SKIPPED_AT_ONCE = 1 << 20
_BLANK = b" \t\n\f\v\x1a"


def json_lines(file: BinaryIO, limits: Limits) -> Iterator[Entry]:
    """Lines stay bytes, so that one line with a bad byte is one rejected post."""
    limit, number = limits.max_line_bytes, 0
    # Latin-1 maps each byte to itself, and the wrapper knows every kind of line ending.
    lines = io.TextIOWrapper(file, "latin-1")
    while line := lines.readline(limit + 1):
        number += 1
        if len(line) > limit and not line.endswith("\n"):
            yield too_long(number, line.encode("latin-1"), limit)
            while line and not line.endswith("\n"):
                line = lines.readline(_SKIPPED_AT_ONCE)
        elif record := line.encode("latin-1").removeprefix(codecs.BOM_UTF8).strip(_BLANK):
            yield Entry(number, record)


def text_lines(file: BinaryIO, limits: Limits) -> Iterator[Entry]:
    for entry in json_lines(file, limits):
        try:
            if entry.fault or _is_object(entry.record, limits):
                yield entry
            elif text := entry.record.decode().strip():
                yield Entry(entry.number, to_json({"text": text}))
        except UnicodeError:
            yield entry._replace(fault=Rejected("invalid_field", NOT_UTF8))


def _is_object(line: bytes, limits: Limits) -> bool:
    """JSON Lines are often saved as `.txt`."""
    try:
        return line.startswith(b"{") and bool(parse_object(line, limits))
    except Rejected:
        return False
