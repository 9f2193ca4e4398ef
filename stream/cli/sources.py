"""The file that `score` and `publish` read."""

import asyncio
import sys
import threading
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import BinaryIO, TypeVar

from feeds.files import read_json_lines
from stream.errors import StartupError

T = TypeVar("T")

LINES_READ_AHEAD = 64


class Source:
    def __init__(self, name: str) -> None:
        """`-` is standard input, whose media paths are relative to the working folder."""
        self.folder = Path() if name == "-" else Path(name).parent
        try:
            # Not sys.stdin: the interpreter cannot exit while a thread holds its lock.
            self._file: BinaryIO = open(sys.stdin.fileno() if name == "-" else name, "rb")  # noqa: PTH123, SIM115
        except OSError as error:
            raise StartupError(f"{name} cannot be read: {error.strerror}") from None

    def lines(self) -> AsyncIterator[tuple[int, bytes]]:
        return in_background(read_json_lines(self._file))


async def in_background(items: Iterator[T]) -> AsyncIterator[T]:
    """Iterate in a thread, so that a pipe that pauses never holds up posts already read."""
    loop, room = asyncio.get_running_loop(), threading.Semaphore(LINES_READ_AHEAD)
    queue: asyncio.Queue[tuple[T] | Exception | None] = asyncio.Queue()

    def read() -> None:
        ending = None
        try:
            for item in items:
                room.acquire()
                loop.call_soon_threadsafe(queue.put_nowait, (item,))
        except Exception as error:
            ending = error
        if not loop.is_closed():
            loop.call_soon_threadsafe(queue.put_nowait, ending)

    threading.Thread(target=read, daemon=True).start()
    while isinstance(found := await queue.get(), tuple):
        room.release()
        yield found[0]
    if found is not None:
        raise found
