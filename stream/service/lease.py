"""The time for which a worker holds one assignment of partitions."""

import asyncio
import time


class PartitionLease:
    """Once it is over, a successor reads what was left, and an output would only be a repeat.

    Kafka ends it unannounced when it hears nothing for a session, so each heartbeat extends it.
    """

    def __init__(self, session_seconds: float) -> None:
        self._session_seconds = session_seconds
        self._heard_at, self._is_over = time.monotonic(), False
        self._news = asyncio.Event()

    @property
    def is_certain(self) -> bool:
        return not self._is_over and time.monotonic() - self._heard_at < self._session_seconds

    def extend(self, heard_at: float) -> None:
        self._heard_at = max(self._heard_at, heard_at)
        self._news.set()

    def end(self) -> None:
        self._is_over = True
        self._news.set()

    async def lasts(self) -> bool:
        """While that is in doubt, this waits for Kafka's word."""
        while not (self._is_over or self.is_certain):
            self._news.clear()
            await self._news.wait()
        return not self._is_over
