"""Deleted and forgotten posts: taking their words out of rows, indexes, alerts and files."""

from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from moodstream.records.scored import Removal
from moodstream.store import word_index
from moodstream.store.database import Store, get_state, now_ms, set_state, upsert
from moodstream.store.schema import (
    alerts,
    categorised,
    corrections,
    posts,
    tombstones,
    vectors,
)
from moodstream.store.verdicts import Changes, remove_verdicts

AT_ONCE = 5000
_BLANK = dict.fromkeys(("text", "media_text", "author", "url", "lang")) | {"deleted": True}

Row = dict[str, Any]


def apply(
    connection: Connection,
    removals: Sequence[Removal],
    arriving: dict[int, Row],
    changes: Changes,
    *,
    searchable: bool,
) -> set[int]:
    """To the stored posts, and to the rows that are about to be stored, so that words which are
    known to be deleted never reach the disk. Returns the `repeat_key` of each forgotten post.
    """
    if not removals and not connection.scalar(sql.select(sql.exists().select_from(tombstones))):
        return set()
    originals = {row["original_key"] for row in arriving.values()} - {None}
    graves = _Tombstones(connection, {*arriving, *originals, *(r.key for r in removals)})
    for removal in removals:
        graves.add(removal.key, forget=removal.forget)
    stored = _stored(connection, posts.c.key, {removal.key for removal in removals})
    hit = [*stored, *(row for key, row in arriving.items() if key in graves)]
    for row in hit:
        # "RT @name: ..." names its original only by its words.
        if row["original_key"] is None and row["copy_key"] is not None:
            graves.add(row["copy_key"])
    reposts = _stored(connection, posts.c.original_key, graves.new)
    stored += [row for row in reposts if not row["deleted"]]
    hit += [*reposts, *(row for row in arriving.values() if row["original_key"] in graves)]
    for row in hit:
        graves.add(row["key"], time_ms=row["time_ms"])
        if (new := arriving.get(row["key"])) is not None:
            new |= _BLANK
            if graves.is_forgotten(row["key"]):
                del arriving[row["key"]]
    graves.save()
    forgotten = [row for row in stored if graves.is_forgotten(row["key"])]
    drop_posts(connection, [row["number"] for row in forgotten], changes, searchable=searchable)
    if keys := [removal.key for removal in removals if removal.forget]:
        connection.execute(corrections.delete().where(corrections.c.key.in_(keys)))
    for numbers in in_parts([row["number"] for row in stored]):
        connection.execute(posts.update().where(posts.c.number.in_(numbers)), _BLANK)
        _drop_derived(connection, numbers, searchable)
    if times := {row["time_ms"] for row in hit}:
        time = sql.bindparam("time", type_=sql.BigInteger)
        during = (alerts.c.since_ms <= time) & (time < alerts.c.end_ms)
        change = alerts.update().where(during, alerts.c.reasons.is_not(None)).values(reasons=None)
        connection.execute(change, [{"time": time_ms} for time_ms in times])
        set_state(connection, erasures=get_state(connection, "erasures", 0) + 1)
    return {row["repeat_key"] for row in forgotten}


class _Tombstones:
    def __init__(self, connection: Connection, keys: Collection[int]) -> None:
        self._connection, self.new = connection, set[int]()
        found = connection.execute(tombstones.select().where(tombstones.c.key.in_(keys)))
        self._rows = {row["key"]: dict(row) for row in found.mappings()}

    def __contains__(self, key: int | None) -> bool:
        return key in self._rows

    def is_forgotten(self, key: int) -> bool:
        return bool(self._rows[key]["forget"])

    def add(self, key: int, *, forget: bool = False, time_ms: int | None = None) -> None:
        row = self._rows.setdefault(key, {"key": key, "forget": False, "time_ms": None})
        row |= {"forget": row["forget"] or forget, "stored_ms": now_ms()}
        row["time_ms"] = row["time_ms"] if time_ms is None else time_ms
        self.new.add(key)

    def save(self) -> None:
        upsert(self._connection, tombstones, [self._rows[key] for key in self.new])


def _stored(connection: Connection, column: sql.Column[int], keys: Collection[int]) -> list[Row]:
    names = ("number", "key", "time_ms", "deleted", "copy_key", "original_key", "repeat_key")
    found = connection.execute(sql.select(*posts.c[names]).where(column.in_(keys)))
    return [*map(dict, found.mappings())]


def in_parts(numbers: Sequence[int]) -> list[Sequence[int]]:
    """A statement takes only so many parameters."""
    return [numbers[at : at + AT_ONCE] for at in range(0, len(numbers), AT_ONCE)]


def drop_posts(
    connection: Connection, dropped: Sequence[int], changes: Changes, *, searchable: bool = True
) -> None:
    for numbers in in_parts(dropped):
        chosen = posts.c.number.in_(numbers)
        size = connection.scalar(sql.select(sql.func.sum(posts.c.bytes)).where(chosen)) or 0
        set_state(connection, bytes=get_state(connection, "bytes", 0) - int(size))
        connection.execute(posts.delete().where(chosen))
        remove_verdicts(connection, numbers, changes)
        _drop_derived(connection, numbers, searchable)


def _drop_derived(connection: Connection, numbers: Sequence[int], searchable: bool) -> None:
    for table in (vectors, categorised):
        connection.execute(table.delete().where(table.c.post.in_(numbers)))
    if searchable:
        word_index.remove(connection, numbers)


def scrub(store: Store) -> bool:
    """Takes erased words out of the database's files too. False if a reader was in the way."""
    with store.reading() as connection:
        erasures = get_state(connection, "erasures", 0)
        if erasures == get_state(connection, "scrubbed", 0):
            return True
    if store.path is None:
        store.maintain("VACUUM posts, words, alerts, vectors")
    else:
        starting, is_merged = True, not store.searchable
        while not is_merged:
            with store.writing() as connection:
                is_merged, starting = word_index.merge_some(connection, starting=starting), False
        if store.maintain("PRAGMA wal_checkpoint(TRUNCATE)")[0]:
            return False
    with store.writing() as connection:
        set_state(connection, scrubbed=erasures)
    return True
