"""Dropping old posts, so that the store cannot fill the disk."""

import shutil
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from moodstream.errors import StoreError
from moodstream.store.database import Store, get_state, now_ms, set_state
from moodstream.store.erasing import drop_posts
from moodstream.store.schema import (
    NO_TERM,
    alerts,
    changes,
    corrections,
    hours,
    posts,
    terms,
    tombstones,
    verdicts,
    windows,
)
from moodstream.store.verdicts import Changes

DAY_MS = 86_400_000
AT_ONCE = 2000
# A day more than Kafka keeps by default.
TOPIC_DAYS = 8
FREE_BYTES = 256 * 2**20


class Retention(NamedTuple):
    days: float
    unnamed_days: float
    most_bytes: float


def check_room(store: Store) -> None:
    """Where other files fill the disk, the store waits. Dropping history would not be its place."""
    if store.path and store.path.exists() and shutil.disk_usage(store.path).free < FREE_BYTES:
        raise StoreError(f"the disk of the store {store.name} has under 256 MB free")


def drop_old(store: Store, kept: Retention) -> Counter[str]:
    """Counts the posts dropped, by the reason. The oldest go first, and those of no term."""
    dropped, most = Counter[str](), kept.most_bytes
    if store.path and store.path.exists():
        most = min(most, shutil.disk_usage(store.path).total / 2)
    while True:
        with store.writing() as connection:
            reason, numbers = next(_due(connection, kept, most), ("", []))
            if not numbers:
                _drop_the_rest(connection, kept, was_any=bool(dropped))
                return dropped
            _note_incomplete(connection, numbers)
            keys = sql.select(posts.c.key).where(posts.c.number.in_(numbers))
            connection.execute(corrections.delete().where(corrections.c.key.in_(keys)))
            # Not saved: the alerts of the past stay as they were.
            drop_posts(connection, numbers, Changes(connection))
        dropped[reason] += len(numbers)


def _due(connection: Connection, kept: Retention, most: float) -> Iterator[tuple[str, list[int]]]:
    def oldest(*, unnamed: bool) -> list[sql.Row]:
        query = sql.select(*posts.c["number", "stored_ms", "bytes"]).order_by(posts.c.number)
        if unnamed:
            own = (verdicts.c.post == posts.c.number) & (verdicts.c.term == NO_TERM)
            after = posts.c.number >= get_state(connection, "unnamed_from", 0)
            query = query.where(after, sql.exists().where(own))
        rows = [*connection.execute(query.limit(AT_ONCE))]
        if unnamed:  # so that the named posts before it are not passed again
            first = rows[0].number if rows else get_state(connection, "posts", 0)
            set_state(connection, unnamed_from=first)
        return rows

    # A post may yet be found to name a term that is new.
    has_terms = connection.scalar(sql.select(sql.exists().where(terms.c.tracked)))
    is_settled = get_state(connection, "past_before", 0) <= 1
    unnamed, every = oldest(unnamed=True) if has_terms else [], oldest(unnamed=False)
    for reason, rows, days in (
        (f"stored over {kept.days:g} days ago", every, kept.days),
        (
            f"naming no term after {kept.unnamed_days:g} days",
            unnamed * is_settled,
            kept.unnamed_days,
        ),
    ):
        if numbers := [row.number for row in rows if row.stored_ms < now_ms() - days * DAY_MS]:
            yield reason, numbers
    excess, numbers = get_state(connection, "bytes", 0) - most, []
    for row in unnamed or every:
        if excess > 0:
            excess -= row.bytes
            numbers.append(row.number)
    yield f"over the limit of {most / 2**30:.3g} GB", numbers


def _note_incomplete(connection: Connection, numbers: list[int]) -> None:
    named = verdicts.c.post.in_(numbers) & (verdicts.c.term != NO_TERM)
    if latest := connection.scalar(sql.select(sql.func.max(verdicts.c.time_ms)).where(named)):
        set_state(connection, dropped_ms=max(latest, get_state(connection, "dropped_ms", 0)))


def _drop_the_rest(connection: Connection, kept: Retention, *, was_any: bool) -> None:
    def ago(days: float) -> int:
        return int(now_ms() - days * DAY_MS)

    stored, was_seen = tombstones.c.stored_ms, tombstones.c.time_ms.is_not(None)
    unseen = tombstones.c.time_ms.is_(None) & (stored < ago(max(kept.unnamed_days, TOPIC_DAYS)))
    connection.execute(tombstones.delete().where(unseen, ~tombstones.c.forget))
    connection.execute(changes.delete().where(changes.c.stored_ms < ago(TOPIC_DAYS)))
    # Those from before the store's first post keep a part from replacing a whole count.
    written, complete = windows.c.written_ms, get_state(connection, "complete_ms", 0)
    connection.execute(windows.delete().where(written >= complete, written < ago(TOPIC_DAYS)))
    connection.execute(alerts.delete().where(alerts.c.written_ms < ago(kept.days)))
    if was_any:
        old = was_seen & (stored < ago(max(kept.days, TOPIC_DAYS)))
        connection.execute(tombstones.delete().where(old, ~tombstones.c.forget))
        first = sql.select(sql.func.min(verdicts.c.time_ms)).where(verdicts.c.time_ms > 0)
        connection.execute(
            hours.delete().where(hours.c.start_ms < first.scalar_subquery() - DAY_MS)
        )
