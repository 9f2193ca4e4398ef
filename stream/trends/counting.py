"""Closing windows from the log of mentions. It is the only state, so any worker can take over.

Windows are held in blocks. A checkpoint says where in the log each block's records lie, so a
takeover or a late post reads a few blocks, however long the log is.
"""

import asyncio
import time
from collections import deque
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple, Self

import msgspec

from moodstream.analysis.alarm import HISTORY, Alarm, Finding
from moodstream.analysis.tally import NO_POSTS
from moodstream.records.trends import Alert, TrendWindow, moment
from moodstream.stream.kafka.log import Log
from moodstream.stream.trends.mentions import Checkpoint, checkpoint_in, copies_in
from moodstream.stream.trends.windows import REACH, Windows

BLOCK = REACH  # windows
# Reading this many records for nothing costs about as much as one more fetch.
NEAR_RECORDS = 2000
MOST_RANGES = 8
# For the reasons of an alert, and as many again of the usual posts.
MOST_POSTS_READ = 5000
# A late post raises no alert about a window that lies this far behind the newest.
STALE_MS = 86_400_000


class Raised(NamedTuple):
    """An alert without its reasons, and the offsets of the mentions in which to seek them."""

    alert: Alert
    now: list[int]
    usual: list[int]


class Counting:
    def __init__(self, log: Log, grace_ms: int, state: Checkpoint) -> None:
        self._log, self._grace, self._state, self._width = log, grace_ms, state, state.width_ms
        self._alarm, self._windows = Alarm(state.episodes), Windows()
        self._blocks: set[int] = set()
        self._lately_used = deque[set[int]](maxlen=3)
        self._last_written_ms: dict[int, int] = {}
        self._published: dict[int, dict[str, TrendWindow]] = {}

    @classmethod
    async def resumed(cls, log: Log, width_ms: int, grace_ms: int, committed: int) -> Self:
        """`committed` is a checkpoint's offset, or one before which all has been counted."""
        saved = None
        async for record in log.read(committed, min(committed + 1, await log.end())):
            saved = checkpoint_in(record)
        if saved and saved.width_ms == width_ms:
            return cls(log, grace_ms, saved)
        counted = min([saved.position, *saved.open.values()]) if saved else committed
        counting = cls(log, grace_ms, state := Checkpoint(width_ms=width_ms))
        await counting._read_to(min(counted, await log.end()))
        ended = int(time.time() * 1000) // width_ms - 1
        state.newest, state.open = min(max(state.open, default=0), ended), {}
        counting._last_written_ms.clear()
        return counting

    def checkpoint(self) -> Checkpoint:
        return msgspec.structs.replace(self._state, episodes=self._alarm.episodes)

    def ongoing(self) -> set[tuple[str, str]]:
        """The term and direction of each alert that is not over."""
        now = int(time.time() * 1000) // self._width
        found = ((term, self._alarm.ongoing(term, now)) for term in self._alarm.episodes)
        return {(term, episode.direction) for term, episode in found if episode}

    async def catch_up(self) -> None:
        await self._read_to(await self._log.end())

    def due(self, oldest_waiting_ms: float) -> list[int]:
        """One block's windows that have ended, that no worker lags behind, and that are quiet."""
        now = time.time() * 1000
        numbers = [
            number
            for number in sorted(self._state.open)
            if (number + 1) * self._width + self._grace <= min(now, oldest_waiting_ms)
            and self._last_written_ms.get(number, 0) + self._grace <= now
        ]
        return [number for number in numbers if number // BLOCK == numbers[0] // BLOCK]

    async def close(self, numbers: list[int]) -> tuple[list[TrendWindow], list[Raised]]:
        state, changed = self._state, dict[int, set[str]]()
        incomplete = await self._forget_expired()
        used = await self._hold(numbers[0] - HISTORY, numbers[-1] + REACH)
        for number in numbers:
            for at, terms in self._windows.take_news(number).items():
                changed[at] = changed.get(at, set()) | terms
            await asyncio.sleep(0)  # posts go on flowing
        used |= await self._hold(numbers[0], max(changed, default=0) + REACH)
        windows, raised, closed_before = [], [], state.newest
        state.newest = max(state.newest, numbers[-1])
        for number, terms in sorted(changed.items()):
            again = number <= closed_before
            # The first is still open. The second would replace a whole count with a part.
            if (number > state.newest) or (again and number <= incomplete):
                continue
            windows += self._records(number, terms, again)
            if number in numbers and (state.newest - number) * self._width <= STALE_MS:
                raised += await self._judge(number, terms & self._windows.tallies(number).keys())
        for number in numbers:
            del state.open[number]
            self._last_written_ms.pop(number, None)
        self._alarm.forget_before(state.newest - HISTORY - STALE_MS // self._width)
        self._release_all_but(used)
        return windows, raised

    async def _read_to(self, end: int) -> None:
        """Note which windows have news. A late post opens its window again."""
        state = self._state
        async for record in self._log.read(state.position, end):
            for copy in copies_in(record):
                number = copy.published_ms // self._width
                state.open.setdefault(number, record.offset)
                self._last_written_ms[number] = record.timestamp
                _include(state.places.setdefault(number // BLOCK, []), record.offset)
                if number // BLOCK in self._blocks:
                    self._windows.add(number, copy, record.offset, is_news=True)
        state.position = max(state.position, end)

    async def _hold(self, first: int, last: int) -> set[int]:
        """Have the blocks of these windows in memory."""
        wanted = set(range(first // BLOCK, last // BLOCK + 1))
        missing, state = wanted - self._blocks, self._state
        for start, end in merged(r for block in missing for r in state.places.get(block, ())):
            async for record in self._log.read(start, end):
                for copy in copies_in(record):
                    if (number := copy.published_ms // self._width) // BLOCK in missing:
                        is_news = record.offset >= state.open.get(number, state.position)
                        self._windows.add(number, copy, record.offset, is_news=is_news)
        self._blocks |= missing
        return wanted

    def _release_all_but(self, used: set[int]) -> None:
        self._lately_used.append(used)
        newest = self._state.newest
        live = range((newest - HISTORY) // BLOCK, newest // BLOCK + 2)
        for block in self._blocks.difference(live, *self._lately_used):
            self._blocks.remove(block)
            self._windows.drop(numbers := range(block * BLOCK, (block + 1) * BLOCK))
            for number in numbers:
                self._published.pop(number, None)

    async def _forget_expired(self) -> int:
        """Returns the last window of which retention may have taken some records."""
        if not (start := await self._log.start()):
            return -1
        places = self._state.places
        for block in [block for block, ranges in places.items() if ranges[-1][1] <= start]:
            del places[block]
        stamps = [record.timestamp async for record in self._log.read(start, start + 1)]
        return stamps[0] // self._width if stamps else -1

    def _records(self, number: int, terms: set[str], again: bool) -> list[TrendWindow]:
        """Those that differ from what is known to be on the topic."""
        tallies, published = self._windows.tallies(number), self._published.setdefault(number, {})
        start, end = moment(number * self._width), moment((number + 1) * self._width)
        records = []
        for term in sorted(terms):
            found = tallies.get(term, NO_POSTS)
            record = TrendWindow(
                term=term,
                start=start,
                end=end,
                posts=found.posts,
                labels=found.labels,
                mean_score=found.mean_score,
            )
            if (found.posts or again) and record != published.get(term):
                records.append(record)
            published[term] = record
        return records

    async def _judge(self, number: int, terms: set[str]) -> list[Raised]:
        past = []
        # A window without a single record may be an outage, and says nothing of what is usual.
        for at in filter(self._windows.__contains__, range(number - HISTORY, number + 1)):
            past.append((at, self._windows.tallies(at)))
            await asyncio.sleep(0)
        raised = []
        for term in sorted(terms):
            history = [(at, tallies.get(term, NO_POSTS)) for at, tallies in past]
            if finding := self._alarm.judge(term, history):
                raised.append(await self._raise(term, finding))
            await asyncio.sleep(0)
        return raised

    async def _raise(self, term: str, finding: Finding) -> Raised:
        first, last = finding.windows[0], finding.windows[-1]
        since, start, end = (moment(at * self._width) for at in (first, last, last + 1))
        return Raised(
            finding.alert(term=term, since=since, start=start, end=end),
            await self._offsets(term, finding.windows),
            await self._offsets(term, finding.usual_windows),
        )

    async def _offsets(self, term: str, numbers: list[int]) -> list[int]:
        """The latest windows' are enough."""
        offsets: list[int] = []
        for number in reversed(numbers):
            posts = self._windows.posts(number)
            offsets += sorted((post.offset for post in posts if term in post.terms), reverse=True)
            if len(offsets) >= MOST_POSTS_READ:
                break
            await asyncio.sleep(0)
        return offsets[:MOST_POSTS_READ]


def merged(ranges: Iterable[list[int]]) -> list[list[int]]:
    """Ranges of offsets, joined where they are near."""
    joined: list[list[int]] = []
    for start, end in sorted(ranges):
        if joined and start - joined[-1][1] < NEAR_RECORDS:
            joined[-1][1] = max(joined[-1][1], end)
        else:
            joined.append([start, end])
    return joined


def _include(ranges: list[list[int]], offset: int) -> None:
    if ranges and offset - ranges[-1][1] < NEAR_RECORDS:
        ranges[-1][1] = offset + 1
        return
    ranges.append([offset, offset + 1])
    if len(ranges) > MOST_RANGES:
        before, after = min(pairwise(ranges), key=lambda pair: pair[1][0] - pair[0][1])
        before[1] = after[1]
        ranges.remove(after)
