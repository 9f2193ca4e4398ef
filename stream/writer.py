"""Writing a record to a topic, until the broker has it."""

import asyncio
import logging
import time
from collections.abc import Sequence

from aiokafka import AIOKafkaProducer, errors
from aiokafka.partitioner import DefaultPartitioner

log = logging.getLogger(__name__)

Headers = Sequence[tuple[str, bytes]]

RETRY_SECONDS = 1
WARNING_SECONDS = 10
_TOO_LARGE = (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError)


class RecordTooLarge(Exception):
    """The broker will never take this record."""


class Writer:
    def __init__(self, producer: AIOKafkaProducer) -> None:
        self._producer = producer
        self._warned_at = float("-inf")
        self._last_with_key: dict[tuple[str, str], asyncio.Event] = {}

    async def write(self, topic: str, key: str, value: bytes, headers: Headers = ()) -> None:
        """Return once the broker has the record. Faults of the system are retried without end.

        Records with one key arrive in the order of the calls, whatever is retried.
        """
        earlier = self._last_with_key.get((topic, key))
        done = self._last_with_key[topic, key] = asyncio.Event()
        try:
            if earlier:
                await earlier.wait()
            await self._write(topic, key.encode(), value, list(headers))
        finally:
            done.set()
            if self._last_with_key.get((topic, key)) is done:
                del self._last_with_key[topic, key]

    async def _write(self, topic: str, key: bytes, value: bytes, headers: Headers) -> None:
        alone = False
        while True:
            try:
                if alone:
                    sent = await self._send_alone(topic, key, value, headers)
                else:
                    sent = await self._producer.send(topic, value, key, headers=headers)
                await sent  # sending only enqueues
                return
            except _TOO_LARGE:
                if alone:
                    raise RecordTooLarge(topic) from None
                alone = True  # the broker refuses a whole batch, innocent records included
            except errors.KafkaError as error:
                if time.monotonic() - self._warned_at > WARNING_SECONDS:
                    self._warned_at = time.monotonic()
                    log.warning("Retrying writes to %s after %s", topic, type(error).__name__)
                await asyncio.sleep(RETRY_SECONDS)

    async def _send_alone(
        self, topic: str, key: bytes, value: bytes, headers: Headers
    ) -> "asyncio.Future[object]":
        partitions = sorted(await self._producer.partitions_for(topic))
        batch = self._producer.create_batch()
        batch.append(key=key, value=value, timestamp=None, headers=headers)
        batch.close()
        partition = DefaultPartitioner()(key, partitions, partitions)
        return await self._producer.send_batch(batch, topic, partition=partition)
