"""Choosing a file's reader."""

import re
from collections.abc import Iterator, Mapping, Sequence
from io import BufferedReader
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal

from moodstream.feeds.events import parse_events
from moodstream.feeds.files.advice import flags_for
from moodstream.feeds.files.columns import Columns, RowReader
from moodstream.feeds.files.entries import Entry, FileError
from moodstream.feeds.files.json_posts import json_posts
from moodstream.feeds.files.lines import text_lines
from moodstream.feeds.files.paths import FieldNotFound
from moodstream.feeds.files.streams import as_utf8, chunks_of, seekable, stream_of, unpacked
from moodstream.feeds.files.tables import Table, is_table
from moodstream.feeds.files.workbooks import Worksheet, shown
from moodstream.feeds.files.x_archive import skip_assignment, with_long_texts
from moodstream.feeds.limits import MB, FeedOptions, Limits
from moodstream.feeds.posts import Rejected, origin_in, parse_object, to_json
from moodstream.feeds.values import plain

Format = Literal["json", "csv", "text", "image", "video"]

SAMPLE_BYTES = 4 * MB
SAMPLE_ROWS = 10
RECORDS_HELD_BACK = 1000
_SUFFIXES: dict[Format, str] = {
    "csv": "csv tsv tab",
    "text": "txt text",
    "image": "jpg jpeg png webp avif heic heif gif bmp tif tiff",
    "video": "mp4 m4v mov webm mkv mpg mpeg ts avi flv wmv 3gp "
    "mp3 m4a aac wav flac ogg oga opus aif aiff amr",
}
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARQUET = b"PAR1\x15"


