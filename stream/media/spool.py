"""Where one post's downloads go: into memory up to its share, and beyond that to disk."""

import asyncio
import io
import uuid
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

from moodstream.stream.media.scratch import scratch_folder

BYTES_IN_MEMORY = 2 * 1024 * 1024
POSTS_ON_DISK = 12
# With hundreds of large downloads at once, each round of the event loop takes too long.
FILES_AT_ONCE = 2


class NoRoom(Exception):
    """The post's share of memory is used up."""


class Spool:
    def __init__(self, places_on_disk: asyncio.Semaphore) -> None:
        self.free_bytes = BYTES_IN_MEMORY
        self._places, self._stack, self._opening = places_on_disk, AsyncExitStack(), asyncio.Lock()
        self._folder: Path | None = None
        self.writing = asyncio.Semaphore(FILES_AT_ONCE)

    def in_memory(self) -> io.BytesIO:
        """A file whose `write` raises NoRoom."""
        return _Share(self)

    async def on_disk(self) -> Path:
        """A new file's path. A post takes one place for all its files, so none can deadlock."""
        async with self._opening:
            if self._folder is None:
                await self._stack.enter_async_context(self._places)
                self._folder = self._stack.enter_context(scratch_folder())
        return self._folder / uuid.uuid4().hex

    async def aclose(self) -> None:
        await self._stack.aclose()


class _Share(io.BytesIO):
    def __init__(self, spool: Spool) -> None:
        self._spool = spool

    def write(self, chunk: Any) -> int:
        self._spool.free_bytes -= len(chunk)
        if self._spool.free_bytes < 0:
            raise NoRoom
        return super().write(chunk)
