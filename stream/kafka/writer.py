"""Writing a record to a topic, until the broker has it."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from aiokafka import AIOKafkaProducer, errors
from aiokafka.partitioner import DefaultPartitioner

log = logging.getLogger(__name__)

Headers = Sequence[tuple[str, bytes]]
Wanted = Callable[[], Awaitable[bool]]

RETRY_SECONDS = 1
WARNING_SECONDS = 10
BATCH_LIFE_SECONDS = 3
_TOO_LARGE = (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError)


class Record(NamedTuple):
    topic: str
    key: bytes | None
    value: bytes
    headers: Headers = ()
    partition: int | None = None
    timestamp_ms: int | None = None


class RecordTooLarge(Exception):
    """The broker will never take this record."""


class Withdrawn(Exception):
    """The record was no longer wanted before the broker had confirmed it."""


class Writer:
    def __init__(self, producer: AIOKafkaProducer) -> None:
        self._producer = producer
        # aiokafka would hold a batch for 40 s for a partition that a recreated topic lacks.
        producer._message_accumulator._batch_ttl = BATCH_LIFE_SECONDS
        self._warned_at = float("-inf")
        self._last_with_key: dict[tuple[str, str], asyncio.Event] = {}

    async def write(
        self,
        topic: str,
        key: str,
        value: bytes,
        headers: Headers = (),
        wanted: Wanted | None = None,
    ) -> None:
        """Return once the broker has the record. Faults of the system are retried without end.

        Records with one key arrive in the order of the calls, whatever is retried.
        `wanted` is asked before each attempt.
        """
        earlier = self._last_with_key.get((topic, key))
        done = self._last_with_key[topic, key] = asyncio.Event()
        try:
            if earlier:
                await earlier.wait()
            await self.send(Record(topic, key.encode(), value, headers), wanted)
        finally:
            done.set()
            if self._last_with_key.get((topic, key)) is done:
                del self._last_with_key[topic, key]

    async def send(self, record: Record, wanted: Wanted | None = None) -> None:
        """As `write`, in no order."""
        alone = False
        while True:
            if wanted and not await wanted():
                raise Withdrawn
            try:
                sent = await (self._enqueue_alone if alone else self._enqueue)(record)
                await sent
                return
            except _TOO_LARGE:
                if alone:
                    raise RecordTooLarge(record.topic) from None
                alone = True  # the broker refuses a whole batch, innocent records included
            except errors.KafkaError as error:
                if isinstance(error, errors.InvalidTimestampError):
                    record = record._replace(timestamp_ms=None)
                if time.monotonic() - self._warned_at > WARNING_SECONDS:
                    self._warned_at = time.monotonic()
                    log.warning(
                        "Retrying writes to %s after %s", record.topic, type(error).__name__
                    )
                await asyncio.sleep(RETRY_SECONDS)

    async def _enqueue(self, record: Record) -> "asyncio.Future[object]":
        topic, key, value, headers, partition, timestamp = record
        return await self._producer.send(topic, value, key, partition, timestamp, list(headers))

    async def _enqueue_alone(self, record: Record) -> "asyncio.Future[object]":
        topic, key, value, headers, partition, timestamp = record
        if partition is None:
            partitions = sorted(await self._producer.partitions_for(topic))
            partition = DefaultPartitioner()(key, partitions, partitions)
        batch = self._producer.create_batch()
        batch.append(key=key, value=value, timestamp=timestamp, headers=list(headers))
        batch.close()
        return await self._producer.send_batch(batch, topic, partition=partition)
