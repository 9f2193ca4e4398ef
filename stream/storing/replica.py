"""Bringing a store up to date from Kafka. Offsets are saved with the rows that they stand for."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any, Self

import sqlalchemy as sql
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from sqlalchemy import Connection

from moodstream.errors import StoreError
from moodstream.records.scored import Removal, ScoredPost, removal, storable
from moodstream.records.trends import Alert, TrendWindow, read_trend
from moodstream.store import word_index
from moodstream.store.alerts import keep_published
from moodstream.store.database import Store, get_state, now_ms, set_state
from moodstream.store.leases import Lease
from moodstream.store.retention import check_room
from moodstream.store.schema import posts
from moodstream.store.terms import id_of_name
from moodstream.store.verdicts import Changes, replace_verdicts
from moodstream.store.windows import keep_windows
from moodstream.store.writing import BATCH_POSTS, write
from moodstream.stream.kafka.log import STUCK_SECONDS, new_reader
from moodstream.stream.kafka.topic_ids import describe_topics
from moodstream.stream.settings import KafkaSettings
from moodstream.stream.storing.mentions_topic import Unnamed, read_mention

log = logging.getLogger(__name__)

WAIT_SECONDS = 0.1

Offsets = dict[TopicPartition, int]


class Replica:
    def __init__(
        self, settings: KafkaSettings, store: Store, reader: AIOKafkaConsumer, since_ms: int = 0
    ) -> None:
        """A new store starts at `since_ms`."""
        self._settings, self._store, self._reader, self._since_ms = (
            settings,
            store,
            reader,
            since_ms,
        )
        self._lease, self._turn = Lease(store, "writer"), asyncio.Lock()
        self._ids: dict[str, str] = {}
        self.lag = 0

    @classmethod
    @asynccontextmanager
    async def open(
        cls, settings: KafkaSettings, store: Store, since_ms: int = 0
    ) -> AsyncIterator[Self]:
        async with new_reader(settings) as reader:
            replica = cls(settings, store, reader, since_ms)
            try:
                yield replica
            finally:
                with suppress(StoreError):
                    replica._lease.release()

    async def catch_up(self) -> None:
        """Returns once the store has all that the topics had at the call."""
        async with self._turn:
            ends = await self._ends()
            while True:
                offsets, is_free = await asyncio.to_thread(self._saved, ends)
                behind = {p: at for p, at in offsets.items() if at < ends[p]}
                self.lag = sum(ends[p] - at for p, at in behind.items())
                if not behind:
                    return
                if is_free:
                    await self._copy(behind, ends)
                else:
                    await asyncio.sleep(WAIT_SECONDS)

    async def _ends(self) -> Offsets:
        client, names = self._reader._client, self._settings
        wanted = [names.deletes_topic, names.mentions_topic, names.trends_topic]
        async with asyncio.timeout(STUCK_SECONDS / 4):
            topics = await describe_topics(partial(client.send, client.get_random_node()), wanted)
            partitions = [
                TopicPartition(n, at) for n in wanted for at in range(topics[n].partitions)
            ]
            self._ids = {name: topic.id for name, topic in topics.items()}
            return await self._reader.end_offsets(partitions) if partitions else {}

    def _place(self, partition: TopicPartition) -> str:
        """With its topic's id, since a topic that is made anew counts from 0 again."""
        return f"{partition.topic} {self._ids[partition.topic]} {partition.partition}"

    def _saved(self, ends: Offsets) -> tuple[Offsets, bool]:
        with self._store.reading() as connection:
            saved = get_state(connection, "offsets", {})
            offsets = {partition: saved.get(self._place(partition), 0) for partition in ends}
            # An old broker has no ids to tell a new topic by.
            stale = [p for p, at in offsets.items() if at > ends[p] and not self._ids[p.topic]]
            return offsets | dict.fromkeys(stale, 0), self._lease.is_free(connection)

    async def _copy(self, behind: Offsets, ends: Offsets) -> None:
        reader = self._reader
        async with asyncio.timeout(STUCK_SECONDS):
            starts, complete_ms = await self._starts(behind, ends)
            reader.assign(list(behind))
            for partition, start in starts.items():
                reader.seek(partition, start)
        while any(at < ends[partition] for partition, at in behind.items()):
            records: list[ConsumerRecord] = []
            async with asyncio.timeout(STUCK_SECONDS):
                while starts == behind:
                    fetched = await reader.getmany(timeout_ms=200, max_records=BATCH_POSTS)
                    records = [record for batch in fetched.values() for record in batch]
                    starts = {partition: await reader.position(partition) for partition in starts}
            if not await asyncio.to_thread(self._write, records, behind, starts, complete_ms):
                break
            behind = starts
            self.lag = sum(max(ends[partition] - at, 0) for partition, at in behind.items())
        reader.unsubscribe()

    async def _starts(self, behind: Offsets, ends: Offsets) -> tuple[Offsets, int]:
        """Where to read from, and from when on that gives every post."""
        firsts = await self._reader.beginning_offsets(list(behind))
        starts = {partition: max(at, firsts[partition]) for partition, at in behind.items()}
        gaps = [p for p, at in behind.items() if at < firsts[p] or (at == 0 and self._since_ms)]
        is_mentions = {p for p in behind if p.topic == self._settings.mentions_topic}
        is_new = await asyncio.to_thread(self._is_new)
        if not (asked := {*gaps, *(is_mentions if is_new else ())}):
            return starts, now_ms() if is_new else 0
        found = await self._reader.offsets_for_times(dict.fromkeys(asked, self._since_ms))
        starts |= {p: found[p].offset if found[p] else ends[p] for p in gaps}
        stamps = {p: found[p].timestamp if found[p] else now_ms() for p in asked & is_mentions}
        if lost := sum(firsts[p] - behind[p] for p in is_mentions if 0 < behind[p] < firsts[p]):
            log.error("Kafka deleted %d scored posts before the store had them", lost)
        first = min(stamps.values(), default=now_ms()) if is_new else 0
        return starts, max([first, *(stamps[p] for p in gaps if p in stamps)])

    def _is_new(self) -> bool:
        with self._store.reading() as connection:
            return get_state(connection, "complete_ms") is None

    def _write(
        self,
        records: Sequence[ConsumerRecord],
        before: Offsets,
        after: Offsets,
        complete_ms: int,
    ) -> bool:
        """False if another writer has come between, or the store was replaced."""
        check_room(self._store)
        names, mentions, trends = self._settings, list[Any](), list[tuple[Any, int]]()
        for record in records:
            if record.topic == names.mentions_topic:
                mentions += read_mention(record.value)
            elif record.topic == names.deletes_topic:
                mentions += [removal(record.key.decode(errors="replace"))] if record.key else []
            elif (trend := read_trend(record.value)) and trend.term == storable(trend.term):
                trends.append((trend, record.timestamp))
        with self._store.writing() as connection:
            saved = get_state(connection, "offsets", {})
            if any(at and saved.get(self._place(p)) != at for p, at in before.items()):
                return False
            arrivals = [found for found in mentions if isinstance(found, ScoredPost | Removal)]
            write(connection, arrivals, live=True, searchable=self._store.searchable)
            unnamed = [found for found in mentions if isinstance(found, Unnamed)]
            _drop_terms(connection, unnamed, self._store.searchable)
            keep_windows(
                connection, [found for found in trends if isinstance(found[0], TrendWindow)]
            )
            for alert, written_ms in trends:
                if isinstance(alert, Alert):
                    keep_published(connection, id_of_name(alert.term), alert, written_ms)
            current = {f"{name} {topic_id}" for name, topic_id in self._ids.items()}
            saved = {
                place: at for place, at in saved.items() if place.rpartition(" ")[0] in current
            }
            saved |= {self._place(partition): at for partition, at in after.items()}
            complete_ms = max(complete_ms, get_state(connection, "complete_ms", 0))
            set_state(connection, offsets=saved, complete_ms=complete_ms)
            self._lease.take(connection)
        return True


def _drop_terms(connection: Connection, edits: list[Unnamed], searchable: bool) -> None:
    latest = {edit.key: edit for edit in sorted(edits)}
    keys, changes = [*latest], Changes(connection, live=True)
    for at in range(0, len(keys), BATCH_POSTS):
        query = sql.select(*posts.c["number", "key", "published_ms", "arrival"])
        rows = connection.execute(query.where(posts.c.key.in_(keys[at : at + BATCH_POSTS]))).all()
        edited = [row.number for row in rows if tuple(row[1:]) < latest[row.key]]
        connection.execute(posts.update().where(posts.c.number.in_(edited)).values(text=None))
        if searchable:
            word_index.remove(connection, edited)
        replace_verdicts(connection, dict.fromkeys(edited, ()), changes)
    changes.save()
