"""What a file's reader gives."""

from typing import Any, NamedTuple

from moodstream.feeds.posts import Rejected


class FileError(Exception):
    """A file as a whole cannot be read, or not any further."""


class Entry(NamedTuple):
    number: int  # its line or row, or its position among a document's records
    record: bytes  # as JSON; if there is a fault, some of what was read
    fault: Rejected | None = None
    cells: dict[str, str] | None = None  # a table's row, under the user's own headers
    values: dict[str, Any] | None = None  # likewise, where the file gives its cells types


def too_long(number: int, start: bytes, limit: int) -> Entry:
    message = f"the record is over the limit of {limit:,} bytes"
    return Entry(number, start[:1000], Rejected("limit_exceeded", message))
