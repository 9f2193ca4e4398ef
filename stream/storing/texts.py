"""The words of results as they arrive. They come from a store, so a deleted post has none."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

import sqlalchemy as sql

from moodstream.errors import StoreError
from moodstream.records.scored import key_of
from moodstream.store.database import Store, now_ms
from moodstream.store.schema import posts
from moodstream.stream.settings import StoreSettings
from moodstream.stream.storing.replica import Replica

# A post's record follows its result by a moment.
PAUSES_SECONDS = (0.05, 0.5)
LOOK_BACK_MS = 60_000

Lookup = Callable[[list[str]], Awaitable[dict[str, str | None]]]


@asynccontextmanager
async def post_texts(settings: StoreSettings, from_beginning: bool) -> AsyncIterator[Lookup]:
    async def lookup(ids: list[str]) -> dict[str, str | None]:
        keys, found = {key_of(post_id): post_id for post_id in ids}, dict[str, str | None]()
        with suppress(StoreError):
            for pause in PAUSES_SECONDS:
                if len(found) < len(keys):
                    await asyncio.sleep(pause)
                    await (replica.catch_up() if replica else asyncio.sleep(pause))
                    with store.reading() as connection:
                        query = sql.select(*posts.c["key", "text"]).where(posts.c.key.in_(keys))
                        found = {keys[key]: text for key, text in connection.execute(query)}
        return found

    async with AsyncExitStack() as stack:
        is_given, since_ms = settings.store is not None and settings.keeps_history, 0
        if is_given or (settings.keeps_history and Path(settings.store_location).exists()):
            store = stack.enter_context(Store(settings.store_location, create=False))
        else:
            store = stack.enter_context(Store.temporary(searchable=False))
            since_ms = 0 if from_beginning else now_ms() - LOOK_BACK_MS
        replica = (
            None
            if is_given
            else await stack.enter_async_context(Replica.open(settings, store, since_ms))
        )
        yield lookup
