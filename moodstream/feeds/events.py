"""What a record holds, whether it is a plain post or a feed's own event."""

from collections.abc import Callable, Iterator

import msgspec

from moodstream.feeds.limits import FeedOptions
from moodstream.feeds.native import (
    activity_pub,
    app_store,
    bluesky,
    bluesky_api,
    mastodon,
    reddit,
    x,
    x_v1,
    youtube,
)
from moodstream.feeds.posts import (
    Deleted,
    Fields,
    Post,
    PostT,
    Rejected,
    parse_object,
    read_id,
    to_post,
)
from moodstream.feeds.tags import TAG_FIELDS

Event = Post | Deleted | Rejected
Reader = Callable[[Fields, FeedOptions], Iterator[Fields | Deleted]]

USERS_OWN_FIELDS = ("meta", "targets", "about", "label", "back_translation", *TAG_FIELDS)
_FEEDS = {
    bluesky: "Bluesky",
    mastodon: "Mastodon",
    x: "X",
    x_v1: "X",
    bluesky_api: "Bluesky",
    reddit: "Reddit",
    activity_pub: "ActivityPub",
    youtube: "YouTube",
    app_store: "the App Store",
}
# A Schema Registry's serialiser starts a value with 0 and the schema's id, or 1 and its GUID.
_FRAME_BYTES = {b"\0": 5, b"\1": 17}


def parse_events(raw: bytes, options: FeedOptions) -> list[Event]:
    """Never raises. Empty for an event that is no post; several for a page of tweets."""
    frame = _FRAME_BYTES.get(raw[:1], 0)
    try:
        return to_events(parse_object(raw[frame:], options), options, Post)
    except Rejected as rejected:
        if frame and rejected.code == "invalid_json":
            message = "the record starts as a Schema Registry frame does, but JSON does not follow"
            return [Rejected("invalid_json", f"{message}; Avro and Protobuf are not read")]
        return [rejected]


def to_events(
    fields: Fields, options: FeedOptions, kind: type[PostT]
) -> list[PostT | Deleted | Rejected]:
    if (read := native_reader(fields)) is None:
        return [_checked(fields, options, kind)]
    own = {name: fields[name] for name in USERS_OWN_FIELDS if fields.get(name) is not None}
    if isinstance(fields.get("data"), list):
        own.pop("meta", None)  # a page's `meta` is X's, for paging
    try:
        found = list(read(fields, options))
    except (msgspec.ValidationError, UnicodeError) as error:
        feed = next(name for feed, name in _FEEDS.items() if feed.read is read)
        return [Rejected("invalid_field", f"as a record of {feed}: {error}")]
    except Rejected as rejected:
        return [rejected]
    return [
        _checked(item if isinstance(item, Deleted) else item | own, options, kind)
        for item in found
        # A bare quote or link card has nothing to judge, and is no one's mistake.
        if isinstance(item, Deleted)
        or (item["text"] or "").strip()
        or item["images"]
        or item["video"]
    ]


def native_reader(fields: Fields) -> Reader | None:
    if fields.get("images") or fields.get("video"):
        return None
    if x_v1.is_tweet(fields):
        return x_v1.read
    if x.is_tweet(fields):
        return x.read
    if fields.get("text"):
        return None
    return next((feed.read for feed in _FEEDS if feed.is_event(fields)), None)


def as_plain(fields: Fields) -> Fields:
    """Without what marks a tweet, so that its `text` is read as it stands."""
    return {k: v for k, v in fields.items() if k != "id_str" and k not in x.TWEETS_OWN_FIELDS}


def id_of(event: Event) -> str | None:
    return event.post_id if isinstance(event, Rejected) else event.id


def _checked(
    item: Fields | Deleted, options: FeedOptions, kind: type[PostT]
) -> PostT | Deleted | Rejected:
    try:
        if not isinstance(item, Deleted):
            return to_post(item, options, kind)
        if post_id := read_id(item.id, options):
            return Deleted(id=post_id)
        return Rejected("invalid_field", "the delete names no post")
    except Rejected as rejected:
        return rejected.with_traceback(None)