class PostFile:
    """The records of a file, streamed. Raises FileError, on opening or while read."""

    # Known once reading has begun.
    delimiter = ","
    has_ids: bool | None = None  # None if any record may bring one
    arrow_types: dict[str, Any] = {}

    def __init__(
        self,
        file: BufferedReader,
        name: str,
        limits: Limits,
        form: Format | None = None,
        columns: Mapping[str, str] | None = None,
        *,
        records: str | None = None,
        encoding: str | None = None,
        sheet: str | None = None,
        about: Sequence[str] = (),
    ) -> None:
        """Every post is `about` these names, beside any of its own."""
        self._about = about
        self._file, self._name, self._chosen = file, name, columns or {}
        self._options = limits if isinstance(limits, FeedOptions) else FeedOptions(**dict(limits))
        self._columns, self._sample = Columns(self._chosen), bytearray()
        self._records, self._encoding, self._sheet = records, encoding, sheet
        suffix = Path(re.sub(r"\.(gz|zstd?)$", "", name.lower())).suffix[1:]
        known = (found for found, suffixes in _SUFFIXES.items() if suffix in suffixes.split())
        self._form, self._form_is_given = form or next(known, "json"), form is not None

    def __iter__(self) -> Iterator[Entry]:
        try:
            yield from map(self._with_about, self._entries()) if self._about else self._entries()
        except FileError as error:
            advice = self.advice() if isinstance(error, FieldNotFound) else ""
            raise FileError(f"{self._name}: {error}{advice}") from None

    def _with_about(self, entry: Entry) -> Entry:
        try:
            fields = parse_object(entry.record, self._options)
        except Rejected:
            return entry
        own = origin_in(fields).get("about") or []
        names = [*dict.fromkeys([*self._about, *([own] if isinstance(own, str) else own)])]
        about = names[0] if len(names) == 1 else names
        return entry._replace(record=to_json(fields | {"about": about}))

    def posts(self) -> Iterator[Entry]:
        """As iterating, but a file with no post gives one FileError, not an error a record."""
        entries, cause = iter(self), None
        held: list[Entry] = []
        size = 0
        for entry in entries:
            held.append(entry)
            if (reason := self._why_no_post(entry)) is None:
                yield from held
                yield from entries
                return
            cause, size = cause or reason, size + len(entry.record)
            if len(held) >= RECORDS_HELD_BACK or size > 4 * SAMPLE_BYTES:
                if cause and not self._chosen and (advice := self.advice()):
                    first = f"the first {len(held):,} records"
                    raise FileError(f"{self._name}: {first} hold no posts{advice}")
                yield from held
                held, size = [], 0
        raise FileError(f"{self._name} holds no posts{self.advice() or cause or ''}")

    def _why_no_post(self, entry: Entry) -> str | None:
        """None for a post, sound or not, and for a delete. Empty for a feed's other events."""
        events = [entry.fault] if entry.fault else parse_events(entry.record, self._options)
        faults = [event for event in events if isinstance(event, Rejected)]
        if len(faults) < len(events) or (faults and not entry.fault and self._has_text(entry)):
            return None
        if not faults:
            return ""
        as_json = self._form == "json" and faults[0].code == "invalid_json"
        other = ". If it is no JSON, give --format csv or --format text" * as_json
        return f". At row {entry.number}: {faults[0].message}{other}"

    def _has_text(self, entry: Entry) -> bool:
        try:
            return isinstance(parse_object(entry.record, self._options).get("text"), str | int)
        except Rejected:
            return False

    def advice(self) -> str:
        flags = flags_for(bytes(self._sample), self._options, records=self.has_ids is None)
        return f". Try: {flags}" if flags else ""

    def _entries(self) -> Iterator[Entry]:
        if self._form in ("image", "video"):
            medium = {"path": Path(self._name).name}
            post = {"images": [medium]} if self._form == "image" else {"video": medium}
            self.has_ids = False
            return iter([Entry(1, to_json(post))])
        start = (file := unpacked(self._file)).peek(len(_PARQUET))
        merit, wanted = self._columns.merit, self._columns.wanted
        if start.startswith(_WORKBOOK):
            sheet = Worksheet(seekable(file), merit, wanted, self._sheet)
            return self._reader(sheet.header).entries(sheet, shown)
        if self._sheet:
            raise FileError("--sheet is for a workbook, and this is none")
        if start.startswith(_PARQUET):
            return self._parquet(file)
        is_json = self._form == "json" or (self._form == "text" and self._records)
        file = as_utf8(file, self._encoding)
        start = file.peek(1)
        if self._form == "text" and self._chosen and start.lstrip().startswith(b"{"):
            is_json = True
        if is_json:
            return self._json(file)
        if self._form == "text" and not self._chosen:
            if self._form_is_given or not is_table(start, merit):
                return text_lines(file, self._options)
            wanted += ", and its tabs make it a table unless you give --format text"
        if not start.strip():
            return iter(())
        table = Table(file, merit, wanted)
        self.delimiter = ";" if table.delimiter == ";" else ","
        return self._reader(table.header).entries(table)

    def _json(self, file: BufferedReader) -> Iterator[Entry]:
        def sampled() -> Iterator[bytes]:
            for chunk in chunks_of(file):
                self._sample += chunk[: SAMPLE_BYTES - len(self._sample)]
                yield chunk

        is_archive = skip_assignment(file)
        entries = json_posts(stream_of(sampled()), self._options, self._records, self._chosen)
        if is_archive:
            return with_long_texts(entries, Path(self._name).parent, self._options)
        return entries

    def _parquet(self, file: BufferedReader) -> Iterator[Entry]:
        # Imported here, so that other files are read without Arrow.
        from moodstream.feeds.files.parquet import ParquetTable

        table = ParquetTable(seekable(file))
        rows = (plain(row.cells) for row in islice(table, SAMPLE_ROWS))
        first = [*islice(rows, 1)]
        reader = self._reader(table.header, first[0] if first else [])
        self.arrow_types = dict(zip(reader.names, table.types, strict=True))
        for cells in chain(first, rows):
            self._sample += to_json(dict(zip(reader.names, cells, strict=True))) + b"\n"
            if len(self._sample) > SAMPLE_BYTES:
                break
        if not reader.has_content:
            columns = f". It has {', '.join(map(repr, table.header[:20]))}"
            raise FileError(f"it needs {self._columns.wanted}{self.advice() or columns}")
        return reader.entries(table, plain)

    def _reader(self, header: list[str], first: list[Any] | None = None) -> RowReader:
        if self._records:
            raise FileError("--records is for JSON, and this is a table; use --column")
        reader = RowReader(header, self._chosen, first=first)
        self.has_ids = reader.has_ids
        return reader
