"""JSON in any layout, as posts."""

import re
from collections.abc import Iterator, Mapping
from io import BufferedReader

import msgspec

from moodstream.feeds.events import USERS_OWN_FIELDS, as_plain, native_reader, to_events
from moodstream.feeds.files.columns import from_cells
from moodstream.feeds.files.entries import Entry
from moodstream.feeds.files.json_values import json_values
from moodstream.feeds.files.lines import json_lines
from moodstream.feeds.files.paths import FieldPaths, RecordPath, as_words
from moodstream.feeds.files.streams import NOT_UTF8
from moodstream.feeds.limits import FeedOptions
from moodstream.feeds.native import reddit
from moodstream.feeds.posts import Fields, Post, Rejected, parse_object, to_json

_SPANS_LINES = re.compile(
    rb"""\s*+(?:
        \[\s*+(?:[{"\]]|$)                           # an array of posts or of texts
        | \{[ \t]*+[\r\n]                            # an object with a line for each field
        | \{[^\r\n]*?(?:"\s*:\s*[\[{][ \t]*[\r\n]    # or whose first line opens a list,
            | ,[ \t]*[\r\n]+[ \t]*")                 # or ends between two fields
    )""",
    re.VERBOSE,
)


def spans_lines(start: bytes) -> bool:
    return bool(_SPANS_LINES.match(start[:4096]))


def json_posts(
    file: BufferedReader, options: FeedOptions, records: str | None, columns: Mapping[str, str]
) -> Iterator[Entry]:
    whole = spans_lines(file.peek(1))
    if records:
        path = RecordPath(records)
        entries = json_values(file, options, path.keys, lines=not whole)
        entries = path.filtered(map(_decodable, entries), options)
    else:
        entries = map(
            _decodable, json_values(file, options) if whole else json_lines(file, options)
        )
    return _renamed(entries, options, columns) if records or columns else entries


def _decodable(entry: Entry) -> Entry:
    try:
        if not (entry.fault or entry.record.isascii()):
            entry.record.decode(errors="surrogatepass")
    except UnicodeError:
        return entry._replace(fault=Rejected("invalid_json", NOT_UTF8))
    return entry


def _renamed(
    entries: Iterator[Entry], options: FeedOptions, columns: Mapping[str, str]
) -> Iterator[Entry]:
    paths = FieldPaths(columns)
    for entry in entries:
        try:
            if not entry.fault:
                fields = parse_object(entry.record, options)
                chosen = from_cells(paths.fields_in(fields))
                if isinstance(fields.get("text"), list):
                    chosen.setdefault("text", as_words(fields["text"]))
                if chosen:
                    entry = entry._replace(record=to_json(_with(chosen, fields, options)))
        except Rejected as rejected:
            entry = entry._replace(fault=rejected.with_traceback(None))
        yield entry
    paths.check_all_were_found()


def _with(chosen: Fields, fields: Fields, options: FeedOptions) -> Fields:
    """A feed's own record is read first, and supplies the fields that the user did not choose."""
    if "subreddit" in fields and (removed := reddit.removal(chosen.get("text"))):
        return removed
    if chosen.keys() <= {*USERS_OWN_FIELDS} or not native_reader(fields):
        return fields | chosen
    match to_events(fields, options, Post):
        case [Post() as post]:
            read = {k: v for k, v in msgspec.to_builtins(post).items() if v}
            return as_plain(fields) | read | {k: v for k, v in chosen.items() if v is not None}
        case [] | [msgspec.Struct()]:
            return fields  # deleted, or no post
    return as_plain(fields) | chosen
