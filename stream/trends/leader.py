"""Every worker stands by to count trends. Kafka gives the task to one of them."""

import asyncio
import logging
import time
from collections.abc import Mapping
from contextlib import AsyncExitStack
from math import inf

from aiokafka import AIOKafkaConsumer, TopicPartition

from moodstream.feeds.posts import to_json
from moodstream.stream.kafka.clients import admin_client, new_consumer
from moodstream.stream.kafka.topic_ids import MISSING, Topic, offset_in, stamped
from moodstream.stream.kafka.topic_watch import TopicWatch
from moodstream.stream.kafka.writer import Writer
from moodstream.stream.settings import WorkerSettings
from moodstream.stream.trends.counting import Counting
from moodstream.stream.trends.gauges import TermGauges
from moodstream.stream.trends.progress import oldest_waiting_ms

log = logging.getLogger(__name__)

CHECK_SECONDS = 1
ROUND_SECONDS = 300
RETRY_SECONDS = 3


class TrendLeader:
    def __init__(
        self, settings: WorkerSettings, groups: Mapping[str, str], writer: Writer, watch: TopicWatch
    ) -> None:
        """`groups` has the consumer group of each input topic, in the order that posts pass."""
        self._settings, self._groups, self._writer = settings, groups, writer
        self._watch, self._group = watch, f"{settings.group}-trends"
        self._partition = TopicPartition(settings.mentions_topic, 0)
        self._gauges = TermGauges(settings)

    @property
    def _log(self) -> Topic:
        return self._watch.topics[self._partition.topic]

    async def run(self) -> None:
        while True:
            try:
                async with self._member() as member:
                    while True:
                        await asyncio.sleep(CHECK_SECONDS)
                        if self._partition in member.assignment() and self._log != MISSING:
                            member.pause(*member.assignment())  # it is here only to hold the task
                            await self._lead(member)
            except Exception as error:  # the log holds all, so posts need not stop for this
                log.warning("Trends start again after %s", type(error).__name__)
                await asyncio.sleep(RETRY_SECONDS)

    def _member(self) -> AIOKafkaConsumer:
        return new_consumer(
            self._settings,
            self._settings.mentions_topic,
            group_id=self._group,
            session_timeout_ms=int(self._settings.session_seconds * 1000),
            heartbeat_interval_ms=1000,
            max_poll_interval_ms=2**31 - 1,
        )

    async def _lead(self, member: AIOKafkaConsumer) -> None:
        settings = self._settings
        log.info("Counting trends")
        topic_id = self._log.id
        # A read of a topic that has changed may wait for offsets that never come.
        reading = {settings.mentions_topic, *self._groups}
        async with AsyncExitStack() as stack, self._watch.until_changed(reading):
            stack.callback(self._gauges.clear)
            admin = await stack.enter_async_context(admin_client(settings))
            # Each read is short, and a broker holds a connection's next request behind a long poll.
            reader, probe = [
                await stack.enter_async_context(new_consumer(settings, fetch_max_wait_ms=100))
                for _ in range(2)
            ]
            offsets = await admin.list_consumer_group_offsets(self._group)
            committed = offset_in(topic_id, offsets.get(self._partition)) or 0
            counting = Counting(settings, reader, committed)
            while self._partition in member.assignment():
                async with asyncio.timeout(ROUND_SECONDS):
                    await counting.catch_up()
                    if counting.due(inf):
                        oldest = inf
                        for topic, group in self._groups.items():
                            oldest = min(
                                oldest, await oldest_waiting_ms(admin, probe, topic, group)
                            )
                        await counting.catch_up()  # whatever was committed has its mention by now
                        await self._close(counting, counting.due(oldest))
                    if counting.safe_offset != committed:
                        committed = counting.safe_offset
                        await member.commit({self._partition: stamped(committed, topic_id)})
                self._gauges.expire(time.monotonic())
                await asyncio.sleep(CHECK_SECONDS)

    async def _close(self, counting: Counting, starts: list[int]) -> None:
        trends = await counting.close(starts) if starts else []
        topic = self._settings.trends_topic
        await asyncio.gather(*(self._writer.write(topic, t.key, to_json(t)) for t in trends))
        for trend in trends:
            self._gauges.show(trend, time.monotonic())
