"""The one worker that counts trends."""

import asyncio
import logging
import time
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from math import inf

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient

from moodstream.feeds.posts import to_json
from moodstream.records.trends import Alert, Trend
from moodstream.stream.kafka.clients import admin_client
from moodstream.stream.kafka.election import LeaderElection, shielded
from moodstream.stream.kafka.log import STUCK_SECONDS, Log, new_reader
from moodstream.stream.kafka.topic_watch import TopicWatch
from moodstream.stream.kafka.writer import Writer
from moodstream.stream.settings import WorkerSettings
from moodstream.stream.trends.counting import Counting
from moodstream.stream.trends.explaining import explain_from_log
from moodstream.stream.trends.gauges import TermGauges
from moodstream.stream.trends.mentions import CHECKPOINT
from moodstream.stream.trends.progress import oldest_waiting_ms
from moodstream.stream.trends.watched import Watched

log = logging.getLogger(__name__)

CHECK_SECONDS = 1


class TrendLeader:
    def __init__(
        self,
        settings: WorkerSettings,
        groups: Mapping[str, str],
        producer: AIOKafkaProducer,
        watch: TopicWatch,
        watched: Watched,
    ) -> None:
        """`groups` has the consumer group of each input topic, in the order that posts pass."""
        self._settings, self._groups, self._watched = settings, groups, watched
        self._producer, self._writer = producer, Writer(producer)
        self._election = LeaderElection(
            settings, watch, settings.mentions_topic, f"{settings.group}-trends"
        )
        self._gauges = TermGauges(settings)

    async def run(self) -> None:
        while not self._watched.terms:
            await asyncio.sleep(CHECK_SECONDS)
        self._gauges.watch(self._watched.terms.names)
        await self._election.stand_by("Trends", self._lead, self._groups)

    async def _lead(self) -> None:
        settings = self._settings
        log.info("Counting trends")
        async with AsyncExitStack() as stack:
            stack.callback(self._gauges.clear)
            admin = await stack.enter_async_context(admin_client(settings))
            reader, probe = [
                await stack.enter_async_context(new_reader(settings)) for _ in range(2)
            ]
            mentions = Log(reader, settings.mentions_topic)
            counting = await Counting.resumed(
                mentions,
                settings.trend_seconds * 1000,
                settings.trend_grace_seconds * 1000,
                await self._election.progress() or 0,
            )
            while True:
                self._gauges.watch(self._watched.terms.names)
                await counting.catch_up()
                if numbers := await self._due(counting, admin, probe):
                    windows, raised = await counting.close(numbers)
                    await explain_from_log(settings, mentions, raised, self._watched.terms)
                    await shielded(self._publish([*windows, *(r.alert for r in raised)], counting))
                else:
                    await asyncio.sleep(CHECK_SECONDS)
                self._gauges.expire(time.monotonic())
                self._gauges.show_episodes(counting.ongoing())

    async def _due(
        self, counting: Counting, admin: AIOKafkaAdminClient, probe: AIOKafkaConsumer
    ) -> list[int]:
        if not counting.due(inf):
            return []
        oldest = inf
        async with asyncio.timeout(STUCK_SECONDS):
            for topic, group in self._groups.items():
                oldest = min(oldest, await oldest_waiting_ms(admin, probe, topic, group))
        await counting.catch_up()  # whatever was committed has its mention by now
        return counting.due(oldest)

    async def _publish(self, trends: Sequence[Trend], counting: Counting) -> None:
        """The checkpoint comes last: after a crash before it, these are written again."""
        settings = self._settings
        await asyncio.gather(
            *(self._writer.write(settings.trends_topic, t.key, to_json(t)) for t in trends)
        )
        for trend in trends:
            self._gauges.show(trend, time.monotonic())
            if isinstance(trend, Alert):
                log.warning("Alert: %s %s", trend.term, trend.change)
        state = to_json(counting.checkpoint())
        saved = await self._producer.send_and_wait(settings.mentions_topic, state, CHECKPOINT, 0)
        await self._election.commit(saved.offset)
