"""Reading a topic's partitions by offset and by time."""

import asyncio
from collections.abc import AsyncIterator

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from moodstream.stream.kafka.clients import admin_client, new_consumer, partitions_of, read_range
from moodstream.stream.settings import KafkaSettings

# A read may take any time, so long as it moves.
STUCK_SECONDS = 120


def new_reader(settings: KafkaSettings) -> AIOKafkaConsumer:
    """Each read is short, and a broker holds a connection's next request behind a long poll."""
    return new_consumer(settings, fetch_max_wait_ms=50)


class Log:
    """One partition. Logs that share a reader must take turns."""

    def __init__(self, reader: AIOKafkaConsumer, topic: str, partition: int = 0) -> None:
        self._reader, self._partition = reader, TopicPartition(topic, partition)

    async def start(self) -> int:
        return (await self._reader.beginning_offsets([self._partition]))[self._partition]

    async def end(self) -> int:
        return (await self._reader.end_offsets([self._partition]))[self._partition]

    async def offset_at(self, time_ms: int) -> int:
        end = await self.end()  # first, so that nothing falls between the two answers
        found = await self._reader.offsets_for_times({self._partition: max(time_ms, 0)})
        return first.offset if (first := found[self._partition]) else end

    async def read(self, first: int, end: int) -> AsyncIterator[ConsumerRecord]:
        if first >= end:
            return
        batches = read_range(self._reader, self._partition, first, end)
        while True:
            async with asyncio.timeout(STUCK_SECONDS):
                if not (batch := await anext(batches, None)):
                    return
            for record in batch:
                yield record
            await asyncio.sleep(0)  # a batch that is already fetched comes without a pause


async def read_since(
    settings: KafkaSettings, topic: str, time_ms: int
) -> AsyncIterator[ConsumerRecord]:
    """Up to each partition's present end. Nothing, if the topic does not exist."""
    async with admin_client(settings) as admin:
        partitions = await partitions_of(admin, topic)
    async with new_reader(settings) as reader:
        for log in (Log(reader, *partition) for partition in partitions):
            async for record in log.read(await log.offset_at(time_ms), await log.end()):
                yield record
