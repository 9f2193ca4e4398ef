"""The tweet of X API v1.1, which the account archive and X's web app also hold."""

import re
from collections.abc import Iterator
from email.utils import parsedate_to_datetime
from typing import Any

from msgspec import Struct, convert

from moodstream.feeds.limits import FeedOptions
from moodstream.feeds.native.x import Id, Note, Variant, content, origin, smallest_video, value_at
from moodstream.feeds.posts import Deleted, Fields

_NOTICES = {"delete", "limit", "scrub_geo", "status_withheld", "user_withheld", "disconnect"}
_CUT_END = re.compile(r"…(?: https://t\.co/\w+)*$")
# X cuts at the last word that fits in 280 characters.
_CUT_TWEET_CHARS = 260


class _VideoInfo(Struct):
    variants: list[Variant] | None = None


class _Medium(Struct):
    media_url_https: str | None = None
    video_info: _VideoInfo | None = None


class _Entities(Struct):
    media: list[_Medium] | None = None


class _Body(Struct, kw_only=True):
    full_text: str | None = None
    extended_entities: _Entities | None = None


class _Tweet(_Body):
    id_str: Id
    text: str | None = None
    truncated: Any = None
    extended_tweet: _Body | None = None
    note_tweet: Note | None = None
    retweeted_status: "_Tweet | None" = None
    created_at: str | None = None
    lang: str | None = None


def is_tweet(fields: Fields) -> bool:
    return "id_str" in fields and ("text" in fields or "full_text" in fields)


def is_event(fields: Fields) -> bool:
    keys = fields.keys() - {"about"}
    notice = len(keys) == 1 and isinstance(fields.get(name := min(keys)), dict)
    return (notice and name in _NOTICES) or is_tweet(_unwrapped(fields))


def read(fields: Fields, options: FeedOptions) -> Iterator[Fields | Deleted]:
    if not is_tweet(found := _unwrapped(fields)):
        if removed := value_at(fields, "delete.status.id_str"):
            yield Deleted(id=convert(removed, str))
        return
    tweet = convert(found, _Tweet, strict=False)  # the archive writes numbers as strings
    original = tweet.retweeted_status
    shown = original or tweet
    body = shown.extended_tweet or shown
    whole = shown.note_tweet and shown.note_tweet.text
    text = whole or body.full_text or shown.text or ""
    media = (body.extended_entities.media or ()) if body.extended_entities else ()
    # Even `full_text` ends there, with or without a link to the rest.
    long = not whole and len(text) >= _CUT_TWEET_CHARS and _CUT_END.search(text)
    user_id = value_at(found, "user.id_str") or found.get("user_id_str")
    name, followers = (value_at(found, f"user.{key}") for key in ("screen_name", "followers_count"))
    yield {
        # X gives each edit a new id. The first one stands for them all.
        "id": value_at(found, "edit_history.initial_tweet_id")
        or value_at(found, "edit_info.edit.initialTweetId")
        or tweet.id_str,
        "created_at": iso_time(tweet.created_at),
        "lang": tweet.lang,
        **origin(tweet.id_str, name or user_id, followers),
    } | content(
        text,
        [
            (m.media_url_https, smallest_video(m.video_info.variants if m.video_info else None))
            for m in media
        ],
        user_id,
        original.id_str if original else None,
        cut=bool(long) or (shown.truncated is True and not (whole or body.full_text)),
    )


def iso_time(time: str | None) -> str | None:
    """From `Mon Mar 04 10:00:00 +0000 2024`. Any other form stays as it is."""
    try:
        return parsedate_to_datetime(time or "").isoformat().replace("+00:00", "Z")
    except (ValueError, OverflowError):
        return time


def _unwrapped(fields: Fields) -> Fields:
    if is_tweet(fields):
        return fields
    if isinstance(inner := fields.get("tweet"), dict):
        fields = inner
    if not isinstance(legacy := fields.get("legacy"), dict):
        return fields
    original = value_at(legacy, "retweeted_status_result.result")
    return legacy | {
        "note_tweet": value_at(fields, "note_tweet.note_tweet_results.result"),
        "retweeted_status": _unwrapped(original) or None if isinstance(original, dict) else None,
    }
