"""The YouTube Data API's comments and comment threads: bare, or in a page of its results."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

from msgspec import Struct, convert, field

from moodstream.feeds.limits import FeedOptions
from moodstream.feeds.native.mastodon import plain_text
from moodstream.feeds.posts import Fields


class _Snippet(Struct, rename="camel"):
    text_original: str | None = None
    text_display: str = ""
    author_display_name: Any = None
    published_at: str | None = None
    video_id: Any = None
    top_level_comment: "_Resource | None" = None


class _Replies(Struct):
    comments: "list[_Resource]" = []


class _Resource(Struct):
    id: Any = None
    snippet: _Snippet = field(default_factory=_Snippet)
    replies: _Replies = field(default_factory=_Replies)
    items: "list[_Resource]" = []


def is_event(fields: Fields) -> bool:
    return isinstance(kind := fields.get("kind"), str) and kind.startswith("youtube#comment")


def read(fields: Fields, options: FeedOptions) -> Iterator[Fields]:
    return _comments(convert(fields, _Resource))


def _comments(resource: _Resource) -> Iterator[Fields]:
    snippet = resource.snippet
    query = urlencode({"v": snippet.video_id, "lc": resource.id}, errors="replace")
    yield {
        "id": resource.id,
        # The API may withhold the original, and then gives only HTML.
        "text": snippet.text_original or plain_text(snippet.text_display),
        "images": [],
        "video": None,
        "created_at": snippet.published_at,
        "meta": {
            "feed": "youtube",
            "author": snippet.author_display_name,
            "video_id": snippet.video_id,
        },
        "author": snippet.author_display_name,
        "source": "youtube",
        "url": snippet.video_id and f"https://www.youtube.com/watch?{query}",
    }
    for inner in (snippet.top_level_comment, *resource.replies.comments, *resource.items):
        yield from _comments(inner) if inner else ()
