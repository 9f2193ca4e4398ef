"""Measures lag, and notices a worker that has work and does none."""

import asyncio
import time

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError

from stream import metrics
from stream.service.agents import App
from stream.service.delivery import Delivery

CHECK_SECONDS = 2


class Stalled(Exception):
    pass


class Watchdog:
    def __init__(
        self, app: App, delivery: Delivery, offsets: AIOKafkaConsumer, stall_seconds: float
    ) -> None:
        """`offsets` is a client of its own: Faust's learns nothing while it is held back."""
        self._app, self._delivery, self._offsets = app, delivery, offsets
        self._stall_seconds = stall_seconds
        self._progressed_at = time.monotonic()
        self.broker_answers = True

    @property
    def healthy(self) -> bool:
        """Turns false at half the stall limit, so that a probe sees it before the exit."""
        return time.monotonic() - self._progressed_at < self._stall_seconds / 2

    async def watch(self) -> None:
        """Raises Stalled, or whatever crashed Faust."""
        finished = 0
        while True:
            await asyncio.sleep(CHECK_SECONDS)
            if self._app.crashed:
                raise self._app.crash_reason or Stalled("Faust crashed")
            lag = await self._measure_lag()
            idle = not (lag or self._delivery.in_flight or self._app.rebalancing)
            if idle or finished != self._delivery.finished:
                self._progressed_at, finished = time.monotonic(), self._delivery.finished
            if time.monotonic() - self._progressed_at > self._stall_seconds:
                raise Stalled(f"posts are waiting, and none finished in {self._stall_seconds:g} s")

    async def _measure_lag(self) -> int:
        consumer = self._app.ledger_consumer
        try:
            async with asyncio.timeout(5):
                partitions = {tp: TopicPartition(*tp) for tp in consumer.assignment()}
                ends = await self._offsets.end_offsets(list(partitions.values()))
        except (KafkaError, TimeoutError):
            self.broker_answers = False
            return 0
        self.broker_answers = True
        metrics.LAG.clear()
        total = 0
        for tp, partition in partitions.items():
            if (start := consumer.first_undelivered(tp)) is not None:
                total += (lag := max(ends[partition] - start, 0))
                metrics.LAG.labels(tp.topic, tp.partition).set(lag)
        return total
