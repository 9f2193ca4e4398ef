"""ActivityPub's notes and activities, which fill the `outbox.json` of a Mastodon archive."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, convert

from moodstream.feeds.limits import FeedOptions
from moodstream.feeds.native import mastodon
from moodstream.feeds.posts import Deleted, Fields

_NOTES = ("Note", "Question")


class _Attachment(Struct, rename="camel"):
    media_type: str | None = None
    url: str | None = None


class _Note(Struct, rename="camel"):
    id: str
    content: str | None = None
    summary: str | None = None
    published: str | None = None
    attributed_to: Any = None
    content_map: dict[str, Any] | None = None
    attachment: list[_Attachment] | None = None


def is_event(fields: Fields) -> bool:
    activity = fields.get("type") in ("Create", "Update", "Announce") and "object" in fields
    return activity or (fields.get("type") in _NOTES and "content" in fields and "id" in fields)


def read(fields: Fields, options: FeedOptions) -> Iterator[Fields | Deleted]:
    found = fields.get("object", fields)
    if not isinstance(found, dict) or found.get("type") not in _NOTES:
        return  # a boost holds only a link
    note = convert(found, _Note)
    status = {
        "uri": note.id,
        "content": note.content,
        "spoiler_text": note.summary,
        "created_at": note.published,
        "language": next(iter(note.content_map or ()), None),
        "account": {"acct": note.attributed_to if isinstance(note.attributed_to, str) else None},
        "media_attachments": [
            {"type": (medium.media_type or "").partition("/")[0], "url": medium.url}
            for medium in note.attachment or ()
            if "://" in (medium.url or "")  # an archive's links lead nowhere
        ],
    }
    yield from mastodon.read(status, options)
