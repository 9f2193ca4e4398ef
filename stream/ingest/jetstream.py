"""Following Bluesky's Jetstream, in both versions."""

import logging
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import Literal

import aiohttp
import msgspec

from moodstream.feeds.limits import MB, Limits
from moodstream.feeds.native import bluesky
from moodstream.feeds.posts import Fields
from moodstream.stream.ingest.feed import (
    HEARTBEAT_SECONDS,
    Feed,
    Interrupted,
    Received,
    Step,
    checked_url,
    messages,
)
from moodstream.stream.ingest.resyncs import Resyncs, iso_time

log = logging.getLogger(__name__)

# Jetstream's servers stamp an event at slightly different times.
REWIND_MICROSECONDS = 5_000_000
# Twice what Jetstream's own client reads. The server is asked to skip any larger.
LARGEST_EVENT_BYTES = 64 * MB


class JetstreamPlace(msgspec.Struct, frozen=True):
    """An event. A cursor file of version 1 has only its time."""

    cursor: int  # when Jetstream saw it, in microseconds
    seq: int | None = None  # its number on `host`, and nowhere else
    host: str = ""
    version: Literal[1, 2] = 2


class Jetstream(Feed[JetstreamPlace]):
    """Resumes by `seq`, which is exact, wherever that proves sound; otherwise by time."""

    def __init__(self, url: str, limits: Limits) -> None:
        self._url, self._limits = checked_url(url, "ws", "wss"), limits
        self._host = f"{self._url.host}:{self._url.port}"
        self._unsound: JetstreamPlace | None = None
        self._resyncs = Resyncs()

    @asynccontextmanager
    async def open(
        self, session: aiohttp.ClientSession, place: JetstreamPlace | None
    ) -> AsyncIterator[AsyncGenerator[Step[JetstreamPlace], None]]:
        if second_version := self._url.path.startswith("/xrpc/"):
            url = self._url.update_query(collections=bluesky.POSTS, kinds=["commit", "sync"])
        else:
            url = self._url.update_query(wantedCollections=bluesky.POSTS)
        url = url.update_query(maxMessageSizeBytes=LARGEST_EVENT_BYTES)
        if place:
            url = url.update_query(cursor=self._seq(place) or place.cursor - REWIND_MICROSECONDS)
        try:
            socket = await session.ws_connect(
                url,
                protocols=["xrpc.v1.json"] if second_version else [],
                heartbeat=HEARTBEAT_SECONDS,
                max_msg_size=LARGEST_EVENT_BYTES + 1,
            )
        except aiohttp.WSServerHandshakeError as error:
            if error.status == 400 and place and self._seq(place):  # CursorTooOld
                raise self._turn_to_time(place) from None
            raise
        async with socket, aclosing(self._steps(socket, place)) as steps:
            yield steps

    def is_edit(self, event: Fields) -> bool:
        return bluesky.is_edit(event)

    def _seq(self, place: JetstreamPlace) -> int | None:
        return place.seq if place.host == self._host and place != self._unsound else None

    def _turn_to_time(self, place: JetstreamPlace) -> Interrupted:
        self._unsound = place
        return Interrupted("the server no longer has the last event, so its time will be used")

    async def _steps(
        self, socket: aiohttp.ClientWebSocketResponse, start: JetstreamPlace | None
    ) -> AsyncGenerator[Step[JetstreamPlace], None]:
        """`start` lasts until the replay has reached it."""
        first = True
        async for received in messages(socket, self._limits):
            payload = received.fields.get("payload")
            event = payload if isinstance(payload, dict) else received.fields
            self._heed_notice(event, start)
            place = self._place_of(event)
            if start and place:
                if first and place.cursor > start.cursor:
                    self._note_late_start(start, place)
                first = False
                if place == start:
                    start = None
                    continue
                # A time in the active segment replays all of that, up to an hour.
                if place.cursor < start.cursor - REWIND_MICROSECONDS:
                    continue
                if place.cursor < start.cursor:
                    place = None  # the cursor never moves back
                else:
                    start = None
            yield self._dated(received, event), place

    def _dated(self, received: Received, event: Fields) -> Received | None:
        if event is received.fields:  # version 1 leaves a resync's records out
            return received
        if (dated := self._resyncs.dated(event)) is event:
            return received
        return Received.of(received.fields | {"payload": dated}) if dated else None

    def _heed_notice(self, event: Fields, start: JetstreamPlace | None) -> None:
        if (kind := str(event.get("$type"))) != "error" and not kind.endswith("#info"):
            return
        name = event.get("error") or event.get("name")
        notice = f"{name}: {event.get('message', '')}"[:300]
        if kind == "error":
            raise Interrupted(f"Jetstream ended the stream with {notice}")
        if name == "FutureCursor" and start and self._seq(start):
            raise self._turn_to_time(start)
        log.warning("Jetstream says %s", notice)

    def _note_late_start(self, start: JetstreamPlace, first: JetstreamPlace) -> None:
        # Behind one name there may be another server now, which counts otherwise.
        if self._seq(start):
            raise self._turn_to_time(start)
        log.error(
            "Posts may be missing: the server replays nothing from %s to %s",
            iso_time(start.cursor),
            iso_time(first.cursor),
        )

    def _place_of(self, event: Fields) -> JetstreamPlace | None:
        seen = bluesky.microseconds({"time": event.get("witnessedAt")})
        if not 0 < (seen := seen or bluesky.microseconds(event) or 0) < 10**17:
            return None
        seq = event.get("seq", event.get("cursor"))
        return JetstreamPlace(seen, seq if type(seq) is int else None, self._host)
