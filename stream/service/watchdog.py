"""Measures lag, and notices a worker that has work and does none."""

import asyncio
import time

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError
from faust.types import TP

from moodstream.stream import metrics
from moodstream.stream.service.agents import App
from moodstream.stream.service.delivery import Delivery

CHECK_SECONDS = 2


class Stalled(Exception):
    pass


class Watchdog:
    """Watches one input topic."""

    def __init__(
        self, app: App, delivery: Delivery, offsets: AIOKafkaConsumer, stall_seconds: float
    ) -> None:
        """`offsets` is a client of its own: Faust's learns nothing while it is held back."""
        self._app, self._delivery, self._offsets = app, delivery, offsets
        self._stall_seconds = stall_seconds
        self._progressed_at = time.monotonic()
        self._broker_answers = True
        self._lags: dict[TP, int] = {}

    def liveness_error(self) -> str | None:
        """Shows at half the stall limit, so that a probe sees it before the exit."""
        if time.monotonic() - self._progressed_at > self._stall_seconds / 2:
            return "posts are waiting and none is finishing"
        return None

    def readiness_error(self) -> str | None:
        """Why the topic is not being read now, if it is not."""
        if not self._broker_answers:
            return "Kafka does not answer"
        if self._app.rebalancing or not self._app.consumer_generation_id:
            return "joining the consumer group"
        return self.liveness_error()

    async def watch(self) -> None:
        """Raises Stalled, or whatever crashed Faust."""
        finished = 0
        while True:
            await asyncio.sleep(CHECK_SECONDS)
            if self._app.crashed:
                raise self._app.crash_reason or Stalled("Faust crashed")
            await self._measure_lag()
            busy = any(self._lags.values()) or self._delivery.in_flight or self._app.rebalancing
            # A request to a model has a deadline of its own, which ends in a result or an error.
            if not busy or finished != self._delivery.finished or self._delivery.waits_for_model:
                self._progressed_at, finished = time.monotonic(), self._delivery.finished
            if time.monotonic() - self._progressed_at > self._stall_seconds:
                raise Stalled(f"posts are waiting, and none finished in {self._stall_seconds:g} s")

    async def _measure_lag(self) -> None:
        consumer = self._app.ledger_consumer
        partitions = {tp: TopicPartition(*tp) for tp in consumer.assignment()}
        try:
            async with asyncio.timeout(5):
                ends = await self._offsets.end_offsets(list(partitions.values()))
        except (KafkaError, TimeoutError):
            self._broker_answers = False
            return
        self._broker_answers = True
        for tp in self._lags:
            metrics.LAG.remove(*tp)
        starts = {tp: consumer.first_undelivered(tp) for tp in partitions}
        self._lags = {
            tp: max(ends[partitions[tp]] - start, 0)
            for tp, start in starts.items()
            if start is not None
        }
        for tp, lag in self._lags.items():
            metrics.LAG.labels(*tp).set(lag)
