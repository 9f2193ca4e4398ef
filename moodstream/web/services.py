"""What the pages and the API share while the server runs: the store, the models and Kafka."""

import asyncio
import logging
import math
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from datetime import tzinfo
from itertools import count
from typing import Annotated

from aiokafka.errors import KafkaError
from cachetools import LRUCache
from fastapi import Depends, Request

from moodstream.analysis.themes import Themes
from moodstream.analysis.times import zone_named
from moodstream.errors import BadQuery, StartupError
from moodstream.feeds.terms import Terms
from moodstream.models.embedding.embedder import Embedder
from moodstream.report.building import EMBEDDED, Builder
from moodstream.report.data import Theme
from moodstream.store import themes
from moodstream.store.database import Store, get_state, limit_reads
from moodstream.store.filters import Filter
from moodstream.store.leases import has_worker
from moodstream.store.terms import ALL_POSTS, listed_terms, names_of, tracked_terms
from moodstream.stream.media.reader import MediaReader
from moodstream.stream.pipeline.scorer import Scorer
from moodstream.stream.storing.chores import Chores
from moodstream.stream.storing.opening import follows_kafka, has_mentions_topic, take_terms
from moodstream.stream.storing.replica import Replica
from moodstream.web.settings import ServeSettings
from moodstream.web.view import View

log = logging.getLogger(__name__)

CHECK_SECONDS, RETRY_SECONDS, TERMS_EVERY = 1, 5, 10


class Services:
    def __init__(
        self, settings: ServeSettings, store: Store, source: str, is_temporary: bool
    ) -> None:
        """A store that `is_temporary` holds only the files that were given."""
        self.settings, self.store, self.source, self.is_temporary = (
            settings,
            store,
            source,
            is_temporary,
        )
        self.embed = Embedder(settings.device, settings.threads)
        self.scorer = Scorer(settings, MediaReader(settings, settings.media_folder, confined=True))
        self.notes: list[str] = []
        self._zone, self._has_worker = zone_named(settings.timezone), True
        self._themes = LRUCache[str, tuple[tuple[int, int], Themes]](64)
        self._one_search = threading.Lock()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        # What a worker would do, wherever none does. Only a worker or an import drops posts.
        chores = Chores(self.settings, self.store, self.embed, lambda: not self._has_worker)
        async with self.scorer:
            work = (chores.run(), self._follow_store(), self._follow_kafka(), self._warm_up())
            tasks = [*map(asyncio.create_task, work)]
            try:
                yield
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks, timeout=3)

    async def uses_kafka(self) -> bool:
        if self.is_temporary:
            return False
        is_told = "brokers" in self.settings.model_fields_set
        return is_told or await asyncio.to_thread(follows_kafka, self.store)

    def zone(self, view: View) -> tzinfo:
        return zone_named(view.timezone) if view.timezone else self._zone

    def filter(self, view: View) -> Filter:
        with self.store.reading() as connection:
            wanted = view.to_filter(connection, self.zone(view))
        return self._in_theme(view, wanted) if view.theme else wanted

    def builder(self, view: View) -> Builder:
        wanted = self.filter(view)
        with self.store.reading() as connection:
            terms = names_of(connection, wanted.terms) if wanted.terms else listed_terms(connection)
        ordered = {term: terms.get(term, ALL_POSTS) for term in wanted.terms or terms}
        return Builder(self.store, wanted, ordered, self.zone(view), view.period)

    def themes(self, view: View, builder: Builder, term: int, label: str) -> list[Theme]:
        """They are remembered, so that a link to one finds the posts that were counted."""
        with self._one_search:
            key, stamp = self._key(view, term, label)
            stale, known = self._themes.get(key, (None, None))
            found = builder.themes(
                term, label, self.embed, EMBEDDED // 2, known if stale == stamp else None
            )
            if (term, label) in builder.found:
                self._themes[key] = stamp, builder.found[term, label]
        return found

    def _in_theme(self, view: View, wanted: Filter) -> Filter:
        if len(wanted.terms) != 1 or len(wanted.labels) != 1:
            raise BadQuery("a theme belongs to one term and one label")
        whole, term, label = (
            view.model_copy(update={"theme": ""}),
            wanted.terms[0],
            wanted.labels[0],
        )
        key, (erasures, _) = self._key(whole, term, label)
        (was, _), found = self._themes.get(key, ((None, None), None))
        if found is None or was != erasures:
            self.themes(whole, self.builder(whole), term, label)
            found = self._themes[key][1]
        if view.theme not in found.names:
            raise BadQuery(f"these posts no longer have the theme {view.theme!r}")
        with self.store.reading() as connection:
            texts = themes.texts_in(connection, wanted)
        places, at = (
            themes.themes_of(self.store, self.embed, found, texts),
            found.names.index(view.theme),
        )
        numbers = (
            n
            for text, place in zip(texts, places, strict=True)
            if place == at
            for n in text.numbers
        )
        return replace(wanted, numbers=tuple(numbers))

    def _key(self, view: View, term: int, label: str) -> tuple[str, tuple[int, int]]:
        """And a stamp that changes with a delete, and once the posts have grown by a fiftieth."""
        shaping = view.given(term="", label="", theme="", sort="", limit="", counted="", period="")
        with self.store.reading() as connection:
            growth = int(math.log(get_state(connection, "posts", 0) + 1, 1.02))
            stamp = get_state(connection, "erasures", 0), growth
        return repr((sorted(shaping.items()), term, label)), stamp

    async def _warm_up(self) -> None:
        try:
            await self.scorer.post_model.started()
        except StartupError as error:
            log.error("Scoring will fail, because %s", error)

    async def _follow_store(self) -> None:
        def look() -> tuple[bool, Terms]:
            with self.store.reading() as connection:
                return has_worker(self.store), tracked_terms(connection)

        while True:
            with suppress(StartupError):
                self._has_worker, self.scorer.terms = await asyncio.to_thread(look)
            await asyncio.sleep(CHECK_SECONDS)

    async def _follow_kafka(self) -> None:
        """The default store is this machine's copy, and no worker may run here."""
        while self.settings.store is None and not self.is_temporary:
            with suppress(StartupError, KafkaError, OSError):
                if await has_mentions_topic(self.settings):
                    async with Replica.open(self.settings, self.store) as replica:
                        for turn in count():
                            if not self._has_worker:
                                await replica.catch_up()
                                if turn % TERMS_EVERY == 0:
                                    await take_terms(self.settings, self.store)
                            await asyncio.sleep(CHECK_SECONDS)
            await asyncio.sleep(RETRY_SECONDS)


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    limit_reads(services.settings.query_seconds)
    return services


Shared = Annotated[Services, Depends(_services)]
