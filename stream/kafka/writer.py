"""Writing a record to a topic, until the broker has it."""

import asyncio
import logging
import time
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from itertools import starmap
from typing import Any, NamedTuple

from aiokafka import AIOKafkaProducer, errors
from aiokafka.partitioner import DefaultPartitioner

log = logging.getLogger(__name__)

Headers = Sequence[tuple[str, bytes]]
Wanted = Callable[[], Awaitable[bool]]

RETRY_SECONDS = 1
WARNING_SECONDS = 10
BATCH_LIFE_SECONDS = 3
# After so many failures, a record that is larger than any confirmed one goes alone. After as many
# more, with its partition taking other records between them, it is to blame.
SUSPECT_AFTER = 3
BLOCKED_SECONDS = 30
_TOO_LARGE = (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError)


class Record(NamedTuple):
    topic: str
    key: bytes | None
    value: bytes
    headers: Headers = ()
    partition: int | None = None
    timestamp_ms: int | None = None


class RecordTooLarge(Exception):
    """The broker will never take this record, though it takes smaller ones."""


class LeaseLost(Exception):
    """The record was no longer wanted before the broker had confirmed it."""


class _Failure(NamedTuple):
    since: float
    topic: str
    cause: str


class Writer:
    def __init__(self, producer: AIOKafkaProducer) -> None:
        self._producer = producer
        # aiokafka would hold a batch for 40 s for a partition that a recreated topic lacks.
        producer._message_accumulator._batch_ttl = BATCH_LIFE_SECONDS
        self._warned_at = float("-inf")
        self._failing: dict[object, _Failure] = {}  # by call, the oldest first
        self._confirmed = Counter[tuple[str, int]]()
        self._largest = Counter[str]()
        self._last_with_key: dict[tuple[str, str], asyncio.Event] = {}

    @property
    def blocked_seconds(self) -> float:
        """How long the oldest record that is being retried has waited."""
        return next((time.monotonic() - failure.since for failure in self._failing.values()), 0)

    def readiness_error(self) -> str | None:
        if self.blocked_seconds < BLOCKED_SECONDS:
            return None
        _, topic, cause = next(iter(self._failing.values()))
        return f"a write to {topic} has failed for {self.blocked_seconds:.0f} s with {cause}"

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

    async def write_all(self, topic: str, records: Sequence[tuple[str, bytes]]) -> list[int]:
        """As `write` for each key and value, at a third of the cost. Returns those too large.

        Await one call before the next, or a key's records may change places.
        """
        by_partition, too_large = defaultdict(list), []

        async def write_one(at: int) -> None:
            try:
                await self.write(topic, *records[at])
            except RecordTooLarge:
                too_large.append(at)

        async def write_batches(partition: int, left: list[int]) -> None:
            while left:
                batch = self._producer.create_batch()
                for key, value in map(records.__getitem__, left):
                    if not batch.append(key=key.encode(), value=value, timestamp=None):
                        break
                own, left = left[: batch.record_count()], left[batch.record_count() :]
                try:
                    await (await self._producer.send_batch(batch, topic, partition=partition))
                except errors.KafkaError:
                    await asyncio.gather(*map(write_one, own))  # which retries, and finds the cause

        try:
            partitions, choose = (
                sorted(await self._producer.partitions_for(topic)),
                DefaultPartitioner(),
            )
        except errors.KafkaError:
            await asyncio.gather(*map(write_one, range(len(records))))
        else:
            for at, (key, _) in enumerate(records):
                by_partition[choose(key.encode(), partitions, partitions)].append(at)
            await asyncio.gather(*starmap(write_batches, by_partition.items()))
        return sorted(too_large)

    async def send(self, record: Record, wanted: Wanted | None = None) -> None:
        """As `write`, in no order."""
        try:
            await self._send(record, wanted, call := object())
        finally:
            self._failing.pop(call, None)

    async def _send(self, record: Record, wanted: Wanted | None, call: object) -> None:
        alone, failures, strikes, others_before = False, 0, 0, 0
        while True:
            if wanted and not await wanted():
                raise LeaseLost
            try:
                sent = await (self._enqueue_alone if alone else self._enqueue)(record)
                self._note_confirmed(record, await sent)
                return
            except _TOO_LARGE:
                if alone:
                    raise RecordTooLarge(record.topic) from None
                alone = True  # the broker refuses a whole batch, innocent records included
            except errors.KafkaError as error:
                if isinstance(error, errors.InvalidTimestampError):
                    record = record._replace(timestamp_ms=None)
                self._note_failed(record, error, call)
                # Past its limit, Event Hubs closes the connection and names no cause.
                failures += 1
                if failures >= SUSPECT_AFTER and len(record.value) > self._largest[record.topic]:
                    with suppress(errors.KafkaError):
                        others = self._confirmed[record.topic, await self._partition_of(record)]
                        strikes += alone and others > others_before
                        others_before = others
                    if strikes == SUSPECT_AFTER:
                        raise RecordTooLarge(record.topic) from None
                    alone = True
                await asyncio.sleep(RETRY_SECONDS)

    def _note_confirmed(self, record: Record, receipt: Any) -> None:
        self._confirmed[record.topic, receipt.partition] += 1
        if len(record.value) > self._largest[record.topic]:
            self._largest[record.topic] = len(record.value)

    def _note_failed(self, record: Record, error: Exception, call: object) -> None:
        now, cause = time.monotonic(), type(error).__name__
        since = self._failing[call].since if call in self._failing else now
        self._failing[call] = _Failure(since, record.topic, cause)
        if now - self._warned_at > WARNING_SECONDS:
            self._warned_at = now
            log.warning("Retrying writes to %s after %s", record.topic, cause)

    async def _partition_of(self, record: Record) -> int:
        if record.partition is not None:
            return record.partition
        partitions = sorted(await self._producer.partitions_for(record.topic))
        return DefaultPartitioner()(record.key, partitions, partitions)

    async def _enqueue(self, record: Record) -> "asyncio.Future[object]":
        topic, key, value, headers, partition, timestamp = record
        return await self._producer.send(topic, value, key, partition, timestamp, list(headers))

    async def _enqueue_alone(self, record: Record) -> "asyncio.Future[object]":
        topic, key, value, headers, _, timestamp = record
        partition = await self._partition_of(record)
        batch = self._producer.create_batch()
        batch.append(key=key, value=value, timestamp=timestamp, headers=list(headers))
        batch.close()
        return await self._producer.send_batch(batch, topic, partition=partition)
