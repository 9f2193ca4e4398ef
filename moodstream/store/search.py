"""The stored posts as rows: one for each post and term."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Literal, NamedTuple

import msgspec
import sqlalchemy as sql
from sqlalchemy import Connection

from moodstream.errors import BadQuery
from moodstream.records.scored import UNDATED
from moodstream.records.trends import moment
from moodstream.store.database import Store
from moodstream.store.filters import Filter, reason_of
from moodstream.store.schema import NO_TERM, categories, categorised, posts, terms, verdicts

Sort = Literal["time", "reach", "score"]
ROWS_AT_ONCE = 5000
_COLUMNS = {"time": verdicts.c.time_ms, "reach": verdicts.c.reach, "score": verdicts.c.score}


class Mention(msgspec.Struct):
    """A post, with its verdict on one term."""

    id: str
    term: str | None
    time: datetime | None
    label: str
    score: float | None
    text: str | None
    lang: str | None
    source: str | None
    author: str | None
    url: str | None
    reach: int | None
    promotion: float | None
    corrected: bool
    categories: list[str]
    media_text: str | None
    left_out: str | None
    deleted: bool
    model: str


class Page(NamedTuple):
    rows: list[Mention]
    numbers: list[int]  # of the rows' posts
    next: str | None


def page(
    connection: Connection, wanted: Filter, sort: Sort, limit: int, after: str | None = None
) -> Page:
    """The latest first, the most reach, or the most negative. `after` is a page's `next`."""
    order = (_COLUMNS[sort], verdicts.c.post, verdicts.c.term)
    query = sql.select(*order).where(*wanted.conditions(connection, paged=True))
    if sort == "score":
        query = query.where(verdicts.c.score.is_not(None))
    if after:
        place = _place(after, sort)
        query = query.where(
            sql.tuple_(*order) > place if sort == "score" else sql.tuple_(*order) < place
        )
    query = query.order_by(*(column if sort == "score" else column.desc() for column in order))
    found = connection.execute(query.limit(limit + 1)).all()
    numbers = [row.post for row in found[:limit]]
    rows = mentions_of(connection, numbers)
    shown = [row for row in found[:limit] if (row.post, row.term) in rows]
    return Page(
        [rows[row.post, row.term] for row in shown],
        [row.post for row in shown],
        "_".join(map(repr, found[limit - 1])) if found[limit:] else None,
    )


def pages(store: Store, wanted: Filter, sort: Sort, limit: int | None = None) -> Iterator[Page]:
    """No transaction lasts while the caller works, so a slow reader holds nothing back."""
    after = None
    while limit is None or limit > 0:
        with store.reading() as connection:
            found = page(connection, wanted, sort, min(limit or ROWS_AT_ONCE, ROWS_AT_ONCE), after)
        yield found
        if (after := found.next) is None:
            return
        limit = limit and limit - len(found.rows)


def _place(after: str, sort: Sort) -> tuple[float, int, int]:
    try:
        value, post, term = after.split("_")
        place = (float if sort == "score" else int)(value), int(post), int(term)
        if all(abs(part) < 2**63 for part in place):
            return place
    except ValueError:
        pass
    raise BadQuery("`next` is not one that this search gave")


def mentions_of(connection: Connection, numbers: list[int]) -> dict[tuple[int, int], Mention]:
    filed = defaultdict(list)
    named = sql.select(categorised.c.post, categories.c.name).order_by(categories.c.name)
    named = named.join(categories, categories.c.id == categorised.c.category)
    for post, name in connection.execute(named.where(categorised.c.post.in_(numbers))):
        filed[post].append(name)
    given = ("text", "lang", "source", "author", "url", "reach", "promotion")
    query = (
        sql.select(
            *verdicts.c["post", "term", "time_ms", "label", "score", "model_label", "left_out"]
        )
        .add_columns(terms.c.name, *posts.c["id", "media_text", "deleted", "model", *given])
        .join_from(verdicts, posts, posts.c.number == verdicts.c.post)
        .join(terms, terms.c.id == verdicts.c.term)
        .where(verdicts.c.post.in_(numbers))
    )
    return {
        (row.post, row.term): Mention(
            row.id,
            None if row.term == NO_TERM else row.name,
            None if row.time_ms == UNDATED else moment(row.time_ms),
            row.label,
            row.score,
            row.text,
            row.lang,
            row.source,
            row.author,
            row.url,
            row.reach,
            row.promotion,
            corrected=row.model_label is not None,
            categories=filed.get(row.post, []),
            media_text=row.media_text,
            left_out=reason_of(row.left_out) if row.left_out else None,
            deleted=row.deleted,
            model=row.model,
        )
        for row in connection.execute(query)
    }
