"""The watched terms of a group of workers, on a compacted topic."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Literal

import msgspec
from aiokafka import errors
from aiokafka.admin import NewTopic

from moodstream.errors import StartupError
from moodstream.feeds.posts import to_json
from moodstream.feeds.terms import MOST_TERMS, Terms
from moodstream.stream.kafka.clients import admin_client, new_producer
from moodstream.stream.kafka.log import Log, new_reader
from moodstream.stream.settings import KafkaSettings

REPLICAS = 3


class Listed(msgspec.Struct, frozen=True, kw_only=True):
    """A term, under its name as the key."""

    version: Literal[1] = 1
    watched: str | None  # its definition; None once a command has removed it
    flag: str | None = None  # the definition that a worker's --terms last gave it
    by_command: bool = False


Changes = Mapping[str, Listed | None]


def terms_topic(settings: KafkaSettings) -> str:
    return f"{settings.group}-terms"


async def create_terms_topic(settings: KafkaSettings) -> None:
    """Compacted, since retention would take the terms away."""
    async with admin_client(settings) as admin:
        if (name := terms_topic(settings)) in await admin.list_topics():
            return
        replicas = settings.replicas or min(
            len((await admin.describe_cluster())["brokers"]), REPLICAS
        )
        topic = NewTopic(name, 1, replicas, None, {"cleanup.policy": "compact"})
        ((_, code, *_),) = (await admin.create_topics([topic])).topic_errors
    if code not in (0, errors.TopicAlreadyExistsError.errno):
        raise StartupError(
            f"Kafka refused to create the topic {name}: {errors.for_code(code).__name__}. "
            "Create it with one partition and cleanup.policy=compact"
        )


class TermList:
    def __init__(self, settings: KafkaSettings, log: Log) -> None:
        self._settings, self._log, self._position = settings, log, 0
        self.entries: dict[str, Listed] = {}

    @property
    def terms(self) -> Terms:
        definitions = [entry.watched for entry in self.entries.values() if entry.watched]
        return Terms(",".join(definitions[:MOST_TERMS]))

    async def catch_up(self) -> None:
        async for record in self._log.read(self._position, end := await self._log.end()):
            try:
                name = (record.key or b"").decode()
                if record.value is None:
                    self.entries.pop(name, None)
                    continue
                entry = msgspec.json.decode(record.value, type=Listed)
                if entry.watched is None or Terms(entry.watched).names == [name]:
                    self.entries[name] = entry
            except ValueError:
                continue  # not moodstream's
        self._position = max(self._position, end)

    async def change(self, changes: Changes) -> None:
        """None takes an entry away."""
        if sum(bool(e and e.watched) for e in {**self.entries, **changes}.values()) > MOST_TERMS:
            raise StartupError(f"that would be over the limit of {MOST_TERMS:,} watched terms")
        if changes:
            topic = terms_topic(self._settings)
            async with new_producer(self._settings, linger_ms=20) as producer:
                sent = [
                    await producer.send(topic, entry and to_json(entry), name.encode(), 0)
                    for name, entry in changes.items()
                ]
                await asyncio.gather(*sent)
            await self.catch_up()


@asynccontextmanager
async def term_list(settings: KafkaSettings) -> AsyncIterator[TermList]:
    async with new_reader(settings) as reader:
        found = TermList(settings, Log(reader, terms_topic(settings)))
        await found.catch_up()
        yield found
