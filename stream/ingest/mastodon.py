"""Following a Mastodon server's streams, and fetching what they sent during a gap."""

import asyncio
import logging
import sys
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from typing import Literal, TypeVar

import aiohttp
import msgspec
from cachetools import LRUCache

from moodstream.errors import StartupError
from moodstream.feeds.native import mastodon
from moodstream.feeds.posts import Fields, Rejected, to_json
from moodstream.stream.ingest.feed import (
    HEARTBEAT_SECONDS,
    Feed,
    Interrupted,
    Received,
    Step,
    checked_url,
    messages,
)
from moodstream.stream.ingest.mastodon_streams import Access, choose_streams
from moodstream.stream.ingest.timelines import TimelineClosed, Timelines, number_of
from moodstream.stream.settings import MastodonSettings

log = logging.getLogger(__name__)

REMEMBERED_STATUSES = 200_000
# Statuses are streamed from a job queue, a little out of order. An id starts with milliseconds.
REWIND_IDS = 30_000 << 16
# The server does not say when a subscription has begun.
SUBSCRIBING_SECONDS = 1
TOKEN_ADVICE = (
    "Mastodon streams only to a user's token. Create an application with the scope read:statuses "
    "in your account's preferences, under Development, and set MOODSTREAM_MASTODON_TOKEN to its "
    "access token"
)

T = TypeVar("T")


class MastodonPlace(msgspec.Struct, frozen=True):
    server: str
    after_id: int
    version: Literal[1] = 1


class _Missed(msgspec.Struct):
    status: Fields | None
    complete: int  # up to this id, nothing is missing any more


class _Urls(msgspec.Struct):
    streaming: str


class _Configuration(msgspec.Struct):
    urls: _Urls
    timelines_access: Access = msgspec.field(default_factory=Access)


class _Instance(msgspec.Struct):
    configuration: _Configuration


