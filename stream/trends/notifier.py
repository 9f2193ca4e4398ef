"""Delivering the alerts on `sentiment-trends`. Each endpoint has a consumer group of its own."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from operator import attrgetter

import msgspec
from cachetools import LRUCache

from moodstream.feeds.unicode import printable
from moodstream.records.trends import Alert, read_trend
from moodstream.store.alerts import has_erased_words
from moodstream.store.database import Store
from moodstream.store.themes import explain
from moodstream.stream.kafka.election import LeaderElection, shielded
from moodstream.stream.kafka.ledger import OffsetLedger
from moodstream.stream.kafka.log import Log, new_reader
from moodstream.stream.kafka.topic_watch import TopicWatch
from moodstream.stream.settings import WorkerSettings
from moodstream.stream.storing import metrics
from moodstream.stream.trends.endpoint import Endpoint, Outcome

log = logging.getLogger(__name__)

CHECK_SECONDS = 0.5
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 1, 60
# A new endpoint starts this far back, to miss nothing that is raised while its group forms.
LOOK_BACK_SECONDS = 300
GIVE_UP_SECONDS = 3600
# An endpoint that did not answer may have the alert all the same.
MOST_UNANSWERED = 2
STORE_SECONDS = 20


@dataclass
class _Delivery:
    alert: Alert
    offset: int
    raised_at: float  # Unix time
    due: float = 0
    pause: float = 0
    unanswered: int = 0
    reached: set[object] = field(default_factory=set)

    def put_off(self, outcome: Outcome) -> float | None:
        """The pause before its next try; None if it gets none."""
        self.unanswered += outcome == "unanswered"
        if self.unanswered >= MOST_UNANSWERED or time.time() > self.raised_at + GIVE_UP_SECONDS:
            return None
        self.pause = min(2 * self.pause, LONGEST_PAUSE_SECONDS) or FIRST_PAUSE_SECONDS
        self.due = time.monotonic() + self.pause
        return self.pause


class Notifier:
    def __init__(
        self,
        settings: WorkerSettings,
        watch: TopicWatch,
        url: str,
        number: int,
        store: Store,
        catch_up: Callable[[], Awaitable[None]],
    ) -> None:
        self._store, self._catch_up = store, catch_up
        self._settings, self._endpoint = settings, Endpoint(url, number, settings.app_url)
        group = f"{settings.group}-notify-{self._endpoint.digest}"
        self._election = LeaderElection(settings, watch, settings.trends_topic, group)
        self._first_ms = int((time.time() - LOOK_BACK_SECONDS) * 1000)
        # A counting worker that crashed may have written an alert twice.
        self._done = LRUCache[str, bool](10_000)

    async def run(self) -> None:
        await self._election.stand_by("Notifications", self._follow)

    async def _follow(self) -> None:
        async with new_reader(self._settings) as reader:
            trends, ledger = Log(reader, self._settings.trends_topic), OffsetLedger()
            if (position := await self._election.progress()) is None:
                await self._election.commit(position := await trends.offset_at(self._first_ms))
            ledger.inherit(trends, await self._election.finished())
            log.info("Sending alerts to %s", self._endpoint.name)
            waiting: dict[str, _Delivery] = {}
            while True:
                async for record in trends.read(position, end := await trends.end()):
                    if not ledger.begin(trends, record.offset):
                        continue
                    alert = read_trend(record.value)
                    if isinstance(alert, Alert) and not (
                        alert.key in self._done or alert.key in waiting
                    ):
                        waiting[alert.key] = _Delivery(
                            alert, record.offset, record.timestamp / 1000
                        )
                    else:
                        ledger.finish(trends, record.offset)
                if end > position:
                    position = end
                    await self._commit(ledger, trends)
                # New alerts are due first and in order, so one that keeps failing holds back none.
                first = min(waiting.values(), key=attrgetter("due"), default=None)
                if first is None or first.due > time.monotonic():
                    await asyncio.sleep(CHECK_SECONDS)
                    continue
                await self._drop_erased_words(first.alert)
                await shielded(self._try(first, ledger, trends))
                if first.alert.key in self._done:
                    del waiting[first.alert.key]

    async def _drop_erased_words(self, alert: Alert) -> None:
        def reword(copy: Alert) -> Alert:
            with self._store.reading() as connection:
                if not has_erased_words(connection, copy):
                    return copy
            explain(self._store, None, copy)
            return copy

        if not (alert.phrases or alert.examples):
            return
        try:
            async with asyncio.timeout(STORE_SECONDS):
                await self._catch_up()
                checked = await asyncio.to_thread(reword, msgspec.structs.replace(alert))
            alert.phrases, alert.examples = checked.phrases, checked.examples
        except Exception:
            log.warning(
                "An alert goes without its words, since the store cannot say if any are deleted"
            )
            alert.phrases, alert.examples = [], []

    async def _try(self, delivery: _Delivery, ledger: OffsetLedger, trends: Log) -> None:
        name, alert = self._endpoint.name, delivery.alert
        outcome = await asyncio.to_thread(self._endpoint.send, alert, delivery.reached)
        metrics.NOTIFICATIONS.labels("sent" if outcome == "sent" else "failed").inc()
        if outcome != "sent":
            if pause := delivery.put_off(outcome):
                log.warning("%s did not take an alert; trying again in %d s", name, pause)
                return
            metrics.NOTIFICATIONS.labels("given_up").inc()
            log.error("%s: gave up the alert of %s for %s", name, alert.end, printable(alert.term))
        self._done[alert.key] = True
        ledger.finish(trends, delivery.offset)
        await self._commit(ledger, trends)

    async def _commit(self, ledger: OffsetLedger, trends: Log) -> None:
        if (offset := ledger.safe_offset(trends)) is not None:
            await self._election.commit(offset, ledger.finished_beyond(trends))
