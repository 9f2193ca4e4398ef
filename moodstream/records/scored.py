"""A post with its verdict: what `sentiment-mentions` carries, and what the store takes."""

import hashlib
import re
from typing import Annotated, Literal, NamedTuple

import msgspec

from moodstream.feeds.posts import Post
from moodstream.feeds.terms import Terms, term_key
from moodstream.records.results import Result

Milliseconds = Annotated[int, msgspec.Meta(ge=0, lt=2**43)]
Count = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
Score = Annotated[float, msgspec.Meta(ge=-1, le=1)] | None

UNDATED = 0
LABELS = ("negative", "neutral", "positive")
# Of a label that a person gave.
SCORE_OF = {"negative": -1.0, "neutral": 0.0, "positive": 1.0}
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Verdict(NamedTuple):
    term: str
    label: str
    score: Score


class _Record(msgspec.Struct, kw_only=True, omit_defaults=True, tag_field="kind"):
    version: Literal[2]


class ScoredPost(_Record, tag="post", kw_only=True):
    id: str
    # Of the records with one id, the one with the greatest of these two is the latest edit.
    published_ms: Milliseconds
    order: Count
    time_ms: Milliseconds  # its own, or UNDATED
    label: str
    score: Score
    model: str = ""
    verdicts: list[Verdict] = []
    terms: list[str] = []  # those of its verdicts that were watched
    about: list[str] = []
    tags: dict[str, float] = {}
    text: str = ""
    media_text: str = ""  # heard in its clip, and read in its pictures
    is_whole: bool = True  # false if these words are an excerpt
    has_media: bool = False
    lang: str | None = None
    author: str | None = None
    source: str | None = None
    url: str | None = None
    reach: Count | None = None
    repost_of: str | None = None


class Removal(_Record, tag="removal", kw_only=True):
    """A deleted post loses its words and still counts. A forgotten one is gone."""

    key: Count
    forget: bool = False


def key_of(text: str) -> int:
    digest = hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest) >> 1


def removal(post_id: str, *, forget: bool = False) -> Removal:
    return Removal(version=2, key=key_of(post_id), forget=forget)


def storable(text: str) -> str:
    """Databases refuse NUL and half an emoji."""
    return _UNSTORABLE.sub("\ufffd", text)


def scored_post(
    post: Post, result: Result, terms: Terms, published_ms: int, order: int, time_ms: int
) -> ScoredPost:
    named = result.terms or []
    # A name that it is about is a term of its own, unless it is a spelling of a watched one.
    own = {term_key(n): n for n in post.about_names if not terms.called(n)}
    counted = {*named, *own.values()}
    meta = post.meta if isinstance(post.meta, dict) else {}
    author, original = post.author or meta.get("author"), meta.get("repost_of")
    media = (getattr(result, "transcript", ""), result.image_text or "")
    return ScoredPost(
        version=2,
        id=result.id,
        published_ms=published_ms,
        order=order,
        time_ms=time_ms,
        label=result.label,
        score=result.score,
        model=result.model,
        verdicts=[
            Verdict(storable(target.term), target.label, target.score)
            for target in result.targets or ()
            if target.term in counted
        ],
        terms=[*map(storable, named)],
        about=[*map(storable, post.about_names)],
        tags=result.tag_columns(),
        text=storable(post.text or ""),
        media_text=storable("\n".join(filter(None, media))),
        has_media=result.modalities != ["text"],
        lang=_text(post.lang),
        author=_text(author[:200] if isinstance(author, str) else None),
        source=_text(post.source),
        url=_text(post.url),
        reach=post.reach,
        repost_of=_text(original if isinstance(original, str) else None),
    )


def _text(value: str | None) -> str | None:
    return storable(value) if value else None
