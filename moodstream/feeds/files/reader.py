"""Choosing a file's reader."""

import gzip
import re
import zlib
from collections.abc import Iterator, Mapping
from io import BufferedReader
from pathlib import Path
from typing import Any, Literal

from moodstream.feeds.files.columns import HEADERS, PostTable, from_cells
from moodstream.feeds.files.entries import Entry, FileError
from moodstream.feeds.files.json_values import json_values
from moodstream.feeds.files.lines import NOT_UTF8, json_lines, text_lines
from moodstream.feeds.limits import Limits
from moodstream.feeds.posts import Rejected, parse_object, to_json

Format = Literal["json", "csv", "text", "image", "video"]

_SUFFIXES: dict[Format, str] = {
    "csv": "csv tsv tab",
    "text": "txt text",
    "image": "jpg jpeg png webp avif gif bmp tif tiff",
    "video": "mp4 m4v mov webm mkv mpg mpeg ts avi flv wmv 3gp "
    "mp3 m4a aac wav flac ogg oga opus aif aiff amr",
}
_GZIP, _ZIP = b"\x1f\x8b", b"PK\x03\x04"
# An array of posts or of texts, or an object with a line for each field.
_SPANS_LINES = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*(?:[{"\]]|$)|\{[ \t]*[\r\n])')


class PostFile:
    """The records of a file, in constant memory. Raises FileError, on opening or while read."""

    delimiter = ","

    def __init__(
        self,
        file: BufferedReader,
        name: str,
        limits: Limits,
        form: Format | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> None:
        self._file, self._name, self._limits, self._columns = file, name, limits, columns or {}
        if unknown := sorted(self._columns.keys() - HEADERS.keys()):
            raise FileError(f"{unknown[0]!r} is not one of the fields {', '.join(HEADERS)}")
        suffix = Path(name.lower().removesuffix(".gz")).suffix[1:]
        known = (found for found, suffixes in _SUFFIXES.items() if suffix in suffixes.split())
        self._form = form or next(known, "json")

    def __iter__(self) -> Iterator[Entry]:
        try:
            yield from self._entries()
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise FileError(f"{self._name}: the gzip file is damaged: {error}") from None
        except FileError as error:
            raise FileError(f"{self._name}: {error}") from None

    def _entries(self) -> Iterator[Entry]:
        if self._form in ("image", "video"):
            medium = {"path": Path(self._name).name}
            post = {"images": [medium]} if self._form == "image" else {"video": medium}
            return iter([Entry(1, to_json(post))])
        file: Any = self._file
        if file.peek(2).startswith(_GZIP):
            file = gzip.GzipFile(fileobj=file)
        start = file.peek(1024)[:1024]
        if start.startswith(_ZIP):
            raise FileError("it is a workbook or a zip file; save it as CSV")
        if b"\0" in start[:4] or start.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise FileError(NOT_UTF8)
        if self._form == "text":
            return text_lines(file, self._limits)
        if self._form == "csv":
            table = PostTable(file, self._columns) if start.strip() else None
            self.delimiter = ";" if table and table.delimiter == ";" else ","
            return iter(table or ())
        entries = (json_values if _SPANS_LINES.match(start) else json_lines)(file, self._limits)
        return self._renamed(entries) if self._columns else entries

    def _renamed(self, entries: Iterator[Entry]) -> Iterator[Entry]:
        unseen, last = set(self._columns.values()), None
        for entry in entries:
            try:
                fields = last = parse_object(entry.record, self._limits)
            except Rejected:
                yield entry  # whoever parses it says why
                continue
            unseen -= fields.keys()
            chosen = {field: fields.get(name) for field, name in self._columns.items()}
            yield entry._replace(record=to_json(fields | from_cells(chosen)))
        # A picture or a label may be absent throughout. The posts' text or id cannot be.
        needed = unseen & {self._columns.get("text"), self._columns.get("id")}
        if last and needed:
            names = ", ".join(map(repr, list(last)[:20]))[:400]
            raise FileError(f"no record has the field {min(needed)!r}. The last has {names}")
