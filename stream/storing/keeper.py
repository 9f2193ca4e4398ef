"""The store's process. It writes the store, counts trends and sends alerts, beside its worker.

Nothing here can hold up scoring: Kafka keeps what the store has not taken yet.
"""

import asyncio
import logging
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress

import uvloop
from prometheus_client import generate_latest

from moodstream.errors import StartupError, StoreDamaged, StoreError
from moodstream.feeds.bugs import describe_error
from moodstream.feeds.terms import Terms
from moodstream.models.embedding.embedder import Embedder
from moodstream.store.database import Store, get_state, set_state
from moodstream.store.leases import Lease
from moodstream.store.terms import track, watched_definitions
from moodstream.stream.host.protocol import HEADER
from moodstream.stream.kafka.clients import new_consumer
from moodstream.stream.kafka.election import FINISH_SECONDS
from moodstream.stream.kafka.topic_watch import TopicWatch
from moodstream.stream.lifetime import end_with_parent
from moodstream.stream.logs import log_as_json
from moodstream.stream.media.scratch import scratch_folder
from moodstream.stream.settings import WorkerSettings
from moodstream.stream.storing import metrics
from moodstream.stream.storing.chores import Chores
from moodstream.stream.storing.replica import Replica
from moodstream.stream.trends.leader import TrendLeader
from moodstream.stream.trends.settings import notify_urls

log = logging.getLogger("moodstream.stream.storing.keeper")

CHECK_SECONDS, RETRY_SECONDS = 0.5, 3
# What a worker that keeps no history holds, so that its alerts know what is usual.
TEMPORARY_DAYS = 3


class Keeper:
    def __init__(self, settings: WorkerSettings, store: Store) -> None:
        self._settings, self._store = settings, store
        self._embed = Embedder(settings.device, 1)
        self._lease, self._has_lease = Lease(store, "chores"), False
        self._chores = Chores(settings, store, self._embed, lambda: self._has_lease)
        self.terms = Terms("")

    async def run(self) -> None:
        settings, store = self._settings, self._store
        async with new_consumer(settings) as client, Replica.open(settings, store) as replica:
            watch = TopicWatch(client._client, settings.topics, quiet=True)
            await watch.refresh()
            metrics.STORE_LAG.set_function(lambda: replica.lag)

            async def catch_up() -> None:
                await asyncio.to_thread(self._take_settings)
                await replica.catch_up()

            chores = self._chores.run(metrics.STORE_DROPPED.inc)
            leader = TrendLeader(settings, store, self._embed, watch, catch_up, lambda: self.terms)
            try:
                async with asyncio.TaskGroup() as tasks:
                    for work in (watch.watch(), self._hold_lease(), chores, leader.run()):
                        tasks.create_task(work)
                    for number, url in enumerate(notify_urls(settings.notify), start=1):
                        # Here, because Apprise is slow to import.
                        from moodstream.stream.trends.notifier import Notifier

                        tasks.create_task(
                            Notifier(settings, watch, url, number, store, catch_up).run()
                        )
                    await self._keep_writing(catch_up)
            finally:
                with suppress(Exception):
                    await asyncio.wait_for(asyncio.to_thread(self._lease.release), 1)

    async def _keep_writing(self, catch_up: Callable) -> None:
        problem = None
        while True:
            try:
                if damage := self._chores.damage:
                    self._chores.damage = None
                    raise damage
                await catch_up()
            except Exception as error:
                cause = str(error) if isinstance(error, StartupError) else describe_error(error)
                if cause != problem:
                    log.error("Scored posts wait in Kafka, because %s", problem := cause)
                if isinstance(error, StoreDamaged):
                    await asyncio.to_thread(self._start_anew)
                metrics.STORE_UP.set(0)
                await asyncio.sleep(RETRY_SECONDS)
                continue
            if problem:
                log.info("The store has caught up")
            problem = None
            metrics.STORE_UP.set(1)
            await asyncio.sleep(CHECK_SECONDS)

    async def _hold_lease(self) -> None:
        while True:
            try:
                await asyncio.to_thread(self._take_settings)
                self._has_lease = await asyncio.to_thread(self._lease.hold)
            except StoreError:
                self._has_lease = False
            await asyncio.sleep(CHECK_SECONDS)

    def _start_anew(self) -> None:
        with suppress(OSError):
            if aside := self._store.set_aside():
                log.error("Moved the damaged store to %s; a new one fills from Kafka", aside)

    def _take_settings(self) -> None:
        settings, terms = self._settings, self.terms
        wanted = {
            "window_ms": settings.trend_seconds * 1000,
            "wordless": settings.excerpt_chars is not None,
        }
        with self._store.reading() as connection:
            metrics.STORE_BYTES.set(get_state(connection, "bytes", 0))
            is_same = watched_definitions(connection) == terms.definitions
            if is_same and all(get_state(connection, name) == wanted[name] for name in wanted):
                return
        with self._store.writing() as connection:
            set_state(connection, **wanted)
            track(connection, terms, watched=True)


def _listen(keeper: Keeper, on_end: Callable[[], object]) -> None:
    """The worker sends its terms, or None to ask for the metrics."""
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            if (listing := pickle.load(sys.stdin.buffer)) is not None:
                keeper.terms = Terms(listing)
                continue
            text = generate_latest(metrics.REGISTRY)
            sys.stdout.buffer.write(HEADER.pack(len(text)) + text)
            sys.stdout.buffer.flush()
    on_end()


async def _main() -> None:
    settings, listing = pickle.load(sys.stdin.buffer)
    with ExitStack() as stack:
        if settings.keeps_history:
            store = Store(settings.store_location)
            log.info("Keeping posts in %s", store.name)
        else:
            store = Store(f"{stack.enter_context(scratch_folder())}/posts.sqlite")
            days = dict.fromkeys(("keep_days", "keep_unnamed_days"), TEMPORARY_DAYS)
            settings = settings.model_copy(update=days)
        (keeper := Keeper(settings, stack.enter_context(store))).terms = Terms(listing)
        loop, running = asyncio.get_running_loop(), asyncio.create_task(keeper.run())
        stopping = asyncio.Event()
        loop.add_signal_handler(signal.SIGTERM, stopping.set)
        running.add_done_callback(lambda _: stopping.set())
        arguments = keeper, lambda: loop.call_soon_threadsafe(stopping.set)
        threading.Thread(target=_listen, args=arguments, daemon=True).start()
        await stopping.wait()
        if not running.cancel() and (error := running.exception()):
            log.error("The store's process ends after %s", describe_error(error))
        await asyncio.wait([running], timeout=FINISH_SECONDS + 2)
    os._exit(0)  # a thread may be in the middle of a long query


if __name__ == "__main__":
    end_with_parent(signal.SIGKILL)
    log_as_json()
    # The writer gives up the GIL at each statement, and a chore would keep it for 5 ms each time.
    sys.setswitchinterval(0.0003)
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)  # the worker reports on the broker
    uvloop.run(_main())
