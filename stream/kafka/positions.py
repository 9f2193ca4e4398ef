"""Where a group's member starts to read, and when Kafka makes it jump."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.consumer.fetcher import OffsetResetStrategy
from aiokafka.consumer.subscription_state import TopicPartitionState
from aiokafka.errors import KafkaError

from moodstream.stream.kafka.commits import finished_in, offset_in
from moodstream.stream.kafka.topic_ids import describe_topics

RETRY_SECONDS = 1
# The partition, a position that Kafka does not hold (None at a first start), and its first offset.
OnReset = Callable[[TopicPartition, int | None, int], object]


async def subscribed_topic_id(consumer: AIOKafkaConsumer) -> str:
    (name,), coordinator = consumer.subscription(), consumer._coordinator
    while True:
        try:
            # The coordinator's connection, since the others wait behind long polls.
            await coordinator.ensure_coordinator_known()
            return (await describe_topics(coordinator._send_req, [name]))[name].id
        except KafkaError as error:
            if not error.retriable:
                raise
            await asyncio.sleep(RETRY_SECONDS)


async def seek_to_committed(
    consumer: AIOKafkaConsumer, topic_id: str, on_reset: OnReset
) -> dict[TopicPartition, tuple[int, list[range]]]:
    """Returns each partition's offset, and the records beyond it that are finished.

    One with no commit for this very topic goes to its start, which is given as 0.
    """
    assignment = consumer._subscription.subscription.assignment
    committed = await consumer._coordinator.fetch_committed_offsets(assignment.tps)
    offsets: dict[TopicPartition, tuple[int, list[range]]] = {}
    for partition in assignment.tps if assignment.active else ():
        if (offset := offset_in(topic_id, committed.get(partition))) is None:
            consumer._fetcher.request_offset_reset([partition], OffsetResetStrategy.EARLIEST)
            offsets[partition] = 0, []
        else:
            consumer.seek(partition, offset)
            offsets[partition] = offset, finished_in(topic_id, committed[partition])
        _report_resets(assignment.state_value(partition), partial(on_reset, partition))
    return offsets


def _report_resets(state: Any, report: Callable[[int | None, int], object]) -> None:
    """aiokafka passes over deleted records without a word."""
    left = None

    def await_reset(strategy: int) -> None:
        nonlocal left
        left = state.position if state.has_valid_position else None
        TopicPartitionState.await_reset(state, strategy)

    def reset_to(first: int) -> None:
        TopicPartitionState.reset_to(state, first)
        report(left, first)

    state.await_reset, state.reset_to = await_reset, reset_to
