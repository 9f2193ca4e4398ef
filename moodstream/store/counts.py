"""Counting verdicts. Windows, alerts, reports and pages all count here."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, Literal

import sqlalchemy as sql
from sqlalchemy import Connection, func

from moodstream.analysis.tally import Tally
from moodstream.feeds.tags import TAG_COLUMNS
from moodstream.records.results import DECIMALS
from moodstream.records.scored import UNDATED
from moodstream.store.database import get_state
from moodstream.store.filters import REASONS, Filter, reason_of
from moodstream.store.schema import categories, categorised, posts, verdicts

_SUMS = verdicts.c.label, func.count(), func.count(verdicts.c.score), func.sum(verdicts.c.score)
Field = Literal["source", "lang", "author", "category"]


def tallies(connection: Connection, wanted: Filter) -> dict[int, Tally]:
    """By term. A term without posts gives an empty tally."""
    return _tallies(connection, _by_term(connection, wanted))


def tallies_between(
    connection: Connection, wanted: Filter, edges: Sequence[int]
) -> list[dict[int, Tally]]:
    """For each stretch between two edges. One query each keeps the rows in the index's order."""
    time, labels = verdicts.c.time_ms, get_state(connection, "labels", [])
    query = _by_term(connection, replace(wanted, since_ms=None, until_ms=None))
    query = query.where(time >= sql.bindparam("start"), time < sql.bindparam("end"))
    first, last = wanted.span
    return [
        _tallies(connection, query, labels, start=max(start, first), end=min(end, last))
        for start, end in pairwise(edges)
    ]


def tallies_and_periods(
    connection: Connection, wanted: Filter, edges: Sequence[int]
) -> tuple[dict[int, Tally], list[dict[int, Tally]]]:
    """Of all, and between the edges, with each row read once."""
    first, last = wanted.span
    whole, *others = tallies_between(connection, wanted, [first, *edges, last])
    for found in others:
        for term, tally in found.items():
            whole[term].add(tally)
    return whole, others[:-1]


def tallies_by(connection: Connection, wanted: Filter, field: Field, most: int) -> dict[str, Tally]:
    """Those with the most posts first."""
    query = sql.select().select_from(verdicts).where(*_counted(connection, wanted))
    if field == "category":
        query = query.join(categorised, categorised.c.post == verdicts.c.post)
        query = query.join(categories, categories.c.id == categorised.c.category)
        key, name = categories.c.id, categories.c.name
    else:
        # `+ 0`, or SQLite would start from an index of all posts.
        columns = posts.c[field if field == "lang" else f"{field}_key"], posts.c[field]
        query = query.join(posts, posts.c.number == verdicts.c.post + 0)
        key, name = columns
    rows = query.add_columns(key.label("key"), name.label("name"), *verdicts.c["label", "score"])
    inner = rows.subquery()
    labels = get_state(connection, "labels", [])
    by_label = (func.count().filter(inner.c.label == label) for label in labels)
    grouped = (
        sql.select(func.min(inner.c.name), func.count(inner.c.score), func.sum(inner.c.score))
        .add_columns(*by_label)
        .group_by(inner.c.key)
        .having(func.min(inner.c.name).is_not(None))
        .order_by(func.count().desc(), func.min(inner.c.name))
    )
    return {
        shown: Tally(dict(zip(labels, counts, strict=True)), scored, total or 0)
        for shown, scored, total, *counts in connection.execute(grouped.limit(most))
    }


def emotions(connection: Connection, wanted: Filter) -> dict[str, float]:
    """The share of posts that show each, of those that were judged."""
    feelings = verdicts.c.feelings
    query = sql.select(feelings, func.count()).where(*_counted(connection, wanted))
    found = connection.execute(query.where(feelings.is_not(None)).group_by(feelings)).all()
    judged, shares = sum(count for _, count in found), {}
    for at, (name, tag) in enumerate(TAG_COLUMNS.items()):
        count = sum(count for bits, count in found if bits >> at & 1)
        if count or (judged and tag.reported_at_zero):
            shares[name] = round(count / judged, DECIMALS)
    return shares


def left_out(connection: Connection, wanted: Filter) -> dict[int, Counter[str]]:
    """By term and reason."""
    conditions = replace(wanted, left_out=REASONS).conditions(connection)
    keys, counts = (verdicts.c.term, verdicts.c.left_out), defaultdict[int, Counter[str]](Counter)
    query = sql.select(*keys, func.count()).where(*conditions).group_by(*keys)
    for term, flags, count in connection.execute(query):
        counts[term][reason_of(flags) or ""] += count
    return counts


def count_rows(connection: Connection, wanted: Filter) -> int:
    query = sql.select(func.count()).select_from(verdicts).where(*wanted.conditions(connection))
    return connection.scalar(query) or 0


def count_posts(connection: Connection, wanted: Filter, *conditions: Any) -> int:
    query = sql.select(func.count(verdicts.c.post.distinct()))
    return connection.scalar(query.where(*_counted(connection, wanted), *conditions)) or 0


def extent(connection: Connection, wanted: Filter, skipped: int = 0) -> tuple[int, int] | None:
    """The first and the last time, past so many rows at each end."""
    time = verdicts.c.time_ms
    conditions = replace(wanted, counted=True).conditions(connection, paged=True)
    query = sql.select(time).where(*conditions, time > UNDATED).offset(skipped).limit(1)
    first, last = (connection.scalar(query.order_by(order)) for order in (time, time.desc()))
    return None if first is None or last is None else (first, last)


def some_times(connection: Connection, wanted: Filter) -> list[int]:
    """A few times, to tell whether they are dates alone."""
    query = sql.select(verdicts.c.time_ms).where(*_counted(connection, wanted))
    return [*connection.scalars(query.where(verdicts.c.time_ms > UNDATED).limit(100))]


def _counted(connection: Connection, wanted: Filter) -> list[Any]:
    return replace(wanted, counted=True).conditions(connection)


def _by_term(connection: Connection, wanted: Filter) -> sql.Select:
    query = sql.select(verdicts.c.term, *_SUMS).where(*_counted(connection, wanted))
    return query.group_by(*verdicts.c["term", "left_out", "label"])


def _tallies(
    connection: Connection, query: sql.Select, labels: list[str] | None = None, **values: int
) -> dict[int, Tally]:
    known = get_state(connection, "labels", []) if labels is None else labels
    found = defaultdict[int, Tally](lambda: Tally(dict.fromkeys(known, 0)))
    for term, label, count, scored, total in connection.execute(query, values):
        tally = found[term]
        tally.labels[label] = count
        tally.scored += scored
        tally.total += total or 0
    return found
