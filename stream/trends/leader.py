"""The one worker that publishes windows and alerts, from its own store."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, suppress

from aiokafka import AIOKafkaConsumer
from aiokafka.admin import AIOKafkaAdminClient

from moodstream.errors import StoreError
from moodstream.feeds.bugs import describe_error
from moodstream.feeds.posts import to_json
from moodstream.feeds.terms import Terms
from moodstream.feeds.unicode import printable
from moodstream.models.embedding.embedder import Embedder
from moodstream.records.trends import Alert, Trend
from moodstream.store.database import Store, now_ms
from moodstream.store.themes import explain
from moodstream.stream.kafka.clients import admin_client, new_producer
from moodstream.stream.kafka.election import LeaderElection, shielded
from moodstream.stream.kafka.log import STUCK_SECONDS, new_reader
from moodstream.stream.kafka.topic_watch import TopicWatch
from moodstream.stream.kafka.writer import Writer
from moodstream.stream.service.input_topics import input_topics
from moodstream.stream.settings import WorkerSettings
from moodstream.stream.trends.closing import Closing
from moodstream.stream.trends.gauges import TermGauges
from moodstream.stream.trends.progress import oldest_waiting_ms

log = logging.getLogger(__name__)

CHECK_SECONDS, GAUGES_SECONDS = 1, 30
# A clip that takes longer has its window written again.
WAIT_FOR_CLIPS_MS = 60_000
# An alert waits this long for the sentence encoder, once. Then its reasons go by words alone.
ENCODER_SECONDS = 10


class TrendLeader:
    def __init__(
        self,
        settings: WorkerSettings,
        store: Store,
        embed: Embedder,
        watch: TopicWatch,
        catch_up: Callable[[], Awaitable[None]],
        terms: Callable[[], Terms],
    ) -> None:
        self._settings, self._store, self._embed = settings, store, embed
        self._catch_up, self._terms = catch_up, terms
        group = f"{settings.group}-trends"
        self._election = LeaderElection(settings, watch, settings.mentions_topic, group)
        self._closing = Closing(
            store, settings.trend_seconds * 1000, settings.trend_grace_seconds * 1000
        )
        self._gauges = TermGauges(settings)
        self._loading: asyncio.Future[None] | None = None

    async def run(self) -> None:
        while not self._terms():
            await asyncio.sleep(CHECK_SECONDS)
        self._gauges.watch(self._terms().names)
        read = [
            self._settings.trends_topic,
            *(source.topic for source in input_topics(self._settings)),
        ]
        await self._election.stand_by("Trends", self._lead, read)

    async def _lead(self) -> None:
        """A fault of this worker's store ends its turn, so that one with a sound store can lead."""
        settings, closing, shown_at = self._settings, self._closing, float("-inf")
        log.info("Counting trends")
        async with AsyncExitStack() as stack:
            stack.callback(self._gauges.clear)
            admin = await stack.enter_async_context(admin_client(settings))
            probe = await stack.enter_async_context(new_reader(settings))
            writer = Writer(await stack.enter_async_context(new_producer(settings, linger_ms=5)))
            while True:
                self._gauges.watch(self._terms().names)
                parts, settled_ms = await asyncio.to_thread(closing.due, now_ms()), 0
                if parts:
                    settled_ms = await self._settled_ms(admin, probe)
                    await self._catch_up()  # whatever was committed is on the topic by now
                    parts = await asyncio.to_thread(closing.due, settled_ms)
                for due in parts:
                    raised = closing.alerts(due, settled_ms)
                    while alert := await asyncio.to_thread(next, raised, None):
                        await self._explain(alert)
                        await shielded(self._publish(writer, [alert]))
                        shown_at = float("-inf")
                    await self._publish(writer, await asyncio.to_thread(closing.windows, due))
                    await asyncio.to_thread(closing.done, due)
                if time.monotonic() - shown_at > GAUGES_SECONDS:
                    await self._catch_up()
                    self._gauges.show_episodes(await asyncio.to_thread(closing.ongoing))
                    shown_at = time.monotonic()
                self._gauges.expire(time.monotonic())
                await asyncio.sleep(0 if parts else CHECK_SECONDS)

    async def _settled_ms(self, admin: AIOKafkaAdminClient, probe: AIOKafkaConsumer) -> int:
        """Every post that was published before it has been scored."""
        now, (posts, videos) = now_ms(), input_topics(self._settings)
        async with asyncio.timeout(STUCK_SECONDS):
            oldest = await oldest_waiting_ms(admin, probe, posts.topic, posts.group)
            clip = await oldest_waiting_ms(admin, probe, videos.topic, videos.group)
        return int(min(now, oldest, max(clip, now - WAIT_FOR_CLIPS_MS)))

    async def _explain(self, alert: Alert) -> None:
        if self._loading is None and self._settings.excerpt_chars != 0:
            self._loading = asyncio.ensure_future(asyncio.to_thread(self._embed.load))
            with suppress(Exception):
                await asyncio.wait_for(asyncio.shield(self._loading), ENCODER_SECONDS)
        try:
            embed = self._embed if self._embed.is_loaded else None
            await asyncio.to_thread(explain, self._store, embed, alert)
        except StoreError:
            raise
        except Exception as error:  # the same posts would stop every worker that counts
            log.error("An alert goes without its reasons after %s", describe_error(error))

    async def _publish(self, writer: Writer, trends: Sequence[Trend]) -> None:
        topic = self._settings.trends_topic
        await asyncio.gather(*(writer.write(topic, trend.key, to_json(trend)) for trend in trends))
        for trend in trends:
            self._gauges.show(trend, time.monotonic())
            if isinstance(trend, Alert):
                log.warning("Alert: %s %s", printable(trend.term), trend.change)
