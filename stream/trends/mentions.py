"""The records of `sentiment-mentions`, the log from which trends are counted."""

import hashlib
from typing import Annotated, Literal, NamedTuple

import msgspec
from aiokafka import ConsumerRecord

from moodstream.analysis.alarm import Episode
from moodstream.analysis.excerpts import excerpt
from moodstream.feeds.tags import TAG_COLUMNS
from moodstream.feeds.terms import Terms
from moodstream.records.results import Result

Stamp = Annotated[int, msgspec.Meta(ge=0, lt=2**43)]
Score = Annotated[float, msgspec.Meta(ge=-1, le=1)] | None
PostKey = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
Verdicts = list[tuple[str, str, Score]]  # of each term: its name, label and score

# A mention has no Kafka key. The other kinds are told by theirs.
UNNAMED, CHECKPOINT = b"unnamed", b"checkpoint"
_ORDERS = 2**20


class Mention(msgspec.Struct):
    """A scored post that names a watched term. Workers write these, and one of them counts."""

    id: str
    published_ms: Stamp
    terms: list[str]
    label: str
    score: Score
    version: Literal[1] = 1
    order: int = 0  # its offset on the input topic, which settles a tie in time
    own: Verdicts = []
    text: str = ""  # an excerpt
    feelings: list[str] | None = None

    @property
    def verdicts(self) -> Verdicts:
        return self.own or [(term, self.label, self.score) for term in self.terms]


class Unnamed(msgspec.Struct):
    """Posts that name no term. Any of them may be an edit of one that did."""

    posts: list[tuple[PostKey, Stamp, int]]  # with `published_ms` and `order`
    version: Literal[1] = 1


class Checkpoint(msgspec.Struct, kw_only=True):
    """What the counting worker knew when it had read the log up to `position`."""

    version: Literal[1] = 1
    width_ms: int
    position: int = 0
    newest: int = 0  # the number of the latest window that has been closed
    open: dict[int, int] = {}  # windows with news, and the offset where those begin
    places: dict[int, list[list[int]]] = {}  # for each block of windows, its ranges of offsets
    episodes: dict[str, list[Episode]] = {}


class Copy(NamedTuple):
    """One arrival of a post: its first, a repeat or an edit."""

    key: int
    published_ms: int
    order: int
    mention: Mention | None

    @property
    def rank(self) -> int:
        """The highest is the post's present form."""
        return self.published_ms * _ORDERS + self.order % _ORDERS


_MENTION, _UNNAMED = msgspec.json.Decoder(Mention), msgspec.json.Decoder(Unnamed)


def mention_of(result: Result, text: str | None, terms: Terms, chars: int) -> Mention:
    """Without its time."""
    named = result.terms or []
    own = [(t.term, t.label, t.score) for t in result.targets or () if t.term in named]
    said = excerpt(
        text, getattr(result, "transcript", None), result.image_text, terms=terms, chars=chars
    )
    feelings = feelings_of(result.tag_columns())
    return Mention(
        result.id, 0, named, result.label, result.score, own=own, text=said, feelings=feelings
    )


def feelings_of(tags: dict[str, float]) -> list[str] | None:
    """The columns of the tags that a post shows; None if they were not judged."""
    shown = [name for name, tag in TAG_COLUMNS.items() if tags.get(name, 0) >= tag.threshold]
    return shown if tags else None


def key_of(post_id: str) -> int:
    return int.from_bytes(hashlib.blake2b(post_id.encode(), digest_size=8).digest()) >> 1


def copies_in(record: ConsumerRecord) -> list[Copy]:
    try:
        if record.key == UNNAMED:
            return [Copy(*post, None) for post in _UNNAMED.decode(record.value or b"").posts]
        if record.key == CHECKPOINT:
            return []
        mention = _MENTION.decode(record.value or b"")
    except (msgspec.DecodeError, UnicodeError):
        return []  # not moodstream's
    return [Copy(key_of(mention.id), mention.published_ms, mention.order, mention)]


def checkpoint_in(record: ConsumerRecord) -> Checkpoint | None:
    try:
        return msgspec.json.decode(record.value or b"", type=Checkpoint)
    except (msgspec.DecodeError, UnicodeError):
        return None
