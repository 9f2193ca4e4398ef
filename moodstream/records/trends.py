"""What goes on `sentiment-trends`."""

from datetime import UTC, datetime
from typing import Literal
from urllib.parse import urlencode

import msgspec

Direction = Literal["negative", "positive"]
Cause = Literal["mood", "surge", "spreading"]


class _Trend(msgspec.Struct, kw_only=True, tag_field="kind"):
    version: int = 1
    term: str
    start: datetime
    end: datetime
    posts: int

    @property
    def key(self) -> str:
        return f"{self.__struct_config__.tag}:{self.start:%Y-%m-%dT%H:%M:%SZ}:{self.term}"


class TrendWindow(_Trend, tag="window", kw_only=True):
    """A term's posts in one closed window. A later record with the same key replaces it."""

    labels: dict[str, int]
    mean_score: float | None


class Example(msgspec.Struct):
    """An excerpt of a post. `copies` counts it and its reposts."""

    id: str
    text: str
    score: float | None
    copies: int


class Alert(_Trend, tag="alert", kw_only=True):
    """A change beyond chance, in the posts from `since` to `end`, when they first called for it."""

    direction: Direction
    mean_score: float
    usual_score: float
    usual_posts: int
    since: datetime | None = None
    causes: list[Cause] = msgspec.field(default_factory=lambda: ["mood"])
    negative_posts: int | None = None
    usual_negative_posts: float | None = None
    phrases: list[str] = []
    examples: list[Example] = []

    @property
    def path(self) -> str:
        """Of its page in the web app."""
        return f"/alert?{urlencode({'term': self.term, 'start': milliseconds(self.start)})}"

    @property
    def change(self) -> str:
        """In words, to follow the term's name."""
        parts = []
        if "surge" in self.causes:
            usual = self.usual_negative_posts or 0
            against = f"{usual:,.0f}" if usual >= 1 else "next to none"
            parts.append(f"had {self.negative_posts:,} negative posts (usually {against})")
        if "spreading" in self.causes:
            parts.append("has a new complaint that is spreading")
        if "mood" in self.causes:
            verb = "fell" if self.direction == "negative" else "rose"
            parts.append(f"{verb} from {self.usual_score:+.2f} to {self.mean_score:+.2f}")
        return ", and its mood ".join(parts)


Trend = TrendWindow | Alert
_DECODER = msgspec.json.Decoder(Trend)


def read_trend(value: bytes | None) -> Trend | None:
    """None for a record that is not moodstream's."""
    try:
        return _DECODER.decode(value or b"")
    except (msgspec.DecodeError, UnicodeError):
        return None


def moment(milliseconds: int) -> datetime:
    return datetime.fromtimestamp(milliseconds / 1000, UTC)


def milliseconds(at: datetime) -> int:
    return round(at.timestamp() * 1000)
