"""Delivering the alerts on `sentiment-trends`. Each endpoint has a consumer group of its own."""

import asyncio
import logging
import time

from cachetools import LRUCache

from moodstream.stream import metrics
from moodstream.stream.kafka.topic_watch import TopicWatch
from moodstream.stream.settings import WorkerSettings
from moodstream.stream.trends.deletes import drop_deleted_examples
from moodstream.stream.trends.duty import Duty, to_the_end
from moodstream.stream.trends.endpoint import Endpoint
from moodstream.stream.trends.log import Log, new_reader
from moodstream.stream.trends.records import Alert, read_trend

log = logging.getLogger(__name__)

CHECK_SECONDS = 0.5
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 1, 60
# A new endpoint starts this far back, to miss nothing that is raised while its group forms.
LOOK_BACK_SECONDS = 300


class Notifier:
    def __init__(self, settings: WorkerSettings, watch: TopicWatch, url: str, number: int) -> None:
        self._settings, self._endpoint = settings, Endpoint(url, number)
        group = f"{settings.group}-notify-{self._endpoint.digest}"
        self._duty = Duty(settings, watch, settings.trends_topic, group)
        self._first_ms = int((time.time() - LOOK_BACK_SECONDS) * 1000)
        # A counting worker that crashed may have written an alert twice.
        self._sent = LRUCache[str, bool](10_000)

    async def run(self) -> None:
        await self._duty.stand_by("Notifications", self._follow, [self._settings.deletes_topic])

    async def _follow(self) -> None:
        async with new_reader(self._settings) as reader:
            trends = Log(reader, self._settings.trends_topic)
            if (position := await self._duty.progress()) is None:
                await self._duty.commit(position := await trends.offset_at(self._first_ms))
            log.info("Sending alerts to %s", self._endpoint.name)
            while True:
                async for record in trends.read(position, end := await trends.end()):
                    alert = read_trend(record.value)
                    if isinstance(alert, Alert) and alert.key not in self._sent:
                        await self._deliver(alert, record.offset)
                if end > position:
                    await self._duty.commit(position := end)
                await asyncio.sleep(CHECK_SECONDS)

    async def _deliver(self, alert: Alert, offset: int) -> None:
        pause = FIRST_PAUSE_SECONDS
        while True:
            await drop_deleted_examples(self._settings, [alert])
            await to_the_end(self._try(alert, offset))
            if alert.key in self._sent:
                return
            log.warning(
                "%s did not take an alert; trying again in %d s", self._endpoint.name, pause
            )
            await asyncio.sleep(pause)
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)

    async def _try(self, alert: Alert, offset: int) -> None:
        sent = await asyncio.to_thread(self._endpoint.send, alert)
        metrics.NOTIFICATIONS.labels("sent" if sent else "failed").inc()
        if sent:
            self._sent[alert.key] = True
            await self._duty.commit(offset + 1)
