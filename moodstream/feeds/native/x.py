"""X API v2: a tweet, a stream's message, a page of search results, or a compliance event."""

from collections.abc import Iterator
from xml.sax.saxutils import unescape

from msgspec import Struct, convert, field

from moodstream.feeds.limits import FeedOptions
from moodstream.feeds.posts import Deleted, Fields

Id = str | int
_TWEETS_OWN_FIELDS = {"edit_history_tweet_ids", "note_tweet", "referenced_tweets"}


class _Note(Struct):
    text: str


class _Attachments(Struct):
    media_keys: list[str] | None = None


class _Reference(Struct):
    type: str
    id: Id


class _Tweet(Struct):
    id: Id
    text: str | None = None
    note_tweet: _Note | None = None
    created_at: str | None = None
    lang: str | None = None
    author_id: Id | None = None
    attachments: _Attachments | None = None
    referenced_tweets: list[_Reference] | None = None
    edit_history_tweet_ids: list[Id] | None = None


class _Variant(Struct):
    url: str
    content_type: str = "video/mp4"
    bit_rate: int = 0


class _Medium(Struct):
    media_key: str
    url: str | None = None
    preview_image_url: str | None = None
    variants: list[_Variant] = field(default_factory=list)


class _Includes(Struct):
    media: list[_Medium] = field(default_factory=list)
    tweets: list[_Tweet] = field(default_factory=list)


class _Removal(Struct):
    tweet: _Tweet


def is_tweet(fields: Fields) -> bool:
    return bool(_TWEETS_OWN_FIELDS & fields.keys()) and "id" in fields


def is_event(fields: Fields) -> bool:
    empty_page = isinstance(meta := fields.get("meta"), dict) and meta.get("result_count") == 0
    notice = fields.keys() == {"errors"}
    return isinstance(fields.get("data"), dict | list) or empty_page or notice


def read(fields: Fields, _: FeedOptions) -> Iterator[Fields | Deleted]:
    data = fields if is_tweet(fields) else fields.get("data") or []
    includes = convert(fields.get("includes") or {}, _Includes)
    for item in convert(data if isinstance(data, list) else [data], list[Fields]):
        if "delete" in item:
            yield Deleted(id=str(convert(item["delete"], _Removal).tweet.id))
        elif "text" in item:
            yield _post(convert(item, _Tweet), includes)


def _post(tweet: _Tweet, includes: _Includes) -> Fields:
    original = next((r.id for r in tweet.referenced_tweets or () if r.type == "retweeted"), None)
    # A retweet's own text is cut short.
    shown = next((found for found in includes.tweets if found.id == original), tweet)
    keys = {key for t in (tweet, shown) if t.attachments for key in t.attachments.media_keys or ()}
    images, video = [], None
    for medium in (found for found in includes.media if found.media_key in keys):
        files = [variant for variant in medium.variants if variant.content_type == "video/mp4"]
        if files and video is None:
            # The smallest is enough: frames are read at 224 pixels.
            video = {"url": min(files, key=lambda variant: variant.bit_rate).url}
        elif url := medium.url or medium.preview_image_url:
            images.append({"url": url})
    meta = {"feed": "x", "author": tweet.author_id}
    return {
        # X gives each edit a new id. The first one stands for them all.
        "id": (tweet.edit_history_tweet_ids or [tweet.id])[0],
        "text": unescape(shown.note_tweet.text if shown.note_tweet else shown.text or ""),
        "images": images,
        "video": video,
        "created_at": tweet.created_at,
        "lang": tweet.lang,
        "meta": meta | ({"repost_of": str(original)} if original else {}),
    }
