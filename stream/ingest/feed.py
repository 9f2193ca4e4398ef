"""What following a service takes."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AbstractAsyncContextManager, suppress
from typing import Generic, NamedTuple, TypeVar

import aiohttp
from yarl import URL

from moodstream.errors import StartupError
from moodstream.feeds.limits import Limits
from moodstream.feeds.posts import Fields, Rejected, parse_object, to_json

# A ping after this long finds a connection that has died without a word.
HEARTBEAT_SECONDS = 30

Place = TypeVar("Place")


class Interrupted(Exception):
    """The connection is of no more use, and the next may be. The message says why."""


class Received(NamedTuple):
    raw: bytes
    fields: Fields  # empty if `raw` is damaged
    damage: Rejected | None = None

    @classmethod
    def parsed(cls, raw: bytes, limits: Limits) -> "Received":
        try:
            return cls(raw, parse_object(raw, limits))
        except Rejected as rejected:
            return cls(raw, {}, rejected)

    @classmethod
    def of(cls, fields: Fields) -> "Received":
        return cls(to_json(fields), fields)


# An event, and where to resume once Kafka has it and all before it. Either may be absent.
Step = tuple[Received | None, Place | None]


class Feed(ABC, Generic[Place]):
    @abstractmethod
    def open(
        self, session: aiohttp.ClientSession, place: Place | None
    ) -> AbstractAsyncContextManager[AsyncGenerator[Step[Place], None]]:
        """Connect, and give all that came after `place`. The steps end in an exception."""

    @abstractmethod
    def is_edit(self, event: Fields) -> bool: ...

    def note_published(self, event: Fields) -> None:
        """Called with each event that passes the filters."""


async def messages(
    socket: aiohttp.ClientWebSocketResponse, limits: Limits
) -> AsyncIterator[Received]:
    async for message in socket:
        if message.type is aiohttp.WSMsgType.TEXT:
            yield Received.parsed(message.data.encode(), limits)
        elif message.type is aiohttp.WSMsgType.ERROR:
            raise Interrupted(f"the connection failed with {str(message.data)[:200]}")
    raise Interrupted("the feed closed the connection")


def checked_url(address: str, *schemes: str) -> URL:
    with suppress(ValueError):
        if (url := URL(address)).scheme in schemes and url.host:
            return url
    raise StartupError(
        f"{address[:200]!r} must be a URL that starts with {' or '.join(schemes)}://"
    )
