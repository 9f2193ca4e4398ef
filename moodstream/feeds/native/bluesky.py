"""Bluesky Jetstream events, in both versions."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any
from urllib.parse import quote

from msgspec import Meta, Struct, convert, field

from moodstream.feeds.limits import FeedOptions
from moodstream.feeds.posts import Deleted, Fields

POSTS = "app.bsky.feed.post"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class _Reference(Struct):
    cid: str = field(name="$link")


class _Blob(Struct):
    ref: _Reference | None = None
    cid: str | None = None  # in the oldest records


class _Picture(Struct):
    image: _Blob | None = None


class _Embed(Struct):
    images: list[_Picture] | None = None
    items: list[_Picture] | None = None
    video: _Blob | None = None
    media: "_Embed | None" = None  # beside a quoted post


class Record(Struct):
    text: str | None = None
    langs: list[str] | None = None
    embed: _Embed | None = None


class _Commit(Struct):
    did: str
    operation: str
    rkey: str
    record: Record | None = None
    time: str | None = None
    time_us: Annotated[int, Meta(ge=0, lt=10**17)] | None = None


def is_event(fields: Fields) -> bool:
    event = _flat(fields)
    typed = str(event.get("$type")).startswith("network.bsky.jetstream")
    return typed or ("did" in event and bool({"time_us", "seq", "commit"} & event.keys()))


def is_edit(fields: Fields) -> bool:
    return _flat(fields).get("operation") == "update"


def microseconds(fields: Fields) -> int | None:
    """When Jetstream saw the event. Both versions take this as a cursor."""
    event = _flat(fields)
    if isinstance(found := event.get("time_us"), int):
        return found
    try:
        return (datetime.fromisoformat(event["time"]) - _EPOCH) // timedelta(microseconds=1)
    except (KeyError, TypeError, ValueError):
        return None


def read(fields: Fields, options: FeedOptions) -> Iterator[Fields | Deleted]:
    if (event := _flat(fields)).get("collection") != POSTS:
        return  # a like, a follow or an account; also a repost, which holds no text
    commit = convert(event, _Commit)
    post_id = f"at://{commit.did}/{POSTS}/{commit.rkey}"
    if commit.operation == "delete":
        yield Deleted(id=post_id)
        return
    # Not the record's own `createdAt`, which its author can backdate.
    seen = commit.time_us and (_EPOCH + timedelta(microseconds=commit.time_us)).isoformat()
    time = seen.replace("+00:00", "Z") if seen else commit.time
    yield post_of(post_id, commit.record or Record(), time, options)


def post_of(uri: str, record: Record, time: str | None, options: FeedOptions) -> Fields:
    did = uri.removeprefix("at://").partition(f"/{POSTS}/")[0]

    def media(template: str, *blobs: _Blob | None) -> list[dict[str, str]]:
        cids = (blob.ref.cid if blob.ref else blob.cid for blob in blobs if blob)
        template = template.replace("{did}", quote(did, ":"))
        return [{"url": template.replace("{cid}", quote(cid, ""))} for cid in cids if cid]

    embed = record.embed.media or record.embed if record.embed else _Embed()
    pictures = (picture.image for picture in embed.images or embed.items or ())
    return {
        "id": uri,
        "text": record.text,
        "images": media(options.bluesky_image_url, *pictures),
        "video": next(iter(media(options.bluesky_video_url, embed.video)), None),
        "created_at": time,
        "lang": ",".join(record.langs or ()) or None,
        "meta": {"feed": "bluesky", "author": did},
        "author": did,
        "source": "bluesky",
        "url": f"https://bsky.app/profile/{quote(did, ':')}/post/{quote(uri.rpartition('/')[2])}",
    }


def _flat(fields: Fields) -> dict[str, Any]:
    inner = fields.get("payload") or fields.get("commit")
    return fields | inner if isinstance(inner, dict) else fields
