"""What goes on `sentiment-mentions` and `sentiment-trends`."""

from datetime import UTC, datetime
from typing import Annotated, Literal

import msgspec


class Mention(msgspec.Struct):
    """A scored post that names a watched term. Workers write these, and one of them counts."""

    id: str
    published_ms: Annotated[int, msgspec.Meta(ge=0, lt=10**14)]
    terms: list[str]
    label: str
    score: Annotated[float, msgspec.Meta(ge=-1, le=1)] | None
    version: Literal[1] = 1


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


class Alert(_Trend, tag="alert", kw_only=True):
    """A window whose mean score differs from that of the windows before it, beyond chance."""

    direction: Literal["negative", "positive"]
    mean_score: float
    usual_score: float
    usual_posts: int


Trend = TrendWindow | Alert


def moment(milliseconds: int) -> datetime:
    return datetime.fromtimestamp(milliseconds / 1000, UTC)
