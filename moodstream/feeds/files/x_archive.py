"""The `tweets.js` of an X account's archive: a script that names an array of tweets."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from io import BufferedReader
from pathlib import Path
from xml.sax.saxutils import unescape

from moodstream.feeds.files.entries import Entry
from moodstream.feeds.files.json_values import json_values
from moodstream.feeds.files.streams import as_utf8
from moodstream.feeds.limits import Limits
from moodstream.feeds.native.x_v1 import iso_time
from moodstream.feeds.posts import Rejected, parse_object, to_json

NOTES_FILE = "note-tweet.js"
_ASSIGNMENT = re.compile(rb"\s*window\.YTD\.[\w.]+\s*=\s*")
# A note does not name its tweet. They share their first words and, nearly, their time.
_SHARED_CHARS = 40
_SECONDS_APART = (0, -1, 1, -2, 2)
_ODD_RECORD = (Rejected, LookupError, TypeError, ValueError, AttributeError)


def skip_assignment(file: BufferedReader) -> bool:
    found = _ASSIGNMENT.match(file.peek(1))
    return bool(found and file.read(found.end()))


def with_long_texts(entries: Iterator[Entry], folder: Path, limits: Limits) -> Iterator[Entry]:
    """`tweets.js` cuts a long post at 280 characters. Its whole text is in the file beside it."""
    notes = _notes(folder / NOTES_FILE, limits)
    for entry in entries:
        with suppress(*_ODD_RECORD):  # it goes on as it is, and whoever parses it says why
            if notes and not entry.fault:
                fields = parse_object(entry.record, limits)
                tweet = fields.get("tweet", fields)
                second, start = _second(iso_time(tweet["created_at"])), unescape(tweet["full_text"])
                near = (note for apart in _SECONDS_APART for note in notes.get(second + apart, ()))
                if whole := next((n for n in near if unescape(n)[:_SHARED_CHARS] in start), None):
                    tweet["note_tweet"] = {"text": whole}
                    entry = entry._replace(record=to_json(fields))
        yield entry


def _notes(path: Path, limits: Limits) -> dict[int, list[str]]:
    notes = defaultdict(list)
    if path.is_file():
        with path.open("rb") as raw:
            skip_assignment(file := as_utf8(raw, "utf-8"))
            for entry in json_values(file, limits, ["noteTweet"]):
                with suppress(*_ODD_RECORD):
                    note = parse_object(entry.record, limits)
                    notes[_second(note["createdAt"])].append(note["core"]["text"])
    return notes


def _second(time: str | None) -> int:
    return int(datetime.fromisoformat(time or "").timestamp())
