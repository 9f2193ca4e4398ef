"""Putting rejected records back on their input topic."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable

import msgspec
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from moodstream.feeds.events import id_of, parse_events
from moodstream.records.results import Failure, Source
from moodstream.stream.kafka.batches import UNREADABLE
from moodstream.stream.kafka.clients import (
    admin_client,
    new_consumer,
    new_producer,
    partitions_of,
    read_range,
)
from moodstream.stream.kafka.headers import Arrival, arrival_of, carried_headers, origin_of
from moodstream.stream.kafka.writer import Record, RecordTooLarge, Writer
from moodstream.stream.settings import KafkaSettings

SENT_AT_ONCE = 32
_DECODER = msgspec.json.Decoder(Failure)


async def replay_errors(
    settings: KafkaSettings, code: str | None, again: bool, print_stderr: Callable[[str], None]
) -> Counter[str]:
    """Count the records `replayed`, `outdated` and `lost`. Errors that arrive meanwhile wait."""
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
        # For each rejected record, the ids of its errors.
        wanted: dict[TopicPartition, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
        for partition, end in ends.items():
            start = done[partition].offset if partition in done else 0
            async for batch in read_range(reader, partition, start, end):
                for post_id, source in filter(None, (_error(record, code) for record in batch)):
                    place = TopicPartition(source.topic, source.partition)
                    wanted[place][source.offset].add(post_id)
        latest = await _latest_arrivals(reader, settings, known, wanted)
        writer, sending = Writer(producer), []

        async def send(record: ConsumerRecord) -> None:
            headers = carried_headers(origin_of(record), _arrival(record))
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
            print_stderr(
                f"{partition.topic}:{partition.partition}:{offset} {reason} the input topics"
            )

        for partition, offsets in wanted.items():
            if partition in known:
                async for record in _records_at(reader, partition, sorted(offsets)):
                    ids, arrival = offsets.pop(record.offset), _arrival(record)
                    if all(latest.get(post_id, arrival) > arrival for post_id in ids):
                        counts["outdated"] += 1
                        continue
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


async def _latest_arrivals(
    reader: AIOKafkaConsumer,
    settings: KafkaSettings,
    inputs: set[TopicPartition],
    rejected: dict[TopicPartition, dict[int, set[str]]],
) -> dict[str, Arrival]:
    """Of each rejected post's last edit or delete. The inputs also hold those not yet scored."""
    since, ids = [], set[str]()
    for partition in rejected.keys() & inputs:
        async for record in _records_at(reader, partition, sorted(rejected[partition])):
            # A post without an id of its own cannot be edited.
            if own := rejected[partition][record.offset] - {origin_of(record)}:
                since.append(_arrival(record).ms)
                ids |= own
    latest: dict[str, Arrival] = {}
    starts = await reader.offsets_for_times(dict.fromkeys(inputs, min(since))) if since else {}
    for partition, start in starts.items():
        end = (await reader.end_offsets([partition]))[partition]
        async for batch in read_range(reader, partition, start.offset if start else end, end):
            for record in batch:
                found = parse_events(record.value, settings) if record.value else []
                for post_id in ids.intersection(filter(None, map(id_of, found))):
                    latest[post_id] = max(latest.get(post_id, Arrival(0, 0)), _arrival(record))
    return latest


def _arrival(record: ConsumerRecord) -> Arrival:
    return arrival_of(record.headers, record.timestamp, record.offset)


def _error(record: ConsumerRecord, code: str | None) -> tuple[str, Source] | None:
    try:
        failure = _DECODER.decode(record.value or b"")
    except (msgspec.DecodeError, UnicodeError):
        return None
    is_wanted = code in (None, failure.error.code)
    return (failure.id, failure.source) if is_wanted and failure.source else None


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
