"""Scoring records with no services, with outputs in the order of the input."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Iterable
from typing import NamedTuple

from moodstream.feeds.events import Event, id_of
from moodstream.feeds.files.entries import Entry
from moodstream.feeds.posts import Deleted, Post, Rejected
from moodstream.records.results import Failure, Result, failure
from moodstream.stream.in_flight import BATCHES_IN_FLIGHT, InFlight
from moodstream.stream.pipeline.scorer import Scorer
from moodstream.stream.settings import ScoringSettings


class Scored(NamedTuple):
    entry: Entry
    post: Post | None
    output: Result | Failure | None  # None for an event that is no post
    deleted: str | None = None  # the id, if that event is a delete


async def listed(entries: Iterable[Entry]) -> AsyncIterator[Entry]:
    for entry in entries:
        yield entry


async def score_in_order(
    scorer: Scorer, settings: ScoringSettings, entries: AsyncIterator[Entry]
) -> AsyncGenerator[Scored, None]:
    in_flight = InFlight(BATCHES_IN_FLIGHT * settings.batch_size)
    started: asyncio.Queue[tuple[asyncio.Task[Scored], int] | None] = asyncio.Queue()

    async def start_all() -> None:
        try:
            async for entry in entries:
                events = [entry.fault] if entry.fault else await scorer.parse(entry.record)
                for event in events or [None]:
                    await in_flight.enter(size := len(entry.record) // max(len(events), 1))
                    started.put_nowait((asyncio.create_task(_score(scorer, entry, event)), size))
        finally:
            started.put_nowait(None)

    reading = asyncio.create_task(start_all())
    try:
        while next_in_order := await started.get():
            task, size = next_in_order
            yield await task
            in_flight.leave(size)
        await reading
    finally:
        left = [started.get_nowait() for _ in range(started.qsize())]
        tasks = [reading, *(found[0] for found in left if found)]
        for unwanted in tasks:
            unwanted.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _score(scorer: Scorer, entry: Entry, event: Event | None) -> Scored:
    if event is None or isinstance(event, Deleted):
        return Scored(entry, None, None, event.id if event else None)
    post_id = id_of(event) or str(entry.number)
    if isinstance(event, Rejected):
        return Scored(entry, None, failure(event, entry.record, post_id))
    if isinstance(outcome := await scorer.score(event, post_id), Rejected):
        return Scored(entry, event, failure(outcome, entry.record, post_id))
    return Scored(entry, event, outcome)
