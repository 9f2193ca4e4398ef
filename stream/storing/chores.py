"""What follows the writing of posts: terms, languages, embeddings, erasing and retention."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from functools import partial

import psutil

from moodstream.errors import StartupError, StoreDamaged
from moodstream.feeds.bugs import describe_error
from moodstream.models.embedding.embedder import Embedder
from moodstream.store import categories, erasing, windows
from moodstream.store.alerts import find_alerts
from moodstream.store.database import Store, get_state, now_ms, set_state
from moodstream.store.languages import detect_languages
from moodstream.store.retention import Retention, drop_old
from moodstream.stream.settings import StoreSettings
from moodstream.stream.storing.judging import fill_terms

log = logging.getLogger(__name__)

RETRY_SECONDS = 30
REST, LONGEST_REST_SECONDS, BUSY_PERCENT = 50, 3600, 50
# A process that ends soon, as for a demo, need not fetch the sentence encoder.
EMBED_AFTER_SECONDS = 120
# Few, since scoring has a core less meanwhile.
EMBEDDED_AT_ONCE = 16
UNLED_MS = 600_000

Chore = Callable[[], Awaitable[object]]


def retention_of(store: Store, settings: StoreSettings) -> Retention:
    """The store remembers what it was last told, or an import would drop what a worker keeps."""
    names = {"keep_days", "keep_unnamed_days", "store_max_gb"}
    with store.writing() as connection:
        told = get_state(connection, "retention", {})
        told |= settings.model_dump(include=names, exclude_unset=True)
        set_state(connection, retention=told)
    kept = settings.model_copy(update=told)
    return Retention(kept.keep_days, kept.keep_unnamed_days, kept.store_max_gb * 2**30)


class Chores:
    def __init__(
        self, settings: StoreSettings, store: Store, embed: Embedder, is_mine: Callable[[], bool]
    ) -> None:
        self._settings, self._store, self._embed, self._is_mine = settings, store, embed, is_mine
        self._started = time.monotonic()
        self.damage: StoreDamaged | None = None

    async def run(self, on_dropped: Callable[[int], object] | None = None) -> None:
        """Without `on_dropped`, no post is dropped."""

        def threaded(work: Callable[..., object], *arguments: object) -> Chore:
            return partial(asyncio.to_thread, work, *arguments)

        chores = [
            self._repeat("Finding terms", self._fill_terms, 1, 0),
            self._repeat("Erasing", threaded(self._scrub), 1, REST),
            self._repeat("Finding past alerts", threaded(self._tidy), 30, REST),
            self._repeat("Finding languages", threaded(detect_languages, self._store), 1, None),
            self._repeat("Embedding", threaded(self._embed_some), 2, None),
        ]
        if on_dropped:
            chores.append(
                self._repeat("Dropping posts", threaded(self._drop_old, on_dropped), 10, REST)
            )
        await asyncio.gather(*chores)

    async def _repeat(self, title: str, chore: Chore, seconds: float, rest: float | None) -> None:
        """It rests `rest` times as long as it has worked; with None, only on a busy machine.

        A chore that returns something true has more to do.
        """
        while True:
            started, pause = time.monotonic(), seconds
            try:
                if self._is_mine():
                    pause = 0 if await chore() else seconds
                    worked = time.monotonic() - started
                    if rest is not None:
                        pause = max(pause, min(rest * worked, LONGEST_REST_SECONDS))
                    elif not pause and await _is_busy():
                        pause = min(REST * worked, RETRY_SECONDS)
            except Exception as error:
                self.damage = error if isinstance(error, StoreDamaged) else self.damage
                cause = error if isinstance(error, StartupError) else describe_error(error)
                log.warning("%s failed, and is tried again: %s", title, cause)
                pause = RETRY_SECONDS
            await asyncio.sleep(pause)

    async def _fill_terms(self) -> None:
        if changed := await fill_terms(
            self._store, self._settings.model_copy(update={"threads": 1})
        ):
            log.info("Judged %d stored posts for terms that are new or changed", changed)

    def _scrub(self) -> None:
        erasing.scrub(self._store)

    def _drop_old(self, on_dropped: Callable[[int], object]) -> None:
        for reason, count in drop_old(
            self._store, retention_of(self._store, self._settings)
        ).items():
            log.info("Dropped %d posts from the store: %s", count, reason)
            on_dropped(count)

    def _embed_some(self) -> bool:
        is_early = time.monotonic() - self._started < EMBED_AFTER_SECONDS
        if is_early and not categories.listed(self._store):
            return False
        return bool(categories.categorise_some(self._store, self._embed, EMBEDDED_AT_ONCE))

    def _tidy(self) -> None:
        """Another machine may be the one that counts, and then none clears this store's changes."""
        with self._store.reading() as connection:
            width = get_state(connection, "window_ms", 60_000)
            due = windows.due_windows(connection, width, UNLED_MS, now_ms())
            done = [w for w in due if not windows.outdated_windows(connection, [w], width)]
            idle = windows.terms_without_news(connection)
        with self._store.writing() as connection:
            windows.forget_changes(connection, done)
        find_alerts(self._store, idle, now_ms() - width)


async def _is_busy() -> bool:
    return bool(await asyncio.to_thread(psutil.cpu_percent, 0.1) > BUSY_PERCENT)
