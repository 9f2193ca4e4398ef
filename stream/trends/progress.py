"""How far in time all workers together have got."""

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient

from moodstream.stream.kafka.clients import partitions_of
from moodstream.stream.kafka.headers import arrival_of


async def oldest_waiting_ms(
    admin: AIOKafkaAdminClient, probe: AIOKafkaConsumer, topic: str, group: str
) -> float:
    """When the oldest record at the head of a partition's lag was published; else infinity."""
    partitions = await partitions_of(admin, topic)
    committed = await admin.list_consumer_group_offsets(group)
    firsts, ends = await probe.beginning_offsets(partitions), await probe.end_offsets(partitions)
    heads = {p: max(committed[p].offset if p in committed else 0, firsts[p]) for p in partitions}
    waiting: set[TopicPartition] = {p for p in partitions if heads[p] < ends[p]}
    oldest = float("inf")
    if waiting:
        probe.assign(list(waiting))
    for partition in waiting:
        probe.seek(partition, heads[partition])
    while waiting:
        found = await probe.getmany(*waiting, timeout_ms=200, max_records=1)
        for partition, (record,) in found.items():
            oldest = min(oldest, arrival_of(record.headers, record.timestamp, record.offset).ms)
            waiting.remove(partition)
        # What looked like lag may be only the markers of transactions.
        waiting = {p for p in waiting if await probe.position(p) < ends[p]}
    probe.unsubscribe()
    return oldest
