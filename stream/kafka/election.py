"""A task for which every worker stands by. Kafka gives it to one of them."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection, Coroutine, Sequence
from contextlib import suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.structs import OffsetAndMetadata

from moodstream.stream.kafka.clients import METADATA_AGE_MS, admin_client, new_consumer
from moodstream.stream.kafka.commits import finished_in, offset_in, stamped
from moodstream.stream.kafka.topic_ids import MISSING
from moodstream.stream.kafka.topic_watch import TopicWatch
from moodstream.stream.settings import WorkerSettings

log = logging.getLogger(__name__)

CHECK_SECONDS = 0.2
RETRY_SECONDS = 3
# Less than a worker waits for its tasks when it stops.
FINISH_SECONDS = 4.5


class LeaderElection(ConsumerRebalanceListener):
    """It goes with the first partition of a topic, and its progress is an offset there."""

    def __init__(self, settings: WorkerSettings, watch: TopicWatch, topic: str, group: str) -> None:
        self._settings, self._watch, self._group = settings, watch, group
        self._partition = TopicPartition(topic, 0)
        self._held, self._topic_id = False, ""
        self._work: asyncio.Task[None] | None = None
        self._member: AIOKafkaConsumer

    async def stand_by(
        self, title: str, work: Callable[[], Awaitable[None]], reading: Collection[str] = ()
    ) -> None:
        """`work` starts afresh after any fault, or a change of the group or of a topic it reads."""
        while True:
            try:
                await self._serve(work, {self._partition.topic, *reading})
            except Exception as error:  # Kafka holds all, so posts need not stop for this
                log.warning("%s start again after %s", title, type(error).__name__)
                await asyncio.sleep(RETRY_SECONDS)

    async def progress(self) -> int | None:
        return offset_in(self._topic_id, await self._committed())

    async def finished(self) -> list[range]:
        """What was done beyond its progress, out of turn."""
        committed = await self._committed()
        return finished_in(self._topic_id, committed) if committed else []

    async def commit(self, offset: int, finished: Sequence[range] = ()) -> None:
        await self._member.commit({self._partition: stamped(offset, self._topic_id, finished)})

    async def _committed(self) -> OffsetAndMetadata | None:
        async with admin_client(self._settings) as admin:
            return (await admin.list_consumer_group_offsets(self._group)).get(self._partition)

    async def on_partitions_assigned(self, assigned: list[TopicPartition]) -> None:
        self._member.pause(*assigned)  # it is here only to hold the task
        self._held = self._partition in assigned

    async def on_partitions_revoked(self, revoked: list[TopicPartition]) -> None:
        """The successor starts only when this has returned."""
        self._held = False
        while self._work and self._work.cancel():  # again, if a library has swallowed it
            await asyncio.wait([self._work], timeout=2 * FINISH_SECONDS)

    async def _serve(self, work: Callable[[], Awaitable[None]], reading: set[str]) -> None:
        async def until_changed() -> None:
            # A read of a topic that has changed may wait for offsets that never come.
            async with self._watch.until_changed(reading):
                self._topic_id = self._watch.topics[self._partition.topic].id
                await work()

        self._member = new_consumer(
            self._settings,
            group_id=self._group,
            metadata_max_age_ms=METADATA_AGE_MS,
            session_timeout_ms=int(self._settings.session_seconds * 1000),
            heartbeat_interval_ms=1000,
            max_poll_interval_ms=2**31 - 1,
        )
        self._member.subscribe([self._partition.topic], listener=self)
        async with self._member:
            try:
                while True:
                    await asyncio.sleep(CHECK_SECONDS)
                    if self._held and self._watch.topics[self._partition.topic] != MISSING:
                        self._work = asyncio.create_task(until_changed())
                        await asyncio.wait([self._work])
                        if not self._work.cancelled():
                            self._work.result()
            finally:
                await self.on_partitions_revoked([])


async def shielded(step: Coroutine[Any, Any, None]) -> None:
    """A stop waits briefly for this step, so that what it has done is also committed."""
    task = asyncio.create_task(step)
    try:
        await asyncio.shield(task)
    except asyncio.CancelledError:
        with suppress(Exception):
            await asyncio.wait_for(task, FINISH_SECONDS)
        raise
