"""Writing each scored post to the log of mentions."""

import asyncio
import logging
import time
from datetime import timedelta

from moodstream.feeds.dates import read_date
from moodstream.feeds.posts import to_json
from moodstream.records.results import Result
from moodstream.records.trends import moment
from moodstream.stream import metrics
from moodstream.stream.kafka.writer import Record, Writer
from moodstream.stream.settings import WorkerSettings
from moodstream.stream.threads import to_thread_if_large
from moodstream.stream.trends.mentions import UNNAMED, Mention, Unnamed, key_of, mention_of
from moodstream.stream.trends.watched import Watched

log = logging.getLogger(__name__)

DAY = timedelta(days=1)
GATHER_SECONDS = 0.005
WARNING_SECONDS = 600


class Recorder:
    def __init__(self, settings: WorkerSettings, writer: Writer, watched: Watched) -> None:
        self._settings, self._writer, self._watched = settings, writer, watched
        self._gathering: tuple[Unnamed, asyncio.Task[None]] | None = None
        self._warned_at = float("-inf")

    async def record(self, result: Result, text: str | None, published_ms: int, order: int) -> None:
        """Returns once the broker has it."""
        if not isinstance(result.terms, list):  # no term is watched
            return
        if not result.terms:
            await self._add_unnamed((key_of(result.id), published_ms, order))
        elif is_old(result.created_at, published_ms):
            self._note_old()
        else:
            size = len(text or "") + len(getattr(result, "transcript", ""))
            terms, chars = self._watched.terms, self._settings.excerpt_chars
            mention: Mention = await to_thread_if_large(
                size, mention_of, result, text, terms, chars
            )
            mention.published_ms, mention.order = published_ms, order
            await self._send(None, mention, published_ms)

    async def _add_unnamed(self, post: tuple[int, int, int]) -> None:
        """Most posts name no term, so those that end together share a record."""

        async def send(batch: Unnamed) -> None:
            await asyncio.sleep(GATHER_SECONDS)
            self._gathering = None
            await self._send(UNNAMED, batch, 0)

        if self._gathering is None:
            self._gathering = (batch := Unnamed([]), asyncio.create_task(send(batch)))
        batch, sending = self._gathering
        batch.posts.append(post)
        await asyncio.shield(sending)

    async def _send(self, key: bytes | None, value: Mention | Unnamed, published_ms: int) -> None:
        # Never stamped before its post, so that a search by time finds all of a window.
        stamp = max(published_ms, int(time.time() * 1000))
        topic = self._settings.mentions_topic
        await self._writer.send(Record(topic, key, to_json(value), (), 0, stamp))

    def _note_old(self) -> None:
        metrics.OLD_POSTS.inc()
        if time.monotonic() - self._warned_at > WARNING_SECONDS:
            self._warned_at = time.monotonic()
            log.warning(
                "Posts created over a day before they were published stay out of trends; "
                "`moodstream report FILE` shows them by their own dates"
            )


def is_old(created_at: str | None, published_ms: int) -> bool:
    """However its date is read."""
    if not created_at or not (readings := [found for found in read_date(created_at) if found]):
        return False
    latest = max(readings)
    # A bare date may mean any time of that day.
    leeway = DAY if (latest.hour, latest.minute, latest.second) == (0, 0, 0) else timedelta()
    return moment(published_ms) - latest > DAY + leeway
