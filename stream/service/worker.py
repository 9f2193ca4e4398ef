"""A worker's life: start, run until a signal or a fatal fault, finish what was begun."""

import asyncio
import gc
import logging
import signal
from collections.abc import Coroutine
from contextlib import AsyncExitStack, suppress
from itertools import starmap
from typing import Any

from moodstream.errors import ModelCrashed, StartupError
from moodstream.feeds.terms import Terms
from moodstream.models.store.errors import ModelError
from moodstream.models.store.folder import find_model, read_spec
from moodstream.models.video.spec import VideoSpec
from moodstream.stream import metrics
from moodstream.stream.kafka.clients import (
    BrokerUnreachable,
    create_topics,
    new_consumer,
    new_producer,
)
from moodstream.stream.kafka.topic_watch import TopicWatch
from moodstream.stream.kafka.writer import Writer
from moodstream.stream.media.reader import MediaReader
from moodstream.stream.pipeline.cache import VerdictCache
from moodstream.stream.pipeline.scorer import Scorer
from moodstream.stream.service.agents import App, build_app
from moodstream.stream.service.delivery import Delivery
from moodstream.stream.service.http import serve_http
from moodstream.stream.service.input_topics import input_topics
from moodstream.stream.service.keeper_process import KeeperProcess
from moodstream.stream.service.outputs import Outputs
from moodstream.stream.service.watchdog import Stalled, Watchdog
from moodstream.stream.settings import WorkerSettings
from moodstream.stream.storing.recorder import Recorder
from moodstream.stream.trends.term_list import create_terms_topic, terms_topic
from moodstream.stream.trends.watched import Watched

log = logging.getLogger(__name__)

DRAIN_SECONDS = 20
STOP_SECONDS = 5
BROKER_RETRY_SECONDS = 3
TERMS_SECONDS = 30
LINGER_MS = 5
# With Python's 700, the collector walks over the posts in flight many times a second.
ALLOCATIONS_PER_COLLECTION = 50_000


