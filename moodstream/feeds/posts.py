"""The post record and its parser."""

import json
import math
import re
from codecs import BOM_UTF8
from decimal import Decimal
from itertools import accumulate
from typing import Any, Literal, TypeVar, get_args

import msgspec

from moodstream.feeds.limits import Limits
from moodstream.feeds.tags import TAG_HEADS

ErrorCode = Literal[
    "invalid_json",
    "invalid_field",
    "empty_post",
    "limit_exceeded",
    "media_failed",
    "unsupported",
    "model_failed",
    "output_rejected",
    "internal_error",
]
MOST_TARGETS = 50
TARGET_CHARS = 200
URL_CHARS = 2000
ORIGIN_FIELDS = ("about", "author", "source", "url", "reach")
ERROR_CODES: tuple[str, ...] = get_args(ErrorCode)


class Rejected(Exception):
    """One record cannot be used. `code` is from a small fixed set, so it is a safe metric label."""

    def __init__(self, code: ErrorCode, message: str, post_id: str | None = None) -> None:
        super().__init__(message)
        self.code, self.message, self.post_id = code, message, post_id


class Medium(msgspec.Struct, omit_defaults=True):
    """A file, given in exactly one of three ways."""

    url: str | None = None
    data: str | None = None
    path: str | None = None

    def __post_init__(self) -> None:
        if sum(way is not None for way in (self.url, self.data, self.path)) != 1:
            raise ValueError("Expected exactly one of `url`, `data` and `path`")


class Video(Medium):
    start: float | None = None
    end: float | None = None
    transcript: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= (self.start or 0) < (math.inf if self.end is None else self.end):
            raise ValueError("Expected 0 <= `start` < `end`")


class Target(msgspec.Struct, omit_defaults=True):
    """A name to judge the post's feeling towards."""

    term: str
    label: Any = None  # read only by training and evaluation


class Post(msgspec.Struct):
    """Needs `text`, `images` or `video`. Null is absent, and unknown fields are ignored."""

    id: str | None = None
    text: str | None = None
    images: list[Medium] | None = None
    video: Video | None = None
    created_at: str | None = None
    lang: str | None = None
    meta: Any = None
    targets: list[str | Target] | None = None
    about: str | list[str] | None = None
    author: str | None = None
    source: str | None = None
    url: str | None = None
    reach: int | None = None

    @property
    def about_names(self) -> list[str]:
        return [self.about] if isinstance(self.about, str) else self.about or []

    @property
    def target_names(self) -> list[str]:
        return [t if isinstance(t, str) else t.term for t in self.targets or ()]


_TaggedPost: Any = msgspec.defstruct(
    "TaggedPost",
    [
        (tag.field, bool | int | str | None if tag.is_flag else list[str] | None, None)
        for tag in TAG_HEADS.values()
    ],
    bases=(Post,),
)


class LabelledPost(_TaggedPost, Post):
    label: str | int | None = None
    back_translation: str | None = None
    # Beside a correction: a post that the model judged alike, and that nobody corrected.
    peer_text: str | None = None
    peer_term: str | None = None
    peer_label: str | None = None


PEER_FIELDS = ("peer_text", "peer_term", "peer_label")


class Deleted(msgspec.Struct, kw_only=True):
    """A post that its feed has deleted."""

    version: int = 1
    id: str


Fields = dict[str, Any]
PostT = TypeVar("PostT", bound=Post)

_STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?', re.DOTALL)
_NOT_A_BRACKET = bytes(set(range(256)) - set(b"[]{}"))
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_DECODER = json.JSONDecoder(parse_float=Decimal, parse_constant=lambda _: None, strict=False)
_ENCODER = msgspec.json.Encoder(decimal_format="number")


def parse_object(raw: bytes, limits: Limits) -> Fields:
    """Read one JSON object. Numbers keep every digit."""
    _check_shape(raw, limits)
    try:
        # Not msgspec's parser: it refuses lone surrogates, which cut-off posts really hold.
        fields = _DECODER.decode(raw.removeprefix(BOM_UTF8).decode("utf-8", "surrogatepass"))
    except (ValueError, ArithmeticError) as error:
        raise Rejected("invalid_json", f"the record is not UTF-8 JSON: {error}") from None
    if not isinstance(fields, dict):
        raise Rejected("invalid_field", 'a post is a JSON object, such as {"text": "..."}')
    return fields


