"""A command's store. The default one follows Kafka, also where no worker runs."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from moodstream.errors import StartupError, StoreError
from moodstream.feeds.posts import to_json
from moodstream.records.scored import Removal
from moodstream.store.database import Store, get_state
from moodstream.store.leases import has_worker
from moodstream.store.terms import track
from moodstream.stream.kafka.clients import BrokerUnreachable, admin_client, new_producer
from moodstream.stream.kafka.writer import Writer
from moodstream.stream.settings import StoreSettings
from moodstream.stream.storing.judging import Progress, fill_terms
from moodstream.stream.storing.replica import Replica
from moodstream.stream.trends.term_list import term_list, terms_topic

PATIENCE_SECONDS = 60


@contextmanager
def open_store(
    settings: StoreSettings, *, create: bool = False, progress: Progress = int
) -> Iterator[Store]:
    """With `create`, it is about to be written, and is taken as it is."""
    if not settings.keeps_history:
        raise StoreError("--store is empty, which keeps no history; give a file or a database")
    follows = settings.store is None and not create
    if follows:
        follows = asyncio.run(has_mentions_topic(settings))
    with Store(settings.store_location, create=create or follows) as store:
        if follows:
            asyncio.run(_catch_up(settings, store, progress))
        yield store


async def has_mentions_topic(settings: StoreSettings) -> bool:
    try:
        async with admin_client(settings) as admin:
            return settings.mentions_topic in await admin.list_topics()
    except BrokerUnreachable as error:
        if Path(settings.store_location).exists():
            return False
        raise StoreError(
            f"there is no store yet, and {error}. `moodstream import FILE` needs no Kafka"
        ) from None


async def _catch_up(settings: StoreSettings, store: Store, progress: Progress) -> None:
    async with Replica.open(settings, store) as replica:
        await replica.catch_up()
    if has_worker(store):
        return
    await take_terms(settings, store)
    await fill_terms(store, settings, progress)


async def take_terms(settings: StoreSettings, store: Store) -> None:
    """The group's."""
    async with admin_client(settings) as admin:
        if terms_topic(settings) not in await admin.list_topics():
            return
    async with term_list(settings) as listed:
        with store.writing() as connection:
            track(connection, listed.terms, watched=True)


def follows_kafka(store: Store) -> bool:
    with store.reading() as connection:
        return bool(get_state(connection, "offsets"))


async def spread(settings: StoreSettings, removals: list[Removal]) -> None:
    """To the stores of other machines, and to any that is built from the topic later."""
    if not await has_mentions_topic(settings):
        raise StartupError(f"no Kafka at {settings.brokers} has {settings.mentions_topic}")
    async with asyncio.timeout(PATIENCE_SECONDS), new_producer(settings, linger_ms=20) as producer:
        write, topic = Writer(producer).write, settings.mentions_topic
        await asyncio.gather(*(write(topic, str(found.key), to_json(found)) for found in removals))
