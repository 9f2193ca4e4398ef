"""Posts as Bluesky's API shows them: alone, or in a search, a feed, a thread or a repository."""

from collections.abc import Iterator

from msgspec import Struct, convert

from moodstream.feeds.limits import FeedOptions
from moodstream.feeds.native.bluesky import POSTS, Record, post_of
from moodstream.feeds.posts import Deleted, Fields

# Not a feed item's `reply`, whose posts are there as context.
_HOLDERS = ("posts", "feed", "records", "thread", "parent", "post", "replies")


class _Written(Record, rename={"created_at": "createdAt"}):
    created_at: str | None = None


class _View(Struct, rename="camel"):
    uri: str
    record: _Written | None = None
    value: _Written | None = None
    indexed_at: str | None = None


def is_event(fields: Fields) -> bool:
    return any(_views(fields))


def read(fields: Fields, options: FeedOptions) -> Iterator[Fields | Deleted]:
    for view in convert(list(_views(fields)), list[_View]):
        record = view.record or view.value or _Written()
        # The author can backdate `createdAt`.
        yield post_of(view.uri, record, view.indexed_at or record.created_at, options)


def _views(value: object) -> Iterator[Fields]:
    if isinstance(value, list):
        for item in value:
            yield from _views(item)
    elif isinstance(value, dict):
        uri = value.get("uri")
        is_post = isinstance(uri, str) and uri.startswith("at://") and f"/{POSTS}/" in uri
        if is_post and (value.get("record") or value.get("value")):
            yield value
        else:
            yield from _views([value[name] for name in _HOLDERS if name in value])
