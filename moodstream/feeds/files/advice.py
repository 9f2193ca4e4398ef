"""For JSON that yields no post: the flags that would read it."""

import io
import json
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from pydantic_core import from_json

from moodstream.feeds.events import native_reader, to_events
from moodstream.feeds.files.json_posts import spans_lines
from moodstream.feeds.files.json_values import json_values
from moodstream.feeds.files.paths import as_words
from moodstream.feeds.limits import FeedOptions
from moodstream.feeds.posts import Fields, Post

DOCUMENTS_READ = 50
ITEMS_READ = 200
# An export may repeat a post's words in parts, further down.
DEPTH_DISCOUNT = 0.8
_TEXT_KEY = re.compile("text|content|body|message|comment|review|caption|tweet", re.IGNORECASE)
_TIME_KEY = re.compile(r"(created?|published|posted)_?(at|time)?|date|time(stamp)?", re.IGNORECASE)
_HALF_EMOJI = re.compile(rb"\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE)  # which the parser refuses

Keys = tuple[str, ...]


class _Place(NamedTuple):
    records: Keys
    text: Keys  # none for a feed's own record, or a bare text
    time: Keys = ()


def flags_for(start: bytes, options: FeedOptions, *, records: bool = True) -> str | None:
    """From the file's first bytes. Without `records`, each document must stay one post."""
    words = defaultdict[tuple[bool, Keys, Keys], float](float)
    times = {}
    for document in _documents(start, options):
        for place, text, sure in _texts(document, (), (), options):
            if (place.records or place.text) and (records or not place.records):
                words[sure, *place[:2]] += len(text) * DEPTH_DISCOUNT ** len(place[0] + place[1])
                times[place[:2]] = place.time
    if not words:
        return None
    _, path, text_keys = max(words, key=lambda found: (found[0], words[found]))
    flags = ["--records", _written(path)] if path else []
    for field, keys in (("text", text_keys), ("created_at", times[path, text_keys])):
        flags += ["--column", f"{field}={_written(keys)}"] if keys not in ((), (field,)) else []
    return shlex.join(flags) if path or text_keys != ("text",) else None


def _documents(start: bytes, options: FeedOptions) -> Iterator[Any]:
    start = _HALF_EMOJI.sub(b"", start.decode(errors="replace").encode())
    entries = json_values(io.BufferedReader(io.BytesIO(start)), options)
    texts = (entry.record for entry in entries) if spans_lines(start) else start.splitlines()
    for text in islice(texts, DOCUMENTS_READ):
        with suppress(ValueError):
            yield from_json(text, allow_partial=True)


def _texts(
    value: Any, records: Keys, inside: Keys, options: FeedOptions
) -> Iterator[tuple[_Place, str, bool]]:
    """Each text with its place, and whether its key or its feed says that it is a post."""
    if isinstance(value, list):
        for item in value[:ITEMS_READ]:
            if isinstance(item, str) and _is_prose(item):
                yield _Place(records + inside, ()), item, False
            elif isinstance(item, dict):
                yield from _texts(item, records + inside, (), options)
    elif isinstance(value, dict) and native_reader(value):
        events = to_events(value, options, Post)
        if text := "".join(e.text or "" for e in events if isinstance(e, Post)):
            path = records + inside
            yield _Place(path or _page_key(value), ()), text, True
    elif isinstance(value, dict):
        time = next(((*inside, k) for k, v in value.items() if v and _TIME_KEY.fullmatch(k)), ())
        for key, item in islice(value.items(), ITEMS_READ):
            styled = key == "text" and isinstance(item, list)
            if isinstance(text := as_words(item) if styled else item, str):
                sure = bool(_TEXT_KEY.search(key))
                if _is_prose(text) or _TEXT_KEY.fullmatch(key):
                    yield _Place(records, (*inside, key), time), text, sure
            elif key.isdigit():  # an object of records, by their ids
                yield from _texts(item, (*records, *inside, "*"), (), options)
            else:
                yield from _texts(item, records, (*inside, key), options)


def _page_key(page: Fields) -> Keys:
    """A feed's own page gave no post, so it is too large to be one record."""
    return tuple(key for key in ("posts", "feed", "records", "data") if page.get(key))[:1]


def _is_prose(text: str) -> bool:
    return bool(re.search(r"[^\W\d]\W* [^\W\d]", text)) or not text.isascii()


def _written(keys: Keys) -> str:
    plain = re.compile(r"[A-Za-z_]\w*|\*", re.ASCII).fullmatch
    return ".".join(key if plain(key) else json.dumps(key, ensure_ascii=False) for key in keys)
