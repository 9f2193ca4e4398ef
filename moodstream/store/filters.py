"""Which verdicts a search, a report or a page is about."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sql
from sqlalchemy import ColumnElement, Connection

from moodstream.errors import BadQuery
from moodstream.feeds.tags import TAG_COLUMNS
from moodstream.records.scored import LABELS, UNDATED
from moodstream.store import word_index
from moodstream.store.database import get_state, is_sqlite
from moodstream.store.query import Group, Query, has_not, parse_query
from moodstream.store.schema import LeftOut, categories, categorised, posts, verdicts
from moodstream.store.terms import author_key, id_of_name

# A condition that fewer posts meet than this leads the query. SQLite's planner knows only
# averages, and would treat a rare word, source or term as it does a common one.
FEW = 5000
REASONS = [reason.name or "" for reason in LeftOut]
_NEVER = 2**62
_ALL_FLAGS = range(2 * max(LeftOut))

Condition = ColumnElement[bool]


def reason_of(flags: int) -> str | None:
    return next((reason.name for reason in LeftOut if flags & reason), None)


@dataclass(frozen=True)
class Filter:
    """Any of a field's values will do, and every field must hold."""

    words: str = ""
    terms: Sequence[int] = ()
    labels: Sequence[str] = ()
    langs: Sequence[str] = ()
    sources: Sequence[str] = ()
    authors: Sequence[str] = ()
    categories: Sequence[str] = ()
    feelings: Sequence[str] = ()
    since_ms: int | None = None
    until_ms: int | None = None
    corrected: bool = False
    counted: bool = False  # only those that figures count
    left_out: Sequence[str] = ()  # only those left out for these reasons
    numbers: tuple[int, ...] | None = None

    @property
    def span(self) -> tuple[int, int]:
        """The first time that it takes, and the first after. Any bound leaves out the undated."""
        if self.since_ms is None and self.until_ms is None:
            return UNDATED, _NEVER
        end = _NEVER if self.until_ms is None else self.until_ms
        return max(self.since_ms or 0, UNDATED + 1), end

    def conditions(self, connection: Connection, *, paged: bool = False) -> list[Condition]:
        """On `verdicts`. A `paged` query walks the index of its order until it has a page."""
        own = [*self._of_verdicts(connection)]
        sets = [*self._of_posts(connection)]
        if not is_sqlite(connection):
            return [*own, *(condition for _, condition in sets)]
        for at, (numbers, _) in enumerate(sets):
            if (
                numbers is not None
                and len(few := connection.scalars(numbers.limit(FEW)).all()) < FEW
            ):
                others = (condition for _, condition in sets[:at] + sets[at + 1 :])
                return [verdicts.c.post.in_(few), *self._of_verdicts(connection, True), *others]
        if paged and self.terms:
            some = sql.select(verdicts.c.post).where(*own).limit(FEW).subquery()
            if connection.scalar(sql.select(sql.func.count()).select_from(some)) == FEW:
                own = [*self._of_verdicts(connection, True)]
        return [*own, *(condition for _, condition in sets)]

    def _of_verdicts(self, connection: Connection, unindexed: bool = False) -> Iterator[Condition]:
        """With every column of `verdicts_by_term` listed, that index can seek to the times."""
        if self.terms:
            yield (verdicts.c.term + 0 if unindexed else verdicts.c.term).in_(self.terms)
        yield verdicts.c.left_out.in_(self._flags())
        known = get_state(connection, "labels", [])
        choices = {label.casefold(): label for label in (*LABELS, *known)}
        if unknown := [label for label in self.labels if label.casefold() not in choices]:
            raise BadQuery(f"{unknown[0]!r} is none of the labels {', '.join(known or LABELS)}")
        labels = [choices[label.casefold()] for label in self.labels]
        yield verdicts.c.label.in_(labels or sorted(choices.values()))
        first, end = self.span
        if first > UNDATED:
            yield verdicts.c.time_ms >= first
        if end < _NEVER:
            yield verdicts.c.time_ms < end
        if unknown := [name for name in self.feelings if name not in TAG_COLUMNS]:
            raise BadQuery(f"{unknown[0]!r} is none of the emotions {', '.join(TAG_COLUMNS)}")
        if bits := sum(1 << at for at, name in enumerate(TAG_COLUMNS) if name in self.feelings):
            yield verdicts.c.feelings.bitwise_and(bits) != 0
        if self.corrected:
            yield verdicts.c.model_label.is_not(None)

    def _flags(self) -> list[int]:
        if unknown := [reason for reason in self.left_out if reason not in REASONS]:
            raise BadQuery(f"{unknown[0]!r} is none of the reasons {', '.join(REASONS)}")
        if self.left_out:
            return [flags for flags in _ALL_FLAGS if reason_of(flags) in self.left_out]
        if self.counted:
            return [0]
        return [flags for flags in _ALL_FLAGS if self.corrected or not flags & LeftOut.irrelevant]

    def _of_posts(
        self, connection: Connection
    ) -> Iterator[tuple[sql.Select[Any] | None, Condition]]:
        """Each condition, after a query for the posts that meet it, if an index has them."""
        post = posts.alias()
        for column, values in (
            (post.c.author_key, [*map(author_key, self.authors)]),
            (post.c.source_key, [*map(id_of_name, self.sources)]),
            (post.c.lang, [lang.lower().partition("-")[0] for lang in self.langs]),
        ):
            if values:
                holds = column.in_(values)
                own = sql.select(column).where(post.c.number == verdicts.c.post)
                meets: Condition
                if is_sqlite(connection):  # `conditions` chooses which side leads
                    meets = own.scalar_subquery().in_(values)
                else:  # the planner does, but only for an EXISTS
                    meets = own.where(holds).exists()
                yield sql.select(post.c.number).where(holds), meets
        if self.numbers is not None:
            listed: Any = sql.bindparam(
                "numbers", self.numbers, expanding=True, literal_execute=True
            )
            yield (
                sql.select(post.c.number).where(post.c.number.in_(listed)),
                verdicts.c.post.in_(listed),
            )
        if self.categories:
            holds = categorised.c.category.in_(_category_ids(connection, self.categories))
            own_ones = sql.exists().where(categorised.c.post == verdicts.c.post, holds)
            yield sql.select(categorised.c.post).where(holds), own_ones
        if self.words.strip():
            query = parse_query(self.words)
            parts = query.parts if isinstance(query, Group) and query.operator == "AND" else [query]
            if plain := [part for part in parts if not has_not(part)]:
                wanted = Group("AND", plain)
                yield word_index.matching(connection, wanted), _meets(connection, wanted)
            yield from ((None, _meets(connection, part)) for part in parts if has_not(part))


def _meets(connection: Connection, query: Query) -> Condition:
    if not isinstance(query, Group) or not has_not(query):
        post = verdicts.c.post + 0 if is_sqlite(connection) else verdicts.c.post
        return post.in_(word_index.matching(connection, query))
    parts = [_meets(connection, part) for part in query.parts]
    if query.operator == "NOT":
        return ~parts[0]
    return sql.and_(*parts) if query.operator == "AND" else sql.or_(*parts)


def _category_ids(connection: Connection, names: Sequence[str]) -> list[int]:
    known = {row.id: row.name for row in connection.execute(categories.select())}
    if unknown := [name for name in names if id_of_name(name) not in known]:
        listed = ", ".join(sorted(known.values())) or "none; see `moodstream categories add`"
        raise BadQuery(f"there is no category {unknown[0]!r}. The store has: {listed}")
    return [*map(id_of_name, names)]
