"""What moodstream writes: results and errors."""

import json
from functools import partial
from typing import Any

import msgspec

from moodstream.feeds.posts import Rejected, to_json
from moodstream.feeds.tags import tag_columns
from moodstream.models.spec import DECIMALS

RECORD_VERSION = 1
EXCERPT_BYTES = 200
MESSAGE_CHARS = 1000


class _Output(msgspec.Struct):
    def to_dict(self) -> dict[str, Any]:
        """The record as a topic holds it, in plain dictionaries, lists, strings and numbers."""
        return json.loads(to_json(self))


class Notice(msgspec.Struct):
    code: str
    message: str


class TargetResult(msgspec.Struct):
    """How a post feels towards one name."""

    term: str
    label: str
    score: float | None


class Result(_Output, kw_only=True):
    """The sentiment of one post."""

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
    terms: list[str] | msgspec.UnsetType = msgspec.UNSET
    targets: list[TargetResult] | msgspec.UnsetType = msgspec.UNSET
    emotions: dict[str, float] | msgspec.UnsetType = msgspec.UNSET
    sarcasm: float | msgspec.UnsetType = msgspec.UNSET
    promotion: float | msgspec.UnsetType = msgspec.UNSET
    image_text: str | msgspec.UnsetType = msgspec.UNSET
    about: str | list[str] | msgspec.UnsetType = msgspec.UNSET
    lang: str | msgspec.UnsetType = msgspec.UNSET
    author: str | msgspec.UnsetType = msgspec.UNSET
    source: str | msgspec.UnsetType = msgspec.UNSET
    url: str | msgspec.UnsetType = msgspec.UNSET
    reach: int | msgspec.UnsetType = msgspec.UNSET
    text: str | msgspec.UnsetType = msgspec.UNSET

    def tag_columns(self) -> dict[str, float]:
        return tag_columns(partial(getattr, self))


class Moment(msgspec.Struct):
    """One segment of a video."""

    start: float
    end: float
    label: str
    score: float | None
    transcript: str


class VideoResult(Result, kw_only=True):
    """The sentiment of a post with a video."""

    intensity: float
    transcript: str
    segments: list[Moment]


class Source(msgspec.Struct):
    topic: str
    partition: int
    offset: int


class Failure(_Output, kw_only=True):
    """Why a record has no result."""

    version: int = RECORD_VERSION
    id: str
    error: Notice
    source: Source | msgspec.UnsetType = msgspec.UNSET
    excerpt: str


def label_of(probabilities: dict[str, float]) -> str:
    return max(probabilities, key=probabilities.__getitem__)


def score_of(probabilities: dict[str, float]) -> float | None:
    if "positive" in probabilities and "negative" in probabilities:
        return round(probabilities["positive"] - probabilities["negative"], DECIMALS)
    return None


def failure(rejected: Rejected, raw: bytes, post_id: str) -> Failure:
    return Failure(
        id=post_id,
        error=Notice(rejected.code, rejected.message[:MESSAGE_CHARS]),
        excerpt=raw[:EXCERPT_BYTES].decode(errors="replace"),
    )
