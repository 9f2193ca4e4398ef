"""X API v2: a tweet, a stream's message, a page of search results, or a compliance event.

Fields go by their old names (`note_tweet`) or their new ones (`note_post`). What a page holds in
`includes`, twarc's flattened form holds in the tweet itself.
"""

from collections.abc import Iterator
from typing import Any
from xml.sax.saxutils import unescape

from msgspec import Struct, convert

from moodstream.feeds.limits import FeedOptions
from moodstream.feeds.posts import Deleted, Fields, Rejected

Id = str | int
Links = tuple[str | None, str | None]  # a medium's picture and its video
Media = dict[str, tuple[int, Links]]  # by key, with its place
KEY_BYTES = 20
TWEETS_OWN_FIELDS = {
    "edit_history_tweet_ids",
    "edit_history_post_ids",
    "note_tweet",
    "note_post",
    "referenced_tweets",
    "referenced_posts",
    "__twarc",
}


class Note(Struct):
    text: str | None = None


class Variant(Struct):
    url: str
    content_type: str = "video/mp4"
    bit_rate: int | None = None
    bitrate: int | None = None  # in v1.1


class _Medium(Struct):
    media_key: str = ""
    url: str | None = None
    preview_image_url: str | None = None
    variants: list[Variant] | None = None

    @property
    def links(self) -> Links:
        return self.url or self.preview_image_url, smallest_video(self.variants)


class _Attachments(Struct):
    media_keys: list[str] | None = None
    media: list[_Medium] | None = None


class _Tweet(Struct):
    id: Id
    type: str | None = None  # of a reference
    text: str | None = None
    created_at: str | None = None
    lang: str | None = None
    author_id: Id | None = None
    author: Any = None
    attachments: _Attachments | None = None
    note_tweet: Note | None = None
    note_post: Note | None = None
    referenced_tweets: "list[_Tweet] | None" = None
    referenced_posts: "list[_Tweet] | None" = None
    edit_history_tweet_ids: list[Id] | None = None
    edit_history_post_ids: list[Id] | None = None

    @property
    def media_keys(self) -> list[str]:
        return (self.attachments.media_keys or []) if self.attachments else []


class _Includes(Struct):
    media: list[_Medium] = []
    tweets: list[_Tweet] = []
    posts: list[_Tweet] = []
    users: Any = None


class _Removal(Struct):
    tweet: _Tweet


def is_tweet(fields: Fields) -> bool:
    return bool(TWEETS_OWN_FIELDS & fields.keys()) and "id" in fields


def is_event(fields: Fields) -> bool:
    empty_page = isinstance(meta := fields.get("meta"), dict) and meta.get("result_count") == 0
    notice = fields.keys() - {"about"} == {"errors"}
    data = fields.get("data")
    return empty_page or notice or any(map(_is_item, data if isinstance(data, list) else [data]))


def _is_item(item: object) -> bool:
    """Many other services put what they send under `data`."""
    if not isinstance(item, dict):
        return False
    about = next(iter(item.values())) if len(item) == 1 else None
    compliance = isinstance(about, dict) and bool({"tweet", "event_at"} & about.keys())
    return compliance or {"id", "text"} <= item.keys()


def read(fields: Fields, options: FeedOptions) -> Iterator[Fields | Deleted]:
    data = fields if is_tweet(fields) else fields.get("data") or []
    includes = convert(fields.get("includes") or {}, _Includes)
    # Looked up once: a page may hold thousands of tweets that share what it includes.
    media = {medium.media_key: (at, medium.links) for at, medium in enumerate(includes.media)}
    originals = {tweet.id: tweet for tweet in reversed(includes.tweets + includes.posts)}
    listed = includes.users if isinstance(includes.users, list) else []
    users = {str(value_at(user, "id")): user for user in listed}
    room = limit = max(options.max_record_bytes, options.max_line_bytes)
    for item in convert(data if isinstance(data, list) else [data], list[Fields]):
        if "delete" in item:
            yield Deleted(id=str(convert(item["delete"], _Removal).tweet.id))
        elif "text" in item:
            tweet = shown = convert(item, _Tweet)
            references = tweet.referenced_tweets or tweet.referenced_posts or ()
            if original := next((r for r in references if r.type == "retweeted"), None):
                # A retweet's own text is cut short.
                shown = originals.get(original.id, original if original.text else tweet)
            user = users.get(str(tweet.author_id), tweet.author)
            post = _post(tweet, original, shown, media) | origin(
                tweet.id,
                value_at(user, "username") or tweet.author_id,
                value_at(user, "public_metrics.followers_count"),
            )
            links = (medium["url"] for medium in (*post["images"], post["video"]) if medium)
            room -= len(post["text"]) + sum(map(len, links)) + KEY_BYTES * len(shown.media_keys)
            if room < 0:
                raise Rejected(
                    "limit_exceeded",
                    f"with its retweets written out, the page is over the limit of {limit:,} bytes",
                )
            yield post


def _post(tweet: _Tweet, original: _Tweet | None, shown: _Tweet, media: Media) -> Fields:
    keys = {*tweet.media_keys, *shown.media_keys}
    links = [found for _, found in sorted(media[key] for key in keys if key in media)]
    inside = (shown.attachments.media or ()) if shown.attachments else ()
    note = shown.note_tweet or shown.note_post
    return {
        # X gives each edit a new id. The first one stands for them all.
        "id": (tweet.edit_history_tweet_ids or tweet.edit_history_post_ids or [tweet.id])[0],
        "created_at": tweet.created_at,
        "lang": tweet.lang,
    } | content(
        (note and note.text) or shown.text or "",
        links or [medium.links for medium in inside],
        tweet.author_id,
        original.id if original else None,
    )


def origin(tweet_id: Id, author: object, followers: object) -> Fields:
    return {
        "author": str(author) if isinstance(author, Id) else None,
        "source": "x",
        "url": f"https://x.com/i/status/{tweet_id}",
        "reach": followers,
    }


def value_at(value: Any, path: str) -> Any:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def smallest_video(variants: list[Variant] | None) -> str | None:
    """The smallest is enough: frames are read at 224 pixels."""
    files = [variant for variant in variants or () if variant.content_type == "video/mp4"]
    return min(files, key=lambda file: file.bit_rate or file.bitrate or 0).url if files else None


def content(
    text: str, media: list[Links], author: Id | None, original: Id | None, *, cut: bool = False
) -> Fields:
    """The part of a post that every version of the API gives alike."""
    images, video = [], None
    for picture, clip in media:
        if clip is not None and video is None:
            video = {"url": clip}
        elif picture:
            images.append({"url": picture})
    meta: Fields = {"feed": "x", "author": author}
    if original:
        meta["repost_of"] = str(original)
    if cut or (text.startswith("RT @") and text.endswith("…")):
        meta["truncated"] = True
    return {"text": unescape(text), "images": images, "video": video, "meta": meta}
