"""The watched terms of a group of workers, on a compacted topic."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Literal

import msgspec
from aiokafka import errors
from aiokafka.admin import NewTopic

from moodstream.errors import BadQuery, StartupError
from moodstream.feeds.posts import to_json
from moodstream.feeds.terms import MOST_TERMS, Terms, term_key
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
# From the watched terms to each name's new definition, or to None to stop watching it.
Plan = Callable[[Terms], dict[str, str | None]]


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


def with_terms(wanted: Terms) -> Plan:
    """A term that is watched keeps its name, in whatever case it is given."""

    def plan(watched: Terms) -> dict[str, str | None]:
        known = {term_key(name): name for name in watched.names}
        return {
            (name := known.get(term_key(given), given)): definition.replace(given, name, 1)
            for given, definition in wanted.definitions.items()
        }

    return plan


def without_terms(names: list[str]) -> Plan:
    def plan(watched: Terms) -> dict[str, str | None]:
        known = {term_key(name): name for name in watched.names}
        if unknown := [name for name in names if term_key(name) not in known]:
            raise BadQuery(f"{unknown[0]!r} is not watched; see `moodstream terms list`")
        return {known[term_key(name)]: None for name in names}

    return plan


async def change_terms(settings: KafkaSettings, plan: Plan) -> Terms:
    """Returns the group's terms as they then are."""
    await create_terms_topic(settings)
    async with term_list(settings) as listed:
        flags = {name: entry.flag for name, entry in listed.entries.items()}
        planned = plan(listed.terms)
        # 0.5 could list one name in two cases.
        keys = {*map(term_key, planned)}
        twins = {name: None for name in flags if term_key(name) in keys and name not in planned}
        await listed.change(
            {
                name: Listed(watched=definition, flag=flags.get(name), by_command=True)
                for name, definition in (twins | planned).items()
            }
        )
        return listed.terms