class Worker:
    def __init__(self, settings: WorkerSettings) -> None:
        self._settings = settings
        self._ended: asyncio.Future[BaseException | None] = asyncio.Future()
        self._tasks: list[asyncio.Task[None]] = []
        self._watchdogs: list[Watchdog] = []
        self._topic_watch: TopicWatch | None = None
        self._scorer: Scorer | None = None
        self._writer: Writer | None = None
        self._keeper = KeeperProcess(settings, Terms(""))

    async def run(self) -> int:
        """Return the exit status. The caller ends the process: Faust's threads can hang."""
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, self._end, None)
        stack = AsyncExitStack()
        self._spawn(self._start(stack))
        fault = await self._ended
        for task in self._tasks:
            task.cancel()
        if isinstance(fault, StartupError | Stalled):
            log.error("Stopping, because %s", fault)
        elif fault:
            log.error("Stopping after an unexpected fault", exc_info=fault)
        # Whatever a late stop leaves undone is uncommitted, so the next worker does it.
        await asyncio.wait(self._tasks, timeout=STOP_SECONDS)
        closing = [*map(asyncio.create_task, (stack.aclose(), self._keeper.stop()))]
        await asyncio.wait(closing, timeout=STOP_SECONDS + (0 if fault else DRAIN_SECONDS))
        log.info("Stopped")
        return exit_status(fault)

    async def _start(self, stack: AsyncExitStack) -> None:
        settings = self._settings
        await stack.enter_async_context(
            serve_http(settings, self._health, self._readiness, self._keeper.metrics)
        )
        await asyncio.to_thread(_check_video_model, settings.video_model)
        await self._create_topics()
        await (watched := Watched(settings)).declare()
        self._keeper.watch(watched.terms)
        self._spawn(self._keeper.run())
        log.info("Loading the model")
        cache = (
            VerdictCache(settings.redis_url, settings.cache_seconds) if settings.redis_url else None
        )
        media = MediaReader(settings, settings.media_folder, confined=True)
        scorer = await stack.enter_async_context(Scorer(settings, media, cache))
        await scorer.post_model.start()
        producer = await stack.enter_async_context(new_producer(settings, linger_ms=LINGER_MS))
        writer = self._writer = Writer(producer)
        metrics.WRITE_BLOCKED.set_function(lambda: writer.blocked_seconds)
        offsets = await stack.enter_async_context(new_consumer(settings))
        topics = self._topic_watch = TopicWatch(
            offsets._client, [*settings.topics, terms_topic(settings)]
        )
        topics.listeners.append(lambda *_: producer.client.force_metadata_update())
        await topics.refresh()  # before any reading, so that no change falls in between
        await self._follow_terms(watched, topics, scorer)
        outputs = Outputs(settings, writer, Recorder(settings, writer, watched))
        reading: dict[App, Delivery] = {}
        stack.push_async_callback(lambda: asyncio.gather(*starmap(self._drain, reading.items())))
        for source in input_topics(settings):
            delivery = Delivery(settings, source, scorer, outputs, self._end)
            app = build_app(settings, source, delivery, self._end)
            reading[app] = delivery
            await app.start()
            topics.listeners.append(app.ledger_consumer.on_topic_changed)
            self._watchdogs.append(Watchdog(app, delivery, offsets, source.stall_seconds))
            self._spawn(self._watchdogs[-1].watch())
            log.info("Reading %s as a member of the group %s", source.topic, source.group)
        self._spawn(topics.watch())
        gc.freeze()
        gc.set_threshold(ALLOCATIONS_PER_COLLECTION)
        self._scorer = scorer
        self._spawn(self._keep_model_alive(scorer))

    async def _create_topics(self) -> None:
        while True:
            try:
                await create_topics(self._settings, self._settings.topics)
                return await create_terms_topic(self._settings)
            except BrokerUnreachable as error:
                log.warning("Waiting: %s", error)
                await asyncio.sleep(BROKER_RETRY_SECONDS)

    async def _follow_terms(self, watched: Watched, topics: TopicWatch, scorer: Scorer) -> None:
        """Returns when the scorer has the terms as they are now, after the model's loading."""
        known = asyncio.Event()

        def take(terms: Terms) -> None:
            scorer.terms = terms
            self._keeper.watch(terms)
            known.set()

        scorer.terms = watched.terms
        self._spawn(watched.follow(topics, take))
        with suppress(TimeoutError):  # their topic may be gone, which /readyz will say
            await asyncio.wait_for(known.wait(), TERMS_SECONDS)

    async def _keep_model_alive(self, scorer: Scorer) -> None:
        while True:
            await asyncio.sleep(1)
            await scorer.post_model.started()

    async def _drain(self, app: App, delivery: Delivery) -> None:
        app.accepting = False
        with suppress(TimeoutError):
            async with asyncio.timeout(0 if self._ended.result() else DRAIN_SECONDS):
                while delivery.in_flight:
                    await asyncio.wait(delivery.in_flight)
        await app.stop()  # commits, then leaves the group

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        def on_done(task: asyncio.Task[None]) -> None:
            if not task.cancelled() and (error := task.exception()):
                self._end(error)

        self._tasks.append(asyncio.create_task(work))
        self._tasks[-1].add_done_callback(on_done)

    def _end(self, fault: BaseException | None) -> None:
        if not self._ended.done():
            self._ended.set_result(fault)

    def _health(self) -> str | None:
        return next(filter(None, (watchdog.liveness_error() for watchdog in self._watchdogs)), None)

    def _readiness(self) -> str | None:
        if self._ended.done():
            return "stopping"
        if self._scorer is None or self._topic_watch is None or self._writer is None:
            return "starting"
        if not self._scorer.post_model.running:
            return "the model process is restarting"
        errors = [self._topic_watch.readiness_error(), self._writer.readiness_error()]
        errors += [watchdog.readiness_error() for watchdog in self._watchdogs]
        return next(filter(None, errors), None)


def exit_status(fault: BaseException | None) -> int:
    """2 says that a restart cannot help."""
    if isinstance(fault, StartupError) and not isinstance(fault, ModelCrashed):
        return 2
    return 1 if fault else 0


def _check_video_model(name: str) -> None:
    """It loads only with the first clip, which is too late to learn of a wrong name."""
    try:
        read_spec(find_model(name, "video"), VideoSpec)
    except ModelError as error:
        raise StartupError(f"the video model cannot be used: {error}") from None
