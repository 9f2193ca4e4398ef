"""How to connect to each service."""

from abc import ABC, abstractmethod
from contextlib import suppress

import aiohttp
from cachetools import LRUCache
from yarl import URL

from moodstream.feeds.limits import FeedOptions
from moodstream.feeds.native import bluesky, mastodon
from moodstream.feeds.posts import Fields, Rejected
from moodstream.stream.errors import StartupError

# A ping after this long finds a connection that has died without a word.
HEARTBEAT_SECONDS = 30
# Jetstream's servers stamp an event at slightly different times.
REWIND_MICROSECONDS = 5_000_000
REMEMBERED_STATUSES = 200_000


class Feed(ABC):
    @abstractmethod
    async def connect(
        self, session: aiohttp.ClientSession, cursor: int | None
    ) -> aiohttp.ClientWebSocketResponse: ...

    def cursor_of(self, event: Fields) -> int | None:
        return None

    def completed(self, event: Fields) -> Fields:
        """The event with whatever a worker could not know added."""
        return event

    def note_published(self, event: Fields) -> None:  # noqa: B027
        pass


class Jetstream(Feed):
    def __init__(self, url: str) -> None:
        self._url = _checked(url, "ws", "wss")

    async def connect(
        self, session: aiohttp.ClientSession, cursor: int | None
    ) -> aiohttp.ClientWebSocketResponse:
        if second_version := self._url.path.startswith("/xrpc/"):
            url = self._url.update_query(collections=bluesky.POSTS, kinds="commit")
        else:
            url = self._url.update_query(wantedCollections=bluesky.POSTS)
        if cursor:
            url = url.update_query(cursor=cursor - REWIND_MICROSECONDS)
        protocols = ["xrpc.v1.json"] if second_version else []
        return await session.ws_connect(url, protocols=protocols, heartbeat=HEARTBEAT_SECONDS)

    def cursor_of(self, event: Fields) -> int | None:
        return bluesky.microseconds(event)


class MastodonStream(Feed):
    def __init__(self, server: str, stream: str, token: str, options: FeedOptions) -> None:
        self._server = _checked(server if "://" in server else f"https://{server}", "http", "https")
        hashtag = {"stream": "hashtag", "tag": stream[1:]}
        self._query = hashtag if stream.startswith("#") else {"stream": stream}
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._options = options
        self._uris: LRUCache[str, str] = LRUCache(REMEMBERED_STATUSES)

    async def connect(
        self, session: aiohttp.ClientSession, cursor: int | None
    ) -> aiohttp.ClientWebSocketResponse:
        # Large servers stream from another host.
        async with session.get(self._server / "api/v2/instance", raise_for_status=True) as response:
            try:
                address = (await response.json())["configuration"]["urls"]["streaming"]
            except (ValueError, LookupError, TypeError, aiohttp.ContentTypeError):
                raise StartupError(f"{self._server.host} does not answer as Mastodon 4") from None
        # The token must not leave over a weaker connection than the user named.
        schemes = ("wss",) if self._server.scheme == "https" else ("ws", "wss")
        url = (_checked(str(address), *schemes) / "api/v1/streaming").with_query(self._query)
        return await session.ws_connect(url, headers=self._headers, heartbeat=HEARTBEAT_SECONDS)

    def completed(self, event: Fields) -> Fields:
        if event.get("error") and event.get("status") in (400, 401, 403, 404):
            raise StartupError(f"the server refused the stream: {str(event['error'])[:200]}")
        if event.get("event") == "delete" and (uri := self._uris.get(str(event.get("payload")))):
            return event | {"uri": uri}
        return event

    def note_published(self, event: Fields) -> None:
        with suppress(Rejected, ValueError):
            if (status := mastodon.status_of(event, self._options)) and "id" in status:
                self._uris[str(status["id"])] = str(status.get("uri"))


def _checked(address: str, *schemes: str) -> URL:
    with suppress(ValueError):
        if (url := URL(address)).scheme in schemes and url.host:
            return url
    raise StartupError(
        f"{address[:200]!r} must be a URL that starts with {' or '.join(schemes)}://"
    )
