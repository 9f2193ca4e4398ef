"""Jetstream as its source and documents have it, the hour-long replay of version 2 included."""

import asyncio
import json
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta

from aiohttp import web

from tests.native import DID, POSTS, SEEN_US, jetstream, jetstream_2
from tests.servers import serving

V1, V2 = "/subscribe", "/xrpc/network.bsky.jetstream.subscribeEvents"
SECOND = 10**6
FIRST_TIME_CURSOR = 10**15
KIND = "network.bsky.jetstream.subscribeEvents#"


def iso(microseconds):
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=microseconds)
    return moment.isoformat(timespec="microseconds").replace("+00:00", "Z")


def tid(microseconds):
    digits = "234567abcdefghijklmnopqrstuvwxyz"
    return "".join(digits[microseconds << 10 >> shift & 31] for shift in range(60, -1, -5))


class JetstreamServer:
    """All events lie in the active segment. A `legacy` server has no numbers, and exact times."""

    def __init__(self, path=V2, legacy=False):
        self.path, self.legacy = path, legacy
        self.events, self.now = [], SEEN_US
        self.first_seq, self.skew, self.floor = 1000, 0, 0  # `floor` events are no longer kept
        self.requests, self.refusals, self._sockets = [], [], {}
        self.drop_after = []  # for each of the next connections, a number of events

    def post(self, text="Acme", after=SECOND, **options):
        self.now += after
        defaults = {"text": text, "rkey": str(len(self.events)), "createdAt": iso(self.now)}
        self.events.append((self.now, defaults | options))
        return self.events[-1][1]["rkey"]

    def sync(self):
        self.events.append((self.now, None))

    @property
    def connected(self):
        return bool(self._sockets)

    def drop(self):
        while self._sockets:
            self._sockets.popitem()[1].transport.abort()

    async def end_with_error(self, name):
        for socket in list(self._sockets):
            await socket.send_json({"$type": "error", "error": name, "message": "Goodbye"})
            await socket.close()

    @asynccontextmanager
    async def serving(self):
        async with serving({self.path: self._subscribe}) as host:
            self.url = f"ws://{host}{self.path}"
            yield self

    def frame(self, at):
        (seen, options), seq = self.events[at], self.first_seq + at
        seen += self.skew
        if self.path == V1:
            numbered = {} if self.legacy else {"cursor": seq}
            return options and jetstream(time_us=seen, **options) | numbered
        times = {"seq": seq, "time": iso(seen), "witnessedAt": iso(seen)}
        payload = jetstream_2(**options)["payload"] if options else {"$type": KIND + "sync"}
        return {"$type": "message", "payload": payload | {"did": DID} | times}

    def _start(self, cursor):
        """The first event to send, and the name of a notice."""
        tip = len(self.events)
        if cursor is None:
            return tip, None
        if cursor >= FIRST_TIME_CURSOR:
            cursor -= self.skew
            later = (at for at in range(self.floor, tip) if self.events[at][0] >= cursor)
            outdated = self.floor and cursor < self.events[self.floor][0]
            return next(later, tip) if self.legacy else self.floor, outdated and "OutdatedCursor"
        if (at := cursor - self.first_seq) >= tip:
            return tip, "FutureCursor"
        if at < self.floor and self.path == V2:
            raise web.HTTPBadRequest(text=json.dumps({"error": "CursorTooOld"}))
        return max(at, self.floor), None

    async def _subscribe(self, request):
        self.requests.append(query := request.query)
        if self.refusals:
            return self.refusals.pop(0)
        if self.path == V2 and "wantedCollections" in query:
            raise web.HTTPBadRequest
        assert query["wantedCollections" if self.path == V1 else "collections"] == POSTS
        at, notice = self._start(int(query["cursor"]) if "cursor" in query else None)
        socket = web.WebSocketResponse(protocols=["xrpc.v1.json"], compress=False)
        await socket.prepare(request)
        self._sockets[socket] = request
        if notice and self.path == V2:
            info = {"$type": KIND + "info", "name": notice}
            await socket.send_json({"$type": "message", "payload": info})
        sending = asyncio.create_task(self._send(request, socket, at))
        async for _ in socket:
            pass
        sending.cancel()
        self._sockets.pop(socket, None)
        return socket

    async def _send(self, request, socket, at):
        largest = int(request.query.get("maxMessageSizeBytes", 0))
        left = self.drop_after.pop(0) if self.drop_after else -1
        with suppress(ConnectionError):
            while left:
                while at == len(self.events):
                    await asyncio.sleep(0.005)
                wanted = self.events[at][1] or "sync" in request.query.getall("kinds", ["sync"])
                frame, at = self.frame(at), at + 1
                text = json.dumps(frame)
                if frame and wanted and not 0 < largest < len(text):
                    await socket.send_str(text)
                    left -= 1
            request.transport.close()