def to_post(fields: Fields, limits: Limits, kind: type[PostT]) -> PostT:
    """Check types and limits. A rejection carries the post's id where it has a usable one."""
    post_id = read_id(fields.get("id"), limits)
    known = {name: fields[name] for name in kind.__struct_fields__ if name in fields}
    try:
        post = msgspec.convert(known | {"id": post_id} | origin_in(fields), kind)
        _check_content(post, limits)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise Rejected("invalid_field", str(error), post_id) from None
    except Rejected as rejected:
        rejected.post_id = post_id
        raise
    return post


def origin_in(fields: Fields) -> Fields:
    """`ORIGIN_FIELDS`. Many records use these keys for other things, so a misfit is left out."""

    def text(value: object, most: int = TARGET_CHARS) -> str | None:
        return value.strip() or None if isinstance(value, str) and len(value) <= most else None

    if fields.keys().isdisjoint(ORIGIN_FIELDS):
        return {}
    about, reach = fields.get("about"), fields.get("reach")
    listed = about[:MOST_TARGETS] if isinstance(about, list) else ()
    return {
        "about": text(about) or [*filter(None, map(text, listed))] or None,
        "author": text(fields.get("author")),
        "source": text(fields.get("source")),
        "url": text(fields.get("url"), URL_CHARS),
        "reach": reach if type(reach) is int and 0 <= reach < 2**53 else None,
    }


def to_json(record: Any) -> bytes:
    """Encode a record, with every digit of its numbers and lone surrogates as they came."""
    try:
        return _ENCODER.encode(record)
    except UnicodeEncodeError:
        plain = msgspec.to_builtins(record, builtin_types=[Decimal])
        return _ENCODER.encode(_escape_surrogates(plain))


def _escape_surrogates(value: Any) -> Any:
    match value:
        case str():
            return msgspec.Raw(json.dumps(value))
        case list():
            return [_escape_surrogates(item) for item in value]
        case dict():
            pairs = (b"%s:%s" % (json.dumps(k).encode(), to_json(v)) for k, v in value.items())
            return msgspec.Raw(b"{%s}" % b",".join(pairs))
    return value


def _check_shape(raw: bytes, limits: Limits) -> None:
    """Before parsing, which would overflow the stack or take thirty times the record's size."""
    deepest, most = limits.max_json_depth, limits.max_json_values
    if raw.count(b"[") + raw.count(b"{") <= deepest and raw.count(b",") < most:
        return
    bare, strings = _STRING.subn(b"", raw, 2 * most + 1)
    brackets = bare.translate(None, _NOT_A_BRACKET)
    depths = accumulate(1 if bracket in b"[{" else -1 for bracket in brackets[: 2 * most])
    if any(depth > deepest for depth in depths):
        raise Rejected("limit_exceeded", f"the JSON is nested over the limit of {deepest} levels")
    if max(bare.count(b",") + 1, len(brackets) / 2, strings / 2) > most:
        raise Rejected("limit_exceeded", f"the JSON is over the limit of {most:,} values")


def read_id(value: Any, limits: Limits) -> str | None:
    if value is None or value == "":
        return None
    if isinstance(value, bool) or not isinstance(value, str | int | Decimal):
        raise Rejected("invalid_field", "Expected a string or a number - at `$.id`")
    _check_size("id", len(str(value)), limits.max_id_chars, "characters")
    # The id becomes a Kafka key, which must be UTF-8.
    return _LONE_SURROGATE.sub(lambda match: ascii(match[0])[1:-1], str(value))


def _check_content(post: Post, limits: Limits) -> None:
    _check_size("text", len(post.text or ""), limits.max_text_chars, "characters")
    _check_size("images", len(post.images or ()), limits.max_images, "images")
    _check_size("created_at", len(post.created_at or ""), limits.max_id_chars, "characters")
    _check_size("lang", len(post.lang or ""), limits.max_id_chars, "characters")
    _check_size("targets", len(post.targets or ()), MOST_TARGETS, "names")
    for name in post.target_names:
        _check_size("targets[].term", len(name), TARGET_CHARS, "characters")
    if post.video:
        transcript = post.video.transcript or ""
        _check_size("video.transcript", len(transcript), limits.max_text_chars, "characters")
    if post.meta is not None:
        _check_size("meta", len(to_json(post.meta)), limits.max_meta_bytes, "bytes")
    if post.text is not None and not post.text.strip():
        post.text = None
    if not (post.text or post.images or post.video):
        raise Rejected("empty_post", "the post has none of `text`, `images` and `video`")


def _check_size(field: str, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise Rejected(
            "limit_exceeded", f"`{field}` has {size:,} {unit}, over the limit of {limit:,}"
        )
