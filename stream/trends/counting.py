"""Closing windows from the log of mentions. It is the only state, so any worker can take over."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from dataclasses import dataclass

import msgspec
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from moodstream.stream.kafka.clients import read_range
from moodstream.stream.settings import WorkerSettings
from moodstream.stream.trends.records import Mention, Trend
from moodstream.stream.trends.tally import Mentions, Past, close_window

# The windows that say what is usual, and in which a repeated id is recognised.
PAST_WINDOWS = 30
# Bounds the mentions in memory while a backlog of windows is closed.
MENTIONS_AT_ONCE = 200_000

_DECODER = msgspec.json.Decoder(Mention)


@dataclass
class _Open:
    first_offset: int
    last_written_ms: int = 0
    mentions: int = 0


class Counting:
    def __init__(self, settings: WorkerSettings, reader: AIOKafkaConsumer, position: int) -> None:
        """Every window with a mention before `position` only has been closed."""
        self._reader, self._position = reader, position
        self._partition = TopicPartition(settings.mentions_topic, 0)
        self._width = settings.trend_seconds * 1000
        self._grace = settings.trend_grace_seconds * 1000
        self._open: dict[int, _Open] = {}
        self._past: dict[int, Past] = {}

    @property
    def safe_offset(self) -> int:
        return min((found.first_offset for found in self._open.values()), default=self._position)

    async def catch_up(self) -> None:
        """Note which windows have new mentions. A late one opens its window again."""
        end = (await self._reader.end_offsets([self._partition]))[self._partition]
        async for record, start, _ in self._read(self._position, end):
            window = self._open.setdefault(start, _Open(record.offset))
            window.last_written_ms, window.mentions = record.timestamp, window.mentions + 1
            self._past.pop(start, None)
        self._position = end

    def due(self, oldest_waiting_ms: float) -> list[int]:
        """The windows that have ended, that no worker lags behind, and that have gone quiet."""
        now, starts, room = time.time() * 1000, [], MENTIONS_AT_ONCE
        for start, window in sorted(self._open.items()):
            passed = start + self._width + self._grace <= min(now, oldest_waiting_ms)
            if passed and window.last_written_ms + self._grace <= now and room > 0:
                starts.append(start)
                room -= window.mentions
        return starts

    async def close(self, starts: list[int]) -> list[Trend]:
        needed = {at for start in starts for at in (*self._before(start), start)}
        unread = needed - self._past.keys() | {*starts}
        found: dict[int, Mentions] = defaultdict(Mentions)
        asked = await self._reader.offsets_for_times({self._partition: max(min(unread), 0)})
        if first := asked[self._partition]:
            async for _, start, mention in self._read(first.offset, self._position):
                if start in unread:
                    found[start].add(mention)
        trends: list[Trend] = []
        for start in sorted(unread):
            self._past[start] = Past(found[start])
            if start in starts:
                past = [self._past[at] for at in self._before(start)]
                trends += close_window(start, start + self._width, found[start], past)
                del self._open[start]
            await asyncio.sleep(0)  # posts go on flowing
        kept = self._before(max(self._past) + self._width)
        self._past = {start: past for start, past in self._past.items() if start in kept}
        return trends

    def _before(self, start: int) -> range:
        return range(start - PAST_WINDOWS * self._width, start, self._width)

    async def _read(
        self, first: int, end: int
    ) -> AsyncIterator[tuple[ConsumerRecord, int, Mention]]:
        if first >= end:
            return
        async for batch in read_range(self._reader, self._partition, first, end):
            for record in batch:
                try:
                    mention = _DECODER.decode(record.value or b"")
                except (msgspec.DecodeError, UnicodeError):
                    continue  # not moodstream's
                yield record, mention.published_ms // self._width * self._width, mention
