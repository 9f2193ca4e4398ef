"""Creating topics within a cluster's limits, which no request reveals but by its refusal."""

import logging
from collections.abc import Iterator, Mapping

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from moodstream.errors import StartupError
from moodstream.feeds.limits import MB
from moodstream.stream.settings import KafkaSettings

log = logging.getLogger(__name__)

# Room for a record's key, headers and batch framing.
RECORD_OVERHEAD_BYTES = 128 * 1024
MOST_REPLICAS = 3
_CREATED = (errors.NoError, errors.TopicAlreadyExistsError)
_MAYBE_FOR_ITS_SIZE = (errors.PolicyViolationError, errors.InvalidConfigurationError)
_NOT_ALLOWED = (errors.TopicAuthorizationFailedError, errors.ClusterAuthorizationFailedError)


async def create_fitting(
    admin: AIOKafkaAdminClient, settings: KafkaSettings, partitions: Mapping[str, int]
) -> None:
    """Each topic with its number of partitions, for records as large as the cluster allows."""
    brokers = len((await admin.describe_cluster())["brokers"])
    replicas = settings.replicas or min(brokers, MOST_REPLICAS)
    wanted = settings.max_record_bytes + RECORD_OVERHEAD_BYTES
    missing = dict(partitions)
    for size in _sizes(wanted):
        config = {"max.message.bytes": str(size)} if size else {}
        topics = [NewTopic(name, count, replicas, None, config) for name, count in missing.items()]
        for name, code, *words in (await admin.create_topics(topics)).topic_errors:
            if (error := errors.for_code(code)) in _CREATED:
                del missing[name]
                if size != wanted and error is errors.NoError:
                    _note_smaller(name, size)
            elif size is None or error not in _MAYBE_FOR_ITS_SIZE:
                cause = " ".join([error.__name__, *filter(None, words)]).rstrip(".")
                remedy = (
                    "Give this user the right to create and describe it"
                    if error in _NOT_ALLOWED
                    else "Set --partitions and --replicas to what the cluster allows"
                )
                raise StartupError(
                    f"Kafka refused to create the topic {name} (partitions: {missing[name]}, "
                    f"replicas: {replicas}): {cause}. {remedy}, or create it yourself"
                )
        if not missing:
            return


def _sizes(wanted: int) -> Iterator[int | None]:
    """Then each lower power of two down to Kafka's default, and last the cluster's own choice."""
    yield wanted
    size = 1 << (wanted - 1).bit_length() - 1
    while size >= MB:
        yield size
        size //= 2
    yield None


def _note_smaller(name: str, size: int | None) -> None:
    if size is None:
        log.warning("The cluster sets max.message.bytes itself, so %s has its default", name)
        return
    log.warning(
        "The cluster limits the records of %s to %d MB. With --max-record-bytes %d, `publish` "
        "keeps posts within that",
        name,
        size // MB,
        size - RECORD_OVERHEAD_BYTES,
    )
