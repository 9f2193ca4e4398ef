"""Kafka clients with moodstream's settings, and topic creation."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import KafkaConnectionError, TopicAlreadyExistsError, for_code

from stream.errors import StartupError
from stream.settings import KafkaSettings

# Room for a record's key, headers and batch framing.
RECORD_OVERHEAD_BYTES = 128 * 1024
MOST_REPLICAS = 3


def client_options(settings: KafkaSettings) -> dict[str, Any]:
    return {"bootstrap_servers": settings.brokers.split(","), "client_id": "moodstream"}


def new_producer(settings: KafkaSettings, **options: Any) -> AIOKafkaProducer:
    return AIOKafkaProducer(
        **client_options(settings),
        acks="all",
        max_request_size=settings.max_record_bytes + RECORD_OVERHEAD_BYTES,
        max_batch_size=256 * 1024,
        **options,
    )


@asynccontextmanager
async def topic_reader(
    settings: KafkaSettings, *topics: str, from_beginning: bool
) -> AsyncIterator[AIOKafkaConsumer]:
    """A consumer of every partition, in no group. Its position is fixed on entry."""
    consumer = AIOKafkaConsumer(
        *topics,
        **client_options(settings),
        auto_offset_reset="earliest" if from_beginning else "latest",
        isolation_level="read_committed",
        metadata_max_age_ms=30_000,
    )
    async with consumer:
        partitions: set[TopicPartition] = consumer.assignment()
        await asyncio.gather(*map(consumer.position, partitions))
        yield consumer


async def create_topics(settings: KafkaSettings, names: Sequence[str]) -> None:
    """Create those that are missing. A topic that exists is left as it is."""
    admin = AIOKafkaAdminClient(**client_options(settings))
    try:
        await admin.start()
        if missing := set(names) - set(await admin.list_topics()):
            replicas = min(len((await admin.describe_cluster())["brokers"]), MOST_REPLICAS)
            config = {"max.message.bytes": str(settings.max_record_bytes + RECORD_OVERHEAD_BYTES)}
            response = await admin.create_topics(
                [
                    NewTopic(name, settings.partitions, replicas, topic_configs=config)
                    for name in missing
                ]
            )
            for name, code, *reason in response.topic_errors:
                if code not in (0, TopicAlreadyExistsError.errno):
                    cause = " ".join([for_code(code).__name__, *filter(None, reason)])
                    raise StartupError(f"Kafka refused to create the topic {name}: {cause}")
    except KafkaConnectionError:
        raise BrokerUnreachable(
            f"no Kafka broker answers at {settings.brokers}. Set --brokers, or start one with "
            "`moodstream local`"
        ) from None
    finally:
        await admin.close()


class BrokerUnreachable(StartupError):
    pass
