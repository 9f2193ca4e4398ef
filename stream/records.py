"""What moodstream writes: results and errors."""

from typing import Any

import msgspec

from feeds.posts import Rejected

RECORD_VERSION = 1
EXCERPT_BYTES = 200
MESSAGE_CHARS = 1000


class Notice(msgspec.Struct):
    code: str
    message: str


class Result(msgspec.Struct, kw_only=True):
    version: int = RECORD_VERSION
    id: str
    label: str
    score: float | None
    probabilities: dict[str, float]
    modalities: list[str]
    model: str
    cached: bool
    warnings: list[Notice]
    created_at: str | None
    meta: Any


class Source(msgspec.Struct):
    topic: str
    partition: int
    offset: int


class Failure(msgspec.Struct, kw_only=True):
    version: int = RECORD_VERSION
    id: str
    error: Notice
    source: Source | msgspec.UnsetType = msgspec.UNSET
    excerpt: str


def failure(rejected: Rejected, raw: bytes, fallback_id: str) -> Failure:
    return Failure(
        id=rejected.post_id or fallback_id,
        error=Notice(rejected.code, rejected.message[:MESSAGE_CHARS]),
        excerpt=raw[:EXCERPT_BYTES].decode(errors="replace"),
    )
