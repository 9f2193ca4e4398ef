"""Reading a feed without end, and publishing the events that pass the filters."""

import asyncio
import logging
import random
import signal
import time
import uuid
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Generic

import aiohttp
from cachetools import FIFOCache

from moodstream.errors import StartupError
from moodstream.feeds.events import Event, id_of, native_reader, to_events
from moodstream.feeds.posts import Post
from moodstream.feeds.terms import Terms
from moodstream.stream.in_flight import UNCONFIRMED_RECORDS, InFlight
from moodstream.stream.ingest.cursor import Cursor
from moodstream.stream.ingest.feed import Feed, Interrupted, Place, Received
from moodstream.stream.kafka.clients import create_topics, new_producer
from moodstream.stream.kafka.writer import RecordTooLarge, Writer
from moodstream.stream.rate_limits import seconds_to_reset
from moodstream.stream.settings import IngestSettings

log = logging.getLogger(__name__)

FIRST_PAUSE_SECONDS = 1
LONGEST_PAUSE_SECONDS = 60
# A connection that lasts this long was sound, and the next pause is short again.
SOUND_SECONDS = 30
DRAIN_SECONDS = 10
REPORT_SECONDS = 60
REMEMBERED_POSTS = 200_000
_LASTING_STATUSES = {400, 401, 403, 404, 410, 422}


class Follower(Generic[Place]):
    def __init__(self, settings: IngestSettings, feed: Feed[Place], cursor: Cursor[Place]) -> None:
        self._settings, self._feed, self._cursor = settings, feed, cursor
        self._terms, self._languages = Terms(settings.terms), _languages(settings.languages)
        self._in_flight, self._counts = InFlight(UNCONFIRMED_RECORDS), Counter[str]()
        self._left_out = FIFOCache[int, bool](REMEMBERED_POSTS)
        self._sending: set[asyncio.Task[None]] = set()

    async def run(self) -> None:
        """Until a signal. Raises StartupError if the service will never let us in."""
        await create_topics(self._settings, [self._settings.posts_topic])
        await (producer := new_producer(self._settings, linger_ms=20)).start()
        following = asyncio.create_task(self.follow(Writer(producer)))
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, following.cancel)
        reported = time.monotonic()
        while not following.done():
            await asyncio.wait([following], timeout=1)
            self._cursor.save()
            if time.monotonic() - reported > REPORT_SECONDS:
                reported = self._report()
        # What is left unconfirmed lies after the saved cursor, so it comes again.
        with suppress(TimeoutError):
            async with asyncio.timeout(DRAIN_SECONDS):
                await asyncio.gather(*self._sending)
                await producer.stop()
        self._cursor.save()
        self._report()
        if not following.cancelled():
            following.result()

    def _report(self) -> float:
        log.info("Read %d events and published %d", self._counts["read"], self._counts["published"])
        return time.monotonic()

    async def follow(self, writer: Writer) -> None:
        """Until it is cancelled."""
        pause, connected = FIRST_PAUSE_SECONDS, False
        timeout = aiohttp.ClientTimeout(total=30)
        async with aiohttp.ClientSession(
            headers={"User-Agent": "moodstream"}, timeout=timeout, trust_env=True
        ) as session:
            while True:
                started, cause, reset = time.monotonic(), "", None
                try:
                    async with self._feed.open(session, self._cursor.latest) as steps:
                        connected = True
                        log.info("Following the feed")
                        async for received, place in steps:
                            sending = await self._take(received, writer) if received else None
                            self._cursor.note(place, sending)
                except Interrupted as error:
                    cause = str(error)
                except aiohttp.ClientResponseError as error:
                    cause = f"the feed answered HTTP {error.status}"
                    if error.status in _LASTING_STATUSES and (not connected or error.status == 401):
                        raise StartupError(f"{cause}. Check its address and any token") from None
                    reset = seconds_to_reset(error.headers) if error.status == 429 else None
                except (aiohttp.ClientError, OSError) as error:
                    cause = f"the connection failed with {type(error).__name__}"
                pause = FIRST_PAUSE_SECONDS if time.monotonic() - started > SOUND_SECONDS else pause
                log.warning("Connecting again within %.0f s: %s", max(pause, reset or 0), cause)
                await asyncio.sleep(max(pause * random.uniform(0.5, 1), reset or 0))
                pause = min(2 * pause, LONGEST_PAUSE_SECONDS)

    async def _take(self, received: Received, writer: Writer) -> "asyncio.Task[None] | None":
        """The event's way to Kafka, if it is to go there."""
        self._counts["read"] += 1
        raw, fields, damage = received
        events: Sequence[Event] = [damage] if damage else []
        if native_reader(fields):
            events = to_events(fields, self._settings, Post)
        if not events or not self._passes(events, self._feed.is_edit(fields)):
            return None
        self._feed.note_published(fields)
        await self._in_flight.enter(len(raw))
        sending = asyncio.create_task(self._send(writer, id_of(events[0]), raw))
        self._sending.add(sending)
        sending.add_done_callback(self._sending.discard)
        return sending

    def _passes(self, events: Sequence[Event], is_edit: bool) -> bool:
        """An edit may take a term out, so it passes unless its post is known not to have."""
        key = hash(id_of(events[0]))
        if any(map(self._wanted, events)) or (is_edit and key not in self._left_out):
            self._left_out.pop(key, None)
            return True
        self._left_out[key] = True
        return False

    def _wanted(self, event: Event) -> bool:
        # No filter can judge a delete. A damaged event goes on too, and gets its error record.
        if not isinstance(event, Post):
            return True
        if self._languages and event.lang and not self._languages & _languages(event.lang):
            return False
        return not self._terms.names or bool(self._terms.found_in(event.text))

    async def _send(self, writer: Writer, post_id: str | None, raw: bytes) -> None:
        try:
            if len(raw) > self._settings.max_record_bytes:
                raise RecordTooLarge
            await writer.write(self._settings.posts_topic, post_id or uuid.uuid4().hex, raw)
            self._counts["published"] += 1
        except RecordTooLarge:
            log.error("Left out %s: its %d bytes are too many for the topic", post_id, len(raw))
        finally:
            self._in_flight.leave(len(raw))


def _languages(listing: str) -> set[str]:
    """`pt-BR` is `pt`."""
    return {tag.strip().lower().partition("-")[0] for tag in listing.split(",")} - {""}
