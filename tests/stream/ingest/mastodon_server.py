"""Mastodon 4.5 as its source has it: the instance, the timelines and a streaming host."""

from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

from aiohttp import web

from tests.native import SEEN_US, status, streamed
from tests.servers import serving

TOKEN = "sesame"
SIDES = ("local", "remote")


class MastodonServer:
    def __init__(self, live_feeds=(), hashtag_feeds=(), privileged=False):
        """Each kind of feed with its sides that are turned off."""
        self.off = {"live_feeds": live_feeds, "hashtag_feeds": hashtag_feeds}
        self.privileged, self.statuses, self.now_ms = privileged, {}, SEEN_US // 1000
        self.subscriptions, self.pages, self.before_page = {}, [], None
        self._requests = {}

    @asynccontextmanager
    async def serving(self):
        routes = {
            "/api/v2/instance": self._instance,
            "/api/v1/timelines/public": self._timeline,
            "/api/v1/timelines/tag/{tag}": self._timeline,
        }
        async with serving(routes) as host, serving({"/api/v1/streaming": self._stream}) as other:
            self.url, self._streaming = f"http://{host}", f"ws://{other}"
            yield self

    def new(self, text="Acme", side="local", after_ms=1000):
        self.now_ms += after_ms
        number = self.now_ms << 16 | len(self.statuses)
        self.statuses[number] = status(text, str(number), side=side)
        return self.statuses[number]

    async def post(self, *arguments, **options):
        await self.broadcast("update", new := self.new(*arguments, **options))
        return new["uri"]

    async def broadcast(self, event, about):
        for socket, streams in list(self.subscriptions.items()):
            for stream in streams:
                # Deletes come even from a feed that is turned off.
                if event == "delete":
                    await socket.send_json(streamed(event, about["id"]))
                elif self._shows(stream, about):
                    await socket.send_json(streamed(event, about))

    def drop(self):
        self.subscriptions.clear()
        while self._requests:
            self._requests.popitem()[1].transport.abort()

    def too_many_requests(self):
        reset = datetime.now(UTC) + timedelta(seconds=0.2)
        return web.Response(status=429, headers={"X-RateLimit-Reset": reset.isoformat()})

    def _shows(self, query, about):
        tag, sides = query.get("tag"), query["stream"].split(":")[1:] or SIDES
        off = () if self.privileged else self.off["hashtag_feeds" if tag else "live_feeds"]
        tagged = not tag or f"#{tag}".lower() in about["content"].lower()
        return tagged and about["side"] in sides and about["side"] not in off

    async def _instance(self, _):
        access = {
            kind: {side: "disabled" if side in off else "public" for side in SIDES}
            for kind, off in self.off.items()
        }
        configuration = {"urls": {"streaming": self._streaming}, "timelines_access": access}
        return web.json_response({"configuration": configuration})

    async def _timeline(self, request):
        self.pages.append(query := request.query)
        if self.before_page and (answer := await self.before_page(query)) is not None:
            return answer
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return web.Response(status=422)
        stream = ":".join(["any", *(side for side in SIDES if side in query)])
        wanted = {"stream": stream, "tag": request.match_info.get("tag")}
        found = [
            self.statuses[number]
            for number in sorted(self.statuses, reverse=True)
            if number > int(query.get("min_id", 0)) and self._shows(wanted, self.statuses[number])
        ]
        limit = min(int(query.get("limit", 20)), 40)
        return web.json_response(found[-limit:] if "min_id" in query else found[:limit])

    async def _stream(self, request):
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return web.Response(status=401, headers={"X-Error-Message": "Invalid access token"})
        await (socket := web.WebSocketResponse()).prepare(request)
        streams = self.subscriptions[socket] = [request.query] if request.query else []
        self._requests[socket] = request
        async for message in socket:
            if message.type is web.WSMsgType.TEXT and message.json()["type"] == "subscribe":
                streams.append(message.json())
        self.subscriptions.pop(socket, None)
        self._requests.pop(socket, None)
        return socket
