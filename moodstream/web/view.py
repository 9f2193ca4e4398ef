"""What a page or a request is about. All of it is in the URL."""

from collections.abc import Mapping
from datetime import tzinfo
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Query
from pydantic import BaseModel, Field, field_validator
from sqlalchemy import Connection

from moodstream.analysis.periods import Period
from moodstream.analysis.times import WHEN, time_range
from moodstream.records.scored import storable
from moodstream.store.filters import Filter
from moodstream.store.search import Sort
from moodstream.store.terms import find_terms

ALL_TIME = "all"
Names = Annotated[list[Annotated[str, Field(max_length=300)]], Field(max_length=1000)]


class View(BaseModel):
    q: str = Field("", description='Words, "phrases", prefix*, AND, OR, NOT and brackets.')
    term: Names = []
    label: Names = []
    lang: Names = []
    source: Names = []
    author: Names = []
    category: Names = []
    emotion: Names = []
    left_out: Names = Field([], description="Only posts that figures leave out, for these reasons.")
    counted: bool = Field(False, description="Only posts that figures count.")
    corrected: bool = False
    since: str = Field("", max_length=100, description=f"From {WHEN}.")
    until: str = Field("", max_length=100, description="Likewise, up to before it.")
    timezone: str = Field("", max_length=100, description="By default the server's --timezone.")
    period: Period | None = None
    theme: str = Field("", max_length=300, description="With one term and one label.")
    sort: Sort = "time"
    limit: int = Field(50, ge=1, le=1000)
    next: str = Field("", max_length=100, description="As the page before gave it.")

    @field_validator("term", "label", "lang", "source", "author", "category", "emotion", "left_out")
    @classmethod
    def _without_blanks(cls, names: list[str]) -> list[str]:
        return [storable(name) for name in names if name.strip()]

    def to_filter(self, connection: Connection, zone: tzinfo) -> Filter:
        since = "" if self.since == ALL_TIME else self.since
        since_ms, until_ms = time_range(since, self.until, zone)
        return Filter(
            words=self.q,
            terms=[*find_terms(connection, self.term)],
            labels=self.label,
            langs=self.lang,
            sources=self.source,
            authors=self.author,
            categories=self.category,
            feelings=self.emotion,
            since_ms=since_ms,
            until_ms=until_ms,
            corrected=self.corrected,
            counted=self.counted,
            left_out=self.left_out,
        )

    def given(self, **changes: Any) -> Mapping[str, Any]:
        values = self.model_dump(exclude_defaults=True, exclude={"next"}) | changes
        return {name: 1 if value is True else value for name, value in values.items() if value}

    def url(self, path: str, **changes: Any) -> str:
        """An empty value takes that filter away."""
        query = urlencode(self.given(**changes), doseq=True, errors="replace")
        return f"{path}?{query}" if query else path


Asked = Annotated[View, Query()]