class MastodonStream(Feed[MastodonPlace]):
    def __init__(self, settings: MastodonSettings) -> None:
        name, self._settings = settings.mastodon_server, settings
        self._server = checked_url(name if "://" in name else f"https://{name}", "http", "https")
        if not (token := settings.mastodon_token.get_secret_value().strip()):
            raise StartupError(TOKEN_ADVICE)
        self._headers = {"Authorization": f"Bearer {token}"}
        self._seen: LRUCache[str, bool] = LRUCache(REMEMBERED_STATUSES)
        self._uris: LRUCache[str, str] = LRUCache(REMEMBERED_STATUSES)

    @asynccontextmanager
    async def open(
        self, session: aiohttp.ClientSession, place: MastodonPlace | None
    ) -> AsyncIterator[AsyncGenerator[Step[MastodonPlace], None]]:
        if place and place.server != str(self._server):
            raise StartupError(f"the cursor file is for {place.server}. Give another --cursor-file")
        configuration = await self._configuration(session)
        timelines = Timelines(session, self._server, self._headers)
        wanted, terms = self._settings.mastodon_stream, self._settings.terms
        streams = await choose_streams(wanted, terms, configuration.timelines_access, timelines)
        start = place.after_id if place else await _present(streams, timelines)
        first, *others = map(_subscription, streams)
        async with await self._connect(session, configuration.urls.streaming, first) as socket:
            for other in others:
                await socket.send_json({"type": "subscribe"} | other)
            live, gap = messages(socket, self._settings), _gap(streams, timelines, start)
            async with aclosing(self._steps(live, gap, start)) as steps:
                yield steps

    def is_edit(self, event: Fields) -> bool:
        return event.get("event") == "status.update"

    def note_published(self, event: Fields) -> None:
        if status := self._status_of(event):
            self._uris[str(status.get("id"))] = str(status.get("uri"))

    async def _configuration(self, session: aiohttp.ClientSession) -> _Configuration:
        url = self._server / "api/v2/instance"
        async with session.get(url, headers=self._headers, raise_for_status=True) as response:
            try:
                return msgspec.json.decode(await response.read(), type=_Instance).configuration
            except ValueError:
                raise StartupError(f"{self._server.host} does not answer as Mastodon 4") from None

    async def _connect(
        self, session: aiohttp.ClientSession, address: str, query: dict[str, str]
    ) -> aiohttp.ClientWebSocketResponse:
        """Large servers stream from another host."""
        # The token must not leave over a weaker connection than the user named.
        schemes = ("wss",) if self._server.scheme == "https" else ("ws", "wss")
        url = (checked_url(address, *schemes) / "api/v1/streaming").with_query(query)
        try:
            return await session.ws_connect(url, headers=self._headers, heartbeat=HEARTBEAT_SECONDS)
        except aiohttp.WSServerHandshakeError as error:
            if error.status == 401:
                raise StartupError(f"the server answered HTTP 401. {TOKEN_ADVICE}") from None
            raise

    async def _steps(
        self, live: AsyncIterator[Received], gap: AsyncIterator[_Missed], after_id: int | None
    ) -> AsyncGenerator[Step[MastodonPlace], None]:
        """New posts do not wait for a gap to be filled, but the cursor does."""
        newest = complete = 0
        yield None, self._place(after_id)
        sources: list[AsyncIterator[Received | _Missed]] = [live, gap]
        async with aclosing(_as_they_come(sources)) as items:
            async for item in items:
                received = item if isinstance(item, Received) else None
                if isinstance(item, _Missed):
                    complete = item.complete
                    if item.status:
                        received = Received.parsed(to_json(item.status), self._settings)
                status = self._status_of(received.fields) if received else None
                newest = max(newest, number_of(status or {}) or 0)
                if (safe := min(newest, complete) - REWIND_IDS) > (after_id or 0):
                    after_id = safe
                yield received and self._if_new(received, status), self._place(after_id)

    def _place(self, after_id: int | None) -> MastodonPlace | None:
        return None if after_id is None else MastodonPlace(str(self._server), after_id)

    def _if_new(self, received: Received, status: Fields | None) -> Received | None:
        """A status may come from several streams, and from a timeline after its edit or delete."""
        if (event := received.fields).get("error"):
            kind = StartupError if event.get("status") in (400, 401, 403, 404) else Interrupted
            raise kind(f"the server refused the stream: {str(event['error'])[:200]}")
        if event.get("event") == "delete":
            self._seen[deleted := str(event.get("payload"))] = True
            uri = self._uris.pop(deleted, None)
            return Received.of(event | {"uri": uri}) if uri else received
        if status:
            if str(status["id"]) in self._seen and not self.is_edit(event):
                return None
            self._seen[str(status["id"])] = True
        return received

    def _status_of(self, event: Fields) -> Fields | None:
        with suppress(Rejected, ValueError):
            if (status := mastodon.status_of(event, self._settings)) and "id" in status:
                return status
        return None


def _subscription(stream: str) -> dict[str, str]:
    return {"stream": "hashtag", "tag": stream[1:]} if stream[0] == "#" else {"stream": stream}


async def _gap(
    streams: list[str], timelines: Timelines, start: int | None
) -> AsyncIterator[_Missed]:
    if start is not None:
        await asyncio.sleep(SUBSCRIBING_SECONDS)
        try:
            async for status, complete in timelines.after(streams, start):
                yield _Missed(status, complete)
        except TimelineClosed as error:
            log.error("What was posted while away is missed: the timeline %s", error)
    yield _Missed(None, sys.maxsize)


async def _present(streams: list[str], timelines: Timelines) -> int | None:
    """A quiet stream may send nothing to resume from before its first gap."""
    with suppress(TimelineClosed):
        return max([await timelines.newest(stream) for stream in streams])
    return None


async def _as_they_come(sources: list[AsyncIterator[T]]) -> AsyncGenerator[T, None]:
    """No source is asked for more until its last item has been dealt with."""
    waiting = {asyncio.ensure_future(anext(source)): source for source in sources}
    try:
        while waiting:
            done, _ = await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                source = waiting.pop(task)
                if not isinstance(task.exception(), StopAsyncIteration):
                    yield task.result()
                    waiting[asyncio.ensure_future(anext(source))] = source
    finally:
        for task in waiting:
            task.cancel()
        await asyncio.gather(*waiting, return_exceptions=True)
