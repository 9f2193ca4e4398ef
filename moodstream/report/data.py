"""A report's figures. `--output report.json` is exactly this."""

from datetime import datetime

import msgspec

from moodstream.analysis.periods import Period
from moodstream.records.trends import Alert, Example
from moodstream.store.search import Mention


class Theme(msgspec.Struct):
    phrase: str  # its name
    posts: int
    examples: list[Example]
    previous_posts: int | None = None
    estimated: bool = False  # whether its counts are from a sample


class PeriodFigures(msgspec.Struct):
    start: datetime
    posts: int
    mean_score: float | None
    labels: dict[str, int]


class Part(msgspec.Struct):
    """A term's posts of one category, source or language."""

    name: str
    posts: int
    mean_score: float | None
    labels: dict[str, int]


class Previous(msgspec.Struct):
    posts: int
    mean_score: float | None
    share_of_voice: float


class TermReport(msgspec.Struct, kw_only=True):
    term: str
    posts: int
    mean_score: float | None
    labels: dict[str, int]
    share_of_voice: float
    emotions: dict[str, float] = {}  # the share of its posts that show each
    periods: list[PeriodFigures] = []
    alerts: list[Alert] = []
    themes: dict[str, list[Theme]] = msgspec.field(
        default_factory=lambda: {"negative": [], "positive": []}
    )
    previous: Previous | None
    categories: list[Part] = []
    sources: list[Part] = []
    languages: list[Part] = []
    left_out: dict[str, int] = {}
    most_reach: list[Mention] = []


class Report(msgspec.Struct, kw_only=True):
    version: int = 1
    source: str
    posts: int
    start: datetime | None = None
    end: datetime | None = None
    period: Period = "day"
    timezone: str
    summary: list[str] = []
    notes: list[str] = []
    terms: list[TermReport]
