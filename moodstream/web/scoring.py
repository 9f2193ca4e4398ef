"""Posts that come over HTTP: scoring them, and passing them on to Kafka or the store."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager
from functools import partial
from io import BufferedReader, BytesIO
from itertools import count, islice

import msgspec
from aiokafka.errors import KafkaError
from fastapi import HTTPException

from moodstream.errors import StartupError
from moodstream.feeds.events import Event, id_of, native_reader
from moodstream.feeds.files.entries import FileError
from moodstream.feeds.files.json_values import json_values
from moodstream.feeds.limits import Limits
from moodstream.feeds.posts import Deleted, Post, Rejected, parse_object, to_json
from moodstream.records.results import Failure, Result, failure
from moodstream.records.scored import Removal, ScoredPost, removal, scored_post
from moodstream.store.database import now_ms
from moodstream.store.retention import check_room
from moodstream.store.writing import write
from moodstream.stream.in_flight import BYTES_IN_FLIGHT
from moodstream.stream.kafka.clients import create_topics, new_producer
from moodstream.stream.kafka.writer import RecordTooLarge, Writer
from moodstream.stream.storing.recorder import own_time, shortened
from moodstream.web.services import Services

MOST_POSTS = 1000
PATIENCE_SECONDS = 20


class Published(msgspec.Struct):
    id: str


def records_in(body: bytes, limits: Limits) -> tuple[list[bytes], bool]:
    """And whether they came as an array."""
    if not (body := body.removeprefix(b"\xef\xbb\xbf").lstrip()).startswith(b"["):
        return [body], False
    if not body.rstrip().endswith(b"]"):
        raise HTTPException(400, "the JSON is cut short")
    try:
        # As files are read, so that half an emoji in one post does not refuse its neighbours.
        found = json_values(BufferedReader(BytesIO(body)), limits)
        items = [*islice(found, MOST_POSTS + 1)]
    except FileError as error:
        raise HTTPException(400, f"the body is not JSON: {error}") from None
    if fault := next((entry.fault for entry in items if entry.fault), None):
        raise HTTPException(400, fault.message)
    if len(items) > MOST_POSTS:
        raise HTTPException(413, f"an array may hold {MOST_POSTS:,} posts")
    return [entry.record for entry in items], True


class Intake:
    def __init__(self, services: Services) -> None:
        self._services, self._settings, self._scorer = services, services.settings, services.scorer
        self._posts = self._bytes = self._order = 0
        self._writer: Writer | None = None
        self._connecting, self.closing = asyncio.Lock(), AsyncExitStack()

    async def score(self, records: Sequence[bytes]) -> list[Result | Failure]:
        async def scored(number: int, record: bytes, event: Event) -> Result | Failure:
            post_id = id_of(event) or str(number)
            if isinstance(event, Deleted):
                event = Rejected("empty_post", "the record is a delete")
            found = await self._scorer.score(event, post_id) if isinstance(event, Post) else event
            return failure(found, record, post_id) if isinstance(found, Rejected) else found

        with self._room(records):
            events = [found async for found in self._events(records)]
            return await asyncio.gather(*(scored(*found) for found in events))

    async def publish(self, records: Sequence[bytes]) -> list[Published | Failure]:
        """To Kafka where it is used; else they are scored into the store."""
        if self._services.is_temporary:
            raise HTTPException(409, "this server shows files, and has no store to keep posts in")
        with self._room(records):
            if not await self._services.uses_kafka():
                return await self._store(records)
            try:
                async with asyncio.timeout(PATIENCE_SECONDS):
                    writer = await self._connected()
                    parsed = [await self._scorer.parse(record) for record in records]
                    sends = map(partial(self._send, writer), count(1), records, parsed)
                    return await asyncio.gather(*sends)
            except (TimeoutError, KafkaError):
                raise StartupError("Kafka did not confirm the posts; send them again") from None

    async def _send(
        self, writer: Writer, number: int, record: bytes, events: list[Event]
    ) -> Published | Failure:
        first = events[0] if events else Rejected("empty_post", "the record holds no post")
        if isinstance(first, Rejected) and not events[1:]:
            return failure(first, record, first.post_id or str(number))
        if (post_id := id_of(first)) is None:
            post_id, fields = uuid.uuid4().hex, parse_object(record, self._settings)
            record = record if native_reader(fields) else to_json(fields | {"id": post_id})
        try:
            await writer.write(self._settings.posts_topic, post_id, record)
        except RecordTooLarge:
            return failure(
                Rejected("limit_exceeded", "it is too large for the topic"), record, post_id
            )
        return Published(post_id)

    async def _connected(self) -> Writer:
        async with self._connecting:
            if self._writer is None:
                await create_topics(self._settings, [self._settings.posts_topic])
                producer = new_producer(self._settings, linger_ms=2)
                self._writer = Writer(await self.closing.enter_async_context(producer))
        return self._writer

    async def _store(self, records: Sequence[bytes]) -> list[Published | Failure]:
        async def kept(number: int, record: bytes, event: Event) -> ScoredPost | Removal | Failure:
            self._order = order = self._order + 1
            if isinstance(event, Deleted):
                return removal(event.id)
            post_id, terms = id_of(event) or uuid.uuid4().hex, self._scorer.terms
            found = await self._scorer.score(event, post_id) if isinstance(event, Post) else event
            if isinstance(found, Rejected) or not isinstance(event, Post):
                return failure(found, record, id_of(event) or str(number))  # type: ignore[arg-type]
            post = scored_post(event, found, terms, now, order, own_time(event.created_at, now))
            post.terms = []  # only workers' terms have windows
            return shortened(post, terms, self._settings.excerpt_chars)

        def save() -> None:
            check_room(store := self._services.store)
            with store.writing() as connection:
                write(connection, [found for found in outcomes if not isinstance(found, Failure)])

        now, events = now_ms(), [found async for found in self._events(records)]
        outcomes = await asyncio.gather(*(kept(*found) for found in events))
        await asyncio.to_thread(save)
        return [
            found
            if isinstance(found, Failure)
            else Published(getattr(found, "id", None) or id_of(event) or "")
            for found, (*_, event) in zip(outcomes, events, strict=True)
        ]

    async def _events(self, records: Sequence[bytes]) -> AsyncIterator[tuple[int, bytes, Event]]:
        for number, record in enumerate(records, start=1):
            nothing = Rejected("empty_post", "the record holds no post")
            for event in await self._scorer.parse(record) or [nothing]:
                yield number, record, event

    @contextmanager
    def _room(self, records: Sequence[bytes]) -> Iterator[None]:
        posts, size = len(records), sum(map(len, records))
        is_full = (
            self._posts + posts > self._settings.max_waiting_posts or self._bytes > BYTES_IN_FLIGHT
        )
        if self._posts and is_full:
            raise HTTPException(429, "too many posts are waiting; try again", {"Retry-After": "1"})
        self._posts, self._bytes = self._posts + posts, self._bytes + size
        try:
            yield
        finally:
            self._posts, self._bytes = self._posts - posts, self._bytes - size
