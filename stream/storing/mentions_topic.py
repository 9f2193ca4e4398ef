"""Reading `sentiment-mentions`, in the present format and in the first."""

from contextlib import suppress
from typing import Literal, NamedTuple

import msgspec

from moodstream.feeds.tags import TAG_COLUMNS
from moodstream.records.scored import Count, Milliseconds, Removal, Score, ScoredPost, Verdict


class Unnamed(NamedTuple):
    """In version 1, a post that named no term. It may be an edit of one that did."""

    key: Count
    published_ms: Milliseconds
    order: Count


class _FirstMention(msgspec.Struct):
    id: str
    published_ms: Milliseconds
    terms: list[str]
    label: str
    score: Score
    version: Literal[1] = 1
    order: Count = 0
    own: list[Verdict] = []
    text: str = ""
    feelings: list[str] | None = None


class _FirstUnnamed(msgspec.Struct):
    posts: list[Unnamed]
    version: Literal[1] = 1


_PRESENT = msgspec.json.Decoder(ScoredPost | Removal)
_MENTION, _UNNAMED = msgspec.json.Decoder(_FirstMention), msgspec.json.Decoder(_FirstUnnamed)
_UNREADABLE = (msgspec.DecodeError, UnicodeError)


def read_mention(value: bytes | None) -> list[ScoredPost | Removal | Unnamed]:
    """Nothing for a record that is not moodstream's, or for a checkpoint of version 1."""
    value = value or b""
    with suppress(*_UNREADABLE):
        return (
            [_storable(_PRESENT.decode(value))] if b"\\u0000" in value else [_PRESENT.decode(value)]
        )
    with suppress(*_UNREADABLE):
        return [_upgraded(_MENTION.decode(value))]
    with suppress(*_UNREADABLE):
        return [*_UNNAMED.decode(value).posts]
    return []


def _storable(record: ScoredPost | Removal) -> ScoredPost | Removal:
    """Workers write no NUL but in an id. Another program's must not stop the store for good."""
    fields = (
        msgspec.json.encode(record).replace(b"\\\\", b"\\u005c").replace(b"\\u0000", b"\\ufffd")
    )
    clean = _PRESENT.decode(fields)
    return msgspec.structs.replace(clean, id=record.id) if isinstance(record, ScoredPost) else clean


def _upgraded(old: _FirstMention) -> ScoredPost:
    shown = old.feelings
    return ScoredPost(
        version=2,
        id=old.id,
        published_ms=old.published_ms,
        order=old.order,
        time_ms=old.published_ms,
        label=old.label,
        score=old.score,
        verdicts=old.own or [Verdict(term, old.label, old.score) for term in old.terms],
        terms=old.terms,
        tags={}
        if shown is None
        else {n: float(n in shown) for n in TAG_COLUMNS if n != "promotion"},
        text=old.text,
        is_whole=len(old.text) > 0 and "…" not in (old.text[0], old.text[-1]),
    )
