"""X API v2: a tweet, a stream's message, a page of search results, or a compliance event."""

from collections.abc import Iterator
from xml.sax.saxutils import unescape

from msgspec import Struct, convert, field

from moodstream.feeds.limits import FeedOptions
from moodstream.feeds.posts import Deleted, Fields, Rejected

Id = str | int
Media = dict[str, tuple[int, str | None, str | None]]  # by key: its place, picture and video
KEY_BYTES = 20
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


def read(fields: Fields, options: FeedOptions) -> Iterator[Fields | Deleted]:
    data = fields if is_tweet(fields) else fields.get("data") or []
    includes = convert(fields.get("includes") or {}, _Includes)
    # Looked up once: a page may hold thousands of tweets that share what it includes.
    media = {m.media_key: (at, *_links(m)) for at, m in enumerate(includes.media)}
    originals = {tweet.id: tweet for tweet in reversed(includes.tweets)}
    room = limit = max(options.max_record_bytes, options.max_line_bytes)
    for item in convert(data if isinstance(data, list) else [data], list[Fields]):
        if "delete" in item:
            yield Deleted(id=str(convert(item["delete"], _Removal).tweet.id))
        elif "text" in item:
            tweet = convert(item, _Tweet)
            references = tweet.referenced_tweets or ()
            original = next((r.id for r in references if r.type == "retweeted"), None)
            shown = originals.get(original or "", tweet)  # a retweet's own text is cut short
            post = _post(tweet, original, shown, media)
            links = (medium["url"] for medium in (*post["images"], post["video"]) if medium)
            room -= len(post["text"]) + sum(map(len, links)) + KEY_BYTES * len(_media_keys(shown))
            if room < 0:
                raise Rejected(
                    "limit_exceeded",
                    f"with its retweets written out, the page is over the limit of {limit:,} bytes",
                )
            yield post


def _text(tweet: _Tweet) -> str:
    return tweet.note_tweet.text if tweet.note_tweet else tweet.text or ""


def _media_keys(tweet: _Tweet) -> list[str]:
    return (tweet.attachments.media_keys or []) if tweet.attachments else []


def _links(medium: _Medium) -> tuple[str | None, str | None]:
    files = [variant for variant in medium.variants if variant.content_type == "video/mp4"]
    # The smallest is enough: frames are read at 224 pixels.
    smallest = min(files, key=lambda variant: variant.bit_rate, default=None)
    return medium.url or medium.preview_image_url, smallest.url if smallest else None


def _post(tweet: _Tweet, original: Id | None, shown: _Tweet, media: Media) -> Fields:
    keys = {*_media_keys(tweet), *_media_keys(shown)}
    images, video = [], None
    for _, picture, clip in sorted(media[key] for key in keys if key in media):
        if clip is not None and video is None:
            video = {"url": clip}
        elif picture:
            images.append({"url": picture})
    meta = {"feed": "x", "author": tweet.author_id}
    return {
        # X gives each edit a new id. The first one stands for them all.
        "id": (tweet.edit_history_tweet_ids or [tweet.id])[0],
        "text": unescape(_text(shown)),
        "images": images,
        "video": video,
        "created_at": tweet.created_at,
        "lang": tweet.lang,
        "meta": meta | ({"repost_of": str(original)} if original else {}),
    }
