"""Putting rejected records back on their input topic."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable

import msgspec
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from moodstream.stream.kafka.batches import UNREADABLE
from moodstream.stream.kafka.clients import (
    admin_client,
    new_consumer,
    new_producer,
    partitions_of,
    read_range,
)
from moodstream.stream.kafka.headers import carried_headers, origin_of, published_ms
from moodstream.stream.kafka.writer import Record, RecordTooLarge, Writer
from moodstream.stream.records import Failure, Source
from moodstream.stream.settings import KafkaSettings

SENT_AT_ONCE = 32
_DECODER = msgspec.json.Decoder(Failure)


async def replay_errors(
    settings: KafkaSettings, code: str | None, again: bool, complain: Callable[[str], None]
) -> Counter[str]:
    """Count the records `replayed` and `lost`. Errors that arrive meanwhile wait for next time."""
    counts = Counter[str]()
    # A group for each code, so that passing over the other codes does not use them up.
    group = "-".join(filter(None, (settings.group, "replay", code)))
    async with (
        admin_client(settings) as admin,
        new_consumer(settings, fetch_max_wait_ms=50) as reader,
        new_producer(settings) as producer,
    ):
        ends = await reader.end_offsets(await partitions_of(admin, settings.errors_topic))
        done = {} if again else await admin.list_consumer_group_offsets(group)
        known = {
            partition
            for topic in (settings.posts_topic, settings.videos_topic)
            for partition in await partitions_of(admin, topic)
        }
        wanted: dict[TopicPartition, set[int]] = defaultdict(set)
        for partition, end in ends.items():
            start = done[partition].offset if partition in done else 0
            async for batch in read_range(reader, partition, start, end):
                for source in filter(None, (_source(record, code) for record in batch)):
                    wanted[TopicPartition(source.topic, source.partition)].add(source.offset)

        writer, sending = Writer(producer), []

        async def send(record: ConsumerRecord) -> None:
            published = published_ms(record.headers, record.timestamp)
            headers = carried_headers(origin_of(record), published)
            try:
                await writer.send(
                    Record(record.topic, record.key, record.value, headers, record.partition)
                )
                counts["replayed"] += 1
            except RecordTooLarge:
                lose(
                    TopicPartition(record.topic, record.partition),
                    record.offset,
                    "is too large for",
                )

        def lose(partition: TopicPartition, offset: int, reason: str) -> None:
            counts["lost"] += 1
            complain(f"{partition.topic}:{partition.partition}:{offset} {reason} the input topics")

        for partition, offsets in wanted.items():
            if partition in known:
                async for record in _records_at(reader, partition, sorted(offsets)):
                    offsets.remove(record.offset)
                    sending.append(asyncio.create_task(send(record)))
                    if len(sending) == SENT_AT_ONCE:
                        await asyncio.gather(*sending)
                        sending.clear()
            for offset in sorted(offsets):
                lose(partition, offset, "is no longer on")
        await asyncio.gather(*sending)
    async with new_consumer(settings, group_id=group, fetch_max_wait_ms=50) as bookmark:
        bookmark.assign(list(ends))
        await asyncio.gather(*map(bookmark.position, ends))  # it may commit only once settled
        await bookmark.commit(ends)
    return counts


def _source(record: ConsumerRecord, code: str | None) -> Source | None:
    try:
        failure = _DECODER.decode(record.value or b"")
    except (msgspec.DecodeError, UnicodeError):
        return None
    return failure.source or None if code in (None, failure.error.code) else None


async def _records_at(
    consumer: AIOKafkaConsumer, partition: TopicPartition, offsets: list[int]
) -> AsyncIterator[ConsumerRecord]:
    """Those that the topic still holds. Near ones come from one fetch, and far ones by a seek."""
    consumer.assign([partition])
    first = (await consumer.beginning_offsets([partition]))[partition]
    end = (await consumer.end_offsets([partition]))[partition]
    fetched: dict[int, ConsumerRecord] = {}
    for offset in (offset for offset in offsets if first <= offset < end):
        if offset not in fetched:
            consumer.seek(partition, offset)
            fetched = {}
            while not fetched and await consumer.position(partition) < end:
                batch = (await consumer.getmany(timeout_ms=200)).get(partition, ())
                fetched = {record.offset: record for record in batch}
        if offset in fetched and fetched[offset].value not in (None, UNREADABLE):
            yield fetched[offset]
