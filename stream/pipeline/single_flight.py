"""Doing equal work once."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from moodstream.stream import metrics

T = TypeVar("T")


class SingleFlight(Generic[T]):
    """The first caller with a key does the work, and the others wait for its outcome.

    The work is that caller's own, with its files. If it is cancelled, the next one starts afresh.
    """

    def __init__(self) -> None:
        self._in_progress: dict[str, asyncio.Future[T]] = {}

    async def once(self, key: str, work: Callable[[], Awaitable[T]]) -> T:
        while shared := self._in_progress.get(key):
            await asyncio.wait([shared])  # unlike a plain await, cancelling this spares `shared`
            if not shared.cancelled():
                metrics.CACHE.labels("shared").inc()
                return shared.result()
        shared = self._in_progress[key] = asyncio.Future()
        try:
            shared.set_result(await work())
        except Exception as error:
            shared.set_exception(error)
        finally:
            shared.cancel()
            del self._in_progress[key]
        return shared.result()
