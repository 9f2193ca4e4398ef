"""Reddit's comments and submissions: bare as in its dumps, or in the listings of its API."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any
from xml.sax.saxutils import unescape

from msgspec import Struct, convert

from moodstream.feeds.limits import FeedOptions
from moodstream.feeds.posts import Deleted, Fields

_KINDS = ("Listing", "t1", "t3", "more")
_SECONDS_BELOW = 1e11  # the year 5138; as milliseconds, 1973
_NOTICE = re.compile(
    r"\s*(\[ ?(removed|deleted)( by (reddit|moderator|user)[^]]*)?\](\(\S*\)\. ?\])?)\s*", re.I
)
_QUOTED_LINE = re.compile(r"^ {0,3}>(?!!).*", re.MULTILINE)  # `>!` opens a spoiler
_PICTURE = re.compile(r"https://i\.redd\.it/")


class _Item(Struct):
    id: Any = None
    title: str | None = None
    selftext: str | None = None
    body: str | None = None
    url: str | None = None
    author: Any = None
    subreddit: Any = None
    subreddit_subscribers: Any = None
    permalink: Any = None
    created_utc: Any = None
    created_at: str | None = None  # in a table


def is_event(fields: Fields) -> bool:
    wrapped = fields.get("kind") in _KINDS and isinstance(fields.get("data"), dict)
    return wrapped or ("subreddit" in fields and bool({"body", "title"} & fields.keys()))


def read(fields: Fields, options: FeedOptions) -> Iterator[Fields | Deleted]:
    if "subreddit" not in fields:
        if fields.get("kind") == "Listing":
            for child in convert(fields["data"].get("children") or [], list[Fields]):
                yield from read(child, options) if is_event(child) else ()
            return
        fields = fields["data"]
    item = convert(fields, _Item)
    parts = (_own_words(item.title, quotes=False), *map(_own_words, (item.selftext, item.body)))
    text = "\n".join(filter(None, parts))
    yield {
        "id": item.id,
        "text": text,
        "images": [{"url": item.url}] if text and _PICTURE.match(item.url or "") else [],
        "video": None,
        "created_at": item.created_at or _iso_time(item.created_utc) or None,
        "meta": {"feed": "reddit", "author": item.author, "subreddit": item.subreddit},
        "author": None if item.author == "[deleted]" else item.author,
        "source": "reddit",
        "url": f"https://www.reddit.com{link}" if str(link := item.permalink)[:1] == "/" else link,
        "reach": item.subreddit_subscribers,
    }
    if isinstance(replies := fields.get("replies"), dict) and is_event(replies):
        yield from read(replies, options)


def removal(text: object) -> Fields | None:
    """If a field that the user chose holds Reddit's notice: a record that is passed over."""
    return (
        {"subreddit": "", "body": text}
        if isinstance(text, str) and _NOTICE.fullmatch(text)
        else None
    )


def _own_words(text: str | None, quotes: bool = True) -> str:
    """Without Reddit's notice of a removal, and without the lines that a reply quotes."""
    if not text or _NOTICE.fullmatch(text):
        return ""
    text = unescape(text).strip()
    return (quotes and _QUOTED_LINE.sub("", text).strip()) or text


def _iso_time(seconds: Any) -> Any:
    """Older dumps give the seconds as a string, and pandas writes milliseconds."""
    try:
        since = float(seconds) / (1000 if float(seconds) > _SECONDS_BELOW else 1)
        return datetime.fromtimestamp(since, UTC).isoformat().replace("+00:00", "Z")
    except (TypeError, ValueError, OverflowError, OSError):
        return seconds
