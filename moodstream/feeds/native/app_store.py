"""App Store Connect's customer reviews: bare, or in a page of its results."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, convert

from moodstream.feeds.limits import FeedOptions
from moodstream.feeds.posts import Fields

_TYPE = "customerReviews"
# A record that is passed over, as any review without words is.
ONLY_STARS: Fields = {"type": _TYPE, "attributes": {}}


class _Attributes(Struct, rename="camel"):
    title: str | None = None
    body: str | None = None
    rating: Any = None
    reviewer_nickname: Any = None
    created_date: str | None = None


def is_event(fields: Fields) -> bool:
    return bool(_reviews(fields))


def read(fields: Fields, options: FeedOptions) -> Iterator[Fields]:
    for review in _reviews(fields):
        said = convert(review["attributes"], _Attributes)
        yield {
            "id": review.get("id"),
            "text": "\n".join(filter(None, (said.title, said.body))),
            "images": [],
            "video": None,
            "created_at": said.created_date,
            "meta": {"feed": "app_store", "author": said.reviewer_nickname, "rating": said.rating},
            "author": said.reviewer_nickname,
            "source": "app_store",
        }


def _reviews(fields: Fields) -> list[Fields]:
    data = fields.get("data", fields)
    items = data if isinstance(data, list) else [data]
    items = [item for item in items if isinstance(item, dict) and "attributes" in item]
    # A page holds one type, so an item that spells it otherwise is a review too.
    return items if any(item.get("type") == _TYPE for item in items) else []
